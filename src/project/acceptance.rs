//! Checks whether the user has accepted the permission-widening settings in a project's knob files.

use std::fs::File;

use super::rule_files;
use crate::config::{Knobs, WideningSettings};
use crate::fs::resolve_symlinks;
use crate::path;
use crate::state::trust::TrustRecord;
use crate::workspace::Roots;

/// Loads the knobs of the project at `roots`. Its widening settings apply only if all of them are
/// accepted.
pub fn load_effective_knobs(roots: &Roots) -> Knobs {
    let mut knobs = Knobs::load(&roots.root);
    if let Some(main) = roots.get_main_checkout() {
        knobs.inherit_restrictions(main);
    }
    if is_accepted(roots, &knobs.list_widening_settings()) {
        knobs.into_accepted()
    } else {
        knobs
    }
}

pub fn is_accepted(roots: &Roots, proposals: &[WideningSettings]) -> bool {
    if proposals.is_empty() {
        return true;
    }
    let Some(record) = TrustRecord::load(roots) else {
        return false;
    };
    proposals
        .iter()
        .all(|proposal| record.contains(&compute_proposal_digest(roots, proposal)))
}

/// Hashes the widening settings of `proposal` and the project files that they run. Line numbers and
/// the root are excluded, so the digest is the same after a comment is added and in every worktree.
pub fn compute_proposal_digest(roots: &Roots, proposal: &WideningSettings) -> String {
    let settings: Vec<_> = proposal.lines.iter().map(|(_, setting)| setting).collect();
    let digest_input = serde_json::json!([settings, compute_rule_file_digests(roots, proposal)]);
    blake3::hash(digest_input.to_string().as_bytes()).to_string()
}

/// Returns the name and content digest of each readable project file that the rule command of
/// `proposal` references.
pub fn compute_rule_file_digests<'a>(
    roots: &Roots,
    proposal: &'a WideningSettings,
) -> Vec<(&'a str, String)> {
    let names = rule_files::list_referenced_paths(&proposal.command).into_iter();
    names
        .filter_map(|name| Some((name, hash_rule_file(roots, name)?)))
        .collect()
}

/// Returns `None` if `name` is not a readable file, or is an absolute path outside the project.
fn hash_rule_file(roots: &Roots, name: &str) -> Option<String> {
    let file = roots.root.join(name);
    if !file.is_file() {
        return None;
    }
    if path::is_rooted(name) {
        let resolved_path = resolve_symlinks(&file);
        if !resolved_path.starts_with(&roots.root)
            && !resolved_path.starts_with(roots.get_main_worktree_root())
        {
            return None;
        }
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(&file).ok()?).ok()?;
    Some(hasher.finalize().to_string())
}
