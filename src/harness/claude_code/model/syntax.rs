//! The syntax that the permission matcher rejects regardless of the allow entries.

use std::collections::HashSet;

use super::{PromptReason, facts};
use crate::shell::{
    Command, CommandContext, CommandKind, OpaqueKind, PartKind, RedirectOperator, Script,
    StatementList, SubstitutionStyle, Word, WordPart,
};

/// Checks the commands of one call, in source order.
pub struct SyntaxChecker<'s> {
    script: &'s Script,
    /// Variables that the call has assigned a command's output. The matcher accepts these inside
    /// longer text.
    captured_variables: HashSet<&'s str>,
}

impl<'s> SyntaxChecker<'s> {
    pub fn new(script: &'s Script) -> Self {
        Self {
            script,
            captured_variables: HashSet::new(),
        }
    }

    pub fn check_command(&mut self, context: CommandContext<'s>) -> Option<PromptReason> {
        let command = context.command;
        if context.nesting.in_substitution && is_heredoc_text(self.script, command) {
            return None;
        }
        let command_reason = match &command.kind {
            CommandKind::Simple(simple) => {
                let mut reason = self.check_words(&simple.words);
                for assignment in &simple.assignments {
                    if assignment.name == "PATH" && simple.words.is_empty() {
                        reason = reason.or(Some(PromptReason::Syntax));
                    } else if simple.words.is_empty() && is_command_substitution(&assignment.value)
                    {
                        self.captured_variables.insert(&assignment.name);
                    } else {
                        reason = reason.or(self.check_word(&assignment.value));
                    }
                }
                reason
            }
            CommandKind::If { .. } | CommandKind::Loop { .. } => None,
            CommandKind::For { words, .. } => words
                .iter()
                .flatten()
                .filter(|word| !is_command_substitution(word))
                .find_map(|word| self.check_word(word)),
            CommandKind::Test(words) => self.check_words(words),
            _ => Some(PromptReason::Syntax),
        };
        let redirects = command.redirects.iter().filter_map(|redirect| {
            match self.script.get_heredoc(redirect) {
                Some(heredoc)
                    if heredoc.is_quoted
                        && has_quotes_in_braces(self.script.get_text(heredoc.span)) =>
                {
                    Some(PromptReason::Syntax)
                }
                Some(heredoc) if heredoc.is_quoted => None,
                Some(_) => Some(PromptReason::Expansion),
                None => self.check_word(&redirect.target),
            }
        });
        redirects.chain(command_reason).min()
    }

    fn check_words(&self, words: &[Word]) -> Option<PromptReason> {
        words.iter().filter_map(|word| self.check_word(word)).min()
    }

    fn check_word(&self, word: &Word) -> Option<PromptReason> {
        let Some(text) = word.as_literal() else {
            let is_checkable = word.parts.iter().all(|part| self.is_checkable(part, false));
            return if is_checkable {
                None
            } else {
                Some(PromptReason::Expansion)
            };
        };
        if text.contains('{') && is_brace_expansion(word) {
            return Some(PromptReason::Expansion);
        }
        let is_rejected = if word.is_unquoted() {
            text.ends_with('$') || text.len() > 2 && text.starts_with('=')
        } else {
            has_comment_line(text)
                || word
                    .parts
                    .iter()
                    .any(|part| self.is_unsupported_escape(part))
        };
        if is_rejected {
            Some(PromptReason::Syntax)
        } else {
            None
        }
    }

    /// Returns true if `part` is an escaped space or a `$'…'` string.
    fn is_unsupported_escape(&self, part: &WordPart) -> bool {
        matches!(part.kind, PartKind::Escaped(' '))
            || self.script.get_text(part.span).starts_with("$'")
    }

    /// Returns true if the matcher accepts `part`. `has_adjacent_text` is true if its double quotes
    /// also contain literal text.
    fn is_checkable(&self, part: &WordPart, has_adjacent_text: bool) -> bool {
        match &part.kind {
            PartKind::Unquoted(_) | PartKind::Escaped(_) | PartKind::Quoted(_) => true,
            PartKind::Interpolated(parts) => {
                let has_adjacent_text = parts
                    .iter()
                    .any(|part| matches!(part.kind, PartKind::Quoted(_)));
                parts.iter().all(|part| match &part.kind {
                    PartKind::Substitution { body, .. } if self.is_quoted_heredoc_body(body) => {
                        true
                    }
                    _ => self.is_checkable(part, has_adjacent_text),
                })
            }
            PartKind::Parameter { name, braced } => {
                !braced
                    && (name == "HOME"
                        || has_adjacent_text
                            && (facts::KNOWN_VARIABLES.contains(name)
                                || self.captured_variables.contains(&**name)))
            }
            PartKind::Substitution { .. } => has_adjacent_text,
            PartKind::Opaque {
                kind: OpaqueKind::Expansion,
                ..
            } => {
                let expression = self.script.get_text(part.span).strip_prefix("$((");
                expression.is_some_and(|expression| {
                    expression
                        .chars()
                        .all(|c| c.is_ascii_digit() || "+-*/%() ".contains(c))
                })
            }
            PartKind::Opaque { .. } | PartKind::HereString { .. } => false,
        }
    }

    fn is_quoted_heredoc_body(&self, body: &StatementList) -> bool {
        matches!(&body[..], [statement] if statement.get_single_command().is_some_and(|cat| is_heredoc_text(self.script, cat)))
    }
}

/// Returns true if `command` is `cat <<'EOF'`, which agents use inside `"$(…)"` for multi-line
/// text.
pub fn is_heredoc_text(script: &Script, command: &Command) -> bool {
    matches!((command.get_words(), &command.redirects[..]), ([cat], [redirect])
        if cat.matches_literal("cat") && matches!(redirect.operator, RedirectOperator::Heredoc(_))
            && script.get_heredoc(redirect).is_some_and(|heredoc| heredoc.is_quoted))
}

fn is_command_substitution(value: &Word) -> bool {
    matches!(value.parts.last(), Some(WordPart { kind: PartKind::Substitution { style, .. }, span })
        if *style == SubstitutionStyle::Dollar && *span == value.span)
}

fn is_brace_expansion(word: &Word) -> bool {
    let unquoted_text: String = word.iter_unquoted_text().collect();
    unquoted_text
        .split_once('{')
        .is_some_and(|(_, rest)| rest.contains('}') && (rest.contains(',') || rest.contains("..")))
}

/// Returns true if a line of `text` after the first starts with `#`.
fn has_comment_line(text: &str) -> bool {
    text.split('\n')
        .skip(1)
        .any(|line| line.trim_start().starts_with('#'))
}

/// Returns true if `text` has a quote character after an opening brace, as in `{'a': 1}`.
fn has_quotes_in_braces(text: &str) -> bool {
    text.split('}').any(|piece| {
        piece
            .split_once('{')
            .is_some_and(|(_, inside)| inside.contains(['\'', '"']))
    })
}
