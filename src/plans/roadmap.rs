//! A plan, with everything that a run contract needs from it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{Event, Parser};

use super::frontmatter::Frontmatter;
use super::outline::{Checkbox, strip_list_marker};
use super::{
    Blocker, DeferredPolicy, Dependency, Dialect, LateArtifactPolicy, MAX_PLAN_BYTES, Mode,
    Outline, Phase, PlanError, Settings, StepState, artifacts,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roadmap {
    pub phases: Vec<Phase>,
    /// Never empty.
    pub steps: Vec<Step>,
    pub blockers: Vec<Blocker>,
    pub depends: Vec<Dependency>,
    pub mode: Option<Mode>,
    pub late_artifacts: Option<LateArtifactPolicy>,
    pub deferred_policy: Option<DeferredPolicy>,
    /// The text after the frontmatter.
    body: String,
    dialect: Dialect,
}

/// What a plan cites. Only the acceptance of a contract needs it.
pub struct PlanReferences {
    /// The relative file paths that the plan cites, sorted.
    pub owned_paths: Vec<String>,
    /// The artifacts that the plan names, sorted. Match a path with `artifacts::is_named`.
    pub artifacts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub line_number: usize,
    pub state: StepState,
    /// The step's first paragraph on one line, without HTML comments.
    pub text: String,
    /// An index into `Roadmap::phases`, or `None` in a phaseless plan.
    pub phase_index: Option<usize>,
    /// The ids in the step's `<!-- blocked-by: ID -->` comments.
    pub blocked_by: Vec<String>,
    /// The byte range of the step's lines in the document, up to the next step.
    pub source_range: Range<usize>,
}

impl Roadmap {
    /// Parses `text`, the content of the plan at `path`. The file name selects the dialect.
    pub fn parse_file(path: &Path, text: &str) -> Result<Self, PlanError> {
        Self::parse_dialect(text, Dialect::from_path(path))
    }

    pub fn parse(text: &str) -> Result<Self, PlanError> {
        Self::parse_dialect(text, Dialect::Roadmap)
    }

    fn parse_dialect(text: &str, dialect: Dialect) -> Result<Self, PlanError> {
        if text.len() as u64 > MAX_PLAN_BYTES {
            let message = format!("the plan is larger than {} KiB", MAX_PLAN_BYTES >> 10);
            return Err(PlanError::new(1, message));
        }
        let frontmatter = Frontmatter::split(text);
        let settings = Settings::parse(&frontmatter)?;
        let outline = Outline::parse(text, &frontmatter, dialect);
        outline.require_steps()?;
        let mut steps = Vec::new();
        for (index, checkbox) in outline.checkboxes.iter().enumerate() {
            let next_checkbox = outline.checkboxes.get(index + 1);
            let end = next_checkbox.map_or(text.len(), |next| next.line_offset);
            steps.push(Step::parse(&text[..end], checkbox));
        }
        Ok(Self {
            phases: outline.phases,
            steps,
            blockers: outline.blockers,
            depends: settings.depends,
            mode: settings.mode,
            late_artifacts: settings.late_artifacts,
            deferred_policy: settings.deferred_policy,
            body: frontmatter.get_body().to_owned(),
            dialect,
        })
    }

    /// Runs the Markdown parser over the whole plan, which is too slow for a hook.
    pub fn find_references(&self) -> PlanReferences {
        let cited_paths = find_cited_paths(&self.body, &self.steps, self.dialect);
        let mut named_artifacts = cited_paths.clone();
        named_artifacts.retain(|path| artifacts::is_artifact_reference(path));
        for step in &self.steps {
            named_artifacts.extend(artifacts::find_authored_artifacts(&step.text));
        }
        PlanReferences {
            owned_paths: cited_paths
                .into_iter()
                .filter(|path| has_extension(path))
                .collect(),
            artifacts: Vec::from_iter(named_artifacts),
        }
    }

    pub fn count_steps(&self, state: StepState) -> usize {
        self.steps.iter().filter(|step| step.state == state).count()
    }
}

impl Step {
    /// Parses the step at `checkbox`. `document` ends where the next step starts.
    fn parse(document: &str, checkbox: &Checkbox) -> Self {
        let indent = get_indent(&document[checkbox.line_offset..]);
        let mut lines = document[checkbox.text_offset..].split_inclusive('\n');
        let mut end = checkbox.text_offset + lines.next().map_or(0, str::len);
        let mut paragraph_end = end;
        let mut line_start = end;
        for line in lines {
            let content = line.trim();
            if !content.is_empty() {
                if get_indent(line) <= indent {
                    break;
                }
                end = line_start + line.len();
                if paragraph_end == line_start
                    && strip_list_marker(content).is_none()
                    && !content.starts_with("```")
                {
                    paragraph_end = end;
                }
            }
            line_start += line.len();
        }
        Self {
            line_number: checkbox.line_number,
            state: checkbox.state,
            text: normalize_step_text(&document[checkbox.text_offset..paragraph_end]),
            phase_index: checkbox.phase_index,
            blocked_by: find_blocker_ids(&document[checkbox.text_offset..end]),
            source_range: checkbox.line_offset..end,
        }
    }
}

fn get_indent(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

/// Removes the HTML comments from `source` and collapses its whitespace.
fn normalize_step_text(source: &str) -> String {
    let mut words = Vec::new();
    let mut rest = source;
    while let Some((before, comment)) = rest.split_once("<!--") {
        words.extend(before.split_whitespace());
        rest = comment.split_once("-->").unwrap_or_default().1;
    }
    words.extend(rest.split_whitespace());
    words.join(" ")
}

fn find_blocker_ids(source: &str) -> Vec<String> {
    source
        .split("<!--")
        .skip(1)
        .filter_map(|comment| {
            comment
                .split_once("-->")?
                .0
                .trim()
                .strip_prefix("blocked-by:")
        })
        .flat_map(|ids| ids.split('|').take(1).flat_map(|ids| ids.split(',')))
        .filter_map(|id| id.split_whitespace().next())
        .map(str::to_owned)
        .collect()
}

/// Returns the relative paths in the code spans of `body`, and in the plain text of spec-kit steps.
fn find_cited_paths(body: &str, steps: &[Step], dialect: Dialect) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for event in Parser::new(body) {
        if let Event::Code(code) = event {
            paths.extend(parse_relative_path(&code));
        }
    }
    for step in steps {
        // Markdown takes a deeply indented step for a code block.
        paths.extend(
            step.text
                .split('`')
                .skip(1)
                .step_by(2)
                .filter_map(parse_relative_path),
        );
        for word in step.text.split(' ') {
            let word = word
                .trim_start_matches('(')
                .trim_end_matches(['.', ',', ';', ':', ')']);
            if dialect == Dialect::Tasks || artifacts::classify_path(word).is_some() {
                paths.extend(parse_relative_path(word));
            }
        }
    }
    paths
}

/// Returns `citation` without `./` and a line range, if it is a relative path with a directory.
fn parse_relative_path(citation: &str) -> Option<String> {
    let path = super::strip_line_range(citation.trim_start_matches("./"));
    if !path.contains('/')
        || path.starts_with('/')
        || path.split('/').any(|component| component == "..")
        || !path
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-@+[]".contains(c))
    {
        return None;
    }
    Some(path.to_owned())
}

fn has_extension(path: &str) -> bool {
    !path.ends_with('/')
        && Path::new(path)
            .extension()
            .is_some_and(|extension| !extension.is_empty())
}
