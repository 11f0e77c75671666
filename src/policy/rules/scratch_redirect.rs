//! Blocks a redirect to a `*.log`, `*.out` or `*.err` name with no directory, which creates a file
//! that `git add -A` would stage. Instead, write under a scratch dir.

use crate::path;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::{root_prefix, shapes};
use crate::shell::Shell;
use crate::text;

pub const RULE: Rule =
    Rule::new("scratch_redirect", RuleClass::Steer, check_call).with_both_shells();

fn check_call(call: &Call) -> Option<Finding> {
    let separators: &[char] = if call.get_shell() == Shell::Bash {
        &['/']
    } else {
        &['/', '\\']
    };
    let mut outputs = shapes::iter_redirects(call).filter(|redirect| redirect.is_output());
    let (redirect, name) = outputs.find_map(|redirect| {
        let name = redirect.target.as_literal()?;
        let is_log_name = [".log", ".out", ".err"]
            .iter()
            .any(|extension| name.ends_with(extension));
        if is_log_name && !name.contains(separators) {
            Some((redirect, name))
        } else {
            None
        }
    })?;
    let name = text::truncate_for_display(name, 200);
    let directories = call.get_config().scratch_dirs.join(", ");
    let scratch = call.get_config().get_first_scratch_dir();
    let relative_scratch = if path::is_rooted(scratch) {
        None
    } else {
        root_prefix::make_relative_to_cwd(call, scratch)
    };
    if call.is_in_worktree_scratch(call.cwd) {
        return None;
    }
    let message = format!(
        "`{name}` would land in the tracked tree, where a `git add -A` picks it up. Write it under a gitignored \
         scratch dir ({}), as `{}/{name}`.",
        text::escape_for_display(&directories),
        relative_scratch.as_deref().unwrap_or(scratch)
    );
    Finding::create_block(redirect.span, message)
}
