//! Finds credentials in the text of a configuration file: dotenv, INI, JSON, YAML, TOML, XML, PHP or Python.

use super::is_credential_name;
use crate::redact;
use crate::word_set::WordSet;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Boolean and null literals, in lowercase.
const BOOLEAN_LITERALS: WordSet = WordSet::new("true false null none nil yes no on off");

/// Environment names and log levels, which are never secret, in lowercase.
const NON_SECRET_VALUES: WordSet = WordSet::new(
    "development dev test testing staging production prod local localhost debug info warn error",
);

/// Prefixes of expressions that reference a credential stored elsewhere.
const REFERENCE_PREFIXES: [&str; 7] = ["${", "{{", "%(", "<", "*", "process.env", "op://"];

/// The minimum length, in bytes, of a value that is a credential under the generic name `key`.
const MIN_GENERIC_KEY_LENGTH: usize = 16;

pub fn contains_credential(text: &str) -> bool {
    find_credential_lines(text).next().is_some()
}

/// Returns the zero-based indexes of the lines of `text` that contain a credential.
pub fn find_credential_lines(text: &str) -> impl Iterator<Item = usize> {
    let mut follows_credential_option = false;
    text.lines().enumerate().filter_map(move |(index, line)| {
        let line = line.trim();
        let is_option_value = follows_credential_option && parse_literal(line).is_some();
        // In a formatted `args` array, the value of `"--api-key",` is on the next line.
        let element = line.trim_start_matches("- ").trim_matches(['"', '\'', ',']);
        follows_credential_option = element.starts_with("--")
            && element.chars().all(is_name_character)
            && is_credential_name(element);
        if is_option_value || has_credential_assignment(line) || has_credential_format(line) {
            Some(index)
        } else {
            None
        }
    })
}

/// Returns true if `line` is blank, a comment, or sets a number, a boolean or an environment name.
pub fn is_non_secret_setting(line: &str) -> bool {
    let line = line.trim().trim_start_matches(['#', ';']).trim_start();
    let Some((_, value)) = line.split_once(['=', ':']) else {
        return line.is_empty()
            || (line.contains(' ')
                && line
                    .chars()
                    .all(|c| c.is_alphabetic() || " .,-".contains(c)));
    };
    let value = value
        .trim_matches([' ', '"', '\'', ','])
        .to_ascii_lowercase();
    let is_number = value.len() <= 15
        && value
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.');
    is_number || BOOLEAN_LITERALS.contains(&value) || NON_SECRET_VALUES.contains(&value)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// Returns true if `line` contains a token with an issuer's prefix, a URL with a password, or a private key.
fn has_credential_format(line: &str) -> bool {
    // Each word is tested alone, so that redaction does not match by the name before it.
    let mut words = line.split(|c: char| c.is_whitespace() || "\"'`=,;<>()".contains(c));
    line.contains("PRIVATE KEY")
        || line.contains("hooks.slack.com/")
        || line.contains("/api/webhooks/")
        || words.any(|word| {
            let is_url = word.contains("://");
            (is_url || !word.contains(':'))
                && word.len() >= 12
                && !redact::find_secrets(word).is_empty()
        })
}

/// Returns true if `line` assigns a literal value to a credential name.
fn has_credential_assignment(line: &str) -> bool {
    let mut rest = line;
    while let Some(start) = rest.find(is_name_character) {
        let is_first_argument = rest[..start]
            .trim_end_matches(QUOTES)
            .trim_end()
            .ends_with('(');
        let tail = &rest[start..];
        let name;
        (name, rest) = tail.split_at(tail.find(|c| !is_name_character(c)).unwrap_or(tail.len()));
        let is_positional = is_first_argument || name.starts_with("--");
        let Some(value) = strip_assignment_operator(rest, is_positional).and_then(parse_literal)
        else {
            continue;
        };
        let is_credential = if name.eq_ignore_ascii_case("key") {
            value.len() >= MIN_GENERIC_KEY_LENGTH && value.contains(|c: char| c.is_ascii_digit())
        } else {
            is_credential_name(name)
                || WordSet::new("auth pwd").contains(&name.to_ascii_lowercase())
        };
        if is_credential {
            return true;
        }
    }
    false
}

/// Returns the text after the operator that follows a name. A positional name, as in `define('NAME', …)`, takes a comma.
fn strip_assignment_operator(after_name: &str, is_positional: bool) -> Option<&str> {
    let rest = after_name
        .trim_start_matches(['"', '\'', '\\', ']'])
        .trim_start();
    if let Some(value) = ["=>", "=", ":", ">", "value="]
        .iter()
        .find_map(|operator| rest.strip_prefix(operator))
    {
        return Some(value);
    }
    if is_positional {
        Some(rest.strip_prefix(',').unwrap_or(rest))
    } else {
        None
    }
}

/// Returns the literal at the start of `text`, or `None` for an empty value, a boolean, a nested structure or a reference.
fn parse_literal(text: &str) -> Option<&str> {
    let text = text.trim_start().trim_start_matches('\\');
    let value = match text.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split(&text[..1]).next()?,
        None => {
            let unquoted = text.split([' ', '\t', ',', ';', '"', '\'']).next()?;
            if unquoted.starts_with(['{', '[', ')', ']', '}', '#', '-'])
                || unquoted.ends_with(['(', '['])
            {
                return None;
            }
            unquoted
        }
    };
    let unprefixed = value.strip_prefix("Bearer ").unwrap_or(value);
    let is_variable = unprefixed.strip_prefix('$').is_some_and(|name| {
        name.bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    let is_reference = is_variable
        || REFERENCE_PREFIXES
            .iter()
            .any(|prefix| unprefixed.starts_with(prefix));
    if value.is_empty() || is_reference || BOOLEAN_LITERALS.contains(&value.to_ascii_lowercase()) {
        return None;
    }
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literal_credentials_are_detected_in_each_format() {
        for text in [
            "//registry.example.com/:_authToken=canary",
            "DATABASE_URL=postgres://app:canary@db/app",
            r#"{"env":{"API_TOKEN":"canary"}}"#,
            r#"{"Values":{"AzureWebJobsStorage":"AccountName=a;AccountKey=canary"}}"#,
            r#"{"headers":{"Authorization":"Bearer canary"}}"#,
            r#"{"args":["--api-key","canary"]}"#,
            "\"args\": [\n  \"--api-key\",\n  \"canary\"\n]",
            "define( 'DB_PASSWORD', 'canary' );",
            "'password' => 'canary',",
            "signing.storePassword = canary",
            "  password: canary",
            "<password>canary</password>",
            r#"<add key="ClearTextPassword" value="canary" />"#,
            "-----BEGIN RSA PRIVATE KEY-----",
        ] {
            assert!(contains_credential(text), "{text}");
        }
    }

    #[test]
    fn references_switches_and_empty_values_are_not_credentials() {
        for text in [
            "legacy-peer-deps=true\nalways-auth=true",
            "//registry.example.com/:_authToken=${NPM_TOKEN}",
            "API_KEY=\nCACHE_KEY=v1",
            r#"{"token":"","headers":{"Authorization":"Bearer ${TOKEN}"}}"#,
            r#"{"permissions":{"allow":["Bash(gh auth token:*)"]}}"#,
            "define('DB_PASSWORD', getenv('DB_PASSWORD'));",
            "SECRET_KEY = os.environ['SECRET_KEY']",
            "password: <%= ENV['DB_PASSWORD'] %>",
            "org.gradle.jvmargs=-Xmx2048m -Dfile.encoding=UTF-8",
        ] {
            assert!(!contains_credential(text), "{text}");
        }
    }
}
