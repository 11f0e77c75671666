//! Irreversible operations, which saving local files cannot undo.

/// The categories of operations that the safety net asks about. Each can be disabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hazard {
    History,
    Databases,
    Containers,
    Cloud,
    System,
    Secrets,
    RemoteCode,
    Publish,
}

impl Hazard {
    pub const ALL: [Hazard; 8] = [
        Hazard::History,
        Hazard::Databases,
        Hazard::Containers,
        Hazard::Cloud,
        Hazard::System,
        Hazard::Secrets,
        Hazard::RemoteCode,
        Hazard::Publish,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Hazard::History => "history",
            Hazard::Databases => "databases",
            Hazard::Containers => "containers",
            Hazard::Cloud => "cloud",
            Hazard::System => "system",
            Hazard::Secrets => "secrets",
            Hazard::RemoteCode => "remote-code",
            Hazard::Publish => "publish",
        }
    }

    pub const fn to_loss(self, clause: &'static str) -> Loss {
        Loss {
            hazard: self,
            description: clause,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loss {
    pub hazard: Hazard,
    /// A verb phrase that describes the operation, such as "drops a database".
    pub description: &'static str,
}

/// Applies only if the output is returned to the agent. Passing a credential to another program is
/// normal use.
pub const PRINTS_CREDENTIAL: Loss = Hazard::Secrets.to_loss("prints a credential");

pub const REPLACES_REMOTE_STATE: Loss =
    Hazard::Cloud.to_loss("replaces a database or the settings on another machine");

/// Returns true if `path` names server-side state that a deployment does not recreate.
pub fn is_state_file(path: &str) -> bool {
    [".env", ".db", ".sqlite", ".sqlite3", "/authorized_keys"]
        .iter()
        .any(|suffix| path.ends_with(suffix))
}
