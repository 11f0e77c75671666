//! Enforces the order of the top-level modules that `docs/architecture.md` describes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The modules in dependency order, one layer to a row. A module may use only those before it.
const LAYERS: [&[&str]; 9] = [
    &[
        "verdict",
        "word_set",
        "bounded_cache",
        "parallel",
        "text",
        "json",
        "path",
        "fold",
        "glob",
        "posix_regex",
        "markdown",
        "fs",
        "process",
    ],
    &["shell", "git", "config", "redact", "plans"],
    &["catalog", "command_redaction", "workspace"],
    &["analysis", "state", "harness", "saves"],
    &["project"],
    &["policy"],
    &["pipeline", "output", "replay"],
    &["hooks", "commands"],
    &["cli"],
];

/// Returns the top-level modules that `source` names. `depth` is the number of modules around it.
fn find_used_modules(source: &str, depth: usize) -> BTreeSet<String> {
    // An inline test module is one level deeper than its file.
    let (code, tests) = source.split_once("\nmod tests {").unwrap_or((source, ""));
    let mut modules = BTreeSet::new();
    for (text, depth) in [(code, depth), (tests, depth + 1)] {
        for prefix in ["crate::".to_owned(), "super::".repeat(depth)] {
            for (offset, _) in text.match_indices(&prefix) {
                modules.extend(parse_first_segments(&text[offset + prefix.len()..]));
            }
        }
    }
    modules
}

/// Returns the first segment of each path in `use_tree`: `a` for `a::b`, and `a` and `c` for `{a::b, c}`.
fn parse_first_segments(use_tree: &str) -> Vec<String> {
    let Some(group) = use_tree.strip_prefix('{') else {
        return vec![
            use_tree
                .chars()
                .take_while(|c| c.is_alphanumeric() || *c == '_')
                .collect(),
        ];
    };
    let mut segments = parse_first_segments(group.trim_start());
    let mut nesting = 0;
    for (offset, character) in group.char_indices() {
        match character {
            '}' if nesting == 0 => break,
            '}' => nesting -= 1,
            '{' => nesting += 1,
            ',' if nesting == 0 => {
                segments.extend(parse_first_segments(group[offset + 1..].trim_start()))
            }
            _ => {}
        }
    }
    segments
}

#[test]
fn scanner_finds_grouped_relative_and_inline_paths() {
    let source = "use crate::{fs::{a, b}, git};\nuse super::super::cli;\nuse super::sibling;\ncrate::text::f();";
    assert_eq!(
        Vec::from_iter(find_used_modules(source, 2)),
        ["cli", "fs", "git", "text"]
    );
}

#[test]
fn modules_use_only_lower_layers() {
    let order = LAYERS.concat();
    let source_root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut seen_modules = BTreeSet::new();
    let mut violations = Vec::new();
    for entry in ignore::WalkBuilder::new(&source_root)
        .standard_filters(false)
        .build()
    {
        let file = entry.unwrap().into_path();
        let module_path = file.strip_prefix(&source_root).unwrap().with_extension("");
        if file.is_dir() || module_path == Path::new("lib") || module_path == Path::new("main") {
            continue;
        }
        let segments = Vec::from_iter(module_path.iter().filter(|segment| *segment != "mod"));
        let module = segments[0].to_str().unwrap();
        let index = order
            .iter()
            .position(|name| *name == module)
            .unwrap_or_else(|| panic!("`{module}` is in no layer"));
        seen_modules.insert(order[index]);
        for used in find_used_modules(&fs::read_to_string(&file).unwrap(), segments.len()) {
            if order[index + 1..].contains(&used.as_str()) {
                violations.push(format!("{} uses {used}", file.display()));
            }
        }
    }
    assert!(violations.is_empty(), "{violations:#?}");
    assert_eq!(seen_modules, BTreeSet::from_iter(order));
}

#[test]
fn only_analysis_and_workspace_convert_paths_to_native_form() {
    let source_root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeSet::new();
    for entry in ignore::WalkBuilder::new(&source_root)
        .standard_filters(false)
        .build()
    {
        let file = entry.unwrap().into_path();
        if file.is_file()
            && fs::read_to_string(&file)
                .unwrap()
                .contains("to_native_path")
        {
            let module = file.strip_prefix(&source_root).unwrap().iter().next();
            modules.insert(module.unwrap().to_owned());
        }
    }
    assert_eq!(Vec::from_iter(modules), ["analysis", "workspace"]);
}
