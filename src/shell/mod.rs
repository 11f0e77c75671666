//! Parses command text into a typed syntax tree with byte spans. This module performs no I/O.

mod bash;
mod edit;
mod paths;
pub mod powershell;
mod tree;
mod views;
mod walk;
mod word;

pub use edit::Edit;
pub use tree::*;
pub use views::View;
pub use walk::{CommandContext, Node};
pub use word::*;

/// The maximum nesting depth that is parsed. It bounds the stack use of every tree traversal.
pub const MAX_DEPTH: usize = 64;

type ParseResult<T> = Result<T, ParseErrorKind>;

/// Pushes `item`, allocating a capacity of one at first. Most vectors in a tree have one item, and
/// `Vec` would allocate four.
fn push_with_minimal_capacity<T>(items: &mut Vec<T>, item: T) {
    if items.capacity() == 0 {
        *items = Vec::with_capacity(1);
    }
    items.push(item);
}

/// The language a command is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shell {
    Bash,
    PowerShell,
}

impl Shell {
    pub fn parse_script(self, source: &str) -> Script {
        match self {
            Shell::Bash => bash::parse_script(source),
            Shell::PowerShell => powershell::parse_script(source),
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Shell::Bash => "bash",
            Shell::PowerShell => "powershell",
        }
    }
}

/// Returns a proptest configuration with a fixed seed, so that failures are reproducible.
#[cfg(test)]
fn create_seeded_config() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
