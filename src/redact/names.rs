//! Credentials that are recognizable by the preceding name: a variable, a field, a header, a parameter or an option.

use std::ops::Range;

use super::{get_range, is_name_char, split_runs, take_until};
use crate::word_set::WordSet;

/// Suffixes of a credential's name, in lower case.
const SECRET_SUFFIXES: WordSet = WordSet::new(
    "token secret password passwd passphrase apikey accesskey secretkey privatekey \
    accountkey authorization cookie storepass sshpass _key -key _pwd _pw _pat _auth _credentials _pass -pass -signature",
);
const SECRET_NAMES: WordSet = WordSet::new("pass sig");

/// A variable with one of these components contains a credential, unless its last component is a reference.
const SECRET_COMPONENTS: WordSet = WordSet::new("TOKEN SECRET SECRETS PASSWORD PASSWD KEY");
const REFERENCE_COMPONENTS: WordSet = WordSet::new("FILE PATH DIR NAME ID");

/// Less specific suffixes, which are used only for redaction.
const REDACTED_SUFFIXES: WordSet = WordSet::new(
    "pass pwd -pw .pw psk passcode -auth .auth creds credential credentials jwt .key \
    masterkey signingkey encryptionkey licensekey appkey authkey adminkey servicekey subscriptionkey accesssignature \
    secret_key_base secretstring -key-data webhook webhook_url webhook-url webhookurl _salt mnemonic",
);
const REDACTED_NAMES: WordSet = WordSet::new("pw auth masterauth --pat --otp -passin -passout");
const HARMLESS_SUFFIXES: WordSet = WordSet::new("bypass compass askpass oldpwd");
const QUERY_PARAMETERS: WordSet =
    WordSet::new("key code signature appid hmac sas ticket session sessionid");

/// Words between a header's name and its credential.
const AUTHORIZATION_SCHEMES: WordSet =
    WordSet::new("bearer basic token digest apikey api-key key bot negotiate oauth ssws splunk");

/// After one of these words, a name and its value are separated by a space.
const SETTER_WORDS: WordSet =
    WordSet::new("set setx setenv config --global --local -x -gx -Ux ENV");

const QUOTES: [char; 2] = ['"', '\''];

/// Returns true if `name` is very likely the name of a credential.
pub fn is_secret_name(name: &str) -> bool {
    let is_variable = name
        .split('_')
        .any(|component| SECRET_COMPONENTS.contains(component))
        && !name
            .rsplit('_')
            .next()
            .is_some_and(|last| REFERENCE_COMPONENTS.contains(last));
    let name = name.to_ascii_lowercase();
    is_variable
        || SECRET_NAMES.contains(&name)
        || (name != "--key" && SECRET_SUFFIXES.contains_suffix_of(&name))
}

/// Returns true if the value of `name` is redacted. A false positive only reduces readability, so this accepts more names
/// than [`is_secret_name`].
pub fn is_redacted_name(name: &str) -> bool {
    let lowercase = name.to_ascii_lowercase();
    if name == "-key"
        || lowercase.starts_with("--no-")
        || HARMLESS_SUFFIXES.contains_suffix_of(&lowercase)
    {
        return false;
    }
    is_secret_name(name)
        || REDACTED_NAMES.contains(&lowercase)
        || REDACTED_SUFFIXES.contains_suffix_of(&lowercase)
}

/// A name, with the surrounding text.
struct NameInContext<'a> {
    text: &'a str,
    before: &'a str,
    after: &'a str,
    /// The three preceding names, nearest first.
    previous: [&'a str; 3],
}

pub(super) fn find_named_values(text: &str) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut previous = [""; 3];
    for (offset, run) in split_runs(text, is_name_char) {
        if ranges.last().is_some_and(|last| offset < last.end) {
            continue;
        }
        let name = NameInContext {
            text: run,
            before: &text[..offset],
            after: &text[offset + run.len()..],
            previous,
        };
        let value = name
            .find_keyword_value()
            .or_else(|| name.find_assigned_value())
            .or_else(|| name.find_positional_value());
        ranges.extend(value.map(|value| get_range(text, value)));
        previous = [run, previous[0], previous[1]];
    }
    ranges
}

impl<'a> NameInContext<'a> {
    fn equals_ignoring_case(&self, expected: &str) -> bool {
        self.text.eq_ignore_ascii_case(expected)
    }

    fn is_query_parameter(&self) -> bool {
        self.before.ends_with(['?', '&']) && self.after.starts_with('=')
    }

    fn is_redacted(&self) -> bool {
        // `name: DB_PASSWORD, value: …`, as in Kubernetes, ECS and CloudFormation.
        if self.equals_ignoring_case("value")
            || self.equals_ignoring_case("--value")
            || self.equals_ignoring_case("-value")
            || self.equals_ignoring_case("ParameterValue")
        {
            return is_redacted_name(self.previous[0]);
        }
        is_redacted_name(self.text)
            || (self.is_query_parameter()
                && QUERY_PARAMETERS.contains(&self.text.to_ascii_lowercase()))
    }

    /// Returns the value after a keyword of SQL, of HTTP or of `.netrc`.
    fn find_keyword_value(&self) -> Option<&'a str> {
        let is_identified_by = self.equals_ignoring_case("by")
            && self
                .previous
                .iter()
                .any(|word| word.eq_ignore_ascii_case("identified"));
        let operand = self.after.strip_prefix([' ', '('])?;
        let is_sql = (self.equals_ignoring_case("password") || is_identified_by)
            && (operand.starts_with('\'') || operand.starts_with("\\\"") || is_identified_by);
        let is_netrc = self.equals_ignoring_case("password") && self.previous[1] == "login";
        if is_sql || is_netrc || self.equals_ignoring_case("bearer") {
            parse_value(operand)
        } else {
            None
        }
    }

    /// Returns the value in `name=value`, `name: value` or `name => value`, where the name may be quoted.
    fn find_assigned_value(&self) -> Option<&'a str> {
        let operator = self
            .after
            .trim_start_matches(['\\', '"', '\'', ']'])
            .trim_start_matches(' ');
        let operand = ["=>", ":=", "=", ":"]
            .iter()
            .find_map(|prefix| operator.strip_prefix(prefix))?;
        // The name is tested last, because that is the most expensive test.
        if operand.starts_with([':', '=']) || self.after.starts_with("= ") || !self.is_redacted() {
            return None;
        }
        let operand = operand.trim_start_matches(' ');
        let value = parse_value(operand)?;
        let is_working_directory = self.equals_ignoring_case("pwd") && value.starts_with('/');
        if is_working_directory {
            return None;
        }
        if value.as_ptr() != operand.as_ptr() {
            return Some(value);
        }
        let remainder = &operand[value.len()..];
        if remainder.starts_with(' ') && AUTHORIZATION_SCHEMES.contains(&value.to_ascii_lowercase())
        {
            return parse_value(&remainder[1..]);
        }
        let extended = take_until(operand, |character| {
            self.ends_unquoted_value(operand, character)
        });
        if operand.starts_with('{') && operand[extended.len()..].starts_with('}') {
            return Some(&operand[..=extended.len()]);
        }
        let extended = extended.trim_end_matches('\\');
        Some(if extended.len() > value.len() {
            extended
        } else {
            value
        })
    }

    /// Returns true if `character` ends the unquoted value at the start of `operand`. Some contexts allow more characters
    /// than a shell word does.
    fn ends_unquoted_value(&self, operand: &str, character: char) -> bool {
        let is_connection_string = self.before.ends_with(';')
            && (self.text.contains(char::is_lowercase) || self.equals_ignoring_case("pwd"));
        if operand.starts_with('(') {
            matches!(character, ')' | '\n')
        } else if QUOTES.contains(&character) || character == '\n' {
            true
        } else if self.equals_ignoring_case("cookie") && self.after.starts_with(':') {
            character == '\\'
        } else if is_connection_string {
            character == if operand.starts_with('{') { '}' } else { ';' }
        } else if self.before.ends_with(QUOTES) {
            character.is_whitespace()
        } else {
            true
        }
    }

    /// Returns the value in `--name value`, `set name value`, `("name", "value")` or `<name>value</name>`.
    fn find_positional_value(&self) -> Option<&'a str> {
        if self.before.ends_with('<') {
            let content = self.after.strip_prefix('>')?;
            let value = take_until(content, |character| character == '<');
            let is_element = content[value.len()..].starts_with("</") && !value.starts_with('$');
            return if is_element && self.is_redacted() {
                Some(value)
            } else {
                None
            };
        }
        let unquoted = self.after.trim_start_matches(['\\', '"', '\'']);
        let is_first_argument = self
            .before
            .trim_end_matches(['\\', '"', '\''])
            .ends_with('(');
        if is_first_argument && unquoted.len() < self.after.len() {
            let operand = unquoted.strip_prefix(',')?.trim_start_matches(' ');
            let is_string = operand.starts_with(['\\', '"', '\'']);
            return if is_string && self.is_redacted() {
                parse_value(operand)
            } else {
                None
            };
        }
        let is_option = self.text.starts_with(['-', '_']);
        let separator = if self.before.ends_with(QUOTES) {
            unquoted
        } else {
            self.after
        };
        let operand = separator.strip_prefix(' ')?.trim_start_matches(' ');
        let is_setting = SETTER_WORDS.contains(self.previous[0])
            && !self.equals_ignoring_case("secret")
            && !self.equals_ignoring_case("auth");
        if (is_option || is_setting) && !operand.starts_with(['-', '<', '>']) && self.is_redacted()
        {
            return parse_value(operand);
        }
        None
    }
}

/// Returns the quoted or unquoted value at the start of `text`. A value that the shell expands is a reference, not a secret.
fn parse_value(text: &str) -> Option<&str> {
    let quote = ["\\\"", "\"", "'", "$'"]
        .into_iter()
        .find(|quote| text.starts_with(quote))
        .unwrap_or_default();
    let content = &text[quote.len()..];
    let is_reference = !quote.ends_with('\'') && content.starts_with(['$', '*', '`']);
    if is_reference || content.starts_with(char::is_whitespace) {
        return None;
    }
    let quoted_length = match quote {
        "" => None,
        "\"" | "$'" => find_unescaped(content, |character| quote.ends_with(character)),
        _ => content.find(quote),
    };
    let value = match quoted_length {
        Some(length) => &content[..length],
        None => {
            let length = find_unescaped(content, |next| {
                next.is_whitespace() || "\"'&;|)".contains(next)
            });
            content[..length.unwrap_or(content.len())].trim_end_matches("\\\"")
        }
    };
    if value.is_empty() { None } else { Some(value) }
}

/// Returns the offset of the first character that satisfies `predicate` and that no backslash escapes.
fn find_unescaped(text: &str, predicate: impl Fn(char) -> bool) -> Option<usize> {
    let mut is_escaped = false;
    text.find(|character| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && character == '\\';
        !was_escaped && predicate(character)
    })
}
