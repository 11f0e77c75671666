//! The input is a stat cache's frames, and also the payloads of frames with correct checksums.
//! Whatever parses must survive being stored again.
#![no_main]

use guard_kit::internals::saves::stat_cache::{
    CacheUpdate, CacheWrite, DirectoryRecord, HEADER, StatCache,
};

const PAYLOAD_SEPARATOR: u8 = 0xff;

fn decode_records(cache: &StatCache) -> Vec<DirectoryRecord> {
    let mut records = Vec::new();
    for record in cache.list_records() {
        records.push(DirectoryRecord {
            relative_path: record.relative_path.to_vec(),
            stat: record.stat,
            needs_check: record.needs_check,
            entries: Vec::from_iter(record.iter_entries().map(|entry| entry.to_entry())),
        });
    }
    records.sort_by(|left, right| left.relative_path.cmp(&right.relative_path));
    records
}

fn apply_update(file: &[u8], update: CacheUpdate) -> Vec<u8> {
    match StatCache::from_bytes(file).plan_write(update) {
        CacheWrite::None => file.to_vec(),
        CacheWrite::Append(bytes) => [file, &bytes].concat(),
        CacheWrite::Replace(bytes) => bytes,
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut update = CacheUpdate::default();
    for payload in input.split(|byte| *byte == PAYLOAD_SEPARATOR) {
        update.append_frame(|output| output.extend(payload));
    }
    for file in [[HEADER, input].concat(), apply_update(&[], update)] {
        let records = decode_records(&StatCache::from_bytes(&file));
        let mut update = CacheUpdate::default();
        for record in &records {
            update.put_record(record);
        }
        let rewritten_file = apply_update(&file, update);
        let rewritten_cache = StatCache::from_bytes(&rewritten_file);
        assert!(!rewritten_cache.is_damaged);
        assert_eq!(decode_records(&rewritten_cache), records);
    }
});
