//! Detects data loss in the statements that are passed to a database client.

use crate::catalog::{Hazard, Loss};
use crate::word_set::WordSet;

pub(in crate::catalog) const DROPS_DATA: Loss = Hazard::Databases.to_loss("drops stored data");
pub(in crate::catalog) const DELETES_ALL_RECORDS: Loss =
    Hazard::Databases.to_loss("deletes every record of a table, a collection or a store");
const OVERWRITES_ALL_ROWS: Loss = Hazard::Databases.to_loss("overwrites every row of a table");

/// Object types that store data. An index, a view or a function can be recreated from the schema.
const DATA_OBJECT_TYPES: WordSet =
    WordSet::new("table tables database schema keyspace tablespace owned measurement");

/// The targets of `ALTER TABLE … DROP` other than a column or a partition.
const DEFINITION_KEYWORDS: WordSet =
    WordSet::new("constraint index key primary foreign check default not identity expression");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QueryLanguage {
    Sql,
    /// SQL in which a backslash escapes a quote and `#` opens a comment.
    MySql,
    Mongo,
    Redis,
    Cypher,
    /// Python, JavaScript, Ruby, PHP or Perl.
    Snippet,
}

impl QueryLanguage {
    pub fn find_loss(self, text: &str) -> Option<Loss> {
        let text = text.to_ascii_lowercase();
        let tokens = self.tokenize(&text);
        match self {
            // psql's `\gexec` executes the output of a query.
            Self::Sql if text.contains(r"\gexec") => {
                let mut literals = tokens.iter().filter_map(|token| token.strip_prefix('\''));
                find_sql_loss(&tokens).or_else(|| {
                    literals.find_map(|text| {
                        find_sql_loss(&self.tokenize(&format!("{} a", text.trim_end_matches('\''))))
                    })
                })
            }
            Self::Sql | Self::MySql => find_sql_loss(&tokens),
            Self::Mongo => (0..tokens.len()).find_map(|index| find_mongo_loss(&tokens[index..])),
            Self::Snippet => super::snippet::find_data_loss(&tokens),
            Self::Cypher => tokens
                .split(|token| *token == ";")
                .find_map(find_cypher_loss),
            Self::Redis => {
                let mut commands = text
                    .lines()
                    .filter_map(|line| line.split_whitespace().next());
                if commands.any(|command| WordSet::new("flushall flushdb").contains(command)) {
                    Some(DELETES_ALL_RECORDS)
                } else {
                    None
                }
            }
        }
    }

    /// Returns true if the SQL in `text` deletes or overwrites stored data, with or without a
    /// `WHERE` clause.
    pub fn modifies_stored_data(self, text: &str) -> bool {
        let lowercase = text.to_ascii_lowercase();
        self.find_loss(text).is_some()
            || lowercase
                .lines()
                .any(|line| line.trim_start().starts_with(".restore "))
            || self
                .tokenize(&lowercase)
                .split(|token| *token == ";")
                .any(is_modifying_statement)
    }

    /// Splits `text` into words, string literals and punctuation characters, and omits comments.
    pub(in crate::catalog) fn tokenize(self, text: &str) -> Vec<&str> {
        let mut tokens = Vec::new();
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let starts_comment = match self {
                Self::Mongo | Self::Cypher => rest.starts_with("//"),
                Self::Snippet => rest.starts_with("//") || first == '#',
                _ => rest.starts_with("--") || (self == Self::MySql && first == '#'),
            };
            // A client meta-command, such as `\connect a` or `.mode csv`, extends to the end of the
            // line.
            let is_meta_command = matches!(self, Self::Sql | Self::MySql)
                && matches!(first, '\\' | '.')
                && tokens.last().is_none_or(|last| *last == ";");
            let (length, is_token) = match first {
                _ if starts_comment || is_meta_command => (find_token_end(rest, 0, "\n"), false),
                _ if self == Self::Snippet
                    && (rest.starts_with("'''") || rest.starts_with(r#"""""#)) =>
                {
                    (find_token_end(rest, 3, &rest[..3]), true)
                }
                _ if rest.starts_with("/*") => (find_token_end(rest, 2, "*/"), false),
                // A function body is one string token. A `DO` body is tokenized, because it
                // executes immediately.
                _ if rest.starts_with("$$") && tokens.last() == Some(&"as") => {
                    (find_token_end(rest, 2, "$$"), true)
                }
                '\'' | '"' | '`' => (self.measure_string_literal(rest, first), true),
                _ if is_word_char(first) => {
                    (rest.find(|c| !is_word_char(c)).unwrap_or(rest.len()), true)
                }
                _ => (first.len_utf8(), true),
            };
            if is_token {
                tokens.push(&rest[..length]);
            }
            rest = rest[length..].trim_start();
        }
        tokens
    }

    fn measure_string_literal(self, text: &str, quote: char) -> usize {
        let mut is_escaped = false;
        for (offset, character) in text.char_indices().skip(1) {
            if character == quote && !is_escaped {
                return offset + 1;
            }
            is_escaped = self != Self::Sql && character == '\\' && !is_escaped;
        }
        text.len()
    }
}

fn is_word_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Returns the offset after the first `terminator` at or after `start`, or else the length of `text`.
fn find_token_end(text: &str, start: usize, terminator: &str) -> usize {
    text[start..]
        .find(terminator)
        .map_or(text.len(), |offset| start + offset + terminator.len())
}

fn drops_column_or_partition(clauses: &[&str]) -> bool {
    clauses
        .array_windows()
        .any(|&[keyword, target]| keyword == "drop" && !DEFINITION_KEYWORDS.contains(target))
}

fn find_sql_loss(tokens: &[&str]) -> Option<Loss> {
    let mut pending_loss = None;
    let mut in_transaction = false;
    let mut created_tables = std::collections::HashSet::new();
    for statement in tokens.split(|token| matches!(*token, ";" | "go")) {
        match statement {
            ["begin"] | ["begin" | "start", "transaction" | "tran" | "work", ..] => {
                in_transaction = true
            }
            ["rollback"] | ["rollback", "transaction" | "tran" | "work"] if in_transaction => {
                pending_loss = None;
                in_transaction = false;
            }
            ["commit", ..] if pending_loss.is_some() => break,
            ["commit", ..] => in_transaction = false,
            ["create", "table", name, ..] | ["create", "temp" | "temporary", "table", name, ..]
                if *name != "if" =>
            {
                created_tables.insert(*name);
            }
            ["drop" | "truncate", "table", name] | ["delete", "from", name]
                if created_tables.contains(name) => {}
            _ => pending_loss = pending_loss.or_else(|| find_statement_loss(statement)),
        }
        if pending_loss.is_some() && !in_transaction {
            break;
        }
    }
    pending_loss
}

fn find_statement_loss(statement: &[&str]) -> Option<Loss> {
    // These keywords can precede a nested statement that is still executed.
    let start = match statement {
        ["with" | "do" | "begin" | "if", ..] | ["explain", "analyze", ..] => {
            statement.windows(2).position(|pair| {
                matches!(
                    pair,
                    ["delete", "from"] | ["drop", "table" | "database"] | ["truncate", _]
                )
            })?
        }
        _ => 0,
    };
    match &statement[start..] {
        ["drop", "table", name] | ["drop", "table", "if", "exists", name]
            if name.starts_with("tmp_") =>
        {
            None
        }
        ["drop", "database", name] | ["drop", "database", "if", "exists", name]
            if is_test_database(name) =>
        {
            None
        }
        ["drop", kind, ..] if DATA_OBJECT_TYPES.contains(kind) => Some(DROPS_DATA),
        ["alter", "table", rest @ ..] if drops_column_or_partition(rest) => Some(DROPS_DATA),
        ["truncate", _, ..] => Some(DELETES_ALL_RECORDS),
        ["delete", rest @ ..] if is_unbounded(rest) => Some(DELETES_ALL_RECORDS),
        ["update", rest @ ..] if is_unbounded(rest) => Some(OVERWRITES_ALL_ROWS),
        _ => None,
    }
}

fn is_modifying_statement(statement: &[&str]) -> bool {
    match statement {
        [
            "delete" | "update" | "replace" | "truncate" | "merge",
            _,
            _,
            ..,
        ] => true,
        ["create", "or", "replace", "table", ..] => true,
        ["drop", kind, ..] => DATA_OBJECT_TYPES.contains(kind),
        ["insert" | "with", rest @ ..] => rest.windows(2).any(|pair| {
            matches!(
                pair,
                ["delete", "from"] | ["update", _] | ["replace", "into"]
            )
        }),
        _ => false,
    }
}

fn is_unbounded(clauses: &[&str]) -> bool {
    match clauses
        .iter()
        .position(|token| WordSet::new("where limit top join").contains(token))
    {
        Some(index) => matches!(
            clauses[index..],
            ["where", "true" | "1"]
                | ["where", "1", "=", "1"]
                | ["where", "id", ">", "0"]
                | ["where", "id", ">" | "!", "=", "0"]
                | ["where", "id", "is", "not", "null"]
                | ["where", _, "like", "'%'"]
        ),
        None => true,
    }
}

/// Returns true if `word`, a database name or a URL that ends in one, follows a test database
/// naming convention.
pub fn is_test_database(word: &str) -> bool {
    let name = word
        .split('?')
        .next()
        .and_then(|path| path.rsplit(['/', '=']).next())
        .unwrap_or_default();
    (name.ends_with("_test") || name.starts_with("test_"))
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn find_cypher_loss(statement: &[&str]) -> Option<Loss> {
    match statement {
        ["drop", "database", ..] => Some(DROPS_DATA),
        ["match", rest @ ..]
            if rest.contains(&"delete")
                && !rest
                    .iter()
                    .any(|token| WordSet::new("where {").contains(token)) =>
        {
            Some(DELETES_ALL_RECORDS)
        }
        _ => None,
    }
}

fn find_mongo_loss(tokens: &[&str]) -> Option<Loss> {
    match tokens {
        [".", "drop" | "dropdatabase", "(", ..] | ["{", "dropdatabase", ":", ..] => {
            Some(DROPS_DATA)
        }
        [".", "deletemany" | "remove", "(", ")", ..]
        | [".", "deletemany" | "remove", "(", "{", "}", ..] => Some(DELETES_ALL_RECORDS),
        _ => None,
    }
}
