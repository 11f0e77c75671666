//! Determines whether a variable or field name denotes a credential.
//!
//! False positives are acceptable in redaction but not in an ask, so this is stricter than
//! [`redact::is_secret_name`].

use crate::redact;
use crate::word_set::WordSet;

/// The word before `KEY` in a name that identifies, indexes or verifies something.
const IDENTIFIER_KEY_QUALIFIERS: WordSet = WordSet::new(
    "ISSUE TICKET EPIC STORY TASK PROJECT BOARD SPACE CACHE RESTORE SORT \
    PARTITION PRIMARY FOREIGN UNIQUE COMPOSITE RANGE ROW COLUMN FIELD INDEX LOOKUP GROUP ORDER SHARD OBJECT BLOB \
    ITEM RECORD ENTRY MAP DICT JSON YAML CONFIG SETTING PREF STATE LOCK IDEMPOTENCY DEDUP DEDUPE CONCURRENCY \
    ROUTING QUEUE TOPIC MESSAGE JOB BUILD ARTIFACT FLAG FEATURE METRIC LABEL TAG LOCALE TRANSLATION I18N QUERY \
    FILTER PARENT CHILD START END FIRST LAST NEXT PREFIX LEADER HOT META MOD PUBLIC PUB PUBLISHABLE",
);

/// The word before `TOKEN` in the name of a pagination cursor or a lexical token.
const CURSOR_TOKEN_QUALIFIERS: WordSet = WordSet::new(
    "PAGE NEXT CONTINUATION PAGINATION CURSOR IDEMPOTENCY MAX MIN PER NUM EOS BOS PAD UNK SEP STOP",
);

/// The last word of a name that describes a credential and does not contain it.
const METADATA_SUFFIXES: WordSet = WordSet::new(
    "FILE PATH DIR NAME ID ARN ALIAS COUNT LIMIT BUDGET USAGE LENGTH LEN SIZE BITS \
    TTL TIMEOUT EXPIRY EXPIRES EXPIRATION LIFETIME SECONDS MINUTES HOURS DAYS TYPE FORMAT ALGORITHM VERSION \
    PREFIX SUFFIX SEPARATOR FIELD COLUMN ENDPOINT ISSUER AUDIENCE SCOPE SCOPES REGION ENABLED REQUIRED POLICY \
    PROVIDER BACKEND HELPER FINGERPRINT",
);

/// Words that mark a credential whatever qualifier follows them, as in `SECRET_CACHE_KEY`.
const CREDENTIAL_WORDS: WordSet = WordSet::new("SECRET PRIVATE PASSWORD API ENCRYPTION SIGNING");

/// Services whose credentials have the names of identifiers: a word of the name, and its suffix.
const SERVICE_CREDENTIALS: [(&str, &str); 8] = [
    ("AZURE", "_PRIMARY_KEY"),
    ("AZURE", "_BLOB_KEY"),
    ("COSMOS", "_PRIMARY_KEY"),
    ("FACEBOOK", "_PAGE_TOKEN"),
    ("FB", "_PAGE_TOKEN"),
    ("PAGERDUTY", "_ROUTING_KEY"),
    ("APPROLE", "_SECRET_ID"),
    ("VAULT", "_SECRET_ID"),
];

/// Returns true if `name` denotes a credential. It may be in snake, kebab, dotted or camel case.
pub fn is_credential_name(name: &str) -> bool {
    let name = to_upper_snake_case(name);
    let words = Vec::from_iter(name.split('_'));
    if SERVICE_CREDENTIALS
        .iter()
        .any(|(service, suffix)| name.ends_with(suffix) && words.contains(service))
    {
        return true;
    }
    if !redact::is_secret_name(&name) {
        return false;
    }
    match words.as_slice() {
        [.., suffix] if METADATA_SUFFIXES.contains(suffix) => false,
        [.., "TOKEN", "URL" | "URI"] => false,
        [prefix @ .., "KEY" | "TOKEN"]
            if prefix.iter().any(|word| CREDENTIAL_WORDS.contains(word)) =>
        {
            true
        }
        [.., qualifier, "KEY"] => !IDENTIFIER_KEY_QUALIFIERS.contains(qualifier),
        [.., qualifier, "TOKEN"] => !CURSOR_TOKEN_QUALIFIERS.contains(qualifier),
        _ => true,
    }
}

fn to_upper_snake_case(name: &str) -> String {
    let mut converted = String::with_capacity(name.len());
    let mut follows_lowercase = false;
    for character in name.chars() {
        if follows_lowercase && character.is_ascii_uppercase() {
            converted.push('_');
        }
        follows_lowercase = character.is_ascii_lowercase();
        converted.push(if matches!(character, '-' | '.') {
            '_'
        } else {
            character.to_ascii_uppercase()
        });
    }
    converted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credential_names_are_recognized_in_any_case_style() {
        let names = "STRIPE_KEY API_KEY OPENAI_KEY GITHUB_TOKEN SECRET_KEY_BASE AWS_SECRET_ACCESS_KEY PGPASSWORD \
            SECRET_CACHE_KEY CACHE_ENCRYPTION_KEY storePassword _authToken client_secret --api-key \
            COSMOS_PRIMARY_KEY VAULT_SECRET_ID FB_PAGE_TOKEN PAGERDUTY_ROUTING_KEY";
        for name in names.split_ascii_whitespace() {
            assert!(is_credential_name(name), "{name}");
        }
    }

    #[test]
    fn identifiers_cursors_and_metadata_are_not_credential_names() {
        let names = "ISSUE_KEY JIRA_PROJECT_KEY CACHE_KEY SORT_KEY S3_OBJECT_KEY SSH_PUBLIC_KEY MAX_TOKENS \
            NEXT_PAGE_TOKEN TOKEN_COUNT TOKEN_URL KEY_PREFIX SECRET_ARN PASSWORD_MIN_LENGTH keyAlias";
        for name in names.split_ascii_whitespace() {
            assert!(!is_credential_name(name), "{name}");
        }
    }
}
