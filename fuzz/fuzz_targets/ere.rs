//! The first line is a pattern, and the whole input is the text that it searches.
#![no_main]

use guard_kit::internals::posix_regex::{CaseSensitivity, ExtendedRegex};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = (input.lines().next().unwrap_or_default(), input.as_bytes());
    for case in [CaseSensitivity::Sensitive, CaseSensitivity::Insensitive] {
        match ExtendedRegex::new(pattern, case) {
            Ok(ere) => {
                let matches: Vec<_> = ere.find_iter(text).collect();
                assert_eq!(ere.is_match(text), !matches.is_empty());
                assert!(
                    matches
                        .iter()
                        .all(|range| text.get(range.clone()).is_some())
                );
                assert!(
                    matches
                        .windows(2)
                        .all(|pair| pair[0].end <= pair[1].start && pair[0] != pair[1])
                );
            }
            // A short pattern that neither repeats nor nests is too large only if its translation is ill formed.
            Err(error) if pattern.len() < 64 && !pattern.contains('{') => {
                assert!(!error.to_string().contains("too large"), "{pattern}");
            }
            Err(_) => {}
        }
    }
});
