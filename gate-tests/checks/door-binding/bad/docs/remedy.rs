fn remedy() -> &'static str {
    "run bash kit/bin/run-gates.sh --list"
}
