//! Compares the commands and words from the Bash parser with those from the independent `brush-parser` crate.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, IoRedirect,
};
use brush_parser::word::{WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};
use guard_kit::internals::shell::{CommandContext, RedirectOperator, Shell};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{check_property, select_string};

/// The words and redirects of one simple command. A word that contains an expansion is `None`.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct CommandSummary {
    assignments: usize,
    words: Vec<Option<String>>,
    /// The redirect targets, excluding heredocs.
    targets: Vec<Option<String>>,
}

/// Returns the summary of the command at `site`, or `None` if it is not a simple command.
fn summarize_command(site: CommandContext) -> Option<CommandSummary> {
    let simple = site.command.as_simple()?;
    let files = site
        .command
        .redirects
        .iter()
        .filter(|redirect| !matches!(redirect.operator, RedirectOperator::Heredoc(_)));
    Some(CommandSummary {
        assignments: simple.assignments.len(),
        words: simple
            .words
            .iter()
            .map(|word| word.as_literal().map(String::from))
            .collect(),
        targets: files
            .map(|redirect| redirect.target.as_literal().map(String::from))
            .collect(),
    })
}

fn parse_with_guard_kit(source: &str) -> Vec<CommandSummary> {
    let script = Shell::Bash.parse_script(source);
    assert_eq!(script.parse_error, None);
    script
        .collect_commands()
        .into_iter()
        .filter_map(summarize_command)
        .collect()
}

#[derive(Default)]
struct ReferenceCollector(Vec<CommandSummary>);

impl ReferenceCollector {
    fn visit_script(&mut self, source: &str) {
        let program = Parser::new(source.as_bytes(), &ParserOptions::default())
            .parse_program()
            .unwrap();
        program
            .complete_commands
            .iter()
            .for_each(|list| self.visit_list(list));
    }

    fn visit_list(&mut self, list: &ast::CompoundList) {
        for (_, pipeline) in list.0.iter().flat_map(|item| &item.0) {
            for command in &pipeline.seq {
                match command {
                    ast::Command::Simple(simple) => self.visit_simple(simple),
                    ast::Command::Compound(compound, _) => self.visit_compound(compound),
                    ast::Command::Function(function) => self.visit_compound(&function.body.0),
                }
            }
        }
    }

    fn visit_compound(&mut self, compound: &Compound) {
        let lists = match compound {
            Compound::BraceGroup(group) => vec![&group.list],
            Compound::Subshell(subshell) => vec![&subshell.list],
            Compound::ForClause(clause) => vec![&clause.body.list],
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            Compound::CaseClause(clause) => clause.cases.iter().flat_map(|arm| &arm.cmd).collect(),
            Compound::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|e| e.condition.iter().chain([&e.body]));
                elses.chain([&clause.condition, &clause.then]).collect()
            }
            _ => Vec::new(),
        };
        lists.into_iter().for_each(|list| self.visit_list(list));
    }

    fn visit_simple(&mut self, simple: &ast::SimpleCommand) {
        let mut summary = CommandSummary::default();
        let name = simple.word_or_name.clone().map(Item::Word);
        let prefix = simple.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = simple.suffix.iter().flat_map(|suffix| &suffix.0);
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::AssignmentWord(_, word) if summary.words.is_empty() => {
                    self.visit_word(word);
                    summary.assignments += 1;
                }
                Item::AssignmentWord(_, word) | Item::Word(word) => {
                    summary.words.push(self.visit_word(word))
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.visit_list(&subshell.list);
                    summary.words.push(None);
                }
                Item::IoRedirect(IoRedirect::HereDocument(..)) => {}
                Item::IoRedirect(IoRedirect::File(_, _, target)) => summary
                    .targets
                    .push(self.visit_word(&target.to_string().into())),
                Item::IoRedirect(
                    IoRedirect::HereString(_, word) | IoRedirect::OutputAndError(word, _),
                ) => summary.targets.push(self.visit_word(word)),
            }
        }
        self.0.push(summary);
    }

    fn visit_word(&mut self, word: &ast::Word) -> Option<String> {
        self.visit_pieces(
            &brush_parser::word::parse(&word.value, &ParserOptions::default()).unwrap(),
        )
    }

    fn visit_pieces(&mut self, pieces: &[WordPieceWithSource]) -> Option<String> {
        let values = pieces.iter().map(|piece| match &piece.piece {
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Some(text.clone()),
            WordPiece::AnsiCQuotedText(text) => Some(text.replace("\\'", "'")),
            WordPiece::EscapeSequence(text) => Some(text[1..].to_owned()),
            WordPiece::DoubleQuotedSequence(inner) => self.visit_pieces(inner),
            WordPiece::CommandSubstitution(body)
            | WordPiece::BackquotedCommandSubstitution(body) => {
                self.visit_script(body);
                None
            }
            _ => None,
        });
        // Visit every piece first, so that a `None` does not skip the substitutions after it.
        values.collect::<Vec<_>>().into_iter().collect()
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "-b", "c/d.e", "é", "1", "*", "x=", "a#", "done", "{a,b}", "''", "'; a #'", "'\\'", "'\"$a'", "\"\"",
    "\"' | a\"", "\"\\\"\\\\\\$\\a\"", "\"(\n)\"", "\\;", "\\ ", "\\'", "\\\"", "\\\\", "\\#", "a\\\nb", "$'a\\'b'",
    "$a", "${a}", "\"$?\"", "${a:-b c}", "$((1 + 2))", "`a b`",
];

const REDIRECTS: &[&str] = &["> ", ">>", "2>", "<", "&> ", ">| ", "<<< ", "3<> "];

/// Templates in which `§` is a placeholder for a command or a command list.
const COMPOUNDS: &[&str] = &[
    "§; §",
    "§\n\n§",
    "§ & §",
    "§&&§",
    "§ ||\n§",
    "§ | p",
    "§ # it's a comment; a\n§",
    // `brush-parser` parses `( (` as arithmetic.
    "( p; § )",
    "{ §; } > a",
    "if §; then §; fi",
    "if p; then §; elif p\nthen p; else §; fi",
    "while §; do §; done",
    "for a in b do; do §; done",
    "{ case a in (b|c) §;; *) §;; esac; }",
    "f() { §; }",
    "[[ a < b && -n c ]] && §",
    "p <<'E' | p\n'$(a)\nE\n§",
    "p <<-E\n\t\"a\n\tE\n§",
];

/// `brush-parser` finds the end of a substitution by counting brackets, so each contains one simple command.
const SUBSTITUTIONS: &[&str] = &["§", "§", "p $(§)", "p \"a $(§) b\"", "a=$(§) p", "p <(§) a"];

fn generate_word() -> impl Strategy<Value = String> {
    vec(select_string(PIECES), 1..4).prop_map(|pieces| pieces.concat())
}

fn generate_scripts() -> impl Strategy<Value = String> {
    let redirect = (select_string(REDIRECTS), generate_word())
        .prop_map(|(operator, word)| operator + "f" + &word);
    let operands = vec(
        prop_oneof![6 => generate_word(), 2 => redirect, 1 => select_string(&["2>&1", "\\\n b"])],
        0..4,
    );
    let simple = (
        select_string(&["p", "'p'", "a=1 p", "a='b c' b= p", ">f p"]),
        operands,
        select_string(SUBSTITUTIONS),
    )
        .prop_map(|(prefix, operands, template)| {
            template.replace('§', &format!("{prefix} {}", operands.join(" ")))
        });
    simple.prop_recursive(3, 12, 2, |inner| {
        (select_string(COMPOUNDS), inner.clone(), inner).prop_map(|(compound, first, second)| {
            compound.replacen('§', &first, 1).replace('§', &second)
        })
    })
}

#[test]
fn bash_parser_matches_brush_parser() {
    check_property(500, generate_scripts(), |source| {
        let mut actual = parse_with_guard_kit(&source);
        let mut reference = ReferenceCollector::default();
        reference.visit_script(&source);
        actual.sort();
        reference.0.sort();
        assert_eq!(actual, reference.0);
    });
}
