//! Credentials that are recognizable without context: an issuer's prefix, a random string, a private key.

use std::ops::Range;

use super::{is_name_char, split_runs};

/// Token prefixes of credential issuers. Most were checked against the rules of gitleaks 5f6ec56c.
const ISSUER_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- gloas- \
    glagent- glsa_ glc_ xoxa- xoxb- xoxp- xoxr- xoxs- xoxe- xapp- sk- sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ \
    rk_prod_ whsec_ npm_ hf_ pypi- rubygems_ AIza AKIA ASIA ABSK LTAI ya29. hvs. hvb. SG. eyJ AGE-SECRET-KEY- ops_eyJ \
    dop_v1_ doo_v1_ dor_v1_ dp.pt. fo1_ fm1a_ fm1r_ fm2_ HRKU- lin_api_ ntn_ pplx- pscale_tkn_ pscale_pw_ \
    pscale_oauth_ PMAK- pnu_ pul- sntrys_ sntryu_ shpat_ shpca_ shppa_ shpss_ sgp_ sq0atp- xkeysib- dt0c01. \
    GOCSPX- dckr_pat_ sbp_ sb_secret_ nfp_ gsk_ xai- r8_ tskey- figd_ ATATT";

/// The minimum length of a token after its prefix.
pub(super) const MIN_TOKEN_LENGTH: usize = 16;

/// A run of letters and digits of at least this length is treated as a key.
const MIN_RANDOM_LENGTH: usize = 32;

const COMMIT_ID_LENGTH: usize = 40;

pub(super) fn find_tokens(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for (offset, word) in split_runs(text, is_name_char) {
        if let Some(start) = find_issuer_prefix(word) {
            ranges.push(offset + start..offset + word.len());
        }
    }
    let mentions_git = text.contains("git ") || text.contains("gh ");
    for (offset, run) in split_runs(text, |character| character.is_ascii_alphanumeric()) {
        if !is_random(run) {
            continue;
        }
        let is_hex = run.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_commit_id = is_hex && mentions_git && run.len() == COMMIT_ID_LENGTH;
        let is_digest = is_hex && text[..offset].ends_with("sha256:");
        if !is_commit_id && !is_digest {
            ranges.push(offset..offset + run.len());
        }
    }
    for marker in ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"] {
        let mut offsets = text.match_indices(marker).map(|(offset, _)| offset);
        while let Some(start) = offsets.next() {
            ranges.push(start + marker.len()..offsets.next().unwrap_or(text.len()));
        }
    }
    ranges
}

fn is_random(run: &str) -> bool {
    run.len() >= MIN_RANDOM_LENGTH
        && run.bytes().filter(u8::is_ascii_digit).count() >= 3
        && run.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// Returns the offset of a token in `word`. A token starts the word, or follows a `-` or a `.`.
fn find_issuer_prefix(word: &str) -> Option<usize> {
    let offsets = [0]
        .into_iter()
        .chain(word.match_indices(['-', '.']).map(|(offset, _)| offset + 1));
    offsets
        .take_while(|offset| word.len() - offset > MIN_TOKEN_LENGTH)
        .find(|&offset| {
            let candidate = &word[offset..];
            // Comparing only the prefixes with the same first byte keeps long inputs fast.
            memchr::memchr_iter(candidate.as_bytes()[0], ISSUER_PREFIXES.as_bytes()).any(|index| {
                if index > 0 && ISSUER_PREFIXES.as_bytes()[index - 1] != b' ' {
                    return false;
                }
                let prefix =
                    super::take_until(&ISSUER_PREFIXES[index..], |character| character == ' ');
                candidate
                    .strip_prefix(prefix)
                    .is_some_and(|body| body.len() >= MIN_TOKEN_LENGTH)
            })
        })
}
