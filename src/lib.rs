//! The library behind `gate`. `docs/architecture.md` describes the modules and their layers.

mod analysis;
mod bounded_cache;
mod catalog;
mod cli;
mod command_redaction;
mod commands;
mod config;
mod fold;
mod fs;
mod git;
mod glob;
mod harness;
mod hooks;
mod json;
mod markdown;
mod output;
mod parallel;
mod path;
mod pipeline;
mod plans;
mod policy;
mod posix_regex;
mod process;
mod project;
mod redact;
mod replay;
mod saves;
mod shell;
mod state;
mod text;
mod verdict;
mod word_set;
mod workspace;

pub use cli::run;

/// The items that the tests, benchmarks and fuzz targets use. This is not a stable API.
#[doc(hidden)]
pub mod internals {
    pub mod catalog {
        pub use crate::catalog::{ProgramDescription, ProgramGroup, iter_descriptions};

        pub mod cmdlets {
            pub use crate::catalog::cmdlets::{Cmdlet, CmdletAction};
        }

        pub mod discard {
            pub use crate::catalog::discard::{
                CleanScope, Discard, IgnoredFiles, ReplacementSource,
            };
        }

        pub mod languages {

            pub mod awk {
                pub use crate::catalog::languages::awk::verify_program;
            }

            pub mod jq {
                pub use crate::catalog::languages::jq::verify_filter;
            }

            pub mod python {
                pub use crate::catalog::languages::python::list_read_paths;
            }

            pub mod sed {
                pub use crate::catalog::languages::sed::verify_script;
            }
        }
    }

    pub mod commands {

        pub mod self_test {
            pub use crate::commands::self_test::TABLES;

            pub mod table {
                pub use crate::commands::self_test::table::{Expectation, Row, parse_rows};
            }
        }
    }

    pub mod config {
        pub use crate::config::{Config, GrantLevel, GrantLevels, Knobs, Profile};

        pub mod table {
            pub use crate::config::table::{ConfigFileKind, KNOBS};
        }
    }

    pub mod fs {
        pub use crate::fs::get_mode;
    }

    pub mod git {

        pub mod index {
            pub use crate::git::index::Index;
        }
    }

    pub mod harness {
        pub use crate::harness::{Session, ShellRequest};

        pub mod claude_code {
            pub use crate::harness::claude_code::MAX_ANALYZED_COMMAND_CHARS;

            pub mod capabilities {
                pub use crate::harness::claude_code::capabilities::{
                    CAPABILITY_REGISTRY, CURRENT_OBSERVATION,
                };
            }

            pub mod transcript {
                pub use crate::harness::claude_code::transcript::encode_directory_name;
            }
        }
    }

    pub mod markdown {
        pub use crate::markdown::{find_fenced_blocks, find_section};
    }

    pub mod path {
        pub use crate::path::{from_bytes, normalize_lexically};
    }

    pub mod plans {
        pub use crate::plans::artifacts::{classify_path, is_named};
        pub use crate::plans::decision_id::{Citations, DecisionId};
        pub use crate::plans::decision_record::{DecisionRecord, parse_basis_path};
        pub use crate::plans::traceability::Inventory;
        pub use crate::plans::{MAX_PLAN_BYTES, Roadmap, StepState};
    }

    pub mod policy {
        pub use crate::policy::{
            Decision, EvaluationScope, MAX_COMMAND_BYTES, PolicyContext, RULES, Rule,
            decide_request, evaluate_stages,
        };
    }

    pub mod posix_regex {
        pub use crate::posix_regex::{CaseSensitivity, ExtendedRegex};
    }

    pub mod project {
        pub use crate::project::Project;
    }

    pub mod saves {
        pub use crate::saves::history::{History, HistoryEntry};
        pub use crate::saves::objects::encoding::{decode_chunk, decode_chunk_list};
        pub use crate::saves::{RetentionPolicy, SaveLabel, SaveManifest, SaveReceipt, SaveStore};

        pub mod stat_cache {
            pub use crate::saves::snapshot::record::DirectoryRecord;
            pub use crate::saves::snapshot::stat_cache::{
                CacheUpdate, CacheWrite, HEADER, StatCache,
            };
        }

        pub mod plan {
            pub use crate::saves::plan::{SaveError, SaveLimits, SavePlan};
        }

        pub mod planner {
            pub use crate::saves::planner::{LossTarget, PlannerPaths, RepositoryState, plan_save};
        }
    }

    pub mod shell {
        pub use crate::shell::{
            CommandContext, CommandKind, Node, PartKind, RedirectOperator, Script, Shell, Span,
            StatementList, View, Word, WordPart,
        };

        pub mod powershell {
            pub use crate::shell::powershell::{
                parse_parameter, parse_script, split_array_elements,
            };
        }
    }

    pub mod state {

        pub mod decisions {
            pub use crate::state::decisions::{
                DecisionLog, DecisionRecord, MAX_FILE_BYTES, VERSION,
            };
        }

        pub mod log {
            pub use crate::state::log::MAX_LOG_BYTES;
        }
    }

    pub mod text {
        pub use crate::text::escape_for_display;
    }

    pub mod verdict {
        pub use crate::verdict::Verdict;
    }
}
