//! Files that a program overwrites and that its effects do not report.

use super::CommandLine;
use crate::catalog::{Arg, SymbolicText, normalize_program_name};
use crate::word_set::WordSet;

/// The maximum number of `w` commands that are examined in one sed script.
const MAX_SED_WRITE_COMMANDS: usize = 8;

#[derive(Clone, Copy)]
enum CommandPattern {
    Programs(WordSet<'static>),
    GitSubcommand(&'static str),
}

/// Matches an invocation of `command` that has one of `arguments`.
struct ArgumentRule {
    command: CommandPattern,
    arguments: WordSet<'static>,
}

impl ArgumentRule {
    const fn for_programs(programs: &'static str, arguments: &'static str) -> Self {
        Self {
            command: CommandPattern::Programs(WordSet::new(programs)),
            arguments: WordSet::new(arguments),
        }
    }

    const fn for_git(subcommand: &'static str, arguments: &'static str) -> Self {
        Self {
            command: CommandPattern::GitSubcommand(subcommand),
            arguments: WordSet::new(arguments),
        }
    }
}

/// Options whose value is an output file.
const OUTPUT_OPTIONS: &[ArgumentRule] = &[
    ArgumentRule::for_programs("git", "--output"),
    ArgumentRule::for_git("archive", "-o"),
    ArgumentRule::for_programs("openssl", "-out -keyout"),
    ArgumentRule::for_programs("pg_dump pg_dumpall ssh-keygen", "-f --file"),
    ArgumentRule::for_programs("mysqldump", "-r --result-file"),
    ArgumentRule::for_programs("pandoc iconv gpg", "-o --output"),
];

/// Arguments with which a program overwrites its operands.
const INPLACE_EDIT_ARGUMENTS: &[ArgumentRule] = &[
    ArgumentRule::for_programs("awk gawk", "inplace"),
    ArgumentRule::for_programs("yq", "-i --inplace"),
    ArgumentRule::for_programs("ruby", "-i -pi"),
    ArgumentRule::for_programs("ffmpeg", "-y"),
];

/// Each compressor, with the suffix of its output file.
const COMPRESSED_SUFFIXES: [(&str, &str); 3] = [("gzip", ".gz"), ("bzip2", ".bz2"), ("xz", ".xz")];

impl<'a> CommandLine<'a> {
    /// Returns the values of the options that name an output file.
    pub fn list_output_files(self) -> Vec<&'a str> {
        let mut files = Vec::new();
        // In these modes, `-f` names an input file.
        if self.is_program("ssh-keygen") && self.has_argument("-l -y -e -F -lf -yf") {
            return files;
        }
        for rule in OUTPUT_OPTIONS
            .iter()
            .filter(|rule| self.matches_command(rule.command))
        {
            for option in rule.arguments.iter() {
                files.extend(self.list_option_values(option));
            }
        }
        files
    }

    /// Returns the arguments that are overwritten if they name existing files.
    pub fn list_in_place_candidates(self) -> &'a [Arg] {
        if !self.matches_any_rule(INPLACE_EDIT_ARGUMENTS) {
            return &[];
        }
        if self.is_program("ffmpeg") {
            // Only the last argument is an output file.
            return &self.argv[self.argv.len() - 1..];
        }
        self.get_args()
    }

    /// Returns the files of sed's `w` command and flag. The result may contain false positives.
    pub fn list_sed_output_files(self) -> Vec<&'a str> {
        let mut files = Vec::new();
        if !self.is_program("sed") {
            return files;
        }
        for script in self.iter_arguments() {
            for (offset, command) in script.match_indices("w ").take(MAX_SED_WRITE_COMMANDS) {
                if script[..offset]
                    .ends_with(|previous: char| previous.is_alphabetic() && previous != 'g')
                {
                    continue;
                }
                if let Some(file) = script[offset + command.len()..].trim_start().lines().next()
                    && file.is_fully_known()
                {
                    files.push(file);
                }
            }
        }
        files
    }

    /// Returns the suffix of the backup that the program makes of each file that it overwrites.
    pub fn get_backup_suffix(self) -> Option<&'a str> {
        if self.is_program("sed perl") {
            let suffix = self.iter_arguments().find_map(|argument| {
                ["--in-place=", "-i", "-pi"]
                    .iter()
                    .find_map(|option| argument.strip_prefix(option))
            });
            return suffix.filter(|suffix| !suffix.is_empty());
        }
        if !self.is_program("mv cp ln install")
            || !self
                .iter_arguments()
                .any(|argument| argument == "-b" || argument.starts_with("--backup"))
        {
            return None;
        }
        let mut suffixes = self
            .list_option_values("-S")
            .into_iter()
            .chain(self.list_option_values("--suffix"));
        Some(suffixes.next().unwrap_or("~"))
    }

    /// Returns the suffix that a compressor appends to the name of each file that it replaces.
    pub fn get_compressed_suffix(self) -> Option<&'static str> {
        for (program, suffix) in COMPRESSED_SUFFIXES {
            if self.matches_command(CommandPattern::Programs(WordSet::new(program))) {
                return Some(suffix);
            }
        }
        None
    }

    /// Returns true if the program replaces each compressed operand with its content.
    pub fn decompresses_in_place(self) -> bool {
        self.is_program("gunzip bunzip2 unxz")
    }

    fn matches_command(self, pattern: CommandPattern) -> bool {
        match pattern {
            CommandPattern::Programs(programs) => {
                self.is_program(programs)
                    || programs.contains(normalize_program_name(self.get_program()))
            }
            CommandPattern::GitSubcommand(subcommand) => self.is_git_subcommand(subcommand),
        }
    }

    fn matches_any_rule(self, rules: &[ArgumentRule]) -> bool {
        rules
            .iter()
            .any(|rule| self.matches_command(rule.command) && self.has_argument(rule.arguments))
    }

    /// Returns the values given as `option=VALUE`, then those given as `option VALUE`.
    fn list_option_values(self, option: &str) -> Vec<&'a str> {
        let mut values: Vec<&str> = self
            .iter_arguments()
            .filter_map(|argument| argument.strip_prefix(option)?.strip_prefix('='))
            .collect();
        for pair in self.get_args().windows(2) {
            if pair[0].text == option {
                values.push(&pair[1].text);
            }
        }
        values
    }
}
