//! Runs after rule `gone`, as rules (1, 2) do.
