//! The settings of a user or an operator, as opposed to a project's.

use serde::Deserialize;

use crate::ModelSettings;

/// `config.toml` in the data folder: what only the user, never a project, may decide.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserSettings {
    pub allow_install_network: bool,
    /// Overrides of the sandbox's limits.
    pub limits: toml::Table,
    pub bridge: BridgeSettings,
    pub model: ModelSettings,
    pub vault: VaultSettings,
}

/// `[vault]` in `config.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VaultSettings {
    /// The mail server for notices, as a URL without its password.
    pub smtp: Option<String>,
    pub mail_from: Option<String>,
    /// The domains on a private network that a server may call with a secret.
    pub private_domains: Vec<String>,
}

/// `[bridge]` in `config.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BridgeSettings {
    /// For patches that come over MCP, in place of `strict`: a built-in policy, or a file from the data folder.
    pub policy: Option<String>,
    /// Seconds that a call waits for its work before it answers `running`.
    pub wait: Option<u64>,
}
