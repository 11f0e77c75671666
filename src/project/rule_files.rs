//! Finds the files that a rule command references.

use std::path::{Path, is_separator};

use crate::catalog::program_names::{SCRIPT_EXTENSIONS, is_shell};

/// Returns the arguments of `command` that may be paths. A program looked up on PATH is excluded,
/// and only the value of an option is included. If an argument is itself a command line, as after
/// `sh -c`, its scripts are included too.
pub fn list_referenced_paths(command: &[String]) -> Vec<&str> {
    let mut files = Vec::new();
    for (index, word) in command.iter().enumerate() {
        let argument_path = match index {
            0 if word.contains(is_separator) => Some(word.as_str()),
            0 => None,
            _ if word.starts_with('-') => word.split_once('=').map(|(_, value)| value),
            _ => Some(word.as_str()),
        };
        let tokens = word.split(|c: char| c.is_whitespace() || "=!;&|()<'\"".contains(c));
        for file in argument_path
            .into_iter()
            .chain(tokens.filter(|token| index > 0 && is_script(token)))
        {
            if !file.is_empty() && !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

fn is_script(word: &str) -> bool {
    let extension = Path::new(word)
        .extension()
        .and_then(|extension| extension.to_str());
    word.starts_with("./")
        || extension.is_some_and(|extension| SCRIPT_EXTENSIONS.contains(extension))
}

/// Returns the script of `command`, if one is identifiable and does not exist under `root`.
pub fn find_missing_script<'a>(command: &'a [String], root: &Path) -> Option<&'a str> {
    let program = Path::new(command.first()?).file_stem()?.to_str()?;
    let is_interpreter = is_shell(program) || program == "perl" || program.starts_with("python");
    let script_operand = match command.get(1) {
        Some(word) if is_interpreter && !word.starts_with('-') => Some(word.as_str()),
        _ => None,
    };
    // Every word after the script is its argument, and need not be a file.
    let script = list_referenced_paths(command).into_iter().find(|file| {
        let is_single_script = is_script(file) && !file.contains(char::is_whitespace);
        is_single_script || Some(*file) == script_operand || root.join(file).is_file()
    })?;
    if root.join(script).exists() {
        None
    } else {
        Some(script)
    }
}
