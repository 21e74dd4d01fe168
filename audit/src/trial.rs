//! Trying one database in the sandbox.

use fixseal_project::{Entry, Mode, RelPath, ScanSettings, Tree, UserSettings};
use fixseal_proof::Digest;
use fixseal_reproducer::app::AppTest;
use fixseal_reproducer::{Lab, Reproduction, Subject};
use fixseal_sandbox::Limits;
use fixseal_scanner::database::Database;
use fixseal_scanner::{Files, ScannedDatabase};
use serde::{Deserialize, Serialize};

use crate::footprint::{Footprint, inputs, supabase_files};
use crate::{Error, Result, Rig};

/// What the sandbox showed of a database, or of one finding in app code. It holds for as long as the key stays the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// The database's root, or the finding's fingerprint.
    pub(crate) subject: String,
    pub(crate) key: Digest,
    pub(crate) reproduction: Reproduction,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) test: Option<AppTest>,
}

/// Changes with anything that could change what a trial shows.
pub(crate) fn key(files: &dyn Files, database: &Database, settings: &ScanSettings) -> Digest {
    let parts = (
        env!("CARGO_PKG_VERSION"),
        (&database.root, &database.files, &database.exposed_schemas),
        &settings.public_tables,
        Footprint::of(files, inputs(files, database)),
    );
    Digest::of(serde_json::to_vec(&parts).expect("a key is plain data"))
}

/// The lab stays open for writing fixes.
pub(crate) async fn open(
    files: &dyn Files,
    scanned: &ScannedDatabase,
    settings: &ScanSettings,
    user: &UserSettings,
    rig: &Rig,
) -> Result<(Lab, Trial)> {
    let ScannedDatabase { database, schema, findings, .. } = scanned.clone();
    let tree = copy(files, &database)?;
    let (root, key) = (database.root.clone(), key(&tree, &database, settings));
    let limits = Limits::default().with_overrides(&user.limits)?;
    let subject = Subject { tree, database, schema, findings, settings: settings.clone() };
    // The engine's futures are large, and every caller would hold a copy on its stack.
    let (lab, reproduction) = Box::pin(Lab::reproduce(&rig.docker().0, subject, limits, &rig.details())).await?;
    Ok((lab, Trial { subject: root, key, reproduction, test: None }))
}

/// Only what the lab reads, so that the size of the rest of the project costs nothing.
pub(crate) fn copy(files: &dyn Files, database: &Database) -> Result<Tree> {
    let entry = |path: &str| {
        let text = files.read_text(path).map_err(Error::io("read", path.as_ref()))?;
        Ok((RelPath::new(path)?, Entry::from_bytes(Mode::File, text)))
    };
    let beside = supabase_files(files, database).filter_map(|path| entry(path).ok()).map(Ok);
    database.files.iter().map(|path| entry(path)).chain(beside).collect()
}

/// How progress names a database.
pub(crate) fn title(database: &Database) -> String {
    let files =
        if database.files.len() == 1 { "1 SQL file".to_owned() } else { format!("{} SQL files", database.files.len()) };
    let place = if database.root.is_empty() { String::new() } else { format!(" of {}", database.root) };
    format!("{files}{place} on PostgreSQL, as a visitor and as two users")
}
