//! File system primitives: bounded reads, private files, locks, metadata and directory walks.

mod extended_metadata;
pub mod lines;
mod lock;
mod map;
mod metadata;
mod private;
mod read;
mod resolution_cache;
mod resolve;
pub mod serde_path;
pub mod sharing;
mod stored_name;
pub mod walk;
mod windows_names;

pub use extended_metadata::ExtendedMetadata;
#[cfg(unix)]
pub use extended_metadata::combine_time;
pub use lock::{LockMode, append_atomically, lock_for_append, lock_with_timeout, try_lock};
pub use map::{FileBytes, load_append_only_file, map_append_only_file};
pub use metadata::{
    get_mode, get_mtime_nanos, is_hard_linked, symlink_metadata_if_exists, to_unix_nanos,
};
pub use private::{
    build_private_write_options, create_private_directory, create_with_private_parent,
    open_private_append, write_private_atomically,
};
pub use read::{
    MAX_FILE_BYTES, open_nofollow, open_regular_file, read_bytes, read_text, read_text_with_limit,
};
pub use resolution_cache::{ResolutionCache, is_cached_as_missing};
pub use resolve::{resolve_path, resolve_symlinks};
pub use stored_name::{DATA_VOLUME, set_stored_name, to_stored_path, with_stored_name};
pub use windows_names::{find_long_name, is_contentless_device};
