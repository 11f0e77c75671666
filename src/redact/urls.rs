//! Credentials in URLs: the userinfo, and the path of a webhook. Query parameters are named values.

use std::ops::Range;

use super::tokens::MIN_TOKEN_LENGTH;
use super::{get_range, take_until};

/// A host's suffix, and the path prefix after which the rest of the URL is the credential.
const WEBHOOKS: [(&str, &str); 13] = [
    ("hooks.slack.com", "services/"),
    ("hooks.slack.com", "workflows/"),
    ("hooks.slack.com", "triggers/"),
    ("discord.com", "api/webhooks/"),
    ("discordapp.com", "api/webhooks/"),
    ("webhook.office.com", "webhookb2/"),
    ("outlook.office.com", "webhook/"),
    ("api.telegram.org", "bot"),
    ("hooks.zapier.com", "hooks/"),
    ("maker.ifttt.com", "trigger/"),
    ("api.netlify.com", "build_hooks/"),
    ("api.vercel.com", "v1/integrations/deploy/"),
    ("hc-ping.com", ""),
];

pub(super) fn find_url_secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut segments = text.split("://");
    let mut previous_segment = segments.next().unwrap_or_default();
    for segment in segments {
        let is_http = previous_segment.ends_with("http") || previous_segment.ends_with("https");
        let url = take_until(segment, |character| {
            character.is_whitespace() || character == '"'
        });
        secrets.extend(find_userinfo_secret(url, is_http));
        secrets.extend(find_webhook_secret(url));
        previous_segment = segment;
    }
    // The DSN of Go's MySQL driver has no scheme: `user:password@tcp(host)/database`.
    for segment in text.split_inclusive("@tcp(") {
        let Some(prefix) = segment.strip_suffix("@tcp(") else {
            continue;
        };
        let userinfo = prefix
            .rsplit([' ', '\n', '"', '\''])
            .next()
            .unwrap_or_default();
        if let Some((_, password)) = userinfo
            .rsplit("://")
            .next()
            .unwrap_or_default()
            .split_once(':')
        {
            secrets.push(password);
        }
    }
    secrets.retain(|secret| !secret.starts_with(['$', '*']));
    secrets
        .into_iter()
        .map(|secret| get_range(text, secret))
        .collect()
}

/// Returns the password in `url`, which has no scheme, or a user name that is a token.
/// A password may contain `/`, `?`, `#` and `@`, because users often do not percent-encode them.
fn find_userinfo_secret(url: &str, is_http: bool) -> Option<&str> {
    let authority = take_until(url, |character| character == '/');
    let Some((user, _)) = authority.split_once(':') else {
        let (user, _) = authority.rsplit_once('@')?;
        return if user.len() >= MIN_TOKEN_LENGTH {
            Some(user)
        } else {
            None
        };
    };
    let remainder = &url[user.len() + 1..];
    let port = take_until(remainder, |character| {
        matches!(character, '/' | '?' | '#' | '\'')
    });
    let has_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    if user.starts_with('[') || (has_port && (is_http || user.contains('@'))) {
        let (user, _) = user.rsplit_once('@')?;
        return if user.len() >= MIN_TOKEN_LENGTH {
            Some(user)
        } else {
            None
        };
    }
    // An HTTP path may contain `@`, so there the userinfo ends before the first `/` that follows an `@`.
    let mut search_end = remainder.len();
    if is_http {
        let first_at_sign = remainder.find('@')?;
        search_end =
            first_at_sign + take_until(&remainder[first_at_sign..], |next| next == '/').len();
    }
    match remainder[..search_end].rsplit_once('@')?.0 {
        password @ ("" | "x-oauth-basic") => Some(&url[..user.len() + 1 + password.len()]),
        password => Some(password),
    }
}

fn find_webhook_secret(url: &str) -> Option<&str> {
    let (host, path) = url.split_once('/')?;
    let mut webhooks = WEBHOOKS
        .iter()
        .filter(|(host_suffix, _)| host.ends_with(host_suffix));
    let secret = webhooks.find_map(|(_, path_prefix)| path.strip_prefix(path_prefix))?;
    Some(take_until(secret, |character| "'\\;|)".contains(character)))
}
