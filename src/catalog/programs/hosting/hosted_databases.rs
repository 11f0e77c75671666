//! Database hosting services.

use super::platforms::{DATABASE_ROLLBACK, SECRET_DELETION};
use crate::catalog::programs::cloud::{RESOURCE_DELETION, build_recursive_removal_entry};
use crate::catalog::programs::databases::clients::DATABASE_DROP;
use crate::catalog::programs::hazards::aliases::{build_aliased_hazard, expand_aliases};
use crate::catalog::programs::hazards::{build_conditional_hazard, build_hazard, is_flag_enabled};
use crate::catalog::spec::program::ProgramSpec;
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new("supabase neon neonctl pscale turso");

const NEON_PROGRAMS: WordSet = WordSet::new("neon neonctl");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_hazard(
            "supabase",
            "projects delete|branches delete|functions delete",
            RESOURCE_DELETION,
        )
        .checked_against("supabase 3.9.0-beta.10"),
        build_hazard("supabase", "backups restore", DATABASE_ROLLBACK)
            .checked_against("supabase 3.9.0-beta.10"),
        build_hazard("supabase", "secrets unset", SECRET_DELETION)
            .checked_against("supabase 3.9.0-beta.10"),
        build_recursive_removal_entry("supabase", "storage rm")
            .checked_against("supabase 3.9.0-beta.10"),
        build_aliased_hazard(
            NEON_PROGRAMS,
            "projects,project,branches,branch,databases,database,db,snapshots,snapshot delete|\
             buckets,bucket delete,rm",
            RESOURCE_DELETION,
        )
        .checked_against("neon 9.25.0"),
        build_aliased_hazard(
            NEON_PROGRAMS,
            "branches,branch reset,restore|snapshots,snapshot finalize",
            DATABASE_ROLLBACK,
        )
        .checked_against("neon 9.25.0"),
        build_conditional_hazard(
            NEON_PROGRAMS,
            "snapshots restore|snapshot restore",
            DATABASE_ROLLBACK,
            |parsed| is_flag_enabled(parsed, "--finalize"),
        )
        .with_flags("--finalize")
        .destructive_examples("a --target-branch main --finalize", "a")
        .checked_against("neon 9.25.0"),
        build_conditional_hazard(
            NEON_PROGRAMS,
            expand_aliases("buckets,bucket object delete,rm"),
            RESOURCE_DELETION,
            |parsed| is_flag_enabled(parsed, "--recursive"),
        )
        .with_flags("--recursive")
        .destructive_examples("a/b/ --recursive", "a/b")
        .checked_against("neon 9.25.0"),
        build_aliased_hazard(
            "pscale",
            "database,db,branch,backup,keyspace,shard delete,rm",
            RESOURCE_DELETION,
        )
        .checked_against("pscale 0.367.0"),
        build_conditional_hazard(
            "pscale",
            "database restore-dump|db restore-dump",
            DATABASE_ROLLBACK,
            |parsed| is_flag_enabled(parsed, "--overwrite-tables"),
        )
        .with_flags("--overwrite-tables")
        .destructive_examples("a main --overwrite-tables", "a main")
        .checked_against("pscale 0.367.0"),
        build_hazard(
            "turso",
            "db destroy|group destroy|org destroy",
            DATABASE_DROP,
        )
        .checked_against("turso 1.0.34"),
    ]
}
