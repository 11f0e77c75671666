//! Stores the git objects that no remote-tracking ref reaches, as a chain of incremental packs.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::query::{GitQuery, to_skip_reason};
use super::state::RepositoryState;
use crate::fs::to_unix_nanos;
use crate::saves::history::SkipReason;
use crate::saves::objects::ObjectWriter;
use crate::saves::plan::{GitState, SaveBudget};

/// At this length, all packs but the first are consolidated into one.
pub(super) const MAX_CHAIN_LENGTH: usize = 16;
const MAX_PACK_BYTES: u64 = 256_000_000;
/// The delay before a retry, as a multiple of the duration of the failed attempt.
const BACKOFF_FACTOR: u32 = 20;
/// The delay before retrying an unchanged repository that was too large or unreadable.
const UNCHANGED_RETRY_DELAY: Duration = Duration::from_mins(10);

/// Every object reachable from `tips` is in one of the packs, or reachable from `remote_tips`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PackChain {
    /// Oldest first.
    #[serde(rename = "packs")]
    pub pack_hashes: Vec<String>,
    #[serde(rename = "tips")]
    tips: ObjectIdList,
    /// The value of `tips` when the first pack was written.
    #[serde(rename = "base_tips")]
    base_tips: ObjectIdList,
    #[serde(rename = "remote_tips")]
    remote_tips: ObjectIdList,
    #[serde(rename = "failure")]
    failure: Option<PackFailure>,
}

/// Space-separated git object ids. Every event deserializes these, and few events use them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct ObjectIdList(String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct PackFailure {
    #[serde(rename = "reason")]
    reason: SkipReason,
    #[serde(rename = "time")]
    time_nanos: i64,
    #[serde(rename = "duration")]
    duration: Duration,
}

impl ObjectIdList {
    fn from_set(ids: &BTreeSet<String>) -> Self {
        Self(Vec::from_iter(ids.iter().map(String::as_str)).join(" "))
    }

    fn to_set(&self) -> BTreeSet<String> {
        self.0.split_whitespace().map(str::to_owned).collect()
    }
}

impl PackChain {
    pub fn get_skip_reason(&self) -> Option<SkipReason> {
        self.failure.as_ref().map(|failure| failure.reason)
    }

    /// Applies a backoff after a failure, so that a huge history does not delay every call.
    pub fn is_update_due(&self, has_changed: bool, budget: SaveBudget) -> bool {
        let Some(failure) = &self.failure else {
            return has_changed;
        };
        let now_nanos = to_unix_nanos(SystemTime::now());
        let elapsed = Duration::from_nanos(now_nanos.abs_diff(failure.time_nanos));
        let has_backoff_expired = elapsed >= failure.duration.saturating_mul(BACKOFF_FACTOR);
        match failure.reason {
            SkipReason::Timeout => {
                has_backoff_expired || budget.get_remaining_time() / 2 > failure.duration
            }
            SkipReason::WriteError => has_backoff_expired,
            _ => has_backoff_expired && (has_changed || elapsed >= UNCHANGED_RETRY_DELAY),
        }
    }

    /// Extends the chain to cover `state`. On failure, keeps the packs and records the reason.
    pub fn update(
        &mut self,
        root: &Path,
        state: &RepositoryState,
        writer: &mut ObjectWriter,
        budget: SaveBudget,
    ) {
        let start_time = Instant::now();
        let query = GitQuery { root, budget };
        let result = match self.build_successor(query, state, writer) {
            // An earlier tip is missing if git pruned it, or if the repository was replaced.
            Err(SkipReason::Unreadable) => Self::default().build_successor(query, state, writer),
            result => result,
        };
        match result {
            Ok(chain) => *self = chain,
            Err(reason) => {
                self.failure = Some(PackFailure {
                    reason,
                    time_nanos: to_unix_nanos(SystemTime::now()),
                    duration: start_time.elapsed(),
                });
            }
        }
    }

    fn build_successor(
        &self,
        query: GitQuery,
        state: &RepositoryState,
        writer: &mut ObjectWriter,
    ) -> Result<Self, SkipReason> {
        let tips = state.list_local_tips();
        let remote_tips = state.list_remote_tips();
        let mut chain = self.clone();
        // The packs omit what a remote had, so they are incomplete once it drops a commit.
        if measure_range(query, &self.remote_tips.to_set(), &remote_tips)?.byte_count > 0 {
            chain = Self::default();
        } else if chain.pack_hashes.len() >= MAX_CHAIN_LENGTH {
            chain.pack_hashes.truncate(1);
            chain.tips = chain.base_tips.clone();
        }
        let range = measure_range(query, &tips, &(&chain.tips.to_set() | &remote_tips))?;
        if range.byte_count > MAX_PACK_BYTES.min(query.budget.limits.max_bytes) {
            return Err(SkipReason::TooLarge);
        }
        chain.tips = ObjectIdList::from_set(&tips);
        chain.remote_tips = ObjectIdList::from_set(&remote_tips);
        chain.failure = None;
        if range.byte_count > 0 {
            if chain.pack_hashes.is_empty() {
                chain.base_tips = chain.tips.clone();
            }
            let hash = writer.write_pack(&range).map_err(to_skip_reason)?;
            chain.pack_hashes.push(hash);
        }
        Ok(chain)
    }
}

/// Selects and measures the objects that are reachable from `included` but not from `excluded`.
fn measure_range(
    query: GitQuery,
    included: &BTreeSet<String>,
    excluded: &BTreeSet<String>,
) -> Result<GitState, SkipReason> {
    let included_revisions = Vec::from_iter(included - excluded);
    let excluded_revisions = Vec::from_iter(excluded.iter().cloned());
    Ok(GitState {
        root: query.root.to_owned(),
        byte_count: query.measure_bytes(&included_revisions, &excluded_revisions)?,
        included_revisions,
        excluded_revisions,
        ..GitState::default()
    })
}
