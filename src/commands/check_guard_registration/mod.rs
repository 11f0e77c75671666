//! `check-guard-registration`: the roster in SPEC.md, the rule table and every citation agree.
//!
//! A: each item has a unique name. B: the names match the table's, in order. C: each item's views
//! and shells match the table's. D: every citation refers to an item by name, not by number.

mod citations;
mod document;
mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use similar::{Algorithm, ChangeTag, utils::diff_slices};

use super::checks::report;
use super::checks::tree::{SourceTree, find_guard_kit_root};
use crate::fs::resolve_symlinks;
use crate::shell::{Shell, View};
use document::DocumentedRule;
use table::TableRule;

#[derive(clap::Args)]
pub struct Args {
    /// The document that holds the roster, in place of the kit's SPEC.md
    #[arg(value_name = "spec-file")]
    spec: Option<PathBuf>,
    /// A rule table, in place of this binary's
    #[arg(value_name = "table-file")]
    table: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (tree, spec) = locate_spec(args.spec)?;
    let name = tree.format_path(&spec);
    let (items, mut findings) = document::parse_roster(&name, &tree.read_file(&spec)?)?;
    let rows = match &args.table {
        Some(file) => table::parse_table(&tree.format_path(file), &tree.read_file(file)?)?,
        None => table::list_built_in_rules(),
    };
    findings.extend(check_rule_order(&name, &items, &rows));
    findings.extend(
        items
            .iter()
            .flat_map(|item| check_declarations(&name, item, &rows)),
    );
    let known_names: Vec<_> = items.iter().map(|item| item.name.as_str()).collect();
    let citation_count = citations::check_citations(
        &tree,
        spec.parent().unwrap_or(&tree.root),
        &known_names,
        &mut findings,
    )?;
    let counts = format!(
        "{} rule(s): roster, table order, declared views and {citation_count} citation(s) in lockstep",
        items.len()
    );
    report::print_findings("GUARD-REGISTRATION", &findings, &counts)
}

/// Returns the tree to check and the path of the specification. If `spec` is given, the tree is the
/// working directory, so that a fixture reads its own files.
fn locate_spec(spec: Option<PathBuf>) -> Result<(SourceTree, PathBuf)> {
    if let Some(spec) = spec {
        let tree = SourceTree::from_path(Path::new("."))?;
        let spec = resolve_symlinks(&tree.root.join(spec));
        return Ok((tree, spec));
    }
    let tree = SourceTree::open()?;
    let kit = find_guard_kit_root(&tree.root, &tree.knobs)?
        .context("no kit root holds guard-tests/; set GATE_SDK_KIT_DIRS, or name a <spec-file>")?;
    Ok((tree, kit.join("SPEC.md")))
}

fn check_rule_order(spec: &str, items: &[DocumentedRule], rows: &[TableRule]) -> Option<String> {
    let documented: Vec<_> = items.iter().map(|item| &item.name).collect();
    let table: Vec<_> = rows.iter().map(|row| &row.name).collect();
    let mut diff = String::new();
    for (change, names) in diff_slices(Algorithm::Myers, &documented, &table) {
        let marker = match change {
            ChangeTag::Equal => continue,
            ChangeTag::Delete => '<',
            ChangeTag::Insert => '>',
        };
        diff.extend(names.iter().map(|name| format!("\n    {marker} {name}")));
    }
    if documented == table {
        return None;
    }
    Some(format!(
        "{spec}: [B] the order differs (< roster, > table){diff}"
    ))
}

fn check_declarations(spec: &str, item: &DocumentedRule, rows: &[TableRule]) -> Vec<String> {
    let row = rows.iter().find(|row| row.name == item.name);
    let mut causes = Vec::new();
    match &item.views[..] {
        [views] => causes.extend(
            row.and_then(|row| describe_difference("views", views, &row.views, View::as_str)),
        ),
        clauses => causes.push(format!(
            "has {} declaration clauses, and needs exactly one",
            clauses.len()
        )),
    }
    let default_shells = BTreeSet::from([Shell::Bash]);
    match item.shells.len() {
        0 | 1 => {
            let shells = item.shells.first().unwrap_or(&default_shells);
            causes.extend(
                row.and_then(|row| {
                    describe_difference("shells", shells, &row.shells, Shell::as_str)
                }),
            );
        }
        clauses => causes.push(format!("has {clauses} shells clauses, and may have one")),
    }
    causes
        .iter()
        .map(|cause| format!("{spec}:{}: [C] {} {cause}", item.line, item.name))
        .collect()
}

fn describe_difference<T: Copy + Ord>(
    property: &str,
    documented: &BTreeSet<T>,
    table: &BTreeSet<T>,
    name: fn(T) -> &'static str,
) -> Option<String> {
    if documented == table {
        return None;
    }
    let [documented_names, table_names] =
        [documented, table].map(|set| set.iter().copied().map(name).collect::<Vec<_>>().join(", "));
    Some(format!(
        "differs in its {property}: roster [{documented_names}], table [{table_names}]"
    ))
}
