//! Application and database hosting services.

pub mod credentials;
pub mod hosted_databases;
pub mod platforms;
