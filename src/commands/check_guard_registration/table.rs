//! The rule table: this binary's, or one read from a file.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use crate::policy;
use crate::shell::{Shell, View};

pub struct TableRule {
    pub name: String,
    pub views: BTreeSet<View>,
    pub shells: BTreeSet<Shell>,
}

pub fn list_built_in_rules() -> Vec<TableRule> {
    let rows = policy::RULES.iter().map(|rule| TableRule {
        name: rule.name.to_owned(),
        views: rule.views.iter().copied().collect(),
        shells: rule.shells.iter().copied().collect(),
    });
    rows.collect()
}

pub fn parse_table(file: &str, content: &str) -> Result<Vec<TableRule>> {
    let lines = (1..)
        .zip(content.lines())
        .filter(|(_, line)| !(line.trim().is_empty() || line.starts_with('#')));
    lines
        .map(|(number, line)| parse_row(line).with_context(|| format!("{file}:{number}")))
        .collect()
}

fn parse_row(line: &str) -> Result<TableRule> {
    let (name, view_list, shell_list) = match line.split('\t').collect::<Vec<_>>()[..] {
        [name, views] => (name, views, Shell::Bash.as_str()),
        [name, views, shells] => (name, views, shells),
        _ => bail!(
            "malformed table line; write <name><TAB><view>[; <view>…][<TAB><shell>[, <shell>…]]"
        ),
    };
    ensure!(
        is_rule_name(name),
        "malformed table line: '{name}' is not a name"
    );
    Ok(TableRule {
        name: name.to_owned(),
        views: parse_views(view_list.split(';').map(str::trim))?,
        shells: parse_shells(shell_list.split(',').map(str::trim))?,
    })
}

pub fn is_rule_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

pub fn parse_views<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<BTreeSet<View>> {
    names
        .into_iter()
        .map(|name| View::from_name(name).with_context(|| format!("'{name}' is not a view")))
        .collect()
}

pub fn parse_shells<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<BTreeSet<Shell>> {
    names
        .into_iter()
        .map(|name| {
            let shell = [Shell::Bash, Shell::PowerShell]
                .into_iter()
                .find(|shell| shell.as_str() == name);
            shell.with_context(|| format!("'{name}' is not a shell"))
        })
        .collect()
}
