//! A test-only assertion that code queries a [`ParsedArgs`](super::options::ParsedArgs) only for options that its entry declares.
//! The parser never records any other option, so a misspelled query would always be false.

use super::options::NUMERIC_OPTION_NAME;
use super::program::ProgramSpec;
use crate::word_set::WordSet;

/// Options that code shared between entries queries, although some entry of the program does not declare them.
/// The key is the entry's first name, which is empty for an anonymous entry.
pub const SHARED_QUERY_OPTIONS: &[(&str, WordSet)] = &[
    ("", WordSet::new("-r")),
    ("aws", WordSet::new("--dry-run --location --name -n")),
    ("az", WordSet::new("--region")),
    ("azcopy", WordSet::new("--dry-run --dryrun")),
    ("cut", WordSet::new("--expression --regexp -e")),
    ("deno", WordSet::new("-r")),
    ("gcloud", WordSet::new("--dry-run --dryrun --name -n")),
    (
        "gh",
        WordSet::new("--extension --filename --jq --repo -R -q"),
    ),
    (
        "git",
        WordSet::new(
            "--cc --diff-merges --discard-changes --force-create --format --no-index --pretty --prune \
            --sort --walk-reflogs -B -C -D -c -g",
        ),
    ),
    (
        "grep",
        WordSet::new("--count-matches --expression --files --type-list"),
    ),
    ("gsutil", WordSet::new("--dry-run --dryrun -n")),
    (
        "kubectl",
        WordSet::new(
            "--all --all-namespaces --kustomize --location --name --output --region -A -k -o",
        ),
    ),
    (
        "litecli",
        WordSet::new("--readonly -c -cmd -init -readonly -s"),
    ),
    ("mv", WordSet::new("--parents")),
    ("node", WordSet::new("-r")),
    (
        "npm",
        WordSet::new("--cwd --dir --filter --recursive -F -r"),
    ),
    ("pnpm", WordSet::new("--prefix --workspace -w")),
    ("rails", WordSet::new("--env -e")),
    ("rclone", WordSet::new("--dryrun")),
    (
        "rg",
        WordSet::new("--basic-regexp --extended-regexp --perl-regexp --silent -G -L"),
    ),
    ("rmdir", WordSet::new("--recursive -R -r")),
    ("s3cmd", WordSet::new("--dry-run --dryrun")),
    (
        "scp",
        WordSet::new(
            "--del --delete --delete-after --delete-before --delete-delay --delete-during \
            --delete-excluded --delete-missing-args --dry-run --ignore-existing --list-only \
            --relative --remove-source-files -R -n",
        ),
    ),
    ("sed", WordSet::new("--regexp")),
    ("sqlite3", WordSet::new("--database --execute -D")),
    ("tac", WordSet::new("--zero-terminated -z")),
];

/// The options that a catalog entry declares.
pub struct DeclaredOptions {
    program: &'static str,
    subcommand: &'static str,
    pub names: Vec<&'static str>,
}

impl DeclaredOptions {
    pub fn from_entry(entry: &ProgramSpec) -> Self {
        let mut names = Vec::new();
        for option in entry.options.iter().flat_map(|(.., list)| list.iter()) {
            names.push(option.split_once('=').map_or(option, |(name, _)| name));
        }
        if entry.has_numeric_option {
            names.push(NUMERIC_OPTION_NAME);
        }
        Self {
            program: entry.names.iter().next().unwrap_or_default(),
            subcommand: entry.subcommand,
            names,
        }
    }

    /// Panics if a member of `queried` is neither declared nor in the program's row of [`SHARED_QUERY_OPTIONS`].
    pub fn assert_contains(&self, queried: WordSet) {
        for option in queried.iter() {
            let is_shared = SHARED_QUERY_OPTIONS
                .iter()
                .any(|(program, options)| *program == self.program && options.contains(option));
            assert!(
                is_shared || self.names.contains(&option),
                "undeclared option `{option}` in the query `{queried}` on the entry `{} {}`: correct the query, \
                 declare the option, or add it to SHARED_QUERY_OPTIONS if another entry shares the query",
                self.program,
                self.subcommand,
            );
        }
    }
}

mod tests {
    use crate::catalog::Arg;
    use crate::catalog::spec::options::{Dialect, ParsedArgs, parse};
    use crate::catalog::spec::program::{OperandSpec, ProgramSpec};

    fn parse_example(args: &[Arg]) -> ParsedArgs<'_> {
        let entry = ProgramSpec::new("example", OperandSpec::Words)
            .with_flags("--force")
            .with_valued_options("--color=always|never");
        parse(&entry, Dialect::Gnu, args)
    }

    #[test]
    fn query_for_declared_options_succeeds() {
        assert!(parse_example(&[Arg::from_literal("--force")]).has("--color --force"));
    }

    #[test]
    #[should_panic(expected = "undeclared option `--froce`")]
    fn query_for_misspelled_option_panics() {
        parse_example(&[]).has("--force --froce");
    }

    #[test]
    #[should_panic(expected = "undeclared option `--parents`")]
    fn query_for_shared_option_of_another_program_panics() {
        parse_example(&[]).has("--parents");
    }
}
