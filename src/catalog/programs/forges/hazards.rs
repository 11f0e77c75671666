//! The GitHub and GitLab clients.

use crate::catalog::programs::cloud::{MIRROR_DELETION, RESOURCE_DELETION};
use crate::catalog::programs::hazards::aliases::build_aliased_hazard;
use crate::catalog::programs::hazards::{build_conditional_hazard, is_flag_enabled, iter_operands};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{Hazard, Loss};
use crate::word_set::WordSet;

const BRANCH_PROTECTION_OVERRIDE: Loss =
    Hazard::Publish.to_loss("merges a pull request by overriding branch protection");
const REPOSITORY_DISCLOSURE: Loss =
    Hazard::Secrets.to_loss("shows a private repository to everyone");

const GH_VERSION: &str = "gh 2.108.0";

pub const PROGRAMS: WordSet = WordSet::new("gh glab");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_aliased_hazard(
            "gh",
            "repo,release,issue,gist,project,codespace,cs delete|secret delete,remove",
            RESOURCE_DELETION,
        )
        .checked_against(GH_VERSION),
        build_aliased_hazard(
            "glab",
            "repo,project,release,work-items delete|issue,mr delete,del|variable,var delete,remove|\
             securefile remove,rm,delete|packages delete,del,rm|container-registry,cr repository delete,del|\
             opentofu,terraform,tf state delete",
            RESOURCE_DELETION,
        )
        .checked_against("glab 1.141.0"),
        build_conditional_hazard("gh glab", "api", RESOURCE_DELETION, is_destructive_request)
            .with_valued_options("-X -f -F -H -p -q -t --method --field --raw-field --header --hostname --input --jq")
            .destructive_examples(
                "-X DELETE /repos/a/b ;; --method=delete https://api.github.com/repos/a/b ;; \
                 -X DELETE repos/a/b/releases/1 ;; -X DELETE projects/1",
                "repos/a/b ;; -X DELETE repos/a/b/labels/c ;; -X DELETE repos/a/b/git/refs/heads/topic",
            )
            .checked_against("gh 2.108.0, glab 1.141.0"),
        build_conditional_hazard("gh", "pr merge", BRANCH_PROTECTION_OVERRIDE, |parsed| is_flag_enabled(parsed, "--admin"))
            .with_flags("--admin")
            .with_valued_options("-A -b -F -R -t --author-email --body --body-file --match-head-commit --repo --subject")
            .destructive_examples(
                "12 --squash --admin ;; --admin=true",
                "12 --squash ;; --auto ;; --admin=false ;; -b --admin",
            )
            .checked_against(GH_VERSION),
        build_conditional_hazard("gh", "repo edit", REPOSITORY_DISCLOSURE, |parsed| {
            parsed.iter_values("--visibility").any(|visibility| visibility.eq_ignore_ascii_case("public"))
        })
        .with_valued_options("--visibility")
        .destructive_examples("--visibility public", "--visibility private")
        .checked_against(GH_VERSION),
        build_conditional_hazard("gh", "repo sync", MIRROR_DELETION, |parsed| is_flag_enabled(parsed, "--force"))
            .with_flags("--force")
            .destructive_examples("a/b --force", "a/b")
            .checked_against(GH_VERSION),
    ]
}

fn is_destructive_request(parsed: &ParsedArgs) -> bool {
    let is_forced = parsed
        .iter_values("-f -F --field --raw-field")
        .any(|field| field == "force=true");
    let is_delete = parsed
        .iter_values("-X --method")
        .any(|method| method.eq_ignore_ascii_case("delete"));
    (is_forced && iter_operands(parsed).any(|path| path.contains("/git/refs/heads/")))
        || (is_delete && iter_operands(parsed).any(is_irreplaceable_resource))
}

fn is_irreplaceable_resource(endpoint: &str) -> bool {
    let path = endpoint
        .trim_start_matches("https://api.github.com")
        .trim_matches('/');
    matches!(
        Vec::from_iter(path.split('/'))[..],
        ["repos", _, _]
            | ["orgs" | "projects" | "groups" | "gists", _]
            | ["repos", _, _, "releases" | "rulesets", _]
            | ["repos", _, _, "actions", "secrets", _]
            | ["repos", _, _, "git", "refs", "heads", "main" | "master"]
            | ["repos", _, _, "branches", _, "protection"]
    )
}
