//! Finds the plans of a project, by the conventions of the tools that write them.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::plans::frontmatter::Frontmatter;

/// Returns the sorted paths, relative to `root`, of the plans in the project at `root`. It omits
/// symlinks, because the command is granted and a target could be outside the read roots.
pub fn find_plans(root: &Path) -> Vec<PathBuf> {
    let walker = WalkBuilder::new(root)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
        .build();
    let mut paths = Vec::new();
    for entry in walker.flatten() {
        if let Ok(path) = entry.path().strip_prefix(root)
            && is_plan_path(path)
            && !entry.path_is_symlink()
        {
            paths.push(path.to_owned());
        }
    }
    paths.sort();
    paths
}

pub fn is_draft(frontmatter: &Frontmatter) -> bool {
    let status = frontmatter.parse_value("status");
    matches!(status, Ok(Some(status)) if status.as_str() == Some("draft"))
}

fn is_plan_path(relative_path: &Path) -> bool {
    let names = Vec::from_iter(
        relative_path
            .iter()
            .map(|name| name.to_str().unwrap_or_default()),
    );
    match names[..] {
        [.., "agents", "roadmaps", name] | [.., "docs", "superpowers", "plans", name] => {
            name.ends_with(".md")
                && !matches!(name, "README.md" | "template.md" | "progress.md")
                && !name.starts_with("open-questions")
        }
        [.., "specs", _, "tasks.md"] | [.., "openspec", "changes", _, "tasks.md"] => true,
        _ => false,
    }
}
