//! Remembers which path components are not symlinks, while a caller treats the file system as fixed.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::Path;

use crate::bounded_cache::BoundedCache;

const MAX_ENTRY_COUNT: usize = 3_000;

/// The state of a component that resolves to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ComponentState {
    Existing,
    Missing,
}

thread_local! {
    static STATES: RefCell<Option<BoundedCache<OsString, ComponentState>>> = const { RefCell::new(None) };
}

/// Enables the cache on this thread until it is disabled or dropped. Its owner must create no symlink meanwhile.
pub struct ResolutionCache(());

impl ResolutionCache {
    pub fn enable() -> Self {
        STATES.set(Some(BoundedCache::new(MAX_ENTRY_COUNT)));
        Self(())
    }

    pub fn disable(&self) {
        STATES.set(None);
    }
}

impl Drop for ResolutionCache {
    fn drop(&mut self) {
        self.disable();
    }
}

pub(super) fn get_state(path: &Path) -> Option<ComponentState> {
    STATES.with_borrow(|states| states.as_ref()?.get(path.as_os_str()).copied())
}

/// Returns true if an earlier resolution on this thread found nothing at `path`. Most words of a
/// command name no file, so testing this first saves a system call.
pub fn is_cached_as_missing(path: &Path) -> bool {
    get_state(path) == Some(ComponentState::Missing)
}

pub(super) fn record_state(path: &Path, state: ComponentState) {
    STATES.with_borrow_mut(|states| {
        if let Some(states) = states {
            states.insert(path.into(), state);
        }
    });
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::fs::resolve_symlinks;

    #[test]
    fn symlink_created_after_cache_is_dropped_is_resolved() {
        let directory = tempfile::tempdir().unwrap();
        let root = resolve_symlinks(directory.path());
        let link = root.join("link");
        let cache = ResolutionCache::enable();
        assert_eq!(resolve_symlinks(&link), link);
        drop(cache);
        std::os::unix::fs::symlink("target", &link).unwrap();
        assert_eq!(resolve_symlinks(&link), root.join("target"));
    }

    #[test]
    fn repeated_resolution_has_same_result() {
        let directory = tempfile::tempdir().unwrap();
        let root = resolve_symlinks(directory.path());
        std::os::unix::fs::symlink("missing", root.join("link")).unwrap();
        let _cache = ResolutionCache::enable();
        for _ in 0..2 {
            assert_eq!(
                resolve_symlinks(&root.join("absent/../link/file")),
                root.join("missing/file")
            );
        }
    }
}
