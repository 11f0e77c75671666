//! Blocks an `echo`, `printf` or `cat` redirected to a file, where that would prompt. Instead, issue a scratch
//! write as a call of its own, which is granted, and write any other file with the Write or Edit tool.

use super::append_scratch::{is_emitter_write, is_redirected_write};
use crate::harness::ToolNames;
use crate::path;
use crate::policy::call::{Call, Invocation};
use crate::policy::finding::Finding;
use crate::policy::grant::{self, WriteScope};
use crate::policy::rule::{Rule, RuleClass};
use crate::shell::{Pipeline, Redirect};
use crate::workspace::Checkout;

pub const RULE: Rule = Rule::new("emitter_write", RuleClass::Steer, check_call);

/// The maximum number of writes checked. Each needs a git query.
const MAX_WRITE_COUNT: usize = 8;

fn check_call(call: &Call) -> Option<Finding> {
    let pipelines: Vec<&Pipeline> = call
        .script()
        .body
        .iter()
        .flat_map(|statement| &statement.pipelines)
        .collect();
    let writes = call.invocations().filter(|write| {
        let is_emitter =
            write.is_any_program(&call.get_config().emitters) && !write.is_run_by_xargs();
        is_emitter
            && is_redirected_write(write.site.command)
            && pipelines
                .binary_search_by_key(&write.site.pipeline.span, |pipeline| pipeline.span)
                .is_ok()
            && write.site.pipeline.commands.len() == 1
    });
    let mut writes = writes.take(MAX_WRITE_COUNT).peekable();
    writes.peek()?;
    let is_ambiguous = call.has_substitution()
        || call.script().parse_error.is_some()
        || has_shared_heredoc_line(call, &pipelines);
    if is_ambiguous
        || call.is_backgrounded()
        || call.project.roots.checkout == Checkout::NoRepository
    {
        return None;
    }
    writes.find_map(|write| suggest_alternative(call, write, pipelines.len() > 1))
}

fn suggest_alternative(call: &Call, write: &Invocation, is_compound: bool) -> Option<Finding> {
    // With a wrapper, it would not be granted as a separate call either.
    let is_unwrapped = is_emitter_write(call, write.site.command);
    if is_compound
        && is_unwrapped
        && *write.cwd == *call.cwd
        && grant::verify_pipeline(
            call,
            write.site.pipeline,
            &[],
            WriteScope::ScratchOrIgnoredText,
        )
        .is_ok()
    {
        return Finding::create_block(
            write.span,
            "this scratch write is granted as a call of its own, and chained to other statements it costs a \
             permission decision. Issue the write alone, and the rest as a separate call.",
        );
    }
    let mut files = write
        .site
        .command
        .redirects
        .iter()
        .filter(|redirect| redirect.is_file_write());
    if files.clone().any(|redirect| {
        redirect
            .target
            .as_literal()
            .is_none_or(|target| target.starts_with("/dev/"))
    }) {
        return None;
    }
    let redirect = files.find(|redirect| is_ignored(call, write, redirect) == Some(false))?;
    let ToolNames { write, edit, .. } = call.get_capabilities().tools.as_ref()?;
    let suggestion = if is_compound {
        format!(
            "Write that file with the {write} or {edit} tool as its own call, and issue the rest separately."
        )
    } else {
        format!(
            "Use the {write} or {edit} tool, or the capture command that owns the file if it has one."
        )
    };
    let message = format!(
        "this redirect writes `{}`, which git does not ignore, and no allow entry covers a redirect. {suggestion}",
        call.format_excerpt(redirect.target.span)
    );
    Finding::create_block(redirect.span, message)
}

/// Returns whether git ignores the target of `redirect`, or `None` if that cannot be determined.
fn is_ignored(call: &Call, write: &Invocation, redirect: &Redirect) -> Option<bool> {
    let target = redirect.target.as_literal()?;
    if target.starts_with('~') {
        return Some(false);
    }
    let path = call.resolve_path(&write.cwd, target);
    let roots = &call.project.roots;
    for checkout in [Some(roots.root.as_path()), roots.get_main_checkout()]
        .into_iter()
        .flatten()
    {
        if let Ok(relative) = path.strip_prefix(checkout) {
            let ignored_paths = call
                .project
                .git_queries
                .list_ignored(checkout, &[path::to_slash_string(relative)])
                .ok()?;
            return Some(!ignored_paths.is_empty());
        }
    }
    Some(false)
}

/// Returns true if two `pipelines` on one line each start a heredoc, so that neither can be
/// extracted with its body.
fn has_shared_heredoc_line(call: &Call, pipelines: &[&Pipeline]) -> bool {
    let mut heredoc_pipelines = pipelines.to_vec();
    heredoc_pipelines.retain(|pipeline| {
        let mut redirects = pipeline
            .commands
            .iter()
            .flat_map(|command| &command.redirects);
        redirects.any(|redirect| call.script().get_heredoc(redirect).is_some())
    });
    heredoc_pipelines.windows(2).any(|pair| {
        !call
            .get_text(pair[0].span.extend_to(pair[1].span))
            .contains('\n')
    })
}
