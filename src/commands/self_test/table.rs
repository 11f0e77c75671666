//! Parses decision tables. `guard-tests/README.md` documents the format.

use std::fmt;

use serde_json::{Value, json};

use super::HookResponse;
use crate::policy::{Rule, RuleClass};
use crate::text;
use crate::verdict::Verdict;

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnLayout {
    /// `<decision> <command>`
    CommandOnly,
    /// `<decision> <run_in_background> <command>`
    Background,
}

pub struct Row<'a> {
    pub line: usize,
    /// The rule named by the `# rule_name` section that contains the row.
    pub section: Option<&'static Rule>,
    /// The test case, or the parse error if the row is malformed.
    pub case: Result<TestCase<'a>, String>,
}

pub struct TestCase<'a> {
    pub expected: Expectation,
    pub background: bool,
    command_template: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expectation {
    Verdict(Verdict, Option<&'static Rule>),
    /// Any valid response that does not grant the call.
    Ungranted,
}

pub fn parse_rows(text: &str, columns: ColumnLayout) -> Vec<Row<'_>> {
    let mut section = None;
    let mut rows = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let (decision, rest) = split_first_field(line);
        if line.trim().is_empty() {
            section = None;
        } else if let Some(comment) = decision.strip_prefix('#') {
            section = Rule::from_name(comment.trim()).or(section);
        } else if !decision.is_empty() {
            rows.push(Row {
                line: index + 1,
                section,
                case: TestCase::parse(decision, rest, columns, section),
            });
        }
    }
    rows
}

/// Splits `line` after its first field. Consecutive tabs are one separator.
fn split_first_field(line: &str) -> (&str, &str) {
    let (field, rest) = line.split_once('\t').unwrap_or((line, ""));
    (field.trim(), rest.trim_matches('\t'))
}

impl Row<'_> {
    /// Returns a report line if the row is malformed or `evaluate` returns an unexpected response.
    pub fn find_mismatch(
        &self,
        label: &str,
        evaluate: impl FnOnce(&TestCase) -> HookResponse,
    ) -> Option<String> {
        let problem = match &self.case {
            Err(cause) => cause.clone(),
            Ok(case) => match evaluate(case) {
                response if case.expected.is_met_by(&response) => return None,
                response => format!(
                    "want {}, got {response}: {}",
                    case.expected, case.command_template
                ),
            },
        };
        Some(format!("{label}:{}: {problem}", self.line))
    }
}

impl<'a> TestCase<'a> {
    fn parse(
        decision: &str,
        rest: &'a str,
        columns: ColumnLayout,
        section: Option<&'static Rule>,
    ) -> Result<Self, String> {
        let (flag, cell) = match columns {
            ColumnLayout::CommandOnly => ("false", rest),
            ColumnLayout::Background => split_first_field(rest),
        };
        if cell.is_empty() {
            return Err("the row has too few fields; a tab separates them".to_owned());
        }
        let background = flag.parse().map_err(|_| {
            format!(
                "run_in_background is '{}', not true or false",
                text::truncate_for_display(flag, 40)
            )
        })?;
        Ok(Self {
            expected: Expectation::parse(decision, section)?,
            background,
            command_template: cell,
        })
    }

    pub fn expand_command(&self, root: &str) -> String {
        let placeholders = [
            ("@ROOT@", root),
            ("@NL@", "\n"),
            ("@TAB@", "\t"),
            ("@CR@", "\r"),
        ];
        placeholders.iter().fold(
            self.command_template.to_owned(),
            |command, (placeholder, text)| command.replace(placeholder, text),
        )
    }

    pub(super) fn build_payload(&self, tool: &str, root: &str) -> Value {
        let mut input = json!({ "command": self.expand_command(root) });
        if self.background {
            input["run_in_background"] = true.into();
        }
        json!({ "tool_name": tool, "tool_input": input })
    }
}

impl Expectation {
    fn parse(decision: &str, section: Option<&'static Rule>) -> Result<Self, String> {
        if decision == "ungranted" {
            return Ok(Self::Ungranted);
        }
        let (name, rule) = decision
            .split_once(':')
            .map_or((decision, None), |(name, rule)| (name, Some(rule)));
        let verdict = Verdict::ALL
            .into_iter()
            .find(|verdict| verdict.as_str() == name)
            .ok_or_else(|| {
                let names = Verdict::ALL.map(Verdict::as_str).join(", ");
                format!(
                    "'{}' is no decision; use {names} or ungranted",
                    text::truncate_for_display(name, 40)
                )
            })?;
        let rule = match rule {
            Some(rule) => {
                Some(Rule::from_name(rule).ok_or_else(|| format!("there is no rule '{rule}'"))?)
            }
            None => section.filter(|rule| can_name_rule(rule, verdict)),
        };
        Ok(Self::Verdict(verdict, rule))
    }

    fn is_met_by(self, response: &HookResponse) -> bool {
        match self {
            Self::Ungranted => response.verdict.is_ok() && !response.grants,
            Self::Verdict(verdict, rule) => {
                response.verdict == Ok(verdict)
                    && rule.is_none_or(|rule| response.find_named_rule() == Some(rule))
            }
        }
    }
}

/// Returns true if `rule` can produce `verdict` with its name in the message. A respell has no
/// message.
fn can_name_rule(rule: &Rule, verdict: Verdict) -> bool {
    match verdict {
        Verdict::Allow => rule.class == RuleClass::Grant,
        Verdict::Block | Verdict::Advise | Verdict::Ask | Verdict::Rewrite => {
            rule.class != RuleClass::Grant
        }
        Verdict::Respell | Verdict::FallThrough => false,
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verdict(verdict, Some(rule)) => write!(f, "{}:{}", verdict.as_str(), rule.name),
            Self::Verdict(verdict, None) => f.write_str(verdict.as_str()),
            Self::Ungranted => f.write_str("ungranted"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_rows(text: &str, columns: ColumnLayout) -> Vec<String> {
        let describe = |case: TestCase| {
            format!(
                "{} {} {:?}",
                case.expected,
                case.background,
                case.expand_command("/r")
            )
        };
        parse_rows(text, columns)
            .into_iter()
            .map(|row| row.case.map_or_else(|cause| cause, describe))
            .collect()
    }

    #[test]
    fn section_sets_expected_rule_until_blank_line() {
        let text = "# cat_file\n# prose\nblock\ta\nallow\tb\nblock:expansion\tc\n\nblock\td\n# ro_pipeline\nallow\te";
        let expected = [
            r#"block:cat_file false "a""#,
            r#"allow false "b""#,
            r#"block:expansion false "c""#,
            r#"block false "d""#,
            r#"allow:ro_pipeline false "e""#,
        ];
        assert_eq!(describe_rows(text, ColumnLayout::CommandOnly), expected);
    }

    #[test]
    fn command_extends_to_line_end() {
        let text = " \tskipped\r\nblock\t\ttrue\ta\tb@NL@@ROOT@@TAB@@CR@ \t\r\n";
        assert_eq!(
            describe_rows(text, ColumnLayout::Background),
            [r#"block true "a\tb\n/r\t\r ""#]
        );
    }

    #[test]
    fn malformed_row_reports_cause() {
        let causes = describe_rows(
            "block true ls\nblok\ttrue\tls\nblock:x\ttrue\tls\nblock\tyes\tls",
            ColumnLayout::Background,
        );
        let expected = [
            "too few fields",
            "'blok' is no decision",
            "no rule 'x'",
            "'yes', not true or false",
        ];
        assert_eq!(causes.len(), expected.len());
        for (cause, expected) in causes.iter().zip(expected) {
            assert!(cause.contains(expected), "{cause}");
        }
    }
}
