//! Detects credentials in variable names, text and files.

mod content;
mod files;
mod names;

pub use content::{contains_credential, find_credential_lines, is_non_secret_setting};
pub use files::{CredentialFile, contains_only_public_data, is_tracked};
pub use names::is_credential_name;
