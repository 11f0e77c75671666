//! The shell guard's policy: the checks on a call's trace, and the engine that selects among their
//! findings.

mod allow_entries;
mod call;
pub mod contract;
mod decision;
mod engine;
mod evaluation;
mod fall_through;
mod finding;
mod grant;
mod level_search;
mod listing_walker;
mod precedence;
mod programs;
mod project_host;
mod respell;
mod root_prefix;
mod rule;
mod rules;
pub mod safety_net;
mod shapes;
mod stdin_sources;
mod user_rules;
mod vetoes;
mod workspace_writes;

pub use call::PolicyContext;
pub use decision::Decision;
pub use evaluation::{
    EvaluationScope, MAX_COMMAND_BYTES, RequestEvaluator, decide_request, evaluate_stages,
    with_evaluator,
};
pub use fall_through::{GrantObstacle, find_missing_entries};
pub use grant::rewritable;
pub use level_search::{GrantingLevels, find_granting_levels};
pub use precedence::{DecisionSource, RuleCommandResult, SaveResult, StageResults};
pub use project_host::ProjectHost;
pub use rule::{Rule, RuleClass};
pub use rules::RULES;
