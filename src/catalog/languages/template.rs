//! Verifies that the Go template of `docker inspect` prints only fields that contain no secret.

use crate::catalog::UnverifiedReason;
use crate::catalog::validation::{build_unknown_reason, is_word_byte};
use crate::word_set::WordSet;

/// Each field includes its subfields. The last few are the element fields in a `range` over
/// networks or mounts.
const NON_SECRET_FIELDS: WordSet = WordSet::new(
    ".Id .ID .Name .Created .Image .State .RestartCount .Platform .Os .Architecture .Size .RepoTags \
    .RepoDigests .NetworkSettings .Config.Image .Config.User .Config.WorkingDir .Config.Hostname .Config.ExposedPorts \
    .HostConfig.PortBindings .HostConfig.RestartPolicy .HostConfig.NetworkMode .HostConfig.Memory .Mounts .IPAddress \
    .Gateway .MacAddress .Source .Destination .Type",
);

const TEMPLATE_KEYWORDS: WordSet = WordSet::new("json range if else end println len");

pub(in crate::catalog) fn verify_template(template: &str) -> Result<(), UnverifiedReason> {
    let actions = template
        .split("{{")
        .skip(1)
        .map(|suffix| suffix.split_once("}}").map(|(action, _)| action));
    let actions: Vec<&str> = actions.collect::<Option<_>>().unwrap_or_default();
    let mut words = actions
        .iter()
        .flat_map(|action| action.split_ascii_whitespace());
    // A template without a field, such as `--format json` or podman's `{{json}}`, prints every field.
    if words.clone().any(is_non_secret_field)
        && words.all(|word| TEMPLATE_KEYWORDS.contains(word) || is_non_secret_field(word))
    {
        return Ok(());
    }
    Err(build_unknown_reason(
        template,
        "may print a field that contains a secret",
    ))
}

fn is_non_secret_field(word: &str) -> bool {
    word.bytes().all(|byte| is_word_byte(byte) || byte == b'.')
        && NON_SECRET_FIELDS
            .iter()
            .filter_map(|field| word.strip_prefix(field))
            .any(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}
