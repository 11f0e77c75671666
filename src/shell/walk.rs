//! Visits every command and every word part of a script, however deeply nested, in source order.

use super::*;

/// A command with its enclosing nodes.
#[derive(Clone, Copy, Debug)]
pub struct CommandContext<'a> {
    pub command: &'a Command,
    pub pipeline: &'a Pipeline,
    pub statement: &'a Statement,
    /// The previous pipeline stage, which writes this command's standard input.
    pub producer: Option<&'a Command>,
    pub nesting: Nesting,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nesting {
    pub in_loop_body: bool,
    pub in_substitution: bool,
}

impl<'a> CommandContext<'a> {
    /// Returns the words of a simple command, or an empty slice for a compound command.
    pub fn get_words(&self) -> &'a [Word] {
        self.command.get_words()
    }
}

impl Command {
    pub fn as_simple(&self) -> Option<&SimpleCommand> {
        match &self.kind {
            CommandKind::Simple(simple) => Some(simple),
            _ => None,
        }
    }

    /// Returns the words of a simple command, or an empty slice for a compound command.
    pub fn get_words(&self) -> &[Word] {
        self.as_simple().map_or(&[], |simple| &simple.words)
    }
}

impl Statement {
    pub fn iter_commands(&self) -> impl Iterator<Item = &Command> {
        self.pipelines
            .iter()
            .flat_map(|pipeline| &pipeline.commands)
    }

    /// Returns the statement's command, if it has exactly one.
    pub fn get_single_command(&self) -> Option<&Command> {
        let mut commands = self.iter_commands();
        let first = commands.next()?;
        if commands.next().is_none() {
            Some(first)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Command(CommandContext<'a>),
    Part(&'a WordPart),
}

impl Script {
    pub fn visit_nodes<'a>(&'a self, visit: impl FnMut(Node<'a>)) {
        TreeWalker {
            script: self,
            visit,
        }
        .visit_list(&self.body, Nesting::default());
    }

    /// Returns every simple and compound command, in source order.
    pub fn collect_commands(&self) -> Vec<CommandContext<'_>> {
        let mut contexts = Vec::new();
        self.visit_nodes(|node| {
            if let Node::Command(context) = node {
                contexts.push(context);
            }
        });
        contexts
    }
}

struct TreeWalker<'a, F> {
    script: &'a Script,
    visit: F,
}

impl<'a, F: FnMut(Node<'a>)> TreeWalker<'a, F> {
    fn visit_list(&mut self, list: &'a StatementList, nesting: Nesting) {
        for statement in list {
            for pipeline in &statement.pipelines {
                let mut producer = None;
                for command in &pipeline.commands {
                    self.visit_command(CommandContext {
                        command,
                        pipeline,
                        statement,
                        producer,
                        nesting,
                    });
                    producer = Some(command);
                }
            }
        }
    }

    fn visit_command(&mut self, context: CommandContext<'a>) {
        (self.visit)(Node::Command(context));
        let nesting = context.nesting;
        let loop_nesting = Nesting {
            in_loop_body: true,
            ..nesting
        };
        match &context.command.kind {
            CommandKind::Simple(simple) => {
                self.visit_words(
                    simple
                        .assignments
                        .iter()
                        .map(|assignment| &assignment.value)
                        .chain(&simple.words),
                    nesting,
                );
            }
            CommandKind::Group(body) | CommandKind::Subshell(body) => {
                self.visit_list(body, nesting)
            }
            CommandKind::If {
                branches,
                else_body: otherwise,
            } => {
                let lists = branches
                    .iter()
                    .flat_map(|branch| [&branch.condition, &branch.body]);
                lists
                    .chain([otherwise])
                    .for_each(|list| self.visit_list(list, nesting));
            }
            CommandKind::Loop { branch, .. } => {
                self.visit_list(&branch.condition, nesting);
                self.visit_list(&branch.body, loop_nesting);
            }
            CommandKind::For { words, body, .. } => {
                self.visit_words(words.iter().flatten(), nesting);
                self.visit_list(body, loop_nesting);
            }
            CommandKind::Case { subject, clauses } => {
                self.visit_words([subject], nesting);
                for clause in clauses {
                    self.visit_words(&clause.patterns, nesting);
                    self.visit_list(&clause.body, nesting);
                }
            }
            CommandKind::Function { body, .. } => self.visit_command(CommandContext {
                command: body,
                producer: None,
                ..context
            }),
            CommandKind::Test(words) => self.visit_words(words, nesting),
            // The opaque commands that have a body and words are loops: `for ((…))` and `select`.
            CommandKind::Opaque { words, body } => {
                self.visit_words(words, nesting);
                self.visit_list(
                    body,
                    if words.is_empty() {
                        nesting
                    } else {
                        loop_nesting
                    },
                );
            }
        }
        for redirect in &context.command.redirects {
            match self.script.get_heredoc(redirect) {
                Some(heredoc) => self.visit_parts(&heredoc.parts, nesting),
                None => self.visit_words([&redirect.target], nesting),
            }
        }
    }

    fn visit_words(&mut self, words: impl IntoIterator<Item = &'a Word>, nesting: Nesting) {
        words
            .into_iter()
            .for_each(|word| self.visit_parts(&word.parts, nesting));
    }

    fn visit_parts(&mut self, parts: &'a [WordPart], nesting: Nesting) {
        for part in parts {
            (self.visit)(Node::Part(part));
            match &part.kind {
                PartKind::Interpolated(parts)
                | PartKind::HereString { parts, .. }
                | PartKind::Opaque { parts, .. } => {
                    self.visit_parts(parts, nesting);
                }
                PartKind::Substitution { body, .. } => self.visit_list(
                    body,
                    Nesting {
                        in_substitution: true,
                        ..nesting
                    },
                ),
                _ => {}
            }
        }
    }
}
