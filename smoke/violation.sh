#!/usr/bin/env bash
# Vendors the kit into a throw-away project, plants one door in its README, and checks that it is found.
#
#   smoke/violation.sh [path to gate]
set -euo pipefail
# shellcheck source=smoke/consumer.sh
. "$(dirname "$0")/consumer.sh"

binary=$(built_binary "$@")
enter_consumer
vendor_kit

"$binary" check-door-binding || fail "the kit is not clean before the violation"

echo 'Run bash scripts/run-gates.sh --emit scan-prompts to rank the log.' >>guard-kit/README.md
planted="guard-kit/README.md:$(grep -c '' guard-kit/README.md): [A]"
status=0
report=$("$binary" check-door-binding) || status=$?
[[ $status == 1 && $report == *"$planted"* ]] || fail "wanted exit 1 with '$planted', got exit $status with '$report'"

echo "violation.sh: ok (check-door-binding reports $planted)"
