//! Records file system events in the fixture tree with inotify. Unlike a snapshot comparison, this
//! has no cost when there are no events, and it detects reads and reverted writes.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::tree;

#[derive(Default)]
pub struct FileEvents {
    /// Files opened and directories listed.
    pub read: BTreeSet<PathBuf>,
    pub changed: BTreeSet<PathBuf>,
}

pub struct Watcher {
    inotify_fd: OwnedFd,
    paths_by_descriptor: HashMap<i32, PathBuf>,
}

impl Watcher {
    pub fn new() -> Self {
        Self {
            inotify_fd: inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap(),
            paths_by_descriptor: HashMap::new(),
        }
    }

    /// Watches `root` and every directory under it.
    pub fn watch_tree(&mut self, root: &str) {
        let events = WatchFlags::ALL_EVENTS - WatchFlags::CLOSE_NOWRITE - WatchFlags::DELETE_SELF;
        let subdirectories = tree::list_tree(Path::new(root))
            .into_iter()
            .filter(|(_, file_type)| file_type.is_dir());
        for directory in subdirectories.map(|(path, _)| path).chain([root.into()]) {
            self.watch_path(directory, events);
        }
        // A directory watch does not report a write through a hard link in another directory.
        self.watch_path(
            tree::to_absolute_path(tree::HARD_LINKED_FILE),
            WatchFlags::MODIFY,
        );
    }

    fn watch_path(&mut self, path: PathBuf, events: WatchFlags) {
        self.paths_by_descriptor.insert(
            inotify::add_watch(&self.inotify_fd, &path, events).unwrap(),
            path,
        );
    }

    /// Discards the pending events, which the guard and the oracle caused.
    pub fn discard_events(&mut self) {
        while rustix::io::read(&self.inotify_fd, &mut [0; 16 << 10]).is_ok() {}
    }

    /// Returns the events since the last call.
    pub fn take_events(&mut self) -> FileEvents {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.inotify_fd, &mut buffer);
        let mut file_events = FileEvents::default();
        while let Ok(event) = reader.next() {
            let flags = event.events();
            assert!(
                !flags.contains(ReadFlags::QUEUE_OVERFLOW),
                "the kernel dropped events"
            );
            let mut path = self.paths_by_descriptor[&event.wd()].clone();
            path.extend(
                event
                    .file_name()
                    .map(|name| OsStr::from_bytes(name.to_bytes())),
            );
            let read_flag = if flags.contains(ReadFlags::ISDIR) {
                ReadFlags::ACCESS
            } else {
                ReadFlags::OPEN
            };
            if flags.contains(read_flag) {
                file_events.read.insert(path);
            } else if !flags.intersects(ReadFlags::OPEN | ReadFlags::ACCESS | ReadFlags::IGNORED) {
                file_events.changed.insert(path);
            }
        }
        file_events
    }
}
