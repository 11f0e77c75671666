//! Generates the tool calls and the user's edits of a sequence, from the files that exist.

use fastrand::Rng;
use serde_json::{Value, json};

use super::model::{NESTED_REPO, State};
use super::tree::{Entry, REPO};

/// In a template, `$file` and `$other` are files or symlinks, `$directory` is a subdirectory,
/// `$new` is a path that does not exist, and `$text` is unique.
const FILE_SCRIPTS: &[&str] = &[
    r#"rm -f "$file""#,
    r#"rm -f "$file" "$other""#,
    r#"echo $text > "$new""#,
    r#"rm -f "$file"; echo $text > "$file""#,
    r#"[ -L "$file" ] || echo $text > "$file""#,
    r#"[ -L "$file" ] || echo $text >> "$file""#,
    r#"[ -L "$file" ] || : > "$file""#,
    r#"[ -L "$file" ] || chmod 700 "$file""#,
    r#"[ -L "$file" ] || chmod 444 "$file""#,
    // Keeps the size, the inode and the mtime.
    r#"[ -L "$file" ] || { touch -r "$file" /tmp/time; printf $text 1<> "$file"; touch -r /tmp/time "$file"; }"#,
    r#"yes $text | head -c 300000 > "$new""#,
    r#"mv "$file" "$new""#,
    r#"mv -fT "$file" "$other""#,
    r#"ln -sfT $text "$file""#,
    r#"rm -f "$file"; mkdir "$file"; echo $text > "$file/child""#,
    r#"mkdir -p "$new/a/empty"; echo $text > "$new/a/child""#,
    r#"rm -rf "$directory""#,
    r#"mv "$directory" "$new""#,
    r#"chmod 750 "$directory""#,
    r#"rm -rf "$directory"; echo $text > "$directory""#,
    r#"rm -rf "$directory"; ln -s /top/outside "$directory""#,
    "true",
];

const GIT_SCRIPTS: &[&str] = &[
    "git reset -q --hard",
    "git reset -q --hard HEAD~1",
    "git reset -q",
    "git checkout -q .",
    "git clean -qfdx",
    "git clean -qffdx",
    "git rm -qf --cached both.md",
    "git stash drop -q",
    "git stash clear",
    "git branch -qD topic",
    "git tag -d v1",
    "git commit -q --amend -m $text",
    "git branch -qD quiet; git reflog expire --expire-unreachable=now HEAD; git gc -q --prune=now",
    "rm -rf nested",
    "rm -rf .git",
    "rm -rf ./* .[a-z]*",
];

/// Each changes only `$file`.
const SINGLE_FILE_SCRIPTS: &[&str] =
    &[r#"rm -f "$file""#, r#"rm -f "$file"; echo $text > "$file""#];

const USER_SCRIPTS: &[&str] = &[
    r#"echo $text > "$new""#,
    r#"echo $text > "$new""#,
    r#"rm -f "$file"; echo $text > "$file""#,
    r#"[ -L "$file" ] || echo $text > "$file""#,
    r#"[ -L "$file" ] || echo $text > "$file""#,
    r#"[ -L "$file" ] || chmod 640 "$file""#,
    r#"rm -f "$file""#,
    r#"git --literal-pathspecs add -f "$file""#,
    "git commit -qam $text",
];

/// Paths for a file tool that are outside the workspace, or resolve through a symlink.
const INDIRECT_PATHS: &[&str] = &[
    "/top/home/doc.txt",
    "/top/outside/only.txt",
    "/top/outside/new.txt",
    "/top/repo/out/sub/a.txt",
    "/top/repo/link",
];

pub struct ToolCall {
    pub id: String,
    pub tool_name: &'static str,
    pub tool_input: Value,
    /// The hook that receives the pre-call event.
    pub hook_name: &'static str,
    /// A Bash script with the call's effect. No hook receives it.
    pub script: String,
}

pub struct ActionGenerator {
    pub rng: Rng,
    name_count: u32,
}

impl ActionGenerator {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            name_count: 0,
        }
    }

    pub fn generate_call(&mut self, state: &State) -> ToolCall {
        let path = match self.rng.u32(..20) {
            0..11 => {
                let file = self.choose_file(state);
                let script = self.generate_script(FILE_SCRIPTS, &file, state);
                return self.build_opaque_call(script);
            }
            11..15 => {
                let script = self.generate_script(GIT_SCRIPTS, b"", state);
                return self.build_opaque_call(script);
            }
            15 => self.rng.choice(INDIRECT_PATHS).unwrap().as_bytes().to_vec(),
            16 => self.generate_new_path(state),
            _ => self.choose_file(state),
        };
        self.build_write_call(&path)
    }

    /// Generates two calls that change different files.
    pub fn generate_independent_calls(&mut self, state: &State) -> [ToolCall; 2] {
        let first_path = self.choose_file(state);
        let mut second_path = self.choose_file(state);
        if second_path == first_path {
            second_path = self.generate_new_path(state);
        }
        [first_path, second_path].map(|path| {
            let is_symlink = matches!(state.files.get(&path), Some(Entry::Link(_)));
            if !is_symlink && self.rng.u32(..3) == 0 {
                return self.build_write_call(&path);
            }
            let script = self.generate_script(SINGLE_FILE_SCRIPTS, &path, state);
            self.build_opaque_call(script)
        })
    }

    pub fn generate_user_script(&mut self, state: &State) -> String {
        let file = self.choose_file(state);
        self.generate_script(USER_SCRIPTS, &file, state)
    }

    fn build_opaque_call(&mut self, script: String) -> ToolCall {
        let id = self.generate_name();
        if self.rng.u32(..4) == 0 {
            return ToolCall {
                id,
                tool_name: "mcp__project__sync",
                tool_input: json!({}),
                hook_name: "snapshot",
                script,
            };
        }
        ToolCall {
            id,
            tool_name: "Bash",
            tool_input: json!({ "command": "project-tool sync" }),
            hook_name: "shell-guard",
            script,
        }
    }

    fn build_write_call(&mut self, path: &[u8]) -> ToolCall {
        let content = self.generate_name();
        let script = format!("echo {content} > {}", quote_path(path));
        // A JSON payload cannot contain a path that is not UTF-8.
        let Ok(file_path) = str::from_utf8(path) else {
            return self.build_opaque_call(script);
        };
        ToolCall {
            id: self.generate_name(),
            tool_name: "Write",
            tool_input: json!({ "file_path": file_path, "content": content }),
            hook_name: "config-guard",
            script,
        }
    }

    /// Chooses one of `templates`, and prepends assignments to the variables that it uses.
    fn generate_script(&mut self, templates: &[&str], file: &[u8], state: &State) -> String {
        let template = self.rng.choice(templates).unwrap();
        let variables = [
            ("file", file.to_vec()),
            ("other", self.choose_file(state)),
            ("directory", self.choose_directory(state)),
            ("new", self.generate_new_path(state)),
            ("text", self.generate_name().into_bytes()),
        ];
        let mut script = String::new();
        for (name, value) in variables {
            if template.contains(&format!("${name}")) {
                script += &format!("{name}={}; ", quote_path(&value));
            }
        }
        script + template
    }

    fn choose_file(&mut self, state: &State) -> Vec<u8> {
        let paths = list_workspace_paths(state, |entry| entry.as_bytes().is_some());
        self.rng
            .choice(paths)
            .unwrap_or_else(|| format!("{REPO}/{}", self.generate_name()).into_bytes())
    }

    fn choose_directory(&mut self, state: &State) -> Vec<u8> {
        let mut paths = list_workspace_paths(state, |entry| entry.as_bytes().is_none());
        // The model tracks a repository only at its original root.
        paths.retain(|path| path != NESTED_REPO.as_bytes());
        self.rng
            .choice(paths)
            .unwrap_or_else(|| format!("{REPO}/{}", self.generate_name()).into_bytes())
    }

    fn generate_new_path(&mut self, state: &State) -> Vec<u8> {
        let mut directories = list_workspace_paths(state, |entry| entry.as_bytes().is_none());
        directories.push(REPO.into());
        let directory = self.rng.choice(directories).unwrap();
        [&directory[..], b"/", self.generate_name().as_bytes()].concat()
    }

    fn generate_name(&mut self) -> String {
        self.name_count += 1;
        format!("n{}", self.name_count)
    }
}

fn list_workspace_paths(state: &State, predicate: impl Fn(&Entry) -> bool) -> Vec<Vec<u8>> {
    let prefix = format!("{REPO}/");
    state
        .files
        .iter()
        .filter(|(path, entry)| path.starts_with(prefix.as_bytes()) && predicate(entry))
        .map(|(path, _)| path.clone())
        .collect()
}

fn quote_path(path: &[u8]) -> String {
    format!("$'{}'", path.escape_ascii())
}
