//! Package and environment managers that start a project's tools in the project's environment.

use super::publishing;
use crate::catalog::programs::cloud;
use crate::catalog::programs::databases::migrations;
use crate::catalog::programs::hosting::{hosted_databases, platforms};
use crate::catalog::programs::launchers::{
    build_launcher_entry, record_child_command, record_command_after_first_operand,
    record_operand_command, record_shell_code,
};
use crate::catalog::programs::wrappers::parse_command_with_environment;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{
    Arg, ChildCommand, CommandEffects, Effect, LauncherKind, Placeholder, UnverifiedReason,
};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new(
    "npx pnpx pnx bunx npm pnpm pn yarn bun uvx uv poetry pipenv pdm hatch rye pixi \
                                   pipx conda mamba micromamba bundle composer dotenv dotenvx env-cmd \
                                   cross-env shx doppler op infisical railway direnv mise aws-vault chamber \
                                   sops asdf rbenv pyenv fnm nvm volta rustup corepack devbox nix coverage fish \
                                   microk8s k3s",
);

const PYTHON_RUNNER_VALUE_OPTIONS: WordSet = WordSet::new(
    "-p -n -e -w --python --with --with-requirements --with-editable --from --spec \
                             --project --directory --package --extra --group --env-file --index --name \
                             --prefix --environment",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_package_runner_entry(),
        build_launcher_entry("npm", read_package_manager)
            .with_valued_options("-w -C --workspace --prefix --loglevel")
            .destructive_examples("run db:reset", "run build ;; install"),
        build_launcher_entry("pnpm pn yarn bun", read_package_manager)
            .with_flags("-r --recursive")
            .with_valued_options("-F -C --filter --dir --cwd --env-file")
            .destructive_examples(
                "db:reset ;; --filter api run db:drop",
                "test ;; add db-reset ;; migrate down ;; -e 'db.reset()'",
            ),
        build_launcher_entry("uvx", read_python_runner)
            .with_valued_options(PYTHON_RUNNER_VALUE_OPTIONS),
        build_launcher_entry(
            "uv poetry pipenv pdm hatch rye pixi pipx conda mamba micromamba",
            read_python_runner,
        )
        .subcommand("run|tool run")
        .with_valued_options(PYTHON_RUNNER_VALUE_OPTIONS),
        build_launcher_entry("bundle composer", record_command_with_environment).subcommand("exec"),
        build_launcher_entry(
            "dotenv env-cmd cross-env shx microk8s k3s",
            record_command_with_environment,
        )
        .with_valued_options("-e -f -c -v --file"),
        build_launcher_entry(
            "dotenv dotenvx doppler op infisical railway",
            record_command_with_environment,
        )
        .subcommand("run")
        .with_valued_options(
            "-f -e -p -c -s --env-file --env --project --config --service --environment",
        ),
        build_launcher_entry("direnv", record_command_after_first_operand).subcommand("exec"),
        build_launcher_entry("mise aws-vault chamber", |parsed, effects| {
            record_child_command(
                parsed
                    .operands
                    .get(parsed.operand_count_before_separator.unwrap_or(1)..)
                    .unwrap_or_default(),
                LauncherKind::Launcher,
                effects,
            )
        })
        .subcommand("exec|x")
        .with_permuted_options(),
        build_launcher_entry("sops", |parsed, effects| {
            record_shell_code(parsed.operands.get(1..).unwrap_or_default(), effects)
        })
        .subcommand("exec-env"),
        build_launcher_entry("asdf rbenv pyenv fnm", record_operand_command)
            .subcommand("exec")
            .with_valued_options("--using"),
        build_launcher_entry("nvm", record_command_after_first_operand).subcommand("exec"),
        build_launcher_entry("rustup", record_command_after_first_operand).subcommand("run"),
        build_launcher_entry("volta devbox coverage", record_operand_command)
            .subcommand("run")
            .with_valued_options(
                "--node --npm --yarn --source --rcfile --data-file --include --omit",
            ),
        build_launcher_entry("corepack", record_operand_command),
        ProgramSpec::new(
            "nix",
            OperandSpec::CustomParser("", |args| Ok(parse_nix_command(args))),
        )
        .subcommand("develop|shell"),
        build_launcher_entry("nix", |parsed, effects| {
            let Some((package, words)) = parsed.operands.split_first() else {
                return Ok(());
            };
            // A package is usually named for its program, as in `nixpkgs#terraform`.
            let program =
                Arg::from_literal(package.text.rsplit(['#', '.']).next().unwrap_or_default());
            record_child_command(
                &[&[&program], words].concat(),
                LauncherKind::Launcher,
                effects,
            )
        })
        .subcommand("run")
        .with_permuted_options(),
        // Simple fish commands have the same syntax as in bash.
        build_launcher_entry("fish", |parsed, effects| {
            match parsed.iter_values("-c --command").last() {
                Some(text) => record_shell_code(&[&Arg::from_literal(text)], effects),
                None => Ok(()),
            }
        })
        .with_valued_options("-c --command"),
    ]
}

/// Returns the effects of `nix develop` or `nix shell`. All `args` after `-c` form the child
/// command.
fn parse_nix_command(args: &[Arg]) -> CommandEffects {
    let words = Vec::from_iter(
        args.iter()
            .skip_while(|word| !WordSet::new("-c --command").contains(&word.text))
            .skip(1),
    );
    CommandEffects {
        child_commands: vec![ChildCommand::new(&words, LauncherKind::Launcher)],
        ..CommandEffects::default()
    }
}

fn build_package_runner_entry() -> ProgramSpec {
    build_launcher_entry("npx pnpx pnx bunx", |parsed, effects| {
        match parsed.iter_values("-c --call").last() {
            Some(text) => record_shell_code(&[&Arg::from_literal(text)], effects),
            None => record_package_command(parsed, effects),
        }
    })
    .with_valued_options("-p -c -w --package --call --workspace --prefix --registry")
}

/// Scoped packages with an executable name that differs from the last component of the package
/// name.
const PACKAGE_EXECUTABLES: [(&str, &str); 3] = [
    ("@changesets/cli", "changeset"),
    ("@railway/cli", "railway"),
    ("@mikro-orm/cli", "mikro-orm"),
];

fn record_package_command(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    record_command_with_environment(parsed, effects)?;
    let Some(program) = effects
        .child_commands
        .last_mut()
        .and_then(|child| child.argv.first_mut())
    else {
        return Ok(());
    };
    for (package, executable) in PACKAGE_EXECUTABLES {
        if program
            .text
            .strip_prefix(package)
            .is_some_and(|version| version.is_empty() || version.starts_with('@'))
        {
            program.text = executable.into();
        }
    }
    Ok(())
}

/// Records the child command and its leading `NAME=VALUE` assignments. Removes a `--` after the
/// program name, which the runner consumes.
fn record_command_with_environment(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let mut child = parse_command_with_environment(&parsed.operands);
    if child.argv.get(1).is_some_and(|word| word.text == "--") {
        child.argv.remove(1);
    }
    effects.child_commands.push(child);
    Ok(())
}

fn read_python_runner(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    effects.directory = parsed.iter_values("--directory").last().map(String::from);
    record_command_with_environment(parsed, effects)
}

/// Returns the index of the script's name in the words after `run`. A word after an option may be its value.
fn find_script_index(words: &[&Arg]) -> usize {
    let first_operand = words
        .iter()
        .take_while(|word| word.text.starts_with('-'))
        .count();
    let mut follows_option = false;
    for (index, word) in words.iter().enumerate() {
        let is_option = word.text.starts_with('-');
        if !is_option && !follows_option {
            return if migrations::is_database_reset_name(&word.text) {
                index
            } else {
                first_operand
            };
        }
        follows_option = is_option;
    }
    first_operand
}

/// Returns true if `name` is a tool that a package manager may start by name. Any other name may be a
/// built-in subcommand, such as `rm` or `install`.
fn is_known_tool(name: &str) -> bool {
    [
        migrations::PROGRAMS,
        cloud::PROGRAMS,
        platforms::PROGRAMS,
        hosted_databases::PROGRAMS,
        publishing::NODE_TOOLS,
        WordSet::new("rimraf dotenv cross-env"),
    ]
    .iter()
    .any(|tools| tools.contains(name))
}

fn read_package_manager(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let (words, is_in_workspace) = match &parsed.operands[..] {
        [verb, _, rest @ ..] if verb.text == "workspace" => (rest, true),
        words => (
            words,
            parsed.has("-F -r -w --filter --recursive --workspace"),
        ),
    };
    let Some((verb, rest)) = words.split_first() else {
        return Ok(());
    };
    let script = match verb.text.as_str() {
        "exec" | "dlx" | "x" => {
            *effects = build_package_runner_entry()
                .analyze_arguments(&Vec::from_iter(rest.iter().copied().cloned()));
            &[]
        }
        "run" | "run-script" => &rest[find_script_index(rest)..],
        _ => words,
    };
    match script.first() {
        Some(name) if migrations::is_database_reset_name(&name.text) => effects
            .side_effects
            .push(Effect::Destroy(migrations::DATABASE_RESET)),
        Some(name)
            if name.text == "db:push"
                && script.iter().any(|word| {
                    WordSet::new("--force --force-reset --accept-data-loss").contains(&word.text)
                }) =>
        {
            effects
                .side_effects
                .push(Effect::Destroy(migrations::FORCED_SCHEMA_CHANGE))
        }
        Some(name) if name.text == "publish" && is_in_workspace && verb.text == "publish" => {
            effects
                .side_effects
                .push(Effect::Destroy(publishing::PACKAGE_PUBLICATION))
        }
        // `migrate` is usually a project script, with different arguments from the `migrate`
        // program.
        Some(name) if name.text == "migrate" => {}
        Some(name) if is_known_tool(&name.text) => {
            let words = Vec::from_iter(
                script
                    .iter()
                    .copied()
                    .filter(|word| word.text != "--" || name.text == "dotenv"),
            );
            record_child_command(&words, LauncherKind::Launcher, effects)?
        }
        _ => {}
    }
    let directory = parsed
        .iter_values("-C --dir --cwd --prefix")
        .last()
        .map(String::from);
    effects.directory = if is_in_workspace {
        Some(Placeholder::Unknown.into())
    } else {
        directory
    };
    Ok(())
}
