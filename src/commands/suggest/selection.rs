//! Selects the entries that cover the most calls. A call is covered only if all entries that it
//! needs are selected.

use std::collections::{BTreeMap, BTreeSet};

/// Maps each set of missing entries to the number of calls that need it.
pub type EntrySetCounts<'a> = BTreeMap<Vec<&'a str>, u64>;

/// Scoring looks up every subset, so a larger set is skipped until other selections reduce it.
const MAX_ENTRY_SET_SIZE: usize = 6;

/// Returns at most `limit` entries from `entry_sets`, in selection order.
pub fn select_entries<'a>(entry_sets: &EntrySetCounts<'a>, limit: usize) -> Vec<&'a str> {
    // Ranking by gain per entry can leave too few slots for a set with a higher total gain, so both
    // rankings are tried.
    let by_rate = select_greedily(entry_sets.clone(), limit, |gain, entries| {
        gain as f64 / entries as f64
    });
    let by_gain = select_greedily(entry_sets.clone(), limit, |gain, _| gain as f64);
    if by_gain.covered_calls > by_rate.covered_calls {
        by_gain.entries
    } else {
        by_rate.entries
    }
}

#[derive(Default)]
struct EntrySelection<'a> {
    entries: Vec<&'a str>,
    covered_calls: u64,
}

fn select_greedily(
    mut uncovered: EntrySetCounts<'_>,
    limit: usize,
    score: fn(u64, usize) -> f64,
) -> EntrySelection<'_> {
    let mut selection = EntrySelection::default();
    loop {
        let max_set_size = (limit - selection.entries.len()).min(MAX_ENTRY_SET_SIZE);
        let scored = uncovered
            .keys()
            .filter(|entry_set| entry_set.len() <= max_set_size)
            .map(|entry_set| {
                let gain = count_covered_calls(entry_set, &uncovered);
                (score(gain, entry_set.len()), gain, entry_set)
            });
        let best = scored.min_by(|a, b| b.0.total_cmp(&a.0).then(a.2.len().cmp(&b.2.len())));
        let Some((_, gain, entry_set)) = best else {
            return selection;
        };
        let selected: BTreeSet<&str> = entry_set.iter().copied().collect();
        selection.entries.extend(&selected);
        selection.covered_calls += gain;
        for (mut entry_set, calls) in std::mem::take(&mut uncovered) {
            entry_set.retain(|entry| !selected.contains(entry));
            if !entry_set.is_empty() {
                *uncovered.entry(entry_set).or_default() += calls;
            }
        }
    }
}

fn count_covered_calls(entry_set: &[&str], uncovered: &EntrySetCounts) -> u64 {
    let mut call_count = 0;
    for mask in 1..1_usize << entry_set.len() {
        let subset: Vec<&str> = (0..entry_set.len())
            .filter(|index| mask & (1 << index) != 0)
            .map(|index| entry_set[index])
            .collect();
        call_count += uncovered.get(&subset).copied().unwrap_or(0);
    }
    call_count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compound_counts_only_when_fully_covered() {
        let entry_sets = EntrySetCounts::from([(vec!["a", "b"], 5), (vec!["c"], 3)]);
        assert_eq!(select_entries(&entry_sets, 1), ["c"]);
        assert_eq!(select_entries(&entry_sets, 2), ["a", "b"]);
        assert_eq!(select_entries(&entry_sets, 9), ["c", "a", "b"]);
    }

    #[test]
    fn selected_entry_increases_gain_of_next() {
        let entry_sets =
            EntrySetCounts::from([(vec!["a"], 9), (vec!["a", "b"], 4), (vec!["c"], 3)]);
        assert_eq!(select_entries(&entry_sets, 2), ["a", "b"]);
    }
}
