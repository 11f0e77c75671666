//! Finds and reads the files that reach a command's stdin.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::analysis::{Step, find_written_text};
use crate::catalog::{Effect, ExecutionHost};
use crate::fs::open_regular_file;

/// The maximum number of bytes read from a file. A dump's first `DROP TABLE` is near its start.
const MAX_READ_BYTES: u64 = 4 << 20;

/// Returns the files that the redirects and `cat` commands in `upstream_steps` forward unchanged.
pub fn list_forwarded_files<'s>(
    upstream_steps: impl IntoIterator<Item = &'s Step>,
) -> impl Iterator<Item = PathBuf> {
    upstream_steps
        .into_iter()
        .filter(|upstream_step| upstream_step.argv.is_empty() || upstream_step.is_program("cat"))
        .flat_map(list_read_files)
}

/// Returns the local files that `step` reads.
pub fn list_read_files(step: &Step) -> impl Iterator<Item = PathBuf> {
    let effects = if step.machine == ExecutionHost::Local {
        step.effects.side_effects.as_slice()
    } else {
        &[]
    };
    effects.iter().filter_map(|effect| match effect {
        Effect::Read(word) | Effect::ReadFollowingSymlinks(word) => Some(step.resolve_path(word)),
        _ => None,
    })
}

/// Returns the text that a step in `earlier_steps` writes to `file`, or else the start of its
/// current content.
pub fn read_file_text(earlier_steps: &[Step], file: &Path) -> Option<Rc<str>> {
    if let Some(written_text) = find_written_text(earlier_steps, file) {
        return Some(written_text);
    }
    let (file, size) = open_regular_file(file).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
    // A truncated statement may lack its `WHERE` clause.
    let end = if size > MAX_READ_BYTES {
        bytes.iter().rposition(|byte| *byte == b';')?
    } else {
        bytes.len()
    };
    Some(encoding_rs::UTF_8.decode(&bytes[..end]).0.into())
}
