//! Programs that transfer data or start a command on another machine.

pub mod loopback;
pub mod remote;
pub mod transfers;
