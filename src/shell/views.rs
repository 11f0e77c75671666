//! The views of a command that a rule can match against, and the rendering of the printable ones.

use std::collections::HashSet;

use super::Edit;
use super::powershell::{SINGLE_QUOTES, is_quote};
use super::{Node, PartKind, Script, Shell, Span, WordPart};

/// A view of a command. A skeleton view is named after the kinds of text that it replaces with a
/// two-letter placeholder: `sq` and `dq` are single- and double-quoted spans, `hd` is a heredoc
/// body, and `hdq` is the body of a heredoc with a quoted delimiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    Raw,
    Tree,
    Sq,
    Hdq,
    SqHdq,
    SqDqHd,
    SqDqHdq,
    /// The text without its quote characters.
    Dequoted,
    /// One heredoc's body.
    Body,
}

impl View {
    pub const ALL: [View; 9] = {
        use View::*;
        [Raw, Tree, Sq, Hdq, SqHdq, SqDqHd, SqDqHdq, Dequoted, Body]
    };

    /// Returns the name that a rule declaration uses for the view.
    pub fn as_str(self) -> &'static str {
        match self {
            View::Raw => "raw",
            View::Tree => "tree",
            View::Sq => "sq",
            View::Hdq => "hdq",
            View::SqHdq => "sq hdq",
            View::SqDqHd => "sq dq hd",
            View::SqDqHdq => "sq dq hdq",
            View::Dequoted => "dequoted",
            View::Body => "body",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|view| view.as_str() == name)
    }

    /// Returns true if the view is a single text for the whole command.
    pub fn is_printable(self) -> bool {
        !matches!(self, View::Tree | View::Body)
    }

    /// Renders the view of `script`. Returns `None` if the view is not printable, or if it is
    /// `Dequoted` and the quoting cannot be removed. Skeleton views leave the text after a parse
    /// error unchanged.
    pub fn render_text(self, script: &Script) -> Option<String> {
        let mut edits = Vec::new();
        match self {
            View::Tree | View::Body => return None,
            View::Raw => return Some(script.source.clone()),
            View::Dequoted if script.parse_error.is_some() => return None,
            View::Dequoted => {
                for (quote_kind, part) in collect_quoted_parts(script) {
                    remove_quotes(script, quote_kind, part, &mut edits)?;
                }
            }
            _ => {
                let masked_parts = collect_quoted_parts(script)
                    .into_iter()
                    .filter(|(quote_kind, _)| self.should_mask(*quote_kind));
                edits.extend(masked_parts.map(|(quote_kind, part)| {
                    (part.span, quote_kind.get_placeholder().to_owned())
                }));
            }
        }
        for heredoc in script
            .heredocs
            .iter()
            .filter(|heredoc| heredoc.span.start < heredoc.span.end)
        {
            let quote_kind = QuoteKind::HereText {
                verbatim: heredoc.is_quoted,
            };
            if self.should_mask(quote_kind) {
                let line_end = if script.get_text(heredoc.span).ends_with('\n') {
                    "\n"
                } else {
                    ""
                };
                edits.push((
                    heredoc.span,
                    format!("{}{line_end}", quote_kind.get_placeholder()),
                ));
            }
        }
        if script.shell == Shell::PowerShell {
            edits.extend(
                script
                    .comments
                    .iter()
                    .map(|comment| (*comment, " ".to_owned())),
            );
        }
        Some(apply_replacements(&script.source, edits))
    }

    fn should_mask(self, quote_kind: QuoteKind) -> bool {
        match quote_kind {
            QuoteKind::Single => self != View::Hdq,
            QuoteKind::Double => matches!(self, View::SqDqHd | View::SqDqHdq),
            QuoteKind::HereText { verbatim: true } => self != View::Sq,
            QuoteKind::HereText { verbatim: false } => {
                matches!(self, View::SqDqHd | View::Dequoted)
            }
        }
    }
}

#[derive(Clone, Copy)]
enum QuoteKind {
    Single,
    Double,
    /// A heredoc's body or a here-string.
    HereText {
        verbatim: bool,
    },
}

impl QuoteKind {
    fn get_placeholder(self) -> &'static str {
        match self {
            QuoteKind::Single => "SQ",
            QuoteKind::Double => "DQ",
            QuoteKind::HereText { .. } => "HD",
        }
    }
}

type Replacement = (Span, String);

/// Returns every quoted span and here-string in `script`, in pre-order.
fn collect_quoted_parts(script: &Script) -> Vec<(QuoteKind, &WordPart)> {
    // An apostrophe directly inside double quotes or a heredoc does not start a quoted span.
    let mut enclosed_spans: HashSet<Span> = script
        .heredocs
        .iter()
        .flat_map(|heredoc| &heredoc.parts)
        .map(|part| part.span)
        .collect();
    let mut quoted_parts = Vec::new();
    script.visit_nodes(|node| {
        let Node::Part(part) = node else { return };
        let source_text = script.get_text(part.span);
        let (quote_kind, contents) = match &part.kind {
            PartKind::Interpolated(parts) => (QuoteKind::Double, parts.as_slice()),
            PartKind::HereString { verbatim, parts } => (
                QuoteKind::HereText {
                    verbatim: *verbatim,
                },
                parts.as_slice(),
            ),
            PartKind::Quoted(_) | PartKind::Opaque { .. }
                if (source_text.starts_with(SINGLE_QUOTES) || source_text.starts_with("$'"))
                    && !enclosed_spans.contains(&part.span) =>
            {
                (QuoteKind::Single, &[][..])
            }
            _ => return,
        };
        enclosed_spans.extend(contents.iter().map(|part| part.span));
        quoted_parts.push((quote_kind, part));
    });
    quoted_parts
}

/// Appends to `edits` the removal of the quote characters of `part`. Backslashes are retained for
/// bash, and escapes are resolved for PowerShell.
fn remove_quotes(
    script: &Script,
    quote_kind: QuoteKind,
    part: &WordPart,
    edits: &mut Vec<Replacement>,
) -> Option<()> {
    let Span { start, end } = part.span;
    let source_text = script.get_text(part.span);
    let (quote_offset, quote) = source_text.match_indices(is_quote).next()?;
    let contents = Span::new(
        start + quote_offset + quote.len(),
        start + source_text.char_indices().next_back()?.0,
    );
    if script.shell == Shell::PowerShell {
        match (quote_kind, &part.kind) {
            (QuoteKind::HereText { .. }, _) => return None,
            _ if source_text.contains('\n') => return None,
            (_, PartKind::Quoted(value)) => edits.push((contents, value.clone())),
            (_, PartKind::Interpolated(parts)) => {
                for inner in parts {
                    match &inner.kind {
                        PartKind::Escaped(c) if c.is_control() => return None,
                        PartKind::Escaped(c) => edits.push((inner.span, c.to_string())),
                        PartKind::Quoted(value) => edits.push((inner.span, value.clone())),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    edits.extend(
        [
            Span::new(start, contents.start),
            Span::new(contents.end, end),
        ]
        .map(|quote| (quote, String::new())),
    );
    Some(())
}

/// Applies `edits` to `source`. An edit that is nested in another is ignored.
fn apply_replacements(source: &str, mut edits: Vec<Replacement>) -> String {
    edits.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let edits: Vec<Edit> = edits
        .into_iter()
        .map(|(span, text)| Edit::new(span, text))
        .collect();
    Edit::apply_all(source, &edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_views(shell: Shell, source: &str, views: &[(&str, &str)]) {
        for (name, expected) in views {
            let rendered = View::from_name(name)
                .unwrap()
                .render_text(&shell.parse_script(source));
            assert_eq!(rendered.as_deref(), Some(*expected), "{name}");
        }
    }

    #[test]
    fn skeleton_masks_only_selected_quote_kinds() {
        let source = r#"grep -e'a b' "'c' $(echo 'd')" x\'y $'e\e'"#;
        assert_views(
            Shell::Bash,
            source,
            &[
                ("raw", source),
                ("hdq", source),
                ("sq", r#"grep -eSQ "'c' $(echo SQ)" x\'y SQ"#),
                ("sq dq hd", r"grep -eSQ DQ x\'y SQ"),
                ("dequoted", r"grep -ea b 'c' $(echo d) x\'y e\e"),
            ],
        );
    }

    #[test]
    fn heredoc_masking_preserves_surrounding_text() {
        assert_views(
            Shell::Bash,
            "cat <<A <<'B' | wc\n'$x'\nA\n'y'\nz\nB\nrm 'f'",
            &[
                ("sq", "cat <<A <<'B' | wc\n'$x'\nA\n'y'\nz\nB\nrm SQ"),
                ("sq dq hdq", "cat <<A <<'B' | wc\n'$x'\nA\nHD\nB\nrm SQ"),
                ("sq dq hd", "cat <<A <<'B' | wc\nHD\nA\nHD\nB\nrm SQ"),
                ("dequoted", "cat <<A <<'B' | wc\nHD\nA\nHD\nB\nrm f"),
            ],
        );
        let commit = "git commit -m \"$(cat <<'EOF'\nsay \"git stash\"\nEOF\n)\"";
        let masked = "git commit -m \"$(cat <<'EOF'\nHD\nEOF\n)\"";
        assert_views(
            Shell::Bash,
            commit,
            &[("sq dq hd", "git commit -m DQ"), ("sq hdq", masked)],
        );
    }

    #[test]
    fn text_after_parse_error_is_unmasked() {
        assert_views(
            Shell::Bash,
            "echo 'a'\necho \"b",
            &[("sq dq hd", "echo SQ\necho \"b")],
        );
    }

    #[test]
    fn powershell_view_masks_here_strings_and_comments() {
        assert_views(
            Shell::PowerShell,
            "@'\na\n'@ | git commit -F - <# b #>@\"\n$c\n\"@ # d",
            &[
                ("sq dq hd", "HD | git commit -F -  HD  "),
                ("hdq", "HD | git commit -F -  @\"\n$c\n\"@  "),
            ],
        );
        assert_views(
            Shell::PowerShell,
            "echo 'it''s' \"a\"\"b`$c $d\" '' e`f",
            &[
                ("sq dq hd", "echo SQ DQ SQ e`f"),
                ("dequoted", "echo it's a\"b$c $d  e`f"),
            ],
        );
    }

    #[test]
    fn irreversible_powershell_quoting_has_no_dequoted_view() {
        for source in ["echo @'\na\n'@", "echo 'a", "echo 'a\nb'", "echo \"a`tb\""] {
            assert_eq!(
                View::Dequoted.render_text(&Shell::PowerShell.parse_script(source)),
                None,
                "{source}"
            );
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::shell::create_seeded_config())]

        #[test]
        fn arbitrary_text_renders_without_panic(source in "(['\"`$(){}@#<>\\\\\n é‘”;-]|<<|EOF|a){0,24}") {
            for script in [Shell::Bash, Shell::PowerShell].map(|shell| shell.parse_script(&source)) {
                for view in View::ALL {
                    let rendered = view.render_text(&script);
                    assert!(view == View::Dequoted || rendered.is_some() == view.is_printable());
                }
            }
        }
    }
}
