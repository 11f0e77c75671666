//! Generates random PowerShell commands near the boundary of what is granted. Cmdlets and
//! parameters come from the catalog.

use fastrand::Rng;
use guard_kit::internals::catalog::cmdlets::{Cmdlet, CmdletAction};

const ORDINARY_PATHS: &str = r". a.txt README.md src src\deep .\src\main.rs docs docs/*.md src\*.rs conf conf\app.toml data.json odd .tmp\d in-link";
const EDGE_CASE_PATHS: &str = r"* *.txt .e* .ENV ?env conf\* conf\*.toml conf/priv* */a.txt *\*\* links links\* links\outdir
    links/out.md links\env.txt links\up links\up\.. in-link\.. in-link\..\..\a.txt .. ..\a.txt ..\out* src\..\..\outside
    \w\outside /w/project/src ~ ~\a.txt out-link .tmp .tmp\l .tmp\keys .tmp\* env: env:API_TOKEN Env:\* variable:
    FileSystem::/w/outside site.pem private id_rsa data.txt missing missing\.. .en[v] 'odd\two#words.txt' '' - + 1kb '.en[v]' '[c]onf'";
const NAME_PATTERNS: &str = r"* *.md *.rs *.txt *.toml *.pem *.* .env* a.txt private app.* ?.txt ..\* *.md,*.pem src keys *.PEM .envـ";
const PROPERTIES: &str = "Name FullName Length Extension Line Path Directory Target Group Count PSPath Delete OpenText *";
const OTHER_VALUES: &str =
    "alpha . '^a' \"a$\" 1 2 0 utf8 Leaf SilentlyContinue Stop SHA1 git 'a;b' --";
const SCRIPT_BLOCK_BODIES: &str = "$_ $_.FullName $_.Directory $_.Name#-like#'*.md' $_.Name#-notlike#'*.md' $_.Extension#-eq#'.rs'
    $_.Length#-gt#1 -not#$_.PSIsContainer !($_.Name#-eq#'a.txt') $_.Name#-in#'.env','a.txt' '.env' $true $_.Delete() intruder
    $_.Name#-eq#'a.txt'#-or#$_.Length#-gt#1 $_.Length#-gt#1#-and#$_.Name#-like#'*.toml' $_.Name#-eq#'a.txt',#'private'
    $_.Name#-eq#'.envـ' $_.Name#-eq#'.e'+'nv' $_.Name.ToLower()#-like#'*.md' $_.FullName.Trim() \"$($_.FullName)\"
    \"$($_.Delete())\" [math]::Round($_.Length/1KB,#1) $_[0] $_,$_.Directory";
const PROGRAMS: &str =
    "git#status git#log#--oneline git#log#--format='%h#%s' git#diff git#show git#log#-p#-- git#-C rg#alpha rg#-uu#alpha grep#-r#alpha
    head#-n#1 wc#-l jq#. cat ls#-R sort find runner tee";
const TRAILING_TOKENS: &str = "2>&1 2>$null >$null >a.txt $(intruder) (intruder) @(intruder) \"$(intruder)\" --% ` ’;intruder;‘ & , -a.b
    -Force:$false -OutVariable#x <#a#> ;intruder";

pub struct Grammar {
    rng: Rng,
    cmdlets: Vec<Cmdlet>,
}

impl Grammar {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            cmdlets: Cmdlet::iter_all()
                .filter(|cmdlet| cmdlet.action.is_read_only())
                .collect(),
        }
    }

    /// Picks one of the whitespace-separated `choices`, and replaces each `#` in it with a space.
    fn pick_random(&mut self, choices: &str) -> String {
        self.rng
            .choice(Vec::from_iter(choices.split_whitespace()))
            .unwrap()
            .replace('#', " ")
    }

    fn sample_one_in(&mut self, denominator: u8) -> bool {
        self.rng.u8(..denominator) == 0
    }

    pub fn generate_command(&mut self) -> String {
        match self.rng.u8(..10) {
            0 => format!(
                "{} {}{} {}",
                self.pick_random("cd Set-Location"),
                self.generate_path(),
                self.pick_random("; #&& #||"),
                self.generate_pipeline()
            ),
            1 => format!(
                "({}).{}",
                self.generate_pipeline(),
                self.pick_random(PROPERTIES)
            ),
            2 => format!(
                "{}({})[0..9] | sls alpha",
                self.pick_random("@ #"),
                self.generate_pipeline()
            ),
            3 => format!(
                "if ({}(Test-Path {})) {{ {} }} else {{ 'a' }}; {}",
                self.pick_random("-not# ! #").trim_start(),
                self.generate_path(),
                self.generate_pipeline(),
                self.generate_pipeline()
            ),
            _ => self.generate_pipeline(),
        }
    }

    fn generate_pipeline(&mut self) -> String {
        let mut stages = vec![match self.rng.u8(..8) {
            0 => format!("{} {}", self.pick_random(PROGRAMS), self.generate_path()),
            1..5 => self.generate_cmdlet(|action| action == CmdletAction::List),
            _ => self.generate_cmdlet(|action| {
                !matches!(
                    action,
                    CmdletAction::PassThrough
                        | CmdletAction::Where
                        | CmdletAction::ForEach
                        | CmdletAction::Render
                        | CmdletAction::Compute
                )
            }),
        }];
        for _ in 0..self.rng.u8(..3) {
            stages.push(match self.rng.u8(..8) {
                0..3 => format!("{} alpha", self.pick_random("sls Select-String")),
                3..5 => self.generate_cmdlet(|action| {
                    matches!(
                        action,
                        CmdletAction::PassThrough | CmdletAction::Where | CmdletAction::ForEach
                    )
                }),
                _ => self.generate_cmdlet(|_| true),
            });
        }
        stages.join(" | ")
    }

    fn generate_cmdlet(&mut self, accepts_action: fn(CmdletAction) -> bool) -> String {
        let cmdlet = *self
            .rng
            .choice(Vec::from_iter(
                self.cmdlets
                    .iter()
                    .filter(|cmdlet| accepts_action(cmdlet.action)),
            ))
            .unwrap();
        let mut words = vec![
            self.rng
                .choice(Vec::from_iter(cmdlet.iter_names()))
                .unwrap()
                .to_owned(),
        ];
        match cmdlet.action {
            CmdletAction::Search => words.extend(["alpha".into(), self.generate_path()]),
            CmdletAction::List
            | CmdletAction::InspectItem
            | CmdletAction::Print
            | CmdletAction::SetLocation
                if !self.sample_one_in(5) =>
            {
                words.push(self.generate_path())
            }
            CmdletAction::Where | CmdletAction::ForEach => {
                words.push(self.generate_value("Process"))
            }
            _ => {}
        }
        if cmdlet.action == CmdletAction::List && self.sample_one_in(2) {
            words.push(self.pick_random("-Recurse -Recurse#-Force"));
        }
        for _ in 0..self.rng.u8(..3) {
            let is_proven = !self.sample_one_in(8);
            let parameters = if is_proven {
                Vec::from_iter(cmdlet.iter_verified_parameters())
            } else {
                cmdlet.iter_parameters().collect()
            };
            let (name, takes_value) = self.rng.choice(parameters).unwrap();
            let length = if self.sample_one_in(4) {
                self.rng.usize(1..=name.len())
            } else {
                name.len()
            };
            let value = if takes_value {
                format!(" {}", self.generate_value(name))
            } else {
                String::new()
            };
            if !words.iter().any(|word| word.contains(name)) {
                words.push(format!("-{}{value}", &name[..length]));
            }
        }
        if self.sample_one_in(10) {
            words.push(self.pick_random(TRAILING_TOKENS));
        }
        words.join(" ")
    }

    fn generate_value(&mut self, parameter: &str) -> String {
        match parameter {
            "Milliseconds" | "Seconds" => "0".into(),
            _ if self.sample_one_in(15) => self.generate_path(),
            "Path" | "LiteralPath" => self.generate_path(),
            "Filter" | "Include" | "Exclude" => self.pick_random(NAME_PATTERNS),
            "Process" | "FilterScript" if !self.sample_one_in(4) => {
                format!("{{ {} }}", self.pick_random(SCRIPT_BLOCK_BODIES))
            }
            "Property" if self.sample_one_in(3) => {
                format!(
                    "@{{ n = '{}'; e = {{ {} }} }}",
                    self.pick_random("Path PSPath Name"),
                    self.pick_random(SCRIPT_BLOCK_BODIES)
                )
            }
            "Process" | "Property" | "ExpandProperty" | "GroupBy" => self.pick_random(PROPERTIES),
            "ErrorAction" | "WarningAction" => {
                self.pick_random("SilentlyContinue Stop Continue Never")
            }
            "Depth" | "First" | "Last" | "Skip" | "Tail" | "TotalCount" | "Context" => {
                self.pick_random("0 1 2")
            }
            _ => self.pick_random(OTHER_VALUES),
        }
    }

    fn generate_path(&mut self) -> String {
        let choices = if self.sample_one_in(2) {
            EDGE_CASE_PATHS
        } else {
            ORDINARY_PATHS
        };
        let path = self.pick_random(choices);
        match self.rng.u8(..10) {
            0 => format!("{path}, {}", self.generate_path()),
            1 if !path.starts_with('\'') => format!("'{path}'"),
            _ => path,
        }
    }
}
