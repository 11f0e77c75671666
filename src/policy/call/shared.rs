//! The parts of a call that no profile or grant level affects. The reports evaluate one call under
//! several of each, and compute these once.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Invocation, PolicyContext};
use crate::analysis::{self, Gap, Trace};
use crate::fs::resolve_symlinks;
use crate::harness::ShellRequest;
use crate::policy::grant::Proof;
use crate::policy::project_host::ProjectHost;
use crate::policy::safety_net::Losses;
use crate::shell::{CommandContext, Node, Script, Span, WordPart};
use crate::workspace::liveness::Producer;

/// The syntax tree and the trace of a command.
pub struct CommandAnalysis {
    pub script: Script,
    /// The working directory, with symlinks resolved.
    pub cwd: PathBuf,
    pub trace: Trace,
}

impl CommandAnalysis {
    pub fn new(context: PolicyContext, request: ShellRequest) -> Self {
        let project = context.project;
        let script = request.shell.parse_script(request.command);
        let cwd = if context.cwd == project.roots.logical_root {
            project.root().to_owned()
        } else {
            resolve_symlinks(context.cwd)
        };
        let trace =
            analysis::analyze_script(&script, &cwd, context.cwd, &ProjectHost::new(project));
        Self { script, cwd, trace }
    }
}

/// The values that are derived from a [`CommandAnalysis`], most of them on first use.
#[derive(Default)]
pub(super) struct DerivedValues<'a> {
    pub sites: Vec<CommandContext<'a>>,
    pub parts: Vec<&'a WordPart>,
    pub invocations: OnceCell<Vec<Invocation<'a>>>,
    pub site_index_by_span: OnceCell<BTreeMap<Span, usize>>,
    pub producers: OnceCell<Vec<Producer>>,
    pub proof: OnceCell<Result<Proof<'a>, Gap>>,
    pub would_prompt: OnceCell<bool>,
    pub replayed_losses: OnceCell<Losses>,
    /// The addresses of the rule checks that found nothing, indexed by the value of
    /// `Call::has_opaque_expansion`, which is all that such a check reads of the profile.
    pub passed_checks: [RefCell<Vec<usize>>; 2],
}

impl<'a> DerivedValues<'a> {
    pub fn new(script: &'a Script) -> Self {
        let mut values = Self::default();
        script.visit_nodes(|node| match node {
            Node::Command(site) => values.sites.push(site),
            Node::Part(part) => values.parts.push(part),
        });
        values
    }
}
