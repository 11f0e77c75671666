//! Windows system programs. Their switches start with a slash and are case-insensitive.

pub mod cmd;

use super::hazards::build_hazard;
use crate::catalog::cmdlets::normalize_windows_path;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{Arg, CommandEffects, Destination, Effect, Hazard};
use crate::word_set::WordSet;

pub const DOCS_VERSION: &str = "Windows Commands reference 2026-12-28";

pub const PROGRAMS: WordSet =
    WordSet::new("cmd robocopy forfiles reg diskpart icacls takeown setx schtasks sqllocaldb");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new(
            "cmd",
            OperandSpec::CustomParser("", |args| Ok(cmd::parse_cmd_invocation(args))),
        ),
        ProgramSpec::new(
            "robocopy",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_robocopy(args)))),
        )
        .checked_against(DOCS_VERSION),
        ProgramSpec::new(
            "forfiles",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_forfiles(args)))),
        ),
        ProgramSpec::new(
            "reg",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_reg(args)))),
        )
        .destructive_examples(
            r"DELETE 'HKCU\a' /f ;; restore 'HKCU\a' a.hiv",
            r"query 'HKCU\a' ;; delete 'HKCU\a' /v b",
        )
        .checked_against(DOCS_VERSION),
        ProgramSpec::new(
            "schtasks",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_schtasks(args)))),
        )
        .destructive_examples("/delete /tn '*' /f", "/delete /tn a ;; /query")
        .checked_against(DOCS_VERSION),
        ProgramSpec::new(
            "diskpart",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_diskpart(args)))),
        )
        .destructive_examples(" ;; /s a.txt", "'/?'"),
        ProgramSpec::new(
            "setx",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_setx(args)))),
        )
        .destructive_examples("PATH a ;; /m Path a", "EDITOR a ;; PATH '%PATH%;a'")
        .checked_against(DOCS_VERSION),
        build_hazard(
            "sqllocaldb",
            "delete",
            Hazard::Databases.to_loss("deletes a database instance"),
        ),
        ProgramSpec::new(
            "icacls takeown",
            OperandSpec::CustomParser("", |args| Ok(collect_effects(read_permission_change(args)))),
        )
        .checked_against(DOCS_VERSION),
    ]
}

fn collect_effects(uses: impl IntoIterator<Item = Effect>) -> CommandEffects {
    CommandEffects {
        side_effects: Vec::from_iter(uses),
        ..CommandEffects::default()
    }
}

/// Returns the lowercase name of `arg` if it is a switch. Git Bash writes `/s` as `//s`.
fn parse_switch(arg: &Arg) -> Option<String> {
    let name = arg
        .text
        .strip_prefix('/')?
        .trim_start_matches('/')
        .split(':')
        .next()?;
    if name.is_empty() || name.contains(['/', '\\']) {
        return None;
    }
    Some(name.to_ascii_lowercase())
}

fn has_switch(args: &[Arg], switches: &str) -> bool {
    args.iter()
        .filter_map(parse_switch)
        .any(|name| WordSet::new(switches).contains(&name))
}

fn get_switch_value<'a>(args: &'a [Arg], name: &str) -> Option<&'a str> {
    args.windows(2)
        .find(|pair| has_switch(&pair[..1], name))
        .map(|pair| pair[1].text.as_str())
}

fn iter_paths(args: &[Arg]) -> impl Iterator<Item = String> {
    args.iter()
        .filter(|arg| parse_switch(arg).is_none())
        .map(|arg| normalize_windows_path(&arg.text))
}

/// Returns the effects of `robocopy`, which merges or mirrors one directory tree into another.
fn read_robocopy(args: &[Arg]) -> Vec<Effect> {
    let mut operands = iter_paths(args);
    let (Some(source), Some(destination)) = (operands.next(), operands.next()) else {
        return Vec::new();
    };
    // `/L` only lists the files.
    if has_switch(args, "l") {
        return Vec::new();
    }
    let mut effects = Vec::new();
    if has_switch(args, "mir purge") {
        effects.push(Effect::Remove(destination.clone()));
    }
    if has_switch(args, "mov move") {
        effects.push(Effect::Remove(source.clone()));
    }
    effects.push(Effect::CopyOrMove {
        source,
        destination: Destination::Exact(destination),
    });
    effects
}

fn read_forfiles(args: &[Arg]) -> Vec<Effect> {
    let command = get_switch_value(args, "c")
        .unwrap_or_default()
        .to_ascii_lowercase();
    let mut words = command.split([' ', '(', '&']);
    let root = normalize_windows_path(get_switch_value(args, "p").unwrap_or("."));
    if words.clone().any(|word| matches!(word, "rd" | "rmdir")) {
        vec![Effect::Remove(root)]
    } else if words.any(|word| matches!(word, "del" | "erase")) {
        cmd::list_del_effects(
            &format!("{root}/{}", get_switch_value(args, "m").unwrap_or("*")),
            has_switch(args, "s"),
        )
    } else {
        Vec::new()
    }
}

fn read_reg(args: &[Arg]) -> Option<Effect> {
    let verb = args.first()?.text.to_ascii_lowercase();
    if !WordSet::new("delete restore").contains(&verb) || has_switch(args, "v ve ?") {
        return None;
    }
    Some(Effect::Destroy(
        Hazard::System.to_loss("deletes registry keys"),
    ))
}

fn read_schtasks(args: &[Arg]) -> Option<Effect> {
    if !has_switch(args, "delete") || get_switch_value(args, "tn") != Some("*") {
        return None;
    }
    Some(Effect::Destroy(
        Hazard::System.to_loss("deletes all scheduled tasks"),
    ))
}

/// Returns a hazard if `setx` replaces `PATH`. A value that includes the old one only extends it.
fn read_setx(args: &[Arg]) -> Option<Effect> {
    let mut operands = args.iter().filter(|arg| parse_switch(arg).is_none());
    let name = operands.next()?;
    let new_value = operands.next()?;
    if !name.text.eq_ignore_ascii_case("path")
        || !new_value.is_known()
        || new_value.text.contains(['%', ';'])
    {
        return None;
    }
    Some(Effect::Destroy(
        Hazard::System.to_loss("replaces the stored search path"),
    ))
}

fn read_diskpart(args: &[Arg]) -> Option<Effect> {
    if has_switch(args, "?") {
        return None;
    }
    Some(Effect::Destroy(
        Hazard::System.to_loss("may erase a disk or a volume"),
    ))
}

fn read_permission_change(args: &[Arg]) -> Option<Effect> {
    let changes_tree = has_switch(args, "r")
        || (has_switch(args, "t")
            && has_switch(
                args,
                "grant deny remove reset setowner setintegritylevel inheritance",
            ));
    if !changes_tree {
        return None;
    }
    // The path is not converted, so that a drive letter is recognized as outside the project.
    let root = args.iter().find(|arg| parse_switch(arg).is_none())?;
    Some(Effect::SetPermissions(root.text.replace('\\', "/")))
}
