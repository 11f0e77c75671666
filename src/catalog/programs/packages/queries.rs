//! The `npm` and `pip` subcommands that list or describe packages.

use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, is_word_byte, require_all_literal};
use crate::catalog::{CommandEffects, ProgramGroup, UnverifiedReason};

const PACKAGE_OPERANDS: OperandSpec = OperandSpec::Rule("[PACKAGE...]", validate_package_operands);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new("npm", PACKAGE_OPERANDS)
            .subcommand("ls|list|explain|why")
            .with_permuted_options()
            .with_flags("-a -l -p --all --json --long --parseable")
            .with_valued_options("--depth --omit")
            .safe_examples("--depth=0 ;; @a/b")
            .unverified_examples("--logs-dir=d ;; --prefix .. ;; -g"),
        ProgramSpec::new("npm", PACKAGE_OPERANDS)
            .subcommand("view|info|show")
            .with_group(ProgramGroup::Network)
            .with_permuted_options()
            .with_flags("--json")
            .safe_examples("a version ;; @a/b@1.2 dist-tags.latest --json")
            .unverified_examples(
                "o/r ;; ./a ;; a.tgz ;; a@git+ssh://h ;; a@o/r ;; a@.. ;; a --registry h",
            ),
        ProgramSpec::new("pip pip3", OperandSpec::None)
            .subcommand("list")
            .with_flags("-e -l --editable --local --not-required")
            .with_valued_options("--format")
            .safe_examples("--format=json")
            .unverified_examples("--outdated ;; --python p"),
        ProgramSpec::new("pip pip3", PACKAGE_OPERANDS)
            .subcommand("show")
            .with_flags("-f --files")
            .safe_examples("a b"),
    ]
}

/// Fails unless each operand is `[@scope/]name[@version]`. npm would fetch and build a path, an archive
/// or a repository.
fn validate_package_operands(
    parsed: &ParsedArgs,
    _: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    for operand in require_all_literal(parsed.operands.iter().copied())? {
        if !is_package_specifier(operand) {
            return Err(build_unknown_reason(operand, "is not a package's name"));
        }
    }
    Ok(())
}

fn is_package_specifier(word: &str) -> bool {
    match word
        .strip_prefix('@')
        .and_then(|scoped| scoped.split_once('/'))
    {
        Some((scope, name)) => {
            is_specifier_part(scope) && name.splitn(2, '@').all(is_specifier_part)
        }
        None => word.splitn(2, '@').all(is_specifier_part),
    }
}

/// Returns true if `part` is a valid scope, name or version, and not the name of an archive.
fn is_specifier_part(part: &str) -> bool {
    let is_archive = [".tgz", ".tar", ".gz"]
        .iter()
        .any(|suffix| part.to_ascii_lowercase().ends_with(suffix));
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part
            .bytes()
            .all(|byte| is_word_byte(byte) || b"-.".contains(&byte))
        && !is_archive
}
