//! `check-door-binding`: checks that user-facing files invoke the binary, never the front end.
//!
//! A: no shipped kit file invokes the front end. B: no kit template contains a path to the binary,
//! which differs between projects. C: every front end invocation in a file in
//! `GUARD_KIT_DOOR_ROOTS` is declared to be for contributors.

mod front_end;
mod page;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::checks::report;
use super::checks::tree::{SourceTree, find_kit_roots, has_ancestor_named};
use crate::config::table::GUARD_KIT_DOOR_ROOTS;
use crate::git::{self, GitQueries};
use crate::path;
use crate::text;
use page::{Page, PageSyntax};

/// Excluded because fixtures and test harnesses invoke the front end intentionally.
const EXCLUDED_DIRECTORIES: [&str; 2] = ["gate-tests", "smoke"];
const SHIPPED_PATHS: [&str; 4] = ["README.md", "templates", "lib", "bin"];
const USE_BINARY_HINT: &str = "name the command on the binary (GATE_SDK_NATIVE_BIN)";

#[derive(clap::Args)]
pub struct Args {
    /// The tree to check, in place of this project
    #[arg(value_name = "root")]
    root: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let tree = args
        .root
        .as_deref()
        .map_or_else(SourceTree::open, SourceTree::from_path)?;
    let mut findings = Vec::new();
    let mut file_count = 0;
    let mut template_count = 0;
    for kit in find_kit_roots(&tree.root, &tree.knobs)? {
        for file in tree
            .list_tracked_files(&kit)?
            .iter()
            .filter(|file| is_shipped(file))
        {
            let is_template = file.starts_with("templates");
            let file = kit.join(file);
            let name = tree.format_path(&file);
            let content = tree.read_file(&file)?;
            file_count += 1;
            findings.extend(report_invocations(&name, &content));
            if is_template {
                template_count += 1;
                findings.extend(report_binary_paths(&name, &content));
            }
        }
    }
    let configured = list_configured_files(&tree)?;
    for file in &configured {
        findings.extend(report_undeclared_invocations(
            &tree.format_path(file),
            &tree.read_file(file)?,
        ));
    }
    let counts = format!(
        "{file_count} kit surface(s) swept, {template_count} template(s) among them, {} configured surface(s) swept",
        configured.len()
    );
    report::print_findings("DOOR-BINDING", &findings, &counts)
}

fn is_shipped(file: &Path) -> bool {
    SHIPPED_PATHS
        .iter()
        .any(|shipped_path| file.starts_with(shipped_path))
        && !has_ancestor_named(file, &EXCLUDED_DIRECTORIES)
        && !front_end::is_stub(file)
}

fn list_configured_files(tree: &SourceTree) -> Result<BTreeSet<PathBuf>> {
    let mut configured_files = BTreeSet::new();
    for entry in tree.knobs.get_list(&GUARD_KIT_DOOR_ROOTS) {
        let entry_path = path::normalize_lexically(&tree.root.join(&entry));
        if entry_path.is_dir() {
            let members = tree
                .list_tracked_files(&entry_path)?
                .into_iter()
                .filter(|file| !has_ancestor_named(file, &EXCLUDED_DIRECTORIES));
            configured_files.extend(members.map(|file| entry_path.join(file)));
        } else {
            let name = tree.format_path(&entry_path);
            ensure!(
                GitQueries::without_cache()
                    .list_tracked(&tree.root, &[git::to_literal_pathspec(&name)])
                    .is_ok_and(|files| files.contains(&name)),
                "GUARD_KIT_DOOR_ROOTS names {entry}, which is neither a tracked file nor a directory"
            );
            configured_files.insert(entry_path);
        }
    }
    configured_files.retain(|file| !front_end::is_stub(file));
    Ok(configured_files)
}

fn format_excerpt(line: &str) -> String {
    text::truncate_for_display(line.trim(), 200)
}

fn report_invocations(name: &str, content: &str) -> Vec<String> {
    let lines = (1..)
        .zip(content.lines())
        .filter(|(_, line)| front_end::is_invocation(line));
    lines
        .map(|(line_number, line)| {
            format!(
                "{name}:{line_number}: [A] runs the front end; {USE_BINARY_HINT}\n    {}",
                format_excerpt(line)
            )
        })
        .collect()
}

fn report_binary_paths(name: &str, content: &str) -> Vec<String> {
    let paths = (1..)
        .zip(content.lines())
        .filter_map(|(line_number, line)| Some((line_number, front_end::find_binary_path(line)?)));
    paths
        .map(|(line_number, path)| {
        format!("{name}:{line_number}: [B] names a path to the binary, {}; write @GATE_SDK_NATIVE_BIN@", format_excerpt(path))
    })
        .collect()
}

fn report_undeclared_invocations(name: &str, content: &str) -> Vec<String> {
    let language = PageSyntax::from_file_name(name);
    let page = Page::parse(language, content);
    let token = language.get_declaration_template();
    let malformed = page.malformed_lines.iter().map(|line_number| {
        format!("{name}:{line_number}: [C] malformed declaration; write {token} with a reason")
    });
    let undeclared = page.iter_undeclared_invocations().map(|(line_number, line)| {
        format!(
            "{name}:{line_number}: [C] undeclared door; {USE_BINARY_HINT}, or declare the site with {token}\n    {}",
            format_excerpt(line)
        )
    });
    let mut findings: Vec<_> = malformed.chain(undeclared).collect();
    if let Some(last) = findings.last_mut() {
        for declaration in &page.declarations {
            *last += &format!(
                "\n    already declared, on line {}: {}",
                declaration.line,
                format_excerpt(declaration.reason)
            );
        }
    }
    findings
}
