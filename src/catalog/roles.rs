//! Classifies a program by name, to determine what a wildcard after it in an allow entry permits.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::programs::{self, INTERPRETER_PROGRAMS, SCRIPT_FILTER_PROGRAMS, WRAPPER_PROGRAMS};
use crate::catalog::option_syntax::may_take_next_word;
use crate::catalog::program_names::strip_version_suffix;
use crate::fold::{fold_text, is_lowercase_ascii};
use crate::word_set::{FilteredWordSet, HashedWord, WordSet};

#[derive(Clone, Copy)]
pub enum ProgramRole {
    /// Starts the command in its operands.
    Wrapper,
    /// Runs the script or the module that its next word names.
    Interpreter,
    /// Runs the package that its next word names.
    PackageRunner,
    /// Takes a script in a domain-specific language as an operand.
    Scripted,
    /// Changes the behavior of later commands, or opens its operand with another program.
    Indirect,
    /// A database client, an editor or an agent, which executes its input as commands.
    Console,
    Destructive,
    Remote,
    Publishing,
    Secret,
    /// Performs one kind of operation for any arguments.
    SinglePurpose,
    Tool(&'static SubcommandTool),
    Unknown,
}

/// The roles whose arguments select the code to run. Programs with catalog entries come first.
static RUNNER_ROLES: [(ProgramRole, FilteredWordSet); 7] = [
    (
        ProgramRole::Wrapper,
        FilteredWordSet::new(WRAPPER_PROGRAMS[0]),
    ),
    (
        ProgramRole::Wrapper,
        FilteredWordSet::new(WRAPPER_PROGRAMS[1]),
    ),
    (
        ProgramRole::Interpreter,
        FilteredWordSet::new(INTERPRETER_PROGRAMS),
    ),
    (
        ProgramRole::Scripted,
        FilteredWordSet::new(SCRIPT_FILTER_PROGRAMS),
    ),
    (
        ProgramRole::Wrapper,
        FilteredWordSet::new(WordSet::new(
            "eval source . rtk chroot nsenter gdb lldb expect dotenv cross-env concurrently nodemon direnv wsl \
         pdb timeit cProfile runpy",
        )),
    ),
    (
        ProgramRole::Interpreter,
        FilteredWordSet::new(WordSet::new(
            "ipython nodejs R Rscript irb elixir iex groovy scala racket guile nu lua luajit julia java osascript tclsh \
         tsx ts-node vite-node fish cmd",
        )),
    ),
    (
        ProgramRole::PackageRunner,
        FilteredWordSet::new(WordSet::new("npx bunx pnpx uvx")),
    ),
];

/// Programs that are in the same catalog family as runners, but run no code.
const NON_RUNNER_PROGRAMS: WordSet = WordSet::new("which type jq");

static NON_RUNNER_ROLES: [(ProgramRole, FilteredWordSet); 7] = [
    (
        ProgramRole::Indirect,
        FilteredWordSet::new(WordSet::new(
            "export set unset alias trap cd pushd popd open xdg-open",
        )),
    ),
    (
        ProgramRole::Console,
        FilteredWordSet::new(WordSet::new(
            "sqlite psql mysql mariadb mongosh mongo redis-cli duckdb vi vim nvim emacs ed claude codex gemini",
        )),
    ),
    (
        ProgramRole::Destructive,
        FilteredWordSet::new(WordSet::new(
            "rm rmdir unlink shred rimraf trash mv cp ln dd tee truncate install chmod chown chgrp kill pkill killall \
         tar unzip zip gzip gunzip patch mkfs mount umount diskutil shutdown reboot systemctl launchctl service \
         crontab defaults apt apt-get dnf yum pacman gem dropdb",
        )),
    ),
    (
        ProgramRole::Remote,
        FilteredWordSet::new(WordSet::new(
            "curl wget http https xh ssh scp sftp ftp rsync rclone nc ncat socat telnet aws gcloud gsutil az doctl \
         vercel netlify wrangler fly flyctl heroku railway firebase supabase pulumi cdk serverless ansible \
         ansible-playbook ngrok mail sendmail http.server",
        )),
    ),
    (
        ProgramRole::Publishing,
        FilteredWordSet::new(WordSet::new("twine gh-pages goreleaser np fastlane")),
    ),
    (
        ProgramRole::Secret,
        FilteredWordSet::new(WordSet::new(
            "printenv security op pass bw vault gpg sops age openssl ssh-add ssh-keygen keyring pbpaste",
        )),
    ),
    (
        ProgramRole::SinglePurpose,
        FilteredWordSet::new(WordSet::new(
            "tsc vue-tsc eslint oxlint stylelint prettier markdownlint markdownlint-cli2 jest vitest mocha \
         pytest unittest py_compile mypy pyright pylint flake8 black isort rspec rubocop phpunit gofmt goimports staticcheck \
         rustfmt shellcheck shfmt actionlint hadolint yamllint swiftlint swiftformat clang-format ctest \
         echo mkdir touch sleep which",
        )),
    ),
];

/// Runner options that do not affect which code runs.
pub const RUNNER_OPTIONS: WordSet =
    WordSet::new("-y --yes --bun --no-install --frozen --locked --no-sync -q --quiet --");

/// Other runner options without a value. The word after any remaining option may be its value
/// instead of a command.
const RUNNER_FLAGS: WordSet = WordSet::new("- -m -x -it --rm --silent --no-pager");

/// Returns the name of the program that `word` may run: `word` without its directory and `.exe`
/// suffix, and spelled as in the catalog, because PATH may be on a case-insensitive file system.
/// If the result differs from `word`, it can identify a hazard but cannot justify a grant.
pub fn extract_program_name(word: &str) -> &str {
    let name = strip_directory_and_suffix(word);
    if is_lowercase_ascii(name) {
        return name;
    }
    find_catalog_spelling(name).unwrap_or(name)
}

fn find_catalog_spelling(name: &str) -> Option<&'static str> {
    static NAMES_BY_FOLDED_NAME: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        let roles = RUNNER_ROLES.iter().chain(&NON_RUNNER_ROLES);
        roles
            .map(|(_, names)| names.words)
            .chain(programs::list_tools().map(|tool| WordSet::new(tool.names)))
            .chain(programs::iter_family_programs())
            .flat_map(WordSet::iter)
            .map(|name| (fold_text(name), name))
            .collect()
    });
    NAMES_BY_FOLDED_NAME
        .get(programs::normalize_program_name(&fold_text(name)))
        .copied()
}

fn strip_directory_and_suffix(word: &str) -> &str {
    let file_name = match word.bytes().rposition(|byte| matches!(byte, b'/' | b'\\')) {
        Some(offset) => &word[offset + 1..],
        None => word,
    };
    if let Some(stem_length) = file_name.len().checked_sub(".exe".len())
        && let Some((stem, suffix)) = file_name.split_at_checked(stem_length)
        && suffix.eq_ignore_ascii_case(".exe")
    {
        return stem;
    }
    file_name
}

pub fn get_role(word: &str) -> ProgramRole {
    let package = extract_program_name(word)
        .split('@')
        .next()
        .unwrap_or_default();
    let aliases: &[&str] = match strip_version_suffix(package) {
        unversioned if unversioned == package => &[package],
        unversioned => &[package, unversioned],
    };
    if let Some(tool) = programs::list_tools().find(|tool| {
        aliases
            .iter()
            .any(|alias| WordSet::new(tool.names).contains(alias))
    }) {
        return ProgramRole::Tool(tool);
    }
    let mut runner_roles = RUNNER_ROLES.as_slice();
    if aliases
        .iter()
        .any(|alias| NON_RUNNER_PROGRAMS.contains(alias))
    {
        runner_roles = &[];
    }
    let hashed_aliases = Vec::from_iter(aliases.iter().map(|alias| HashedWord::new(alias)));
    for (role, names) in runner_roles.iter().chain(&NON_RUNNER_ROLES) {
        if hashed_aliases.iter().any(|&alias| names.contains(alias)) {
            return *role;
        }
    }
    ProgramRole::Unknown
}

/// Returns true if `word` names a general utility. The guard restricts their paths, which an allow
/// entry cannot do.
pub fn is_utility(word: &str) -> bool {
    programs::find_complete_family(extract_program_name(word))
        .is_some_and(|(group, _)| group != super::ProgramGroup::Toolchains)
}

/// Returns true if the first argument of `program` identifies the operation.
pub fn takes_subcommand(program: &str) -> bool {
    match get_role(program) {
        ProgramRole::Tool(tool) => !tool.wildcard_subcommands.is_empty(),
        ProgramRole::PackageRunner => true,
        _ => WordSet::new("bash sh python python3 aws gcloud az jj systemctl").contains(program),
    }
}

/// A program with subcommands. No allow entry is suggested for an unlisted form.
///
/// Words are separated by spaces, and phrases by commas.
pub struct SubcommandTool {
    pub names: &'static str,
    /// The options that may precede the subcommand, and are retained in the allow entry. A trailing
    /// `=` marks a value.
    pub global_options: &'static str,
    /// Subcommands that may take any arguments.
    pub wildcard_subcommands: &'static str,
    /// Subcommands that extra arguments could make destructive, so that only an exact allow entry
    /// is suggested.
    pub exact_subcommands: &'static str,
    /// Subcommands whose next word names one of the project's tasks.
    pub task_subcommands: &'static str,
    /// Subcommands whose next word names a program.
    pub runner_subcommands: &'static str,
    /// Subcommands that start a command after arguments that an allow entry cannot safely match.
    pub launcher_subcommands: &'static str,
    /// Subcommands whose next word names an image or a container, which a command follows.
    pub container_subcommands: &'static str,
    /// The remaining subcommands, for a program that treats any unlisted word as a task name.
    pub reserved_subcommands: Option<WordSet<'static>>,
}

impl SubcommandTool {
    pub(super) const EMPTY: SubcommandTool = SubcommandTool {
        names: "",
        global_options: "",
        wildcard_subcommands: "",
        exact_subcommands: "",
        task_subcommands: "",
        runner_subcommands: "",
        launcher_subcommands: "",
        container_subcommands: "",
        reserved_subcommands: None,
    };

    /// Iterates over the words of each subcommand that starts a command, with the number of
    /// following operands that name the image or container.
    fn iter_launcher_subcommands(&self) -> impl Iterator<Item = (Vec<&'static str>, usize)> {
        let lists = [
            (self.runner_subcommands, 0),
            (self.launcher_subcommands, 0),
            (self.container_subcommands, 1),
        ]
        .into_iter();
        lists.flat_map(|(phrases, operand_count)| {
            phrases.split_terminator(',').map(move |phrase| {
                let words = phrase
                    .split(' ')
                    .filter(|word| !word.starts_with('-'))
                    .collect();
                (words, operand_count)
            })
        })
    }
}

fn is_runner(word: &str) -> bool {
    match get_role(word) {
        ProgramRole::Wrapper
        | ProgramRole::Interpreter
        | ProgramRole::PackageRunner
        | ProgramRole::Scripted => true,
        ProgramRole::Tool(tool) => tool.iter_launcher_subcommands().next().is_some(),
        _ => extract_program_name(word) == "ssh",
    }
}

/// Returns true if a wildcard between `head` and `tail` can select the code that runs.
pub fn can_wildcard_select_code(head: &str, tail: &str) -> bool {
    let head_words: Vec<&str> = head.trim_end_matches(':').split_whitespace().collect();
    let mut names = Vec::new();
    for (index, &word) in head_words.iter().enumerate() {
        let is_operand = index == 0 || !may_take_value(head_words[index - 1]);
        if is_operand && is_possible_name(word) {
            names.push(word);
        }
    }
    let is_wildcard_attached = !head.ends_with([' ', ':', '/']) && tail.is_empty();
    let mut names = names.as_slice();
    // Skip each leading wrapper or runner, and classify the command that it starts.
    while let [program, rest @ ..] = names {
        let consumed_count = match get_role(program) {
            _ if is_wildcard_attached
                && rest.is_empty()
                && is_runner_prefix(extract_program_name(program)) =>
            {
                0
            }
            _ if !is_runner(program) => return extends_inline_code(&head_words, head),
            // A prefix of the subcommand matches, because `go *` is broader than `go run *`.
            ProgramRole::Tool(tool) => {
                match tool
                    .iter_launcher_subcommands()
                    .find(|(words, _)| words.iter().zip(rest).all(|(a, b)| a == b))
                {
                    Some((words, operand_count)) => words.len() + operand_count,
                    // The next word may be a program, or the subcommand may have been parsed as an option's value.
                    None if tool.reserved_subcommands.is_some()
                        || head_words.iter().any(|word| may_take_value(word)) =>
                    {
                        0
                    }
                    None => return extends_inline_code(&head_words, head),
                }
            }
            // The word after `ssh` names the host.
            ProgramRole::Remote => 1,
            _ => 0,
        };
        names = rest.get(consumed_count..).unwrap_or_default();
    }
    true
}

/// Returns true if `word` is an option that may consume the next word.
fn may_take_value(word: &str) -> bool {
    may_take_next_word(word) && !RUNNER_OPTIONS.contains(word) && !RUNNER_FLAGS.contains(word)
}

/// Returns true if `word` is not an assignment, an option, a quoted string or a number.
fn is_possible_name(word: &str) -> bool {
    !word.contains('=')
        && !word.starts_with(|first: char| "-'\"".contains(first) || first.is_ascii_digit())
}

fn is_runner_prefix(prefix: &str) -> bool {
    let lists = RUNNER_ROLES
        .iter()
        .chain(&NON_RUNNER_ROLES)
        .map(|(_, names)| names.words)
        .chain(programs::list_tools().map(|tool| WordSet::new(tool.names)));
    lists
        .flat_map(WordSet::iter)
        .any(|name| name.starts_with(prefix) && is_runner(name))
}

/// Returns true if the wildcard after `head` extends a runner's inline code, as in `python3 -c
/// "import json *`.
fn extends_inline_code(words: &[&str], head: &str) -> bool {
    let in_quotes = ['"', '\'']
        .iter()
        .any(|quote| head.matches(*quote).count() % 2 == 1);
    words.array_windows().any(|&[program, option]| {
        let is_code_option = WordSet::new("/c -Command").contains(option)
            || (in_quotes && WordSet::new("-c -e --eval").contains(option));
        is_code_option && is_runner(program)
    })
}
