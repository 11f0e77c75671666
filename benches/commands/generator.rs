//! Seeded generators of text, shell commands and plans. No generated command is executed.

use std::collections::HashSet;
use std::iter;
use std::sync::LazyLock;

use fastrand::Rng;
use guard_kit::internals::commands::self_test::TABLES;
use guard_kit::internals::commands::self_test::table::parse_rows;

/// Programs and their optional arguments, separated by `|`. In an argument, `FILE`, `DIR`, `WORD`
/// and `NUMBER` are placeholders. The last argument is always present.
const PROGRAMS: &str = "\
cargo test|--release|-p WORD|--lib|--quiet|WORD
cargo build|--locked|--all-targets|--features WORD
git log|--oneline|-NUMBER|--stat|--author=WORD|-- FILE
git diff|--stat|--cached|HEAD~NUMBER|-- DIR
git show|--stat|--name-only|HEAD~NUMBER:FILE
git status|--short|--branch|DIR
git add|-v|FILE|FILE
git commit|-q|-a|-m \"WORD WORD WORD\"
git push|-u|origin WORD
git checkout|-q|-b WORD
grep|-r|-n|-i|-A NUMBER|--include='*.rs'|'WORD.*WORD' DIR
rg|-n|-l|--type rust|-C NUMBER|\"WORD\" DIR
ls|-l|-a|-t|DIR|DIR
cat|-n|FILE|FILE
head|-n NUMBER|FILE
wc|-l|FILE|DIR/*.md
sed|-n 'NUMBER,+NUMBERp' FILE
sed|-i|-E|'s/WORD/WORD/g' FILE
awk|-F,|'/WORD/ {print $NUMBER}' FILE
find DIR|-maxdepth NUMBER|-type f|-not -path '*/WORD/*'|-name 'WORD*'
jq|-r|-c|'.WORD[NUMBER].WORD' FILE
npm run|--silent|WORD
npx eslint|--fix|--quiet|FILE
pytest|-q|-x|-k WORD|DIR
python3|-u|-c \"import json; print(json.load(open('FILE'))['WORD'])\"
python3|-u|tools/WORD.py --WORD NUMBER
make|-jNUMBER|-C DIR|WORD
gh pr view|--comments|--json title,body|NUMBER
curl|-s|-f|-H 'Accept: WORD'|http://localhost:8080/WORD/NUMBER
docker compose|-p WORD|logs WORD
mkdir|-p|DIR/WORD
cp|-r|FILE DIR
rm|-r|-f|build/WORD
echo|-n|\"WORD: $?\"
tools/WORD.sh|--WORD|WORD";

const SUFFIXES: [&str; 8] = [
    " 2>&1 | tail -NUMBER",
    " | head -n NUMBER",
    " | grep -v WORD",
    " | sort | uniq -c",
    " | wc -l",
    " | cut -d: -fNUMBER",
    " 2>/dev/null",
    " > /dev/null",
];

/// The Bash commands of two decision tables.
static TABLE_COMMANDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    TABLES
        .iter()
        .filter(|table| matches!(table.name, "cases.tsv" | "quiet-cases.tsv"))
        .flat_map(|table| parse_rows(table.built_in, table.columns))
        .map(|row| row.case.unwrap().expand_command("."))
        .collect()
});

pub struct Generator {
    pub rng: Rng,
}

impl Generator {
    pub fn new() -> Self {
        Self {
            rng: Rng::with_seed(1),
        }
    }

    pub fn generate_word(&mut self) -> String {
        String::from_iter((0..self.rng.usize(4..10)).map(|_| self.rng.lowercase()))
    }

    pub fn generate_file_name(&mut self) -> String {
        let extension = self.rng.choice(["rs", "ts", "py", "md", "txt"]).unwrap();
        format!("{}.{extension}", self.generate_word())
    }

    /// Generates whole lines of words, of at least `byte_count` bytes.
    pub fn generate_text(&mut self, byte_count: usize) -> String {
        let mut text = String::new();
        while text.len() < byte_count {
            let words = Vec::from_iter((0..self.rng.usize(1..12)).map(|_| self.generate_word()));
            text += &(words.join(" ") + "\n");
        }
        text
    }

    /// Replaces each `FILE`, `DIR`, `WORD` and `NUMBER` in `template` with a new value.
    pub fn expand_template(&mut self, template: &str) -> String {
        let mut text = template.replace("FILE", "DIR/NAME");
        for placeholder in ["DIR", "NAME", "WORD", "NUMBER"] {
            while let Some(offset) = text.find(placeholder) {
                let value = match placeholder {
                    "DIR" => self.rng.choice(["src", "docs", "lib/WORD"]).unwrap().into(),
                    "NAME" => self.generate_file_name(),
                    "WORD" => self.generate_word(),
                    _ => self.rng.u32(1..200).to_string(),
                };
                text.replace_range(offset..offset + placeholder.len(), &value);
            }
        }
        text
    }

    /// Generates the template of one program with its arguments, and sometimes a filter.
    fn generate_pipeline(&mut self) -> String {
        static ROWS: LazyLock<Vec<&str>> = LazyLock::new(|| PROGRAMS.lines().collect());
        let parts = Vec::from_iter(self.rng.choice(&*ROWS).unwrap().split('|'));
        let mut template = parts[0].to_owned();
        for (index, part) in parts.iter().enumerate().skip(1) {
            if index == parts.len() - 1 || self.rng.bool() {
                template += &format!(" {part}");
            }
        }
        if self.rng.u32(..3) == 0 {
            template += self.rng.choice(SUFFIXES).unwrap();
        }
        template
    }

    /// Generates a Bash command. One in ten contains a row of a decision table.
    pub fn generate_command(&mut self) -> String {
        let first = self.generate_pipeline();
        let template = match self.rng.u32(..100) {
            0..55 => first,
            55..68 => format!("{first} && {}", self.generate_pipeline()),
            68..76 => format!("{first}; echo WORD; {}", self.generate_pipeline()),
            76..82 => format!("cd DIR && {first}"),
            82..86 => format!("for f in FILE FILE; do echo \"== $f\"; {first}; done"),
            86..89 => "git commit -m \"$(cat <<'EOF'\nWORD WORD\n\nWORD WORD.\nEOF\n)\"".into(),
            // A write to a scratch file requires a git query.
            89 => "echo WORD >> .tmp/WORD.txt".into(),
            _ => {
                let row = self.rng.choice(&*TABLE_COMMANDS).unwrap();
                return format!("echo {}; {row}", self.generate_word());
            }
        };
        self.expand_template(&template)
    }

    pub fn generate_distinct_commands(&mut self, count: usize) -> Vec<String> {
        let mut seen_commands = HashSet::new();
        iter::repeat_with(|| self.generate_command())
            .filter(|command| seen_commands.insert(command.clone()))
            .take(count)
            .collect()
    }

    /// Generates a plan with `step_count` steps of about 700 bytes, of which the first phase's are
    /// done. One plan in five has code fences. Both are typical of real plans.
    pub fn generate_plan(&mut self, step_count: usize) -> String {
        const PARAGRAPH: &str = "  The **WORD** in `FILE` writes a WORD — see [the WORD](FILE).\n";
        let has_fences = self.rng.u32(..5) == 0;
        let mut plan =
            "---\nstatus: ready\nexecution:\n  mode: autonomous\n---\n# Plan\n".to_owned();
        for index in 0..step_count {
            if index.is_multiple_of(5) {
                plan += &format!("\n## Phase {}: Build\n\n", index / 5 + 1);
            }
            let mark = if index < 5 { 'x' } else { ' ' };
            let body = PARAGRAPH.repeat(self.rng.usize(4..12));
            plan += &self.expand_template(&format!("- [{mark}] Extend the WORD\n{body}"));
            if has_fences && index % 5 == 4 {
                plan += "\n```sh\n# Run the tests\ncargo test\n```\n";
            }
        }
        plan + "\n## Blockers\n\n### blocker: review\n- **Status:** resolved\n- **Owner:** user\n"
    }
}
