//! Classifies files that may contain a credential, where the name alone is inconclusive.

use std::path::Path;

use super::contains_credential;
use crate::fold::fold_text;
use crate::fs::read_text_with_limit;
use crate::git::repository::Repository;
use crate::glob;
use crate::word_set::WordSet;
use crate::workspace::build_artifacts::DEPENDENCY_DIRECTORIES;

/// A larger file is not read, and is assumed to contain a credential.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Names under which tools store credentials, and which source files sometimes have too. In lower case.
#[rustfmt::skip]
const STORE_GLOBS: &[&str] = &[
    "auth.json", ".auth.json", "token.json", "tokens.json", ".token.json", ".tokens.json", "*[-_]token.json",
    "token.pickle", "token.txt", ".token", "oauth_creds.json", "creds.json", "*[-_.]credentials.json",
    "*[-_.]secrets.json", "secret.json", "*service_account*.json", "*serviceaccount*.json", "*-service-account*.json",
    "*-adminsdk-*.json", "sa-key.json", "gcp-key.json", "gcloud-key.json", "keyfile.json", "gha-creds-*.json",
    "accesskeys.csv", "*_accesskeys.csv", "credentials.csv", "*_credentials.csv", "api_key.txt", "apikey.txt",
    "password.txt", "secret.txt", "secrets.txt", ".secret", ".httr-oauth", "*.publishsettings", "*.secret.exs",
    "export_credentials.cfg", "secret_token.rb", ".boto", ".authinfo", ".vault-pass*", "cookies.txt",
];

/// Names of configuration files that often have a credential in their settings. In lower case.
#[rustfmt::skip]
const CONFIGURATION_GLOBS: &[&str] = &[
    ".mcp.json", "mcp.json", "mcp_config.json", "mcp-config.json", "*mcp_settings.json", "claude_desktop_config.json",
    "opencode.json", "settings.json", "local.settings.json", "appsettings.json", "appsettings.*.json",
    "settings-production.json", "*.local.json", "*.local.toml", "*.local.yml", "*.local.yaml", "*.local.php",
    "*.local.xml", "local.xml", "cypress.env.json", "*.private.env.json", "env.json", ".env.json",
    "*.postman_environment.json", ".runtimeconfig.json", "sftp.json", "sftp-config.json", ".ftpconfig",
    "wp-config.php", "wp-config-local.php", "local_settings.py", "database.yml", "parameters.yml",
    "application-local.*", "application-secret*", "gradle.properties", "local.properties", "key.properties",
    "keystore.properties", "signing.properties", "secrets.properties", "sentry.properties", "*.properties.local",
    "settings.xml", "nuget.config", "connectionstrings.config", "appsettings.config", "*.pubxml", "*.pubxml.user",
    "*.pkrvars.hcl", "secrets.xcconfig", "secrets.plist", "secrets.h", "arduino_secrets.h", ".yarnrc", ".yarnrc.yml",
    "bunfig.toml", ".bunfig.toml", "pip.conf", "auth.toml", ".sentryclirc", ".renviron", ".databrickscfg",
    "rclone.conf", "profiles.yml", "docker-compose.override.yml", "compose.override.yaml", "*.ovpn",
];

/// Path suffixes of configuration files that are identified by both directory and name.
const CONFIGURATION_PATHS: [&str; 5] = [
    ".bundle/config",
    ".docker/config.json",
    ".codex/config.toml",
    ".cargo/config.toml",
    "app/etc/env.php",
];

/// In these directories, `auth.json` contains translated labels such as `"password": "Passwort"`.
const TRANSLATION_DIRECTORIES: WordSet =
    WordSet::new("locales locale i18n l10n lang langs languages translations messages");

/// The PEM labels of data that is published.
const PUBLIC_PEM_LABELS: [&str; 7] = [
    "CERTIFICATE",
    "TRUSTED CERTIFICATE",
    "CERTIFICATE REQUEST",
    "PUBLIC KEY",
    "RSA PUBLIC KEY",
    "X509 CRL",
    "DH PARAMETERS",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CredentialFile {
    /// A secret, unless git tracks it and no credential is found in it.
    Store,
    /// A secret if a credential is found in it.
    Configuration,
}

impl CredentialFile {
    pub fn matches_name(path: &Path) -> bool {
        Self::from_name(path).is_some()
    }

    fn from_name(path: &Path) -> Option<Self> {
        let name = fold_text(path.file_name()?.to_str()?);
        if matches_any_glob(STORE_GLOBS, &name) {
            Some(Self::Store)
        } else if matches_any_glob(CONFIGURATION_GLOBS, &name)
            || CONFIGURATION_PATHS
                .iter()
                .any(|suffix| suffix.ends_with(&name) && path.ends_with(suffix))
        {
            Some(Self::Configuration)
        } else {
            None
        }
    }

    /// Classifies `path` by its name. Directories at or above `root` are not considered.
    pub fn classify_path(path: &Path, root: &Path) -> Option<Self> {
        let kind = Self::from_name(path)?;
        let relative_path = path.strip_prefix(root).unwrap_or(path);
        let is_dependency = has_component(relative_path, DEPENDENCY_DIRECTORIES);
        if has_component(relative_path, TRANSLATION_DIRECTORIES)
            && (is_dependency || is_tracked(path))
        {
            return None;
        }
        Some(if is_dependency {
            Self::Configuration
        } else {
            kind
        })
    }

    /// Returns true if the file at `path`, which is of this kind, is a secret or is unreadable.
    pub fn is_secret(self, path: &Path) -> bool {
        if !path.is_file() {
            return false;
        }
        let Ok(content) = read_text_with_limit(path, MAX_FILE_BYTES) else {
            return true;
        };
        contains_credential(&content)
            || (self == Self::Store && !content.trim().is_empty() && !is_tracked(path))
    }
}

fn matches_any_glob(globs: &[&str], name: &str) -> bool {
    globs
        .iter()
        .any(|glob| glob::may_share_end_bytes(glob, name) && glob::matches_path(glob, name))
}

fn has_component(path: &Path, names: WordSet) -> bool {
    path.iter()
        .any(|component| names.contains(&component.to_string_lossy()))
}

pub fn is_tracked(path: &Path) -> bool {
    let Some(repository) = path.parent().and_then(Repository::discover) else {
        return false;
    };
    repository.load_index().is_ok_and(|index| {
        index
            .find_entries(&repository.to_index_name(path))
            .next()
            .is_some()
    })
}

/// Returns true if the file at `path` contains only public PEM blocks, or only `name=value`
/// settings with no credential.
pub fn contains_only_public_data(path: &Path) -> bool {
    let Ok(content) = read_text_with_limit(path, MAX_FILE_BYTES) else {
        return false;
    };
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    if name.ends_with(".pem") || name.ends_with(".key") {
        return is_public_pem(&content);
    }
    let is_settings_file = glob::matches_path(
        "{.env*,*.env,.flaskenv,.npmrc,.pypirc,.my.cnf,*.tfvars}",
        &name,
    );
    is_settings_file && !contains_credential(&content) && !content.lines().any(has_opaque_value)
}

fn is_public_pem(content: &str) -> bool {
    let mut labels = content
        .split("-----BEGIN ")
        .skip(1)
        .map(|block| block.split("-----").next())
        .peekable();
    labels.peek().is_some()
        && !content.to_ascii_uppercase().contains("PRIVATE")
        && labels.all(|label| label.is_some_and(|label| PUBLIC_PEM_LABELS.contains(&label)))
}

/// Returns true if `line` has a value that could be a credential under any name: a single word, or
/// a long alphanumeric string with a digit.
fn has_opaque_value(line: &str) -> bool {
    const MIN_OPAQUE_LENGTH: usize = 16;
    let line = line.trim();
    let is_single_word = !line.is_empty()
        && line
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+/-".contains(c));
    is_single_word
        || line
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|token| {
                token.len() >= MIN_OPAQUE_LENGTH && token.contains(|c: char| c.is_ascii_digit())
            })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_glob_starts_and_ends_with_a_star_or_a_literal() {
        const SPECIAL_CHARACTERS: [char; 6] = ['?', '[', ']', '{', '}', '!'];
        for glob in STORE_GLOBS.iter().chain(CONFIGURATION_GLOBS) {
            assert_eq!(glob.trim_matches(SPECIAL_CHARACTERS), *glob);
        }
    }
}
