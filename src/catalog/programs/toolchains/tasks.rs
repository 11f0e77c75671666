//! Recognizes a test, lint, format, type-check or build task by its name, after unwrapping its
//! launchers.

use std::ops::Range;

use super::{formatters, task_tools};
use crate::catalog::levels::{has_only_allowed_chars, parse_declared_options, require_condition};
use crate::catalog::program_names::{TASK_SCRIPT_EXTENSIONS, is_bash_compatible_shell};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, is_digits, require_literal};
use crate::catalog::{Arg, Listing, UnverifiedReason};
use crate::word_set::WordSet;

#[derive(Default)]
pub struct Task {
    /// The tool that a launcher would download if the project had not installed it.
    pub package: Option<String>,
    /// Option values that must name a file, because some tools also accept inline settings in them.
    pub required_files: Vec<String>,
    /// The path of the project script, if the task is one.
    pub script: Option<String>,
    /// True if the tool reads data from stdin.
    pub reads_stdin: bool,
    pub output: Option<TaskOutput>,
    /// The files that a formatter may rewrite or print.
    pub formatted_files: Option<Listing>,
}

/// The output file that a tool's option names.
pub struct TaskOutput {
    pub file: String,
    /// The index range of that option in the tool's argv.
    pub argument_range: Range<usize>,
}

/// The keywords that identify a script, a target or a recipe as a task.
const TASK_KEYWORDS: WordSet = WordSet::new(
    "test tests spec e2e coverage lint linter format fmt check checks typecheck type types tsc vet \
    clippy analyze analyse validate verify build compile assemble codegen unit pytest jest vitest rspec mypy pyright ruff \
    eslint prettier rubocop spotless detekt ktlint",
);

/// The keywords of which a script's file name must also contain one, because it is weaker evidence
/// than a declared task name.
const SCRIPT_TASK_KEYWORDS: WordSet =
    WordSet::new("test tests e2e lint format fmt check checks typecheck validate verify build");

/// A name that contains `generate` is a build step only if all of its words are in this set.
const CODEGEN_KEYWORDS: WordSet = WordSet::new(
    "generate gen api openapi client sdk types schema graphql proto routes mocks docs",
);

/// Keywords that disqualify a name as a task, regardless of its other words.
const NON_TASK_ACTION_KEYWORDS: WordSet = WordSet::new(
    "deploy publish release install uninstall reinstall push upload download fetch pull sync ship \
    update upgrade bump tag commit init setup bootstrap migrate migration migrations seed reset drop clean purge prune \
    delete remove destroy db docker image images container compose prod production staging live remote serve server start dev \
    watch run exec send submit apply provision login deps",
);

/// More keywords that disqualify a task name. They are allowed in arguments, where they only select
/// tests.
const NON_TASK_SUBJECT_KEYWORDS: WordSet = WordSet::new(
    "rollout rollback promote distribute notarize sign flash announce notify restore teardown \
    wipe cloud aws gcp azure vercel netlify heroku k8s helm ecr s3 cdn ssh key secret password cert credential testflight prd",
);

/// The directories that contain project-local tools.
const TOOL_DIRECTORIES: WordSet =
    WordSet::new("node_modules/.bin .venv/bin venv/bin .venv/Scripts vendor/bin");

const WRAPPER_SCRIPTS: WordSet = WordSet::new(
    "./gradlew ./mvnw bin/rails ./bin/rails bin/rspec ./bin/rspec bin/rubocop ./bin/rubocop \
    bin/rake ./bin/rake ./manage.py",
);

const MAVEN_GOALS: WordSet = WordSet::new(
    "clean validate compile test-compile test package verify spotless:check spotless:apply checkstyle:check",
);

const XCODEBUILD_OPERANDS: WordSet = WordSet::new(
    "build test analyze clean build-for-testing test-without-building \
    CODE_SIGNING_ALLOWED=NO CODE_SIGNING_REQUIRED=NO CODE_SIGN_IDENTITY= CODE_SIGN_IDENTITY=-",
);

/// The interpreters that may run a project script, in addition to Python and the shells.
const SCRIPT_INTERPRETERS: WordSet = WordSet::new("node ruby tsx ts-node");

const MAX_LAUNCHER_DEPTH: usize = 4;

pub fn parse_task(argv: &[Arg]) -> Result<Task, UnverifiedReason> {
    let mut task = Task::default();
    let mut rest = argv;
    for _ in 0..=MAX_LAUNCHER_DEPTH {
        match task.parse_command(rest)? {
            // A launcher could parse any other word as an option, a URL or a command line.
            Some([program, ..]) if !is_literal_path(&program.text) => {
                return Err(build_unknown_reason(
                    &program.text,
                    "is not a literal program path",
                ));
            }
            Some(child_argv) => rest = child_argv,
            None => return Ok(task),
        }
    }
    Err(UnverifiedReason::Unlisted)
}

/// Parses the `args` of `source .venv/bin/activate`, which prepends the project's tools to `PATH`.
pub fn parse_venv_activation(args: &[Arg]) -> Result<Task, UnverifiedReason> {
    match args {
        [script]
            if script.text.contains('/')
                && resolve_tool_name(require_literal(script)?) == Some("activate") =>
        {
            Ok(Task {
                script: Some(script.text.clone()),
                ..Task::default()
            })
        }
        _ => Err(UnverifiedReason::Unlisted),
    }
}

fn build_options_entry(flags: &'static str, value_options: &'static str) -> ProgramSpec {
    ProgramSpec::new("", OperandSpec::Words)
        .with_options_first()
        .with_flags(flags)
        .with_valued_options(value_options)
}

/// Returns the `args` that follow the options of the launcher `entry`.
fn skip_options<'a>(entry: &ProgramSpec, args: &'a [Arg]) -> Result<&'a [Arg], UnverifiedReason> {
    Ok(&args[args.len() - parse_declared_options(entry, args)?.operands.len()..])
}

fn is_literal_path(word: &str) -> bool {
    has_only_allowed_chars(word, "/._-") && !word.starts_with('-')
}

/// Returns the program name in `word`, or `None` if `word` is a path outside the project's tool
/// directories.
fn resolve_tool_name(word: &str) -> Option<&str> {
    let Some((directory, name)) = word.rsplit_once('/') else {
        return Some(word);
    };
    let is_tool_directory = TOOL_DIRECTORIES.iter().any(|tool_directory| {
        directory
            .strip_suffix(tool_directory)
            .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('/'))
    });
    if is_tool_directory || WRAPPER_SCRIPTS.contains(word) {
        Some(name)
    } else {
        None
    }
}

impl Task {
    /// Parses `argv` into `self`. Returns the child command if the program is a launcher.
    fn parse_command<'a>(
        &mut self,
        argv: &'a [Arg],
    ) -> Result<Option<&'a [Arg]>, UnverifiedReason> {
        let (program, args) = argv.split_first().ok_or(UnverifiedReason::Unlisted)?;
        let Some(name) = resolve_tool_name(require_literal(program)?) else {
            self.parse_script(argv)?;
            return Ok(None);
        };
        let is_python = name.strip_prefix("python").is_some_and(|version| {
            version
                .split('.')
                .all(|part| part.is_empty() || is_digits(part))
        });
        let first = args.first().map_or("", |word| word.text.as_str());
        let child_argv = match (name, first) {
            ("npx" | "bunx", _) => {
                let child_argv =
                    skip_options(&build_options_entry("--no-install --bun", ""), args)?;
                let is_offline = args[..args.len() - child_argv.len()]
                    .iter()
                    .any(|word| word.text == "--no-install");
                // `npx a/b` would download that repository.
                let package = child_argv
                    .first()
                    .filter(|tool| !tool.text.contains('/'))
                    .ok_or(UnverifiedReason::Unlisted)?;
                require_condition(
                    self.package.is_none(),
                    name,
                    "is nested in another launcher that downloads packages",
                )?;
                if !is_offline {
                    self.package = Some(package.text.clone());
                }
                child_argv
            }
            ("bun", "test") => {
                self.parse_tool(name, args)?;
                return Ok(None);
            }
            ("npm" | "pnpm" | "yarn" | "bun", _) => return parse_package_manager(name, args),
            ("uv", "run") if args.get(1).is_some_and(|word| word.text == "-m") => {
                validate_python_module(&args[2..])?
            }
            ("uv" | "poetry" | "pipenv" | "pdm" | "rye", "run") => skip_options(
                &build_options_entry(
                    "-q --quiet --frozen --locked --no-project --no-sync --offline --dev --all-extras",
                    "--package --extra --group --directory --project",
                ),
                &args[1..],
            )?,
            ("bundle" | "composer", "exec") => &args[1..],
            ("mise", "exec" | "x") if args.get(1).is_some_and(|word| word.text == "--") => {
                &args[2..]
            }
            ("nix", "develop")
                if args
                    .get(1)
                    .is_some_and(|word| WordSet::new("-c --command").contains(&word.text)) =>
            {
                match &args[2..] {
                    // A development shell defines its tasks as commands.
                    [task] if validate_task_name(task).is_ok() => return Ok(None),
                    child_argv => child_argv,
                }
            }
            ("coverage", "run") if args.get(1).is_some_and(|word| word.text == "-m") => {
                validate_python_module(&args[2..])?
            }
            (_, "-m") if is_python => validate_python_module(&args[1..])?,
            (_, "manage.py") if is_python => args,
            ("php", _) if first == "artisan" || first.contains("vendor/bin/") => args,
            _ if (is_python
                || is_bash_compatible_shell(name)
                || SCRIPT_INTERPRETERS.contains(name))
                && !first.starts_with('-') =>
            {
                self.parse_script(args)?;
                return Ok(None);
            }
            _ => {
                self.parse_runner_or_tool(name, args)?;
                return Ok(None);
            }
        };
        Ok(Some(child_argv))
    }

    /// Parses `argv` as a project script with a task name, such as `scripts/test-e2e.sh`.
    fn parse_script(&mut self, argv: &[Arg]) -> Result<(), UnverifiedReason> {
        let (script, args) = argv.split_first().ok_or(UnverifiedReason::Unlisted)?;
        let path = require_literal(script)?;
        let (directory, file) = path.rsplit_once('/').unwrap_or(("", path));
        let stem = match file.rsplit_once('.') {
            Some((stem, extension)) if TASK_SCRIPT_EXTENSIONS.contains(extension) => stem,
            None if !directory.is_empty() => file,
            _ => return Err(UnverifiedReason::Unlisted),
        };
        // Only the parent directory is checked, because the other ancestors do not describe the
        // script.
        let is_non_task = directory
            .rsplit('/')
            .next()
            .is_some_and(is_non_task_keyword);
        let is_task = stem
            .split(['-', '_'])
            .any(|part| SCRIPT_TASK_KEYWORDS.contains(part));
        if !is_task
            || is_non_task
            || path.contains(':')
            || validate_task_name(&Arg::from_literal(stem)).is_err()
        {
            return Err(UnverifiedReason::Unlisted);
        }
        // A shell searches `PATH` for a name without a directory if no such file exists in the
        // working directory.
        if directory.is_empty() {
            self.required_files.push(path.to_owned());
        }
        self.script = Some(path.to_owned());
        validate_forwarded_arguments(args)
    }

    fn parse_runner_or_tool(&mut self, name: &str, args: &[Arg]) -> Result<(), UnverifiedReason> {
        let (subcommand, rest) = match args.split_first() {
            Some((first, rest)) => (first.text.as_str(), rest),
            None => ("", args),
        };
        let (entry, args) = match name {
            "make" | "gmake" | "ninja" => (
                build_options_entry(
                    "-s -k -B --silent --keep-going --no-print-directory",
                    "-C --directory",
                )
                .with_optional_value_options("-j --jobs"),
                args,
            ),
            "just" | "task" | "rake" | "sbt" | "mage" | "poe" | "invoke" | "lein" => {
                (build_options_entry("", ""), args)
            }
            "devbox" | "hatch" | "lerna" | "moon" if subcommand == "run" => {
                (build_options_entry("", ""), rest)
            }
            "deno" if subcommand == "task" => (build_options_entry("", ""), rest),
            "mise" if subcommand == "run" => (build_options_entry("-q --quiet", ""), rest),
            "composer" => (
                build_options_entry("-q --quiet", ""),
                if matches!(subcommand, "run" | "run-script") {
                    rest
                } else {
                    args
                },
            ),
            "turbo" => (
                build_options_entry("--force --continue", "-F --filter --concurrency"),
                if subcommand == "run" { rest } else { args },
            ),
            "zig" | "cabal" | "stack" | "dune" if matches!(subcommand, "build" | "test") => {
                (build_options_entry("", ""), args)
            }
            "gradle" | "gradlew" => (
                build_options_entry(
                    "-q -i --quiet --info --offline --stacktrace --continue --no-daemon --parallel --rerun-tasks",
                    "-x --tests --console",
                ),
                args,
            ),
            "mvn" | "mvnw" => return validate_maven_arguments(args),
            _ => return self.parse_tool(name, args),
        };
        let parsed = parse_declared_options(&entry.with_permuted_options(), args)?;
        let (numeric_operands, targets): (Vec<&Arg>, Vec<&Arg>) = parsed
            .operands
            .iter()
            .partition(|word| is_digits(&word.text));
        require_condition(
            numeric_operands.len() <= usize::from(parsed.has("-j")),
            name,
            "is given a number for a task",
        )?;
        // Without a target, make and ninja build. The default target of other runners is
        // arbitrary.
        require_condition(
            !targets.is_empty() || WordSet::new("make gmake ninja").contains(name),
            name,
            "names no task",
        )?;
        for target in &targets {
            let is_gradle_clean =
                name.starts_with("gradle") && target.text == "clean" && targets.len() > 1;
            let is_make_all = name.ends_with("make") && target.text == "all";
            if !is_gradle_clean && !is_make_all {
                validate_task_name(target)?;
            }
        }
        Ok(())
    }

    fn parse_tool(&mut self, name: &str, args: &[Arg]) -> Result<(), UnverifiedReason> {
        let words = Vec::from_iter(args.iter().map(|word| word.text.as_str()));
        let (entry, length) =
            task_tools::find_tool_entry(name, &words).ok_or(UnverifiedReason::Unlisted)?;
        require_condition(
            name != "cmake" || !words.contains(&"--"),
            "--",
            "forwards targets to the build tool",
        )?;
        let mut args = remove_option_terminators(&args[length..]);
        match name {
            // These options have an attached value, and do not consume the next argument.
            "pytest" => args.retain(|word| !word.text.starts_with("--cov=")),
            "xcodebuild" => args.retain(|word| {
                !["-only-testing:", "-skip-testing:"]
                    .iter()
                    .any(|prefix| word.text.starts_with(prefix))
            }),
            _ => {}
        }
        let parsed = parse_declared_options(entry, &args)?;
        for value in parsed.options.iter().filter_map(|option| option.value) {
            require_condition(
                !value.starts_with(['-', '@']),
                value,
                "may be read as an option and not as a value",
            )?;
            require_condition(
                name != "dotnet" || !value.contains([';', ',', '"']),
                value,
                "could set another property",
            )?;
            require_condition(
                !value.contains('{') || has_safe_brace_expansion(value),
                value,
                "could expand to a path elsewhere",
            )?;
        }
        match name {
            "go" => {
                require_condition(!words.contains(&"--"), "--", "is not listed here")?;
                for option in &parsed.options {
                    if !WordSet::new("-o -coverprofile").contains(option.name)
                        || option.value == Some("/dev/null")
                    {
                        continue;
                    }
                    let file = option.value.unwrap_or_default().to_owned();
                    let offset = 1 + length;
                    let words = option.word_range.start + offset..option.word_range.end + offset;
                    require_condition(
                        self.output
                            .replace(TaskOutput {
                                file,
                                argument_range: words,
                            })
                            .is_none(),
                        name,
                        "is given two files to write",
                    )?;
                }
            }
            "prettier" => {
                let is_silent = parsed.has("-c -w -l --check --write --list-different");
                require_condition(is_silent, name, "would print the files that it finds")?
            }
            "json.tool" => {
                require_condition(
                    parsed.operands.len() <= 1,
                    name,
                    "would write its second operand",
                )?;
                self.reads_stdin = true;
            }
            _ => {}
        }
        self.formatted_files =
            formatters::build_formatted_file_listing(name, &words[..length], &parsed);
        self.required_files
            .extend(parsed.iter_paths().map(String::from));
        parsed.operands.iter().try_for_each(|word| match name {
            "xcodebuild" => require_condition(
                XCODEBUILD_OPERANDS.contains(&word.text),
                &word.text,
                "is not a listed action",
            ),
            // These tools import and call the object that a dotted name refers to.
            "unittest" | "manage.py"
                if word.text.contains('.')
                    && !word.text.starts_with("test")
                    && !word.text.contains(".test")
                    && !word.text.contains('/') =>
            {
                Err(build_unknown_reason(
                    &word.text,
                    "is not a recognized test name",
                ))
            }
            _ => validate_selector(word),
        })
    }
}

/// Returns `words` if the first is a listed module for `python -m`. Any other module name could
/// resolve to an arbitrary file.
fn validate_python_module(words: &[Arg]) -> Result<&[Arg], UnverifiedReason> {
    let modules = "pytest unittest mypy pyright pylint flake8 pyflakes pycodestyle ruff black isort py_compile compileall coverage json.tool";
    match words.first() {
        Some(name) if WordSet::new(modules).contains(&name.text) => Ok(words),
        _ => Err(UnverifiedReason::Unlisted),
    }
}

fn parse_package_manager<'a>(
    name: &str,
    args: &'a [Arg],
) -> Result<Option<&'a [Arg]>, UnverifiedReason> {
    let manager_entry = match name {
        "npm" => build_options_entry(
            "-s --silent --if-present --workspaces",
            "-w --workspace --prefix",
        ),
        "pnpm" => build_options_entry(
            "-s -r -w --silent --if-present --recursive --parallel --workspace-root",
            "-F -C --filter --dir",
        ),
        "yarn" => build_options_entry("-s --silent", "--cwd"),
        _ => build_options_entry("--silent --bun", "--filter --cwd"),
    };
    let mut words = skip_options(&manager_entry, args)?;
    if let ("yarn", [verb, workspace, rest @ ..]) = (name, words)
        && verb.text == "workspace"
        && !workspace.text.starts_with('-')
    {
        words = rest;
    }
    let (verb, rest) = words.split_first().ok_or(UnverifiedReason::Unlisted)?;
    match (name, verb.text.as_str()) {
        ("pnpm" | "yarn", "exec") => {
            return Ok(Some(skip_options(&build_options_entry("", ""), rest)?));
        }
        (_, "run") | ("npm", "run-script") => words = skip_options(&manager_entry, rest)?,
        ("npm", "t") | (_, "test") => {}
        // Any other word is a built-in subcommand, such as `bun build`.
        ("npm", _) | ("bun", "build") => return Err(UnverifiedReason::Unlisted),
        _ => {}
    }
    let (script, rest) = words.split_first().ok_or(UnverifiedReason::Unlisted)?;
    if name != "npm" && JAVASCRIPT_TOOLS.contains(&script.text) {
        return Ok(Some(words));
    }
    if (name, verb.text.as_str()) != ("npm", "t") {
        validate_task_name(script)?;
    }
    // npm consumes every option before `--`.
    let (manager_args, script_args) = rest.split_at(if name == "npm" {
        rest.iter()
            .position(|word| word.text == "--")
            .unwrap_or(rest.len())
    } else {
        0
    });
    parse_declared_options(&manager_entry.with_permuted_options(), manager_args)?
        .operands
        .iter()
        .try_for_each(|word| validate_selector(word))?;
    validate_forwarded_arguments(script_args)?;
    Ok(None)
}

/// Validates `words`, the arguments that are forwarded to a script.
fn validate_forwarded_arguments(words: &[Arg]) -> Result<(), UnverifiedReason> {
    let words = remove_option_terminators(words);
    let parsed = parse_declared_options(&task_tools::build_forwarded_options_entry(), &words)?;
    for value in parsed.options.iter().filter_map(|option| option.value) {
        require_condition(
            has_only_allowed_chars(value, " ._/:-") && !value.starts_with('-'),
            value,
            "may be read by the script's shell",
        )?;
    }
    parsed
        .operands
        .iter()
        .try_for_each(|word| validate_selector(word))
}

/// The tools that a package manager starts by name, without `exec`.
const JAVASCRIPT_TOOLS: WordSet = WordSet::new(
    "jest vitest mocha ava playwright tsc vue-tsc eslint oxlint stylelint prettier biome \
    markdownlint markdownlint-cli2 svelte-check knip vite next nuxt astro turbo nx tsup rollup dprint prisma",
);

/// Returns true if `word` sets a Maven property that only selects or skips tests.
fn is_maven_test_property(word: &str) -> bool {
    word.strip_prefix("-Dtest=")
        .is_some_and(|tests| has_only_allowed_chars(tests, "._#*,"))
        || WordSet::new("-DskipTests -DskipTests=true -DfailIfNoTests=false").contains(word)
}

fn validate_maven_arguments(args: &[Arg]) -> Result<(), UnverifiedReason> {
    let args = Vec::from_iter(
        args.iter()
            .filter(|word| !is_maven_test_property(&word.text))
            .cloned(),
    );
    let entry = build_options_entry(
        "-q -B -o -e -am -ntp --quiet --batch-mode --offline",
        "-pl --projects",
    )
    .with_single_dash_long_options()
    .with_permuted_options();
    let goals = parse_declared_options(&entry, &args)?.operands;
    require_condition(
        goals.iter().any(|goal| goal.text != "clean"),
        "mvn",
        "names no task",
    )?;
    goals.iter().try_for_each(|goal| {
        require_condition(
            MAVEN_GOALS.contains(&goal.text),
            &goal.text,
            "is not a listed goal",
        )
    })
}

/// Returns `args` without `--`. A tool forwards the arguments after `--` to another tool, so they
/// must be validated too.
fn remove_option_terminators(args: &[Arg]) -> Vec<Arg> {
    args.iter()
        .filter(|word| word.text != "--")
        .cloned()
        .collect()
}

/// Fails unless `word` is a file, a package or a test name. URLs, settings, versions and other
/// subcommands are rejected.
fn validate_selector(word: &Arg) -> Result<(), UnverifiedReason> {
    let text = word.text.as_str();
    // A colon is allowed only after a Windows drive, or between a file name and a line number.
    let text_after_drive = match text.split_at_checked(2) {
        Some((_, rest)) if cfg!(windows) && crate::path::is_rooted(text) => rest,
        _ => text,
    };
    let has_scheme = text_after_drive
        .replace("::", "")
        .split_once(':')
        .is_some_and(|(file, lines)| !file.contains('.') || !lines.split(':').all(is_digits));
    let is_literal =
        has_only_allowed_chars(text, " ._/:*,[]{}-") && !text.starts_with('-') && !has_scheme;
    // A launcher may start the tool in another directory.
    let is_literal = is_literal && text.split('/').all(|name| name != "..");
    // A word with no slash or dot may be a target or a subcommand.
    let is_non_task = !text.contains(['/', '.', '_', ' '])
        && text
            .split('-')
            .take(1)
            .any(|verb| NON_TASK_ACTION_KEYWORDS.contains(verb));
    require_condition(
        is_literal && has_safe_brace_expansion(text) && !is_non_task,
        text,
        "is not a file path or a test name",
    )
}

/// Returns true if each brace alternative in `glob` is a name or an extension, and so cannot expand
/// to `..` or an absolute path.
fn has_safe_brace_expansion(glob: &str) -> bool {
    glob.split('{').skip(1).all(|suffix| {
        let Some((choices, _)) = suffix.split_once('}') else {
            return false;
        };
        choices.split(',').all(|choice| {
            choice.starts_with(char::is_alphanumeric) && has_only_allowed_chars(choice, "._-")
        })
    })
}

fn is_non_task_keyword(word: &str) -> bool {
    let singular = word.trim_suffix('s');
    [word, singular].iter().any(|keyword| {
        NON_TASK_ACTION_KEYWORDS.contains(keyword) || NON_TASK_SUBJECT_KEYWORDS.contains(keyword)
    })
}

/// Fails unless `word` is a task name such as `lint`, `test:unit`, `docs-build` or
/// `testDebugUnitTest`.
fn validate_task_name(word: &Arg) -> Result<(), UnverifiedReason> {
    let name = require_literal(word)?;
    let mut normalized_name = String::new();
    for (previous, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        if letter.is_uppercase() && previous.is_lowercase() {
            normalized_name.push(' ');
        }
        normalized_name.extend(
            if letter.is_alphanumeric() {
                letter
            } else {
                ' '
            }
            .to_lowercase(),
        );
    }
    let parts = Vec::from_iter(normalized_name.split_whitespace());
    let is_task = parts
        .first()
        .into_iter()
        .chain(parts.last())
        .any(|part| TASK_KEYWORDS.contains(part))
        || (parts
            .iter()
            .any(|part| WordSet::new("generate gen").contains(part))
            && parts.iter().all(|part| CODEGEN_KEYWORDS.contains(part)));
    let is_idiom = matches!(parts[..], ["run", "test" | "tests"] | ["spotless", "apply"]);
    let is_non_task = parts
        .iter()
        .any(|part| is_non_task_keyword(part) && (*part, parts[0]) != ("run", "test") && !is_idiom)
        || ["deploy", "publish", "install", "release", "gh pages"]
            .iter()
            .any(|stem| normalized_name.contains(stem));
    let is_literal = has_only_allowed_chars(name, ":_-") && !name.starts_with('-');
    require_condition(
        is_literal && is_task && !is_non_task,
        name,
        "is not the name of a test, lint, format or build task",
    )
}
