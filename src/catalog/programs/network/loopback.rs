//! `curl` commands that only send a GET or HEAD request to a loopback address.

use std::net::Ipv4Addr;

use crate::catalog::levels::{has_only_allowed_chars, parse_declared_options, require_condition};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, is_digits, require_all_literal};
use crate::catalog::{Arg, Effect, UnverifiedReason};
use crate::word_set::WordSet;

pub struct LoopbackRequest {
    pub effects: Vec<Effect>,
    /// The hosts to which a proxy variable in the environment would apply.
    pub proxied_hosts: Vec<String>,
    /// The requested URL paths. A development server may respond with the project file at that
    /// path.
    pub url_paths: Vec<String>,
    /// True if curl reads the user's `.curlrc`, which can enable any option.
    pub reads_configuration: bool,
}

/// The allowed request headers. Others can override the method or make a local proxy forward the
/// request.
const ALLOWED_HEADERS: WordSet = WordSet::new(
    "accept accept-encoding accept-language authorization cache-control content-type cookie \
    if-modified-since if-none-match origin range referer user-agent x-api-key x-request-id x-requested-with",
);

/// The default ports of Docker, etcd, the kubelet, Kubernetes, Vault, Consul, Nomad, browser and
/// Node debuggers, and AWS credential agents. Each exposes credentials or environment variables.
const SENSITIVE_PORTS: WordSet =
    WordSet::new("2375 2376 2379 10250 10255 6443 8200 8500 4646 9222 9229 2773 9911");

/// Path segments that escape the served directory, or expose a credential or the server's
/// environment.
const SENSITIVE_PATH_SEGMENTS: WordSet = WordSet::new(
    ".. @fs .git secret secrets token tokens credentials security-credentials env environ \
    configprops heapdump",
);

pub fn parse_curl_request(args: &[Arg]) -> Result<LoopbackRequest, UnverifiedReason> {
    let entry = ProgramSpec::new("curl", OperandSpec::Words)
        .with_permuted_options()
        .with_flags(
            "-s -S -f -i -I -v -k -N -g -q -4 -6 --silent --show-error --fail --fail-with-body --include --head \
            --verbose --insecure --no-buffer --globoff --disable --ipv4 --ipv6 --compressed --no-progress-meter \
            --http1.1 --http2 --retry-connrefused --retry-all-errors",
        )
        .with_valued_options(
            "-X=GET|HEAD --request=GET|HEAD -D=- --dump-header=- --noproxy=* -m --max-time --connect-timeout \
            --retry --retry-delay --retry-max-time -H --header -A --user-agent -o --output -w --write-out --url",
        );
    let words = require_all_literal(args)?;
    let parsed = parse_declared_options(&entry, args)?;
    for header in parsed.iter_values("-H --header") {
        let name = header
            .split_once(':')
            .map_or("", |(name, _)| name)
            .to_lowercase();
        require_condition(
            ALLOWED_HEADERS.contains(&name),
            header,
            "is not a listed header",
        )?;
    }
    for value in parsed.iter_values("-H --header -A --user-agent") {
        require_condition(
            !value.contains(char::is_control),
            value,
            "could start another request",
        )?;
    }
    for format in parsed.iter_values("-w --write-out") {
        require_condition(
            !format.starts_with('@') && !format.contains("%output"),
            format,
            "names a file",
        )?;
    }
    let mut uses = Vec::new();
    for file in parsed
        .iter_values("-o --output")
        .filter(|file| !WordSet::new("- /dev/null").contains(file))
    {
        require_condition(
            !file.contains('#'),
            file,
            "takes part of its name from the address",
        )?;
        uses.push(Effect::Overwrite(file.into()));
    }
    let mut proxied_hosts = Vec::new();
    let mut paths = Vec::new();
    for address in parsed
        .operands
        .iter()
        .map(|word| word.text.as_str())
        .chain(parsed.iter_values("--url"))
    {
        let (host, port, target) = parse_loopback_url(address)
            .ok_or_else(|| build_unknown_reason(address, "is not a literal loopback URL"))?;
        let target = decode_percent_escapes(target).to_lowercase();
        require_condition(
            !target.contains("_method"),
            address,
            "may override the request method",
        )?;
        let path = target.split(['?', '#']).next().unwrap_or_default();
        // curl expands a range in brackets, and a server may decode a double percent-encoding.
        let is_sensitive = SENSITIVE_PORTS.contains(port.trim_start_matches('0'))
            || path.contains(['[', '%'])
            || path
                .split(['/', '\\', ';'])
                .any(|part| SENSITIVE_PATH_SEGMENTS.contains(part));
        require_condition(!is_sensitive, address, "may return a secret")?;
        paths.push(path.trim_start_matches('/').to_owned());
        if !parsed.has("--noproxy") {
            proxied_hosts.push(host.to_owned());
        }
    }
    let reads_configuration = !words
        .first()
        .is_some_and(|first| WordSet::new("-q --disable").contains(first));
    Ok(LoopbackRequest {
        effects: uses,
        proxied_hosts,
        url_paths: paths,
        reads_configuration,
    })
}

/// Splits `address` into host, port and request target. Returns `None` unless it is a loopback URL.
fn parse_loopback_url(address: &str) -> Option<(&str, &str, &str)> {
    let rest = address
        .strip_prefix("http://")
        .or(address.strip_prefix("https://"))
        .unwrap_or(address);
    let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (host, port) = authority
        .rsplit_once(':')
        .filter(|(_, port)| is_digits(port))
        .unwrap_or((authority, ""));
    let is_loopback_host = WordSet::new("localhost [::1]").contains(host)
        || host.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback());
    if !is_loopback_host || !has_only_allowed_chars(target, "/?#&=%+-._~:,;@*!$()[]") {
        return None;
    }
    Some((host.trim_matches(['[', ']']), port, target))
}

/// Returns `target` with each percent escape, such as `%2e`, decoded.
fn decode_percent_escapes(target: &str) -> String {
    let mut pieces = target.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|code| u8::from_str_radix(code, 16).ok())
        {
            Some(byte) => text.extend([char::from(byte)].into_iter().chain(piece[2..].chars())),
            None => text.extend(["%", piece]),
        }
    }
    text
}
