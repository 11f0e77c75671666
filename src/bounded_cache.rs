//! A cache that is cleared when it is full.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

pub struct BoundedCache<K, V> {
    entries: HashMap<K, V>,
    max_entry_count: usize,
}

impl<K: Hash + Eq, V> BoundedCache<K, V> {
    pub fn new(max_entry_count: usize) -> Self {
        Self {
            entries: HashMap::new(),
            max_entry_count,
        }
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key)
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.entries.len() >= self.max_entry_count {
            self.entries.clear();
        }
        self.entries.insert(key, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_cache_retains_only_new_entry() {
        let mut cache = BoundedCache::new(2);
        for key in 0..3 {
            cache.insert(key, key);
        }
        assert_eq!([0, 1, 2].map(|key| cache.get(&key)), [None, None, Some(&2)]);
    }
}
