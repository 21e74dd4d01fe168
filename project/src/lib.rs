//! A project's files, settings and patches, and the user's data folder.

mod address;
mod archive;
mod document;
mod entry;
mod error;
mod files;
mod home;
mod limits;
mod line_endings;
mod patch;
mod path;
mod project;
mod random;
mod settings;
mod tree;
mod user_settings;

pub use address::{is_confidential, is_loopback};
pub use archive::walk_archive;
pub use document::{Node, Shape, SyntaxError};
pub use entry::{Entry, Mode};
pub use error::{Error, Result, innermost_cause};
pub use files::{
    create_private_folder, decode, decode_exactly, odd_character, read_start, write_atomically, write_privately,
};
pub use home::Home;
pub use patch::Patch;
pub use path::RelPath;
pub use project::Project;
pub use random::random_hex;
pub use settings::ci::CiSettings;
pub use settings::model::{ModelSettings, Provider};
pub use settings::rules::{Certainty, CustomPattern, CustomRule, Grade};
pub use settings::{
    AppSettings, EnvironmentSettings, ProveSettings, ScanSettings, ServiceSettings, Settings, Suppression,
};
pub use tree::Tree;
pub use user_settings::{BridgeSettings, UserSettings, VaultSettings};
