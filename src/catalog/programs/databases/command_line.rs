//! Database clients, dump tools and migration tools.

use crate::catalog::command_line::CommandLine;
use crate::catalog::{Arg, SymbolicText, is_test_database};
use crate::word_set::WordSet;

/// Options with a value that is not a database name.
const NON_DATABASE_OPTIONS: WordSet =
    WordSet::new("-U -u -h -f -c --user --username --host --file --collection --topic");

/// The commands with which a client accesses more than the database that it was started on.
const ESCAPE_COMMANDS: WordSet = WordSet::new("attach .open .connection .shell .system .load");

/// The keywords and dot commands that may change the existing content of a database file.
const MODIFYING_KEYWORDS: WordSet =
    WordSet::new("delete update replace drop alter truncate .restore .backup .save .read");

/// The setting that selects the database that a command modifies.
pub enum DatabaseSelector<'a> {
    /// Laravel's `.env.NAME` file, with the value of `--env`. Without that file, Laravel reads `.env`.
    LaravelEnvironment(Option<&'a str>),
    /// A connection address, regardless of the environment name.
    Address,
    /// A variable such as `RAILS_ENV`, or else an address.
    EnvironmentName,
}

impl<'a> CommandLine<'a> {
    /// Returns true if the program is a client of a file-based database.
    pub fn is_file_database_client(self) -> bool {
        self.is_program("sqlite3 sqlite duckdb litecli")
    }

    /// Returns the first operand, which is the database path for a file database client.
    pub fn get_database_operand(self) -> Option<&'a Arg> {
        self.parse_arguments().operands.first().copied()
    }

    /// Returns `None` unless this is a file database client that may write.
    pub fn parse_writable_database_client(self) -> Option<FileDatabaseArguments<'a>> {
        if !self.is_file_database_client() {
            return None;
        }
        let parsed = self.parse_arguments();
        if parsed.has("-readonly --readonly") {
            return None;
        }
        let first_operand = parsed
            .operands
            .first()
            .map(|&operand| operand.text.as_str());
        let database = parsed.iter_values("-D --database").last().or(first_operand);
        let statements = self
            .iter_arguments()
            .chain(parsed.iter_values("-c -s -e -cmd --execute"))
            .collect();
        Some(FileDatabaseArguments {
            path: database.and_then(parse_database_path),
            statements,
        })
    }

    pub fn get_database_selector(self) -> DatabaseSelector<'a> {
        if self.is_program("artisan sail") {
            DatabaseSelector::LaravelEnvironment(self.parse_arguments().iter_values("--env").last())
        } else if self
            .is_program("prisma drizzle-kit supabase psql mysql dropdb sqlite3 mongosh redis-cli")
        {
            DatabaseSelector::Address
        } else {
            DatabaseSelector::EnvironmentName
        }
    }

    /// Returns true if this is a client with an argument that names a test database.
    pub fn has_test_database_argument(self) -> bool {
        self.is_program("psql mysql mariadb dropdb mongosh mongo pg_restore")
            && self.argv.windows(2).any(|pair| {
                !NON_DATABASE_OPTIONS.contains(&pair[0].text) && is_test_database(&pair[1].text)
            })
    }

    /// Returns true if the program may take its database from `DATABASE_URL`.
    pub fn can_read_database_url(self) -> bool {
        !self.is_program("psql mysql mariadb dropdb")
    }

    /// Returns true if the output is a dump that contains `DROP` statements.
    pub fn is_dump_with_drop_statements(self) -> bool {
        if self.is_program("pg_dump pg_dumpall") {
            return self.has_argument("-c --clean");
        }
        self.is_program("mysqldump mariadb-dump")
            && !self.has_argument("-t --no-create-info --skip-add-drop-table --compact")
    }
}

/// The arguments of a SQLite or DuckDB client.
pub struct FileDatabaseArguments<'a> {
    /// The database's local path, if it has one.
    pub path: Option<&'a str>,
    /// The arguments and option values that may contain statements.
    pub statements: Vec<&'a str>,
}

/// Returns the local path in `name`, which may be a `file:` URI. Returns `None` for `:memory:`, `md:…` and the like.
pub fn parse_database_path(name: &str) -> Option<&str> {
    let mut path = name;
    if let Some(uri) = name.strip_prefix("file:") {
        path = uri.split(['?', '#']).next()?;
        if let Some(rest) = path.strip_prefix("//") {
            path = rest.strip_prefix("localhost").unwrap_or(rest);
        }
        if path.contains('%') {
            return None;
        }
    }
    // A prefix of one letter is a Windows drive.
    let has_scheme = path
        .split_once(':')
        .is_some_and(|(prefix, _)| prefix.len() != 1 && !prefix.contains('/'));
    // litecli expands a tilde that the shell did not expand.
    if path.is_empty() || has_scheme || path.starts_with('~') || path.has_unknown() {
        return None;
    }
    Some(path)
}

pub fn split_statement_words(statements: &str) -> impl Iterator<Item = &str> {
    statements
        .split(|c: char| c.is_whitespace() || "'\";(".contains(c))
        .filter(|word| !word.is_empty())
}

/// Returns the files that the `.backup` and `.save` commands in `statements` overwrite.
pub fn list_backup_paths(statements: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    for text_line in statements.lines() {
        let mut words = split_statement_words(text_line);
        if matches!(words.next(), Some(".backup" | ".save")) {
            paths.extend(words.last().and_then(parse_database_path));
        }
    }
    paths
}

/// Returns true if `statements` may access more than the client's own database.
pub fn contains_client_escape(statements: &str) -> bool {
    contains_keyword(statements, ESCAPE_COMMANDS)
}

/// Returns true if `statements` execute another file of statements.
pub fn contains_script_include(statements: &str) -> bool {
    contains_keyword(statements, WordSet::new(".read"))
}

/// Returns true if any word of `statements` is a keyword that may change existing data.
pub fn contains_modifying_keyword(statements: &str) -> bool {
    contains_keyword(statements, MODIFYING_KEYWORDS)
}

fn contains_keyword(statements: &str, keywords: WordSet) -> bool {
    split_statement_words(statements).any(|word| {
        keywords
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(word))
    })
}
