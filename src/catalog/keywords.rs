//! Conventional subcommands and options, which indicate what a program without a catalog entry does.

use crate::word_set::WordSet;

/// Subcommands that have no nested subcommand, so that the following words are operands.
pub const LEAF_SUBCOMMANDS: WordSet = WordSet::new(
    "test tests build check lint format fmt typecheck compile generate validate verify analyze bench doctor list ls \
     show view status info log logs diff search find describe help version init new create add edit install serve \
     start dev preview watch",
);

/// Program names that are more often a subcommand or a value.
pub const AMBIGUOUS_PROGRAM_NAMES: WordSet = WordSet::new(
    "task file type id date time set export script service defaults patch open source",
);

/// Subcommands that run the remaining words as a command.
pub const LAUNCHER_SUBCOMMANDS: WordSet =
    WordSet::new("run exec x proxy eval shell sh with wrap spawn call invoke runner console repl");

/// Options whose value is source code.
pub const CODE_OPTIONS: WordSet =
    WordSet::new("- -c -e -p -E -lc -ne -pe --eval --print --command --exec --execute -Command /c");

pub const DESTRUCTIVE_OPTIONS: WordSet =
    WordSet::new("--force --hard --delete --prune --purge --destroy --reset -rf -fr");

/// Words that indicate data loss, as a subcommand or as part of a task or script name.
pub const DESTRUCTIVE_KEYWORDS: WordSet = WordSet::new(
    "delete del rm remove destroy drop purge prune wipe erase nuke reset restore clean cleanup clear uninstall kill \
     terminate stop down teardown truncate revert rollback rebase merge checkout stash migrate flash",
);

/// Words that indicate publishing or deployment.
pub const PUBLISHING_KEYWORDS: WordSet =
    WordSet::new("push publish unpublish deploy release upload ship send submit apply promote");

/// Words that indicate access to credentials.
pub const SECRET_KEYWORDS: WordSet =
    WordSet::new("secret secrets token credential credentials password login auth");
