//! The variables that a granted call may set.

use super::{Evaluator, GapKind};
use crate::shell::is_variable_name;
use crate::word_set::WordSet;

/// Variables that are special to bash or zsh: an assignment changes command lookup or parsing, or
/// evaluates the value.
const SPECIAL_VARIABLES: WordSet = WordSet::new(
    "_ IFS ENV HOME PWD OLDPWD SHELL SHELLOPTS SHLVL USER USERNAME LOGNAME LANG LANGUAGE TZ TERM \
    TERMCAP TMP TEMP TMPDIR TMPPREFIX TMPSUFFIX TMOUT UID EUID GID EGID PPID GROUPS RANDOM SRANDOM SECONDS LINENO \
    LINES COLUMNS OPTARG OPTIND OPTERR REPLY MAPFILE COPROC DIRSTACK DIRSTACKSIZE FUNCNAME FUNCNEST PIPESTATUS \
    POSIXLY_CORRECT GLOBIGNORE GLOBSORT FIGNORE EXECIGNORE IGNOREEOF INPUTRC FCEDIT HOST HOSTFILE HOSTNAME \
    HOSTTYPE MACHTYPE OSTYPE CPUTYPE VENDOR MAIL MAILCHECK CHILD_MAX TIMEFORMAT TIMEFMT EMACS PS0 PS1 PS2 PS3 PS4 \
    RPS1 RPS2 RPROMPT RPROMPT2 SPROMPT POSTEDIT PSVAR NULLCMD READNULLCMD ARGC ARGV0 BAUD ERRNO KEYTIMEOUT \
    KEYBOARD_HACK LISTMAX LOGCHECK MATCH MBEGIN MEND PERIOD REPORTMEMORY REPORTTIME SAVEHIST STTY TTY TTYIDLE \
    WATCH WATCHFMT WORDCHARS ZDOTDIR TRY_BLOCK_ERROR TRY_BLOCK_INTERRUPT EDITOR VISUAL PAGER BROWSER CC CXX \
    aliases argv auto_resume builtins cdpath commands dirstack epochtime errnos fignore fpath funcfiletrace \
    funcsourcetrace funcstack functions functions_source functrace galiases histchars history historywords \
    jobdirs jobstates jobtexts keymaps langinfo mailpath manpath mapfile match mbegin mend module_path modules \
    nameddirs options parameters patchars path pipestatus prompt psvar reply reswords saliases signals status \
    sysparams termcap terminfo userdirs usergroups watch widgets",
);

/// The shell's profile may export variables that the hook's environment lacks, so every name with
/// one of these prefixes is reserved.
const RESERVED_PREFIXES: WordSet = WordSet::new(
    "BASH ZSH zsh_ ZLE_ zle_ dis_ COMP_ HIST EPOCH PROMPT READLINE_ TEXTDOMAIN TERMINFO LC_ LD_ \
    DYLD_ XDG_ GIT_ GH_ GITHUB_ SSH_ GREP_ RIPGREP_ JQ_ AWK LESS PYTHON NODE_ NPM_ npm_ CARGO RUST PERL RUBY JAVA \
    MAKE DOCKER_ KUBE AWS_ CLOUDSDK_ AZURE_ RTK_ CURL_ SSL UV_ PIP_ PYTEST_ BUNDLE_ CLAUDE_ GATE_SDK_ GUARD_KIT_",
);
const RESERVED_SUFFIXES: WordSet = WordSet::new("PATH _PROXY _proxy _OPTIONS _OPTS FLAGS _HOME");

/// Variables that do not refer to a program, code or a file, and so may be set for a command.
const HARMLESS_VARIABLES: WordSet = WordSet::new(
    "CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CARGO_TERM_COLOR NODE_ENV NODE_NO_WARNINGS \
    RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GOOS GOARCH CGO_ENABLED TZ \
    CARGO_INCREMENTAL RUST_TEST_THREADS PYTHONHASHSEED PYTHONUTF8 DO_NOT_TRACK NEXT_TELEMETRY_DISABLED \
    PORT DEBUG VERBOSE LOG_LEVEL",
);

fn is_reserved_variable(name: &str) -> bool {
    SPECIAL_VARIABLES.contains(name)
        || RESERVED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        || RESERVED_SUFFIXES
            .iter()
            .any(|suffix| name.ends_with(suffix))
}

/// Returns true if `name=value` is safe in the environment of a command.
pub fn is_harmless_variable(name: &str, value: &str) -> bool {
    let has_safe_characters = value
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-+=,:".contains(&byte));
    match name {
        // In some other encodings, a quote or backslash byte can be part of a multibyte character.
        "LANG" | "LC_ALL" | "LC_COLLATE" | "LC_CTYPE" => {
            matches!(value, "C" | "POSIX" | "C.UTF-8" | "en_US.UTF-8")
        }
        "PAGER" | "GIT_PAGER" | "GH_PAGER" => matches!(value, "" | "cat"),
        "RUSTFLAGS" | "RUSTDOCFLAGS" => matches!(value, "-Dwarnings" | "-D warnings"),
        "NODE_OPTIONS" => value.split(' ').all(|option| match option.split_once('=') {
            Some((name, size)) => name == "--max-old-space-size" && size.parse::<u32>().is_ok(),
            None => WordSet::new("--no-warnings --no-deprecation --experimental-vm-modules")
                .contains(option),
        }),
        "RAILS_ENV" | "RACK_ENV" | "MIX_ENV" | "APP_ENV" => value == "test",
        _ => has_safe_characters && HARMLESS_VARIABLES.contains(name),
    }
}

impl Evaluator<'_> {
    /// Records a gap unless `name` is local to the call, so that assigning it affects only its
    /// expansions.
    pub(super) fn check_assignment(&mut self, name: &str) {
        if !is_variable_name(name) {
            self.record_gap(GapKind::InvalidVariableName(name.to_string()));
        } else if self.fuel > 0
            && (is_reserved_variable(name) || self.host.get_variable(name).is_some())
        {
            self.record_gap(GapKind::ReservedVariable(name.to_string()));
        }
    }
}
