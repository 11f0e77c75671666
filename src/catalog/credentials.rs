//! The programs that take a credential as an option, as an operand or on standard input.
//!
//! An option whose name identifies it, such as `--password` or `--api-key`, needs no row: `redact` recognizes it.
//! A row is checked for its first program. The others are related tools, forks or aliases.

use crate::word_set::{FilteredWordSet, HashedWord, WordSet};
use CredentialInput::{
    AttachedValue, NextWord, OperandSuffix, OperandsFrom, OptionSuffix, OptionValue, Stdin,
};

/// Where a credential is passed. Lists of options are separated by spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CredentialInput {
    /// The value of one of these options, attached or in the next word.
    OptionValue(&'static str),
    /// The value of this option, only if it is attached: `mysql -p db` prompts for the password.
    AttachedValue(&'static str),
    /// The word after one of these words.
    NextWord(&'static str),
    /// The part of an option's value after a separator, as in `-u user:password`.
    OptionSuffix(&'static str, char),
    /// The part of each operand after a separator, as in `NAME=value`.
    OperandSuffix(char),
    /// The operands after the subcommand, from this zero-based index.
    OperandsFrom(usize),
    Stdin,
}

#[derive(Debug)]
pub struct CredentialSyntax {
    /// Lowercase program names.
    pub programs: FilteredWordSet,
    /// Words separated by spaces, each with its alternatives separated by `|`.
    pub subcommand: &'static str,
    pub inputs: &'static [CredentialInput],
    /// The version of the manual, the source or the completion specification that the row was checked against.
    #[cfg_attr(not(test), expect(dead_code, reason = "only a test reads it"))]
    pub checked_against: &'static str,
    /// If not empty, the row applies only when one of these words is present. A final `*` matches any suffix.
    pub required_options: &'static str,
    /// The letters of the short options that take no value, and so may precede another option in a cluster.
    pub flags: &'static str,
    /// Whether the options end at the first operand, which is another command.
    pub is_launcher: bool,
    /// Whether other words may precede the subcommand.
    pub allows_global_options: bool,
}

impl CredentialSyntax {
    const fn new(
        programs: &'static str,
        subcommand: &'static str,
        inputs: &'static [CredentialInput],
        checked_against: &'static str,
    ) -> Self {
        Self {
            programs: FilteredWordSet::new(WordSet::new(programs)),
            subcommand,
            inputs,
            checked_against,
            required_options: "",
            flags: "",
            is_launcher: false,
            allows_global_options: true,
        }
    }

    const fn with_required_options(self, required_options: &'static str) -> Self {
        Self {
            required_options,
            ..self
        }
    }

    const fn with_flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    const fn without_global_options(self) -> Self {
        Self {
            allows_global_options: false,
            ..self
        }
    }

    const fn with_child_command(self) -> Self {
        Self {
            is_launcher: true,
            ..self
        }
    }
}

const FIG: &str = "withfig/autocomplete aef52acf";
const CARAPACE: &str = "carapace-bin fafb122b9";

type Row = CredentialSyntax;

#[rustfmt::skip]
static SYNTAXES: &[CredentialSyntax] = &[
    // Conventions that many programs share. These rows are keyed by a subcommand or an option.
    Row::new("login", "", &[OptionValue("-p"), Stdin], "Podman 4.3.1, and cf in withfig/autocomplete aef52acf"),
    Row::new("secret secrets", "set|put|add|create|import|bulk", &[OptionValue("-b --body --value"), OperandSuffix('='), Stdin], "gh, fly and wrangler in withfig/autocomplete aef52acf"),
    Row::new("--password-stdin --token-stdin --with-token --passphrase-fd", "", &[Stdin], "Podman 4.3.1, GnuPG 2.2.40"),
    // Network clients.
    Row::new("curl", "", &[OptionSuffix("-u -U -E --user --proxy-user --cert", ':'), OptionValue("-b --oauth2-bearer")], "curl 7.88.1").with_flags("sSfkLivIgGN"),
    Row::new("http https xh xhs", "", &[OptionValue("-a")], "HTTPie 3.2.1"),
    Row::new("sshpass", "", &[OptionValue("-p"), Stdin], "sshpass 1.09").with_flags("ev").with_child_command(),
    Row::new("lftp", "", &[OptionSuffix("-u", ',')], "lftp 4.9.2"),
    Row::new("smbclient rpcclient", "", &[OptionSuffix("-U --user", '%')], "Samba 4.17.12"),
    Row::new("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "", &[OptionValue("-w")], "OpenLDAP 2.5.13").with_flags("x"),
    Row::new("ldappasswd", "", &[OptionValue("-w -a -s")], "OpenLDAP 2.5.13").with_flags("x"),
    Row::new("mosquitto_pub mosquitto_sub", "", &[OptionValue("-P")], "Mosquitto 2.0.11"),
    Row::new("ipmitool", "", &[OptionValue("-P -k -y")], "ipmitool 1.8.19"),
    Row::new("nmcli", "", &[NextWord("password wifi-sec.psk 802-11-wireless-security.psk")], "NetworkManager 1.42.4"),
    // Databases and brokers.
    Row::new("mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mariadb mariadb-dump mariadb-admin", "", &[AttachedValue("-p")], "MariaDB 10.11.19"),
    Row::new("mysqladmin mariadb-admin", "", &[NextWord("password")], "MariaDB 10.11.19"),
    Row::new("mongosh mongo mongodump mongorestore mongoexport mongoimport", "", &[OptionValue("-p")], FIG),
    Row::new("redis-cli valkey-cli", "", &[OptionValue("-a")], CARAPACE),
    Row::new("redis-cli valkey-cli", "auth", &[OperandsFrom(0)], CARAPACE),
    Row::new("sqlcmd", "", &[OptionValue("-P -z -Z")], "the sqlcmd manual for SQL Server, 2027-01"),
    Row::new("etcdctl", "", &[OptionSuffix("--user", ':')], "etcd 3.4.23"),
    Row::new("rabbitmqctl", "add_user|change_password|authenticate_user", &[OperandsFrom(1), Stdin], "RabbitMQ 3.10.8"),
    // Accounts, keys and archives.
    Row::new("sudo", "", &[Stdin], "sudo 1.9.13").with_required_options("-S --stdin").with_flags("SkEHinb").with_child_command(),
    Row::new("chpasswd passwd", "", &[Stdin], "shadow 4.13"),
    Row::new("useradd usermod", "", &[OptionValue("-p")], "shadow 4.13").with_flags("m"),
    Row::new("cryptsetup", "", &[Stdin], "cryptsetup 2.6.1"),
    Row::new("htpasswd", "", &[OperandsFrom(1)], "Apache 2.4.72").with_required_options("-b"),
    Row::new("htpasswd", "", &[Stdin], "Apache 2.4.72").with_required_options("-i"),
    Row::new("openssl", "", &[NextWord("-k -K -hmac -macopt")], "OpenSSL 3.0.22"),
    Row::new("openssl", "", &[Stdin], "OpenSSL 3.0.22").with_required_options("stdin"),
    Row::new("openssl", "passwd", &[OperandsFrom(0), Stdin], "OpenSSL 3.0.22"),
    Row::new("ssh-keygen", "", &[OptionValue("-N -P")], CARAPACE).with_flags("q"),
    Row::new("keytool", "", &[NextWord("-new")], CARAPACE),
    Row::new("zip unzip", "", &[OptionValue("-P")], "Zip 3.0, UnZip 6.0").with_flags("rqoe"),
    Row::new("7z 7za 7zz rar unrar", "", &[AttachedValue("-p")], CARAPACE),
    Row::new("security", "add-generic-password|add-internet-password", &[OptionValue("-w")], CARAPACE),
    Row::new("security", "create-keychain|unlock-keychain|set-keychain-password", &[OptionValue("-p -o")], CARAPACE),
    Row::new("security", "import|export", &[OptionValue("-P")], CARAPACE),
    Row::new("networksetup", "-setairportnetwork", &[OperandsFrom(2)], FIG),
    Row::new("convertto-securestring", "", &[OperandsFrom(0), Stdin], "PowerShell 7.7"),
    Row::new("net", "user|use", &[OperandsFrom(1)], "the Windows Server command reference, 2027-01"),
    // Registries and publishing.
    Row::new("twine", "", &[OptionValue("-p")], "twine 4.0.2"),
    Row::new("uv maturin poetry", "publish|upload", &[OptionValue("-p -t")], CARAPACE),
    Row::new("poetry", "config", &[OperandsFrom(1)], FIG).with_required_options("pypi-token.* http-basic.*"),
    Row::new("cargo", "login", &[OperandsFrom(0), Stdin], FIG).without_global_options(),
    Row::new("vsce ovsx", "", &[OptionValue("-p")], FIG),
    Row::new("dotnet", "nuget push|delete", &[OptionValue("-k")], FIG),
    Row::new("dotnet", "nuget add|update source", &[OptionValue("-p")], FIG),
    Row::new("dotnet", "user-secrets set", &[OperandsFrom(1), Stdin], ".NET 6.0"),
    Row::new("mvn", "", &[NextWord("-ep -emp")], CARAPACE),
    Row::new("codecov", "", &[OptionValue("-t")], CARAPACE),
    Row::new("snyk", "auth", &[OperandsFrom(0)], "snyk 1.1310.0"),
    Row::new("gh glab", "auth login", &[OptionValue("-t -j"), Stdin], CARAPACE),
    Row::new("glab", "variable set|update", &[OptionValue("-v --value"), OperandsFrom(1), Stdin], CARAPACE),
    // Secret managers.
    Row::new("vault bao", "login|unseal", &[OperandsFrom(0), Stdin], FIG),
    Row::new("vault bao", "put|patch|write", &[OperandSuffix('='), Stdin], FIG),
    Row::new("doppler", "secrets set", &[OperandSuffix('='), OperandsFrom(1), Stdin], FIG),
    Row::new("doppler doctl fly flyctl vercel", "", &[OptionValue("-t")], FIG),
    Row::new("op", "item create|edit", &[OperandSuffix('='), Stdin], FIG),
    Row::new("bw", "login", &[OperandsFrom(1)], FIG),
    Row::new("bw", "unlock", &[OperandsFrom(0), Stdin], FIG),
    Row::new("pass gopass", "insert", &[Stdin], CARAPACE),
    Row::new("ansible-vault", "encrypt_string", &[OperandsFrom(0), Stdin], "ansible-core 2.19.15"),
    Row::new("kubectl oc", "create secret", &[OptionSuffix("--from-literal", '='), Stdin], CARAPACE),
    Row::new("kubeseal", "", &[Stdin], CARAPACE),
    Row::new("pulumi", "config set", &[OperandsFrom(1), Stdin], FIG).with_required_options("--secret"),
    Row::new("pulumi", "config set-all", &[OptionSuffix("--secret", '=')], FIG),
    // Clouds and hosting.
    Row::new("aws", "secretsmanager", &[OptionValue("--secret-string --secret-binary"), Stdin], FIG),
    Row::new("aws", "ssm put-parameter", &[OptionValue("--value"), Stdin], FIG),
    Row::new("aws", "configure", &[Stdin], "AWS CLI 1.46.3"),
    Row::new("az", "appsettings|connection-string set", &[OperandSuffix('=')], "Azure CLI 2.95.0"),
    Row::new("databricks", "secrets", &[OptionValue("--string-value"), Stdin], "databricks-cli 0.18.0"),
    Row::new("cf", "auth", &[OperandsFrom(1)], FIG),
    Row::new("supabase", "link|db|migration", &[OptionValue("-p")], FIG),
    Row::new("heroku", "config:set|config:add", &[OperandSuffix('=')], "heroku 11.10.0"),
    Row::new("vercel", "env add|update", &[OptionValue("--value"), Stdin], FIG),
    Row::new("vercel", "secrets add", &[OperandsFrom(1)], FIG),
    Row::new("netlify netlify-cli", "env:set", &[OperandsFrom(1)], FIG),
    Row::new("railway", "variables|variable", &[OperandSuffix('='), OptionSuffix("--set", '='), Stdin], FIG),
    Row::new("firebase firebase-tools", "functions:config:set|functions:secrets:set|apphosting:secrets:set", &[OperandSuffix('='), Stdin], "firebase-tools 16.0.1"),
    Row::new("eas eas-cli", "secret:create|env:create", &[OptionValue("--value")], FIG),
    Row::new("ngrok", "authtoken|add-authtoken", &[OperandsFrom(0)], FIG),
];

/// How a program treats the literal text in its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataRole {
    PrintsArguments,
    /// Copies standard input to the files that it names.
    WritesStdin,
    /// Writes its arguments or its input to a file that it names.
    WritesArguments,
    /// Like `WritesArguments`, but only with `-i`.
    EditsInPlace,
    /// The arguments are paths, patterns or prose, so a program name in them starts no command.
    NoCommand,
}

#[rustfmt::skip]
static DATA_ROLES: [(FilteredWordSet, DataRole); 5] = [
    define_role("echo printf yes write-output", DataRole::PrintsArguments),
    define_role("tee sponge", DataRole::WritesStdin),
    define_role("set-content add-content out-file new-item tee-object", DataRole::WritesArguments),
    define_role("sed perl yq", DataRole::EditsInPlace),
    define_role("git grep rg ls cat cd mkdir cp mv rm man which", DataRole::NoCommand),
];

const fn define_role(programs: &'static str, role: DataRole) -> (FilteredWordSet, DataRole) {
    (FilteredWordSet::new(WordSet::new(programs)), role)
}

/// Substrings of the calls that write a file in Python, JavaScript, Ruby, PHP and .NET.
pub const FILE_WRITE_CALLS: [&str; 10] = [
    "write",
    "appendFile",
    "dump(",
    "set_key(",
    "file=",
    "file_put_contents",
    ".puts",
    "WriteAll",
    "AppendAll",
    "createWriteStream",
];

/// Returns the rows for the program that `word` names.
pub fn find_syntaxes(word: &str) -> impl Iterator<Item = &'static CredentialSyntax> {
    let program = HashedWord::new(strip_program_qualifiers(word));
    SYNTAXES
        .iter()
        .filter(move |syntax| syntax.programs.contains_ignoring_case(program))
}

pub fn find_data_role(word: &str) -> Option<DataRole> {
    let program = HashedWord::new(strip_program_qualifiers(word));
    let (_, role) = DATA_ROLES
        .iter()
        .find(|(programs, _)| programs.contains_ignoring_case(program))?;
    Some(*role)
}

/// Returns true if `word` names a program that takes a credential or can write a file.
pub fn is_relevant(word: &str) -> bool {
    find_syntaxes(word).next().is_some()
        || matches!(
            find_data_role(word),
            Some(DataRole::WritesStdin | DataRole::WritesArguments | DataRole::EditsInPlace)
        )
}

/// Returns `word` without its directory, package version and Windows extension.
fn strip_program_qualifiers(word: &str) -> &str {
    if !word
        .bytes()
        .any(|byte| matches!(byte, b'/' | b'\\' | b'@' | b'.'))
    {
        return word;
    }
    let file_name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    match file_name.split_once(['@', '.']) {
        Some((stem, "exe" | "EXE" | "cmd" | "bat" | "ps1")) => stem,
        Some((package, _)) if file_name[package.len()..].starts_with('@') => package,
        _ => file_name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_names_its_source() {
        for row in SYNTAXES {
            assert!(!row.checked_against.is_empty(), "{}", row.subcommand);
        }
    }
}
