// A comment may say bash kit/bin/run-gates.sh --list.
fn remedy() -> &'static str {
    // door-contributor: printed only in a clone
    "run bash kit/bin/run-gates.sh --list"
}

#[cfg(test)]
mod tests {
    const SAMPLE: &str = "bash kit/bin/run-gates.sh --list";
}
