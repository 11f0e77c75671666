//! The abstract state of the shell at one point in the call.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::FileListing;
use crate::catalog::Placeholder;
use crate::shell::GLOB_CHARACTERS;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// An approximation of the value, exact only for [`Certainty::Known`].
    pub text: Rc<str>,
    pub certainty: Certainty,
    /// The listing that the listed-entry placeholder in `text` represents.
    pub file_listing: Option<Rc<FileListing>>,
    /// The elements of an array, if they are literal in its assignment.
    pub elements: Option<Rc<[String]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Known,
    /// Exact, except that each unknown placeholder is a count or a date.
    Numeric,
    /// Command output that contains no glob character.
    GlobFree,
    /// Anything that a command of the call printed or read.
    Output,
    /// It may come from outside the call, so any use of it is a gap.
    External,
}

impl Value {
    pub fn new(text: &str, certainty: Certainty) -> Self {
        Self {
            text: text.into(),
            certainty,
            file_listing: None,
            elements: None,
        }
    }

    pub fn unknown(certainty: Certainty) -> Self {
        Self::new(Placeholder::Unknown.as_str(), certainty)
    }

    /// Returns the most precise value that covers both `self` and `other`.
    fn join(&self, other: &Value) -> Value {
        if self == other {
            return self.clone();
        }
        Value::unknown(
            self.get_widened_certainty()
                .max(other.get_widened_certainty()),
        )
    }

    /// Returns the certainty that remains if `text` is replaced by the unknown placeholder.
    fn get_widened_certainty(&self) -> Certainty {
        match self.certainty {
            Certainty::Known if self.text.contains(GLOB_CHARACTERS) => Certainty::Output,
            certainty => certainty.max(Certainty::GlobFree),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// The working directory, with symlinks resolved.
    pub cwd: Rc<Path>,
    /// The shell's `$PWD`, against which `cd ..` is resolved.
    pub logical_cwd: Rc<Path>,
    pub is_unlikely: bool,
    /// The variables that the call may have set. Any other has its value from the environment.
    pub variables: Rc<BTreeMap<Rc<str>, Value>>,
    /// The positional parameters from `$1`, if known.
    pub arguments: Option<Rc<[Value]>>,
}

impl State {
    pub fn new(cwd: &Path, logical_cwd: &Path) -> Self {
        Self {
            cwd: cwd.into(),
            logical_cwd: logical_cwd.into(),
            is_unlikely: false,
            variables: Rc::default(),
            arguments: None,
        }
    }

    pub fn with_unknown_cwd(self) -> Self {
        let directory = Path::new(Placeholder::UnknownDirectory.as_str());
        Self {
            cwd: directory.into(),
            logical_cwd: directory.into(),
            ..self
        }
    }

    pub fn set_variable(&mut self, name: &str, value: Value) {
        Rc::make_mut(&mut self.variables).insert(name.into(), value);
    }

    /// Widens `self` so that it also covers `other`.
    fn join(&mut self, other: &State) {
        self.is_unlikely &= other.is_unlikely;
        if self.arguments != other.arguments {
            self.arguments = None;
        }
        if Rc::ptr_eq(&self.variables, &other.variables) {
            return;
        }
        let mut joined_variables = BTreeMap::new();
        for name in self.variables.keys().chain(other.variables.keys()) {
            let value = match (self.variables.get(name), other.variables.get(name)) {
                (Some(left), Some(right)) => left.join(right),
                _ => Value::unknown(Certainty::External),
            };
            joined_variables.insert(name.clone(), value);
        }
        self.variables = Rc::new(joined_variables);
    }
}

/// The possible shell states, one per working directory. The most likely state is first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct States(pub Vec<State>);

impl States {
    pub fn from_state(state: State) -> Self {
        Self(vec![state])
    }

    pub fn union(mut self, others: States) -> Self {
        for other in others.0 {
            match self
                .0
                .iter_mut()
                .find(|state| state.logical_cwd.as_os_str() == other.logical_cwd.as_os_str())
            {
                Some(state) => state.join(&other),
                None => self.0.push(other),
            }
        }
        self
    }

    pub fn with_variable(mut self, name: &str, value: &Value) -> Self {
        self.0
            .iter_mut()
            .for_each(|state| state.set_variable(name, value.clone()));
        self
    }

    /// Returns at most `max_count` states. Excess states are joined into one with an unknown
    /// directory.
    pub fn with_max_count(mut self, max_count: usize) -> Self {
        if self.0.len() <= max_count {
            return self;
        }
        let excess_states = self.0.split_off(max_count - 1);
        self.union(States(
            excess_states
                .into_iter()
                .map(State::with_unknown_cwd)
                .collect(),
        ))
    }
}

/// The states after a command, by its exit status.
#[derive(Default)]
pub struct Outcome {
    pub succeeded: States,
    pub failed: States,
}

impl Outcome {
    pub fn from_states(states: States) -> Self {
        Self {
            succeeded: states.clone(),
            failed: states,
        }
    }

    pub fn union(self, other: Outcome) -> Self {
        Self {
            succeeded: self.succeeded.union(other.succeeded),
            failed: self.failed.union(other.failed),
        }
    }

    pub fn into_states(self) -> States {
        self.succeeded.union(self.failed)
    }
}

/// The abstract contents of a command's standard input or output.
#[derive(Clone, Debug, Default)]
pub struct StreamValue {
    /// The index of the first step that may contribute to the stream.
    pub first_source_step: Option<usize>,
    /// The stream's text, if the call contains it literally.
    pub text: Option<Rc<str>>,
    /// The listing that the stream's lines come from.
    pub file_listing: Option<Rc<FileListing>>,
    /// True if the stream contains only complete paths from `file_listing`.
    pub is_exact: bool,
}

impl StreamValue {
    pub fn to_inexact(&self) -> StreamValue {
        StreamValue {
            is_exact: false,
            ..self.clone()
        }
    }

    /// Marks the steps from index `first_step` onward as possible sources of the stream.
    pub fn add_source_steps(&mut self, first_step: usize) {
        self.first_source_step = Some(
            self.first_source_step
                .map_or(first_step, |index| index.min(first_step)),
        );
    }
}
