//! Invariants of both shell parsers, for any input.

use guard_kit::internals::shell::{CommandContext, CommandKind, Node, Shell, Span, View, Word};

/// Asserts that every span in the parsed `source` is valid, that every view renders, and that
/// quoting round-trips.
pub fn check_parser(shell: Shell, source: &str) {
    let script = shell.parse_script(source);
    let mut spans = [script.comments.as_slice(), &script.dialect_ambiguities].concat();
    spans.extend(script.parse_error.map(|error| error.span));
    spans.extend(script.heredocs.iter().map(|heredoc| heredoc.span));
    script.visit_nodes(|node| match node {
        Node::Command(context) => spans.extend(collect_command_spans(context)),
        Node::Part(part) => spans.push(part.span),
    });
    for span in spans {
        check_span(source, span);
    }
    for view in View::ALL {
        let rendered = view.render_text(&script);
        assert!(
            view == View::Dequoted || rendered.is_some() == view.is_printable(),
            "{view:?}"
        );
    }
    check_quoting(shell, source);
}

/// Asserts that `span` is ordered, within `source` and on character boundaries.
pub fn check_span(source: &str, span: Span) {
    assert!(
        source.get(span.start..span.end).is_some(),
        "{span:?} in {source:?}"
    );
}

fn collect_command_spans(context: CommandContext) -> Vec<Span> {
    let command = context.command;
    assert!(
        context.statement.span.contains(context.pipeline.span)
            && context.pipeline.span.contains(command.span)
    );
    let mut spans = vec![context.statement.span, context.pipeline.span, command.span];
    spans.extend(context.pipeline.time_span);
    spans.extend(
        command
            .redirects
            .iter()
            .flat_map(|redirect| [redirect.span, redirect.target.span]),
    );
    let words: Vec<&Word> = match &command.kind {
        CommandKind::Simple(simple) => {
            spans.extend(simple.assignments.iter().map(|assignment| assignment.span));
            simple
                .assignments
                .iter()
                .map(|assignment| &assignment.value)
                .chain(&simple.words)
                .collect()
        }
        CommandKind::For {
            variable, words, ..
        } => words.iter().flatten().chain([variable]).collect(),
        CommandKind::Case { subject, clauses } => clauses
            .iter()
            .flat_map(|clause| &clause.patterns)
            .chain([subject])
            .collect(),
        CommandKind::Function { name, .. } => vec![name],
        CommandKind::Test(words) | CommandKind::Opaque { words, .. } => words.iter().collect(),
        _ => Vec::new(),
    };
    spans.extend(words.iter().map(|word| word.span));
    spans
}

/// Asserts that the quoted `text` parses as one word with the same value. Messages and rewrites
/// depend on this.
fn check_quoting(shell: Shell, text: &str) {
    let script = shell.parse_script(&format!("echo {}", shell.quote_word(text)));
    let values: Vec<_> = script
        .collect_commands()
        .iter()
        .flat_map(CommandContext::get_words)
        .map(Word::as_literal)
        .collect();
    assert_eq!(values, [Some("echo"), Some(text)]);
}
