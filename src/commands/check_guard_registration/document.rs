//! The roster's item grammar: ``- **Title** (`name`) — …``, with one declaration and at most one shells clause.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::citations::{find_word_ends, parse_backticked_list};
use super::table;
use crate::shell::{Shell, View};
use crate::{markdown, text};

const ROSTER_HEADING: &str = "The rule roster";

pub struct DocumentedRule {
    pub line: usize,
    pub name: String,
    /// One set for each declaration clause.
    pub views: Vec<BTreeSet<View>>,
    /// One set for each shells clause.
    pub shells: Vec<BTreeSet<Shell>>,
}

/// Parses the roster in `document`. Returns the named items, and a finding for each missing or
/// duplicate name.
pub fn parse_roster(spec: &str, document: &str) -> Result<(Vec<DocumentedRule>, Vec<String>)> {
    let body = markdown::find_section_without_subsections(document, ROSTER_HEADING)
        .with_context(|| format!("{spec} has no heading '{ROSTER_HEADING}'"))?;
    let bullets = collect_bullets(
        document[..body.start].matches('\n').count() + 1,
        &document[body],
    );
    ensure!(
        !bullets.is_empty(),
        "{spec}: '{ROSTER_HEADING}' has no item"
    );
    let mut items = Vec::<DocumentedRule>::new();
    let mut findings = Vec::new();
    for (line, bullet) in bullets {
        let Some((name, prose)) = parse_bullet_header(&bullet) else {
            findings.push(format!(
                "{spec}:{line}: [A] an item opens with a bold title, one (`name`) and a dash\n    - {}",
                text::truncate_for_display(&bullet, 80)
            ));
            continue;
        };
        if let Some(first) = items.iter().find(|item| item.name == name) {
            findings.push(format!(
                "{spec}:{line}: [A] {name} is named twice, first on line {}",
                first.line
            ));
        }
        items.push(DocumentedRule {
            line,
            name: name.to_owned(),
            views: parse_clauses(prose, "Declares", table::parse_views).with_context(|| {
                format!("{spec}:{line}: malformed declaration clause in {name}")
            })?,
            shells: parse_clauses(prose, "Shells", table::parse_shells)
                .with_context(|| format!("{spec}:{line}: malformed shells clause in {name}"))?,
        });
    }
    Ok((items, findings))
}

/// Returns the first line number of each top-level bullet in `body`, with its text joined into one
/// line.
fn collect_bullets(first_line: usize, body: &str) -> Vec<(usize, String)> {
    let mut bullets = Vec::new();
    let mut lines = (first_line..).zip(body.lines()).peekable();
    while let Some((number, line)) = lines.next() {
        let Some(first_line_text) = line.strip_prefix("- ") else {
            continue;
        };
        let mut words: Vec<_> = first_line_text.split_whitespace().collect();
        while let Some((_, continuation)) =
            lines.next_if(|(_, line)| line.is_empty() || line.starts_with([' ', '\t']))
        {
            words.extend(continuation.split_whitespace());
        }
        bullets.push((number, words.join(" ")));
    }
    bullets
}

/// Returns the rule name in `bullet` and the prose after it.
fn parse_bullet_header(bullet: &str) -> Option<(&str, &str)> {
    let (title, rest) = bullet.strip_prefix("**")?.split_once("** (`")?;
    let (name, rest) = rest.split_once("`)")?;
    let prose = rest.strip_prefix(" — ")?;
    (!title.is_empty() && table::is_rule_name(name)).then_some((name, prose))
}

/// Parses the list after each `keyword` in `prose` with `parse_list`. Ignores a `keyword` in a code
/// span.
fn parse_clauses<'a, T>(
    prose: &'a str,
    keyword: &str,
    parse_list: fn(Vec<&'a str>) -> Result<T>,
) -> Result<Vec<T>> {
    let keyword_ends = find_word_ends(prose, keyword).filter(|end| !prose[*end..].starts_with('`'));
    keyword_ends
        .map(|end| {
            let list = parse_backticked_list(&prose[end..]);
            ensure!(!list.is_empty(), "no backticked name follows {keyword}");
            parse_list(list)
        })
        .collect()
}
