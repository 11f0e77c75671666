//! The syntax of a single option word, for an option whose arity the catalog does not declare.

/// Returns true if `word` is a dash followed by at least one character. This includes `--`.
pub fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.len() > 1
}

/// Splits `--name=value` into its name and its attached value.
pub fn split_attached_value(word: &str) -> (&str, Option<&str>) {
    match word.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    }
}

/// Returns true if `word` starts with a dash and has no attached value, so that the next word may be its value.
pub fn may_take_next_word(word: &str) -> bool {
    word.starts_with('-') && word != "--" && !word.contains('=')
}

/// Returns true if `word` is a cluster of short options that contains `letter`. An attached value is searched too.
pub fn cluster_contains(word: &str, letter: char) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains(letter)
}

/// Splits `-rf` into `-r` and `-f`. Returns `None` unless `word` is a dash and two or more letters or digits.
pub fn split_cluster(word: &str) -> Option<Vec<String>> {
    let letters = word.strip_prefix('-')?;
    if letters.len() < 2 || !letters.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return None;
    }
    Some(letters.chars().map(|letter| format!("-{letter}")).collect())
}

/// Lists the non-empty suffixes of `word` that may be an attached value: the text after the first `=`, then the
/// text after each letter of a short-option cluster.
///
/// Returns `None` if the cluster has more than `max_cluster_length` letters.
pub fn list_possible_values(word: &str, max_cluster_length: usize) -> Option<Vec<&str>> {
    let cluster = word.strip_prefix('-').unwrap_or_default();
    let letter_count = cluster
        .bytes()
        .take_while(u8::is_ascii_alphanumeric)
        .count();
    if letter_count > max_cluster_length {
        return None;
    }
    let (_, attached_value) = split_attached_value(word);
    let mut values = Vec::from_iter(attached_value);
    values.extend((1..=letter_count).map(|offset| &cluster[offset..]));
    values.retain(|value| !value.is_empty());
    Some(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn possible_values_follow_equals_sign_and_each_cluster_letter() {
        assert_eq!(
            list_possible_values("-xf/a=b", 2),
            Some(vec!["b", "f/a=b", "/a=b"])
        );
        assert_eq!(list_possible_values("--file=a", 2), Some(vec!["a"]));
        assert_eq!(list_possible_values("-x", 2), Some(vec![]));
    }

    #[test]
    fn cluster_over_length_limit_is_rejected() {
        assert_eq!(list_possible_values("-abc", 2), None);
    }

    #[test]
    fn cluster_search_excludes_long_options_and_operands() {
        assert!(cluster_contains("-vf", 'f'));
        assert!(!cluster_contains("--file", 'f'));
        assert!(!cluster_contains("file", 'f'));
    }
}
