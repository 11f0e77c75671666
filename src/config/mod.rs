//! Configuration: the knob table, the file grammar, the layers, and resolution into one typed [`Config`].

mod grammar;
mod grant_level;
mod layers;
mod normalize;
mod one_line;
pub mod patterns;
pub mod permission_path;
mod provenance;
mod resolve;
mod resolved;
pub mod rule_names;
pub mod table;
mod widening;

pub use grant_level::{GrantLevel, GrantLevels};
pub use layers::{ConfigError, SettingSource};
pub use one_line::{OneLineRule, Restriction};
pub use provenance::{Provenance, SettingStatus};
pub use resolve::Knobs;
pub use resolved::{Config, Profile, RuleLevel, WorktreeReads};
pub use widening::WideningSettings;
