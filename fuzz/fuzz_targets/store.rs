//! The input is a save's manifest, a history entry, a chunk or a chunk list. A store that has it
//! must verify and prune without an error, and must keep a new save whole.
#![no_main]

use std::path::Path;
use std::time::SystemTime;

use guard_kit::internals::saves::{
    History, HistoryEntry, RetentionPolicy, SaveManifest, SaveStore, decode_chunk,
    decode_chunk_list,
};

fn check_store(write_input: impl FnOnce(&SaveStore), check_result: impl FnOnce(&SaveStore)) {
    let directory = tempfile::tempdir().unwrap();
    let store = SaveStore::new(directory.path(), RetentionPolicy::default());
    write_input(&store);
    store.check_integrity().unwrap();
    store.prune_saves(SystemTime::now()).unwrap();
    check_result(&store);
}

fn check_manifest(manifest: &SaveManifest) {
    assert!(!manifest.compute_totals().to_string().is_empty());
    check_store(
        |store| drop(store.write_manifest(manifest).unwrap()),
        |store| match store.list_saves().unwrap()[0].read_manifest() {
            Ok(stored) => assert_eq!(format!("{stored:?}"), format!("{manifest:?}")),
            Err(error) => assert!(error.to_string().contains("newer"), "{error}"),
        },
    );
}

fn check_entry(entry: &HistoryEntry) {
    let root = Path::new("/project");
    check_store(
        |store| {
            let history = History::new(store, root);
            // Two records of one call are merged into one entry.
            history.append_entry(entry).unwrap();
            history.append_entry(entry).unwrap();
            assert_eq!(history.read_entries().unwrap().len(), 1);
            assert_eq!(history.list_worktree_roots().unwrap(), [&*entry.root]);
        },
        |store| assert!(History::new(store, root).read_entries().unwrap().len() <= 1),
    );
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    decode_chunk(input);
    decode_chunk_list(input);
    if let Ok(manifest) = serde_json::from_slice(input) {
        check_manifest(&manifest);
    }
    if let Ok(entry) = serde_json::from_slice(input) {
        check_entry(&entry);
    }
});
