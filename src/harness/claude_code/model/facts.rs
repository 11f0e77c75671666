//! The observed behavior of Claude Code 2.1.358 with no permission rules. Lists are
//! space-separated.

use crate::word_set::WordSet;

/// Variables whose assignment the matcher ignores if the value is unquoted.
pub const STRIPPED_VARIABLES: WordSet = WordSet::new(
    "LANG LC_ALL TZ NO_COLOR CI NODE_ENV RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED GOOS GOARCH CGO_ENABLED",
);

/// Variables that may be expanded inside longer double-quoted text.
pub const KNOWN_VARIABLES: WordSet = WordSet::new("HOME PWD PATH USER ?");

/// The commands that `acceptEdits` mode auto-allows, in addition to redirects and one `sed`
/// substitution.
pub const EDIT_COMMANDS: WordSet = WordSet::new("mkdir touch rm rmdir cp");

/// Programs that prompt with any option, even under an allow entry.
pub const OPTIONLESS_PROGRAMS: WordSet = WordSet::new("cp mv");

/// The programs that `xargs` may run without a prompt. `XARGS_OPTIONS` lists its accepted options.
pub const XARGS_TARGETS: WordSet = WordSet::new("grep wc head tail echo printf");
pub const XARGS_OPTIONS: WordSet = WordSet::new("-0 -r -t -I {} -n -P");

/// Exact commands that are auto-allowed although their program otherwise prompts.
pub const EXACT_COMMANDS: &[&str] = &[
    "python --version",
    "python3 --version",
    "node --version",
    "node -v",
    "claude --help",
    "claude -h",
    "claude --version",
];

/// Options that make `git branch` and `git tag` modify refs.
pub const GIT_REF_EDIT_OPTIONS: WordSet = WordSet::new("-d -D -m -M -c -C -u --set-upstream-to");

pub const DOCKER_READ_SUBCOMMANDS: WordSet = WordSet::new("ps images logs inspect");

/// The lowercase prefixes of the PowerShell commands that are auto-allowed.
pub const POWERSHELL_READ_PREFIXES: &str = "get-childitem,get-content,git status";

/// The subdirectories of the harness's configuration directory that are readable without a prompt,
/// in addition to the project's directory.
pub const READABLE_CONFIG_DIRECTORIES: WordSet = WordSet::new("tasks teams");

/// Programs that read the working directory when they have no operand.
pub const CWD_READING_PROGRAMS: WordSet = WordSet::new("ls find rg");

/// The condition under which a program runs without an allow entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutoAllowRule {
    Never,
    /// Auto-allowed with any literal or glob arguments.
    AnyArguments,
    /// Auto-allowed with globs, but no word that contains `$` or resembles a brace expansion, even in quotes.
    GlobArguments,
    /// Like `GlobArguments`, but with no glob.
    LiteralArguments,
    /// Like `LiteralArguments`, but with no operand.
    OptionsOnly,
}

/// The operands that must be inside a working directory. An allow entry does not bypass this check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckedOperands {
    Unchecked,
    Read,
    /// Every operand except the first, which is a pattern or a script, is read.
    ReadAfterFirst,
    Written,
}

#[derive(Clone, Copy, Debug)]
pub struct ProgramFacts {
    pub auto_allow: AutoAllowRule,
    pub checked_operands: CheckedOperands,
    /// Options that cause a prompt.
    pub prompting_options: &'static str,
}

pub fn get_program_facts(name: &str) -> ProgramFacts {
    use {AutoAllowRule::*, CheckedOperands::*};
    let (auto_allow, checked_operands, prompting_options) = match name {
        "ls" | "cat" | "head" | "tail" | "wc" | "nl" | "tac" | "rev" | "cut" | "diff" | "cmp"
        | "comm" => (AnyArguments, Read, ""),
        "paste" | "column" | "stat" | "od" | "hexdump" | "strings" | "cd" => {
            (AnyArguments, Read, "")
        }
        "echo" | "tr" | "true" | "false" | "test" | "[" | "pwd" | "seq" | "expr" | "sleep"
        | "du" | "df" => (AnyArguments, Unchecked, ""),
        "basename" | "dirname" | "realpath" | "readlink" | "whoami" | "id" | "uname" | "nproc"
        | "which" | "type" => (AnyArguments, Unchecked, ""),
        "printf" => (AnyArguments, Unchecked, "-v"),
        "grep" | "egrep" | "fgrep" => (GlobArguments, ReadAfterFirst, ""),
        "rg" => (
            LiteralArguments,
            ReadAfterFirst,
            "-z --files --pre --pre-glob --hostname-bin",
        ),
        "sed" => (LiteralArguments, ReadAfterFirst, ""),
        "jq" => (
            LiteralArguments,
            ReadAfterFirst,
            "-f --from-file --rawfile --slurpfile -L",
        ),
        "find" => (
            LiteralArguments,
            Read,
            "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls",
        ),
        "sort" => (
            LiteralArguments,
            Read,
            "-o -T --output --compress-program --files0-from",
        ),
        "base64" => (LiteralArguments, Read, "-o"),
        "file" | "sha256sum" | "sha1sum" | "md5sum" => (LiteralArguments, Read, ""),
        "uniq" => (OptionsOnly, Read, ""),
        "hostname" => (OptionsOnly, Unchecked, ""),
        "date" => (LiteralArguments, Unchecked, "-s --set -f --file"),
        "tree" => (LiteralArguments, Unchecked, "-o"),
        "fd" | "fdfind" => (LiteralArguments, Unchecked, "-x -X --exec --exec-batch"),
        "ps" => (LiteralArguments, Unchecked, "-o eww"),
        "pgrep" | "lsof" | "xargs" => (LiteralArguments, Unchecked, ""),
        "docker" => (AnyArguments, Unchecked, ""),
        "git" => (
            LiteralArguments,
            Unchecked,
            "--output --ext-diff --not --upload-pack --textconv --show-signature --contents",
        ),
        "awk" => (Never, ReadAfterFirst, ""),
        "mkdir" | "touch" | "rm" | "rmdir" | "cp" | "mv" | "tee" => (Never, Written, ""),
        _ => (Never, Unchecked, ""),
    };
    ProgramFacts {
        auto_allow,
        checked_operands,
        prompting_options,
    }
}

/// Returns the options of `program` that take a value which is not a path.
pub fn get_value_options(program: &str) -> &'static str {
    match program {
        "grep" | "egrep" | "fgrep" => "-e --include --exclude --exclude-dir",
        "rg" => "-e -g --glob -t --type -T",
        "sed" => "-e",
        "cut" | "paste" => "-d",
        "awk" => "-F -v",
        _ => "",
    }
}

/// The condition under which a git subcommand runs without an allow entry.
#[derive(Clone, Copy, Debug)]
pub enum GitAutoAllowRule {
    Never,
    /// Auto-allowed unless one of these options is present.
    WithoutOptions(&'static str),
    /// Auto-allowed with no operand, or with one of these options, which turn operands into filters.
    Listing(&'static str),
    /// Auto-allowed if the next word is one of these. `-` matches the absence of a word.
    FollowedBy(&'static str),
}

pub fn get_git_rule(subcommand: &str) -> GitAutoAllowRule {
    match subcommand {
        "log" | "diff" | "blame" | "grep" | "ls-files" | "ls-remote" | "cat-file" | "rev-parse"
        | "rev-list" | "merge-base" | "describe" | "shortlog" | "for-each-ref" => {
            GitAutoAllowRule::WithoutOptions("")
        }
        "show" => GitAutoAllowRule::WithoutOptions("--no-merges"),
        "status" => GitAutoAllowRule::WithoutOptions("-u -uno -uall"),
        "reflog" => GitAutoAllowRule::WithoutOptions("expire delete"),
        "branch" | "tag" => GitAutoAllowRule::Listing(
            "-l --list --contains --no-contains --merged --no-merged --points-at",
        ),
        "remote" => GitAutoAllowRule::FollowedBy("- -v --verbose"),
        "stash" => GitAutoAllowRule::FollowedBy("list show"),
        "worktree" => GitAutoAllowRule::FollowedBy("list"),
        "config" => GitAutoAllowRule::FollowedBy("--get"),
        _ => GitAutoAllowRule::Never,
    }
}
