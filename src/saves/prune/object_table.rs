//! Reference counts and sizes of the stored objects. Objects share chunks, so the space that an
//! eviction frees depends on the references that remain.

use std::collections::HashMap;
use std::io;

use blake3::Hash;

use crate::saves::SaveStore;
use crate::saves::objects::ObjectFileKind;

#[derive(Default)]
struct StoredObject {
    file_kinds: Vec<ObjectFileKind>,
    /// The size of the object's own files, without its chunks.
    byte_count: u64,
    chunk_indexes: Vec<usize>,
    /// References from saves, journals and snapshot states.
    root_count: usize,
    /// References from the chunk lists of objects whose `root_count` is positive.
    chunk_list_count: usize,
}

impl StoredObject {
    fn get_referenced_bytes(&self) -> u64 {
        if self.is_referenced() {
            self.byte_count
        } else {
            0
        }
    }

    fn is_referenced(&self) -> bool {
        self.root_count > 0 || self.chunk_list_count > 0
    }
}

/// A hash that is not in the store is ignored by every method.
#[derive(Default)]
pub struct ObjectTable {
    indexes: HashMap<Hash, usize>,
    objects: Vec<StoredObject>,
    /// The total size of the referenced objects and their chunks.
    pub referenced_bytes: u64,
}

impl ObjectTable {
    /// Lists the objects of `store`, with no references.
    pub fn load(store: &SaveStore) -> io::Result<Self> {
        let mut table = Self::default();
        // `ALL` lists chunks before the chunk lists that refer to them.
        for kind in ObjectFileKind::ALL {
            for entry in store.list_entries(kind.get_directory_name())? {
                let Ok(hash) = Hash::from_hex(entry.file_name().as_encoded_bytes()) else {
                    continue;
                };
                let index = *table.indexes.entry(hash).or_insert(table.objects.len());
                if index == table.objects.len() {
                    table.objects.push(StoredObject::default());
                }
                let object = &mut table.objects[index];
                object.file_kinds.push(kind);
                object.byte_count += entry.metadata()?.len();
                if kind == ObjectFileKind::ChunkList {
                    for chunk_hash in store.read_chunk_list(&hash)? {
                        object.chunk_indexes.extend(table.indexes.get(&chunk_hash));
                    }
                }
            }
        }
        Ok(table)
    }

    pub fn clear_references(&mut self) {
        self.referenced_bytes = 0;
        for object in &mut self.objects {
            object.root_count = 0;
            object.chunk_list_count = 0;
        }
    }

    pub fn add_references(&mut self, hashes: &[Hash]) {
        self.adjust_references(hashes, 1);
    }

    pub fn remove_references(&mut self, hashes: &[Hash]) {
        self.adjust_references(hashes, -1);
    }

    fn adjust_references(&mut self, hashes: &[Hash], delta: isize) {
        for hash in hashes {
            let Some(&index) = self.indexes.get(hash) else {
                continue;
            };
            let was_root = self.objects[index].root_count > 0;
            self.adjust_counts(index, delta, 0);
            if was_root != (self.objects[index].root_count > 0) {
                for chunk_index in self.objects[index].chunk_indexes.clone() {
                    self.adjust_counts(chunk_index, 0, delta);
                }
            }
        }
    }

    fn adjust_counts(&mut self, index: usize, root_delta: isize, chunk_list_delta: isize) {
        let object = &mut self.objects[index];
        self.referenced_bytes -= object.get_referenced_bytes();
        object.root_count = object.root_count.saturating_add_signed(root_delta);
        object.chunk_list_count = object
            .chunk_list_count
            .saturating_add_signed(chunk_list_delta);
        self.referenced_bytes += object.get_referenced_bytes();
    }

    pub fn has_root_reference(&self, hash: &Hash) -> bool {
        self.indexes
            .get(hash)
            .is_some_and(|&index| self.objects[index].root_count > 0)
    }

    /// Returns the bytes that adding references to `hashes` would add to `referenced_bytes`.
    pub fn measure_unreferenced_bytes(&mut self, hashes: &[Hash]) -> u64 {
        let initial_bytes = self.referenced_bytes;
        self.add_references(hashes);
        let added_bytes = self.referenced_bytes - initial_bytes;
        self.remove_references(hashes);
        added_bytes
    }

    /// Yields the hash, the files and the size of each unreferenced object.
    pub fn iter_unreferenced(&self) -> impl Iterator<Item = (&Hash, &[ObjectFileKind], u64)> {
        self.indexes.iter().filter_map(|(hash, &index)| {
            let object = &self.objects[index];
            if object.is_referenced() {
                return None;
            }
            Some((hash, object.file_kinds.as_slice(), object.byte_count))
        })
    }
}
