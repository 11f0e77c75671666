//! Tests that a cloud read is not granted if its stdin could confirm an interactive prompt.

use super::*;

#[test]
fn cloud_read_with_stdin_is_not_granted() {
    Repo::new().assert_quiet_verdict(
        "ungranted",
        &[
            "echo y | gcloud pubsub topics list",
            "echo y | timeout 5 gcloud run services list",
            "echo y | (true; gcloud pubsub topics list)",
            "gcloud pubsub topics list <<< y",
            "gcloud pubsub topics list <<EOF\ny\nEOF",
            "gcloud pubsub topics list < tracked.md",
            "{ gcloud pubsub topics list; } < tracked.md",
            "echo y | az aks list",
            "echo y | aws --profile a ec2 describe-vpcs",
        ],
    );
}

#[test]
fn cloud_read_without_stdin_is_granted() {
    Repo::new().assert_quiet_verdict(
        "allow",
        &[
            "echo y; gcloud pubsub topics list 2>&1 | head",
            "gcloud pubsub topics list < /dev/null",
            "for p in a b; do gcloud pubsub topics list --project $p; done",
        ],
    );
}
