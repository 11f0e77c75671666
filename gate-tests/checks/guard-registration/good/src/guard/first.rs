//! Runs before rules `second` and
//! `third`.
