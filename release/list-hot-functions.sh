#!/usr/bin/env bash
# Prints the functions of an unstripped binary that its hooks run, with those of the most calls first.
# Needs git, jq and valgrind.
#
#   release/list-hot-functions.sh BINARY
set -euo pipefail
kit=$(cd "$(dirname "$0")/.." && pwd)
gate=$(realpath "${1:?name the binary}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# profile_hook HOOK EVENT TOOL KEY VALUE: sends a call whose input has one key to the hook, which runs nothing.
profile_hook() {
    local options=()
    [[ $1 != shell-guard ]] || options=(--profile quiet)
    jq -n --arg cwd "$PWD" --arg transcript "$work/.claude/projects/p/s.jsonl" \
        --arg event "$2" --arg tool "$3" --arg key "$4" --arg value "$5" '{
        session_id: "s", transcript_path: $transcript, cwd: $cwd, permission_mode: "default",
        hook_event_name: $event, tool_name: $tool, tool_input: {($key): $value}, tool_use_id: "call"
    }' | env -i PATH="$PATH" HOME="$work" CLAUDE_PROJECT_DIR="$PWD" \
        valgrind -q --tool=callgrind --demangle=no --show-below-main=yes --separate-recs=1 --compress-strings=no \
        --callgrind-out-file="$work/profile.%p" "$gate" --hook "$1" "${options[@]}" >/dev/null 2>&1 || [[ $? == 2 ]]
}

git init -q "$work/project"
cd "$work/project"
# With this many directories, a snapshot starts its threads.
mkdir .claude {1..50}
echo .tmp/ >.gitignore
echo '{"permissions": {"allow": ["Bash(make *)", "Bash(git add *)", "Bash(git commit *)"]}}' >.claude/settings.json
jq -n --arg root "$PWD" '{projects: {($root): {hasTrustDialogAccepted: true}}}' >"$work/.claude.json"

grep -v '^#' "$kit/guard-tests/quiet-cases.tsv" | cut -sf2 | while IFS= read -r row; do
    row=${row//@NL@/$'\n'}
    profile_hook shell-guard PreToolUse Bash command "${row//@ROOT@/$PWD}"
done
for round in {1..6}; do
    profile_hook config-guard PreToolUse Write file_path "$PWD/notes.md"
    profile_hook snapshot PreToolUse Write file_path "$PWD/notes.md"
    echo "$round" >>notes.md
    profile_hook snapshot PostToolUse Write file_path "$PWD/notes.md"
    echo "$round" >>notes.md
    profile_hook shell-guard PreToolUse Bash command make
    echo "$round" >>notes.md
    profile_hook snapshot PostToolUse Bash command make
done

for profile in "$work"/profile.*; do
    sed -n 's/^fn=//p' "$profile" | sort -u
done | sort | uniq -c | sort -srn | awk '{print $2}'
