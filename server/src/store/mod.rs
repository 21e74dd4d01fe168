//! The SQLite database: tokens, sessions, jobs, their progress, and an index of proofs.

mod events;
mod jobs;
mod listing;
mod sessions;
mod tokens;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, Row, TransactionBehavior};
use serde::de::DeserializeOwned;

pub(crate) use self::jobs::{Conclusion, NewJob};
pub(crate) use self::listing::{Filter, Totals};
pub(crate) use self::sessions::SESSION_LIFETIME;
pub(crate) use self::tokens::Caller;
use crate::{Failure, Result};

/// Stands in the `verdict` column for a proof that is `proven` and has a refusal.
const REFUSED: &str = "refused";
/// Each takes the database from the version that is its index to the next.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
/// `fixseal token` writes while the server runs.
const WAIT_FOR_OTHER_WRITER: Duration = Duration::from_secs(30);

pub(crate) struct Store(Mutex<Connection>);

impl Store {
    pub(crate) fn open(file: &Path) -> Result<Self> {
        let open = || {
            let mut db = Connection::open(file)?;
            db.busy_timeout(WAIT_FOR_OTHER_WRITER)?;
            db.execute_batch("pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on;")?;
            let upgrade = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let version: u32 = upgrade.pragma_query_value(None, "user_version", |row| row.get(0))?;
            for (next, migration) in (1_u32..).zip(MIGRATIONS).skip(version as usize) {
                upgrade.execute_batch(migration)?;
                upgrade.pragma_update(None, "user_version", next)?;
            }
            upgrade.commit()?;
            Ok::<_, rusqlite::Error>((db, version))
        };
        let (db, version) =
            open().map_err(|error| Failure::new("storage", format!("cannot open {}: {error}", file.display())))?;
        if version as usize > MIGRATIONS.len() {
            let message =
                format!("{} has version {version}, from a newer fixseal, and was left as it is", file.display());
            return Err(Failure::new("newer_store", message));
        }
        Ok(Self(Mutex::new(db)))
    }

    /// Other tasks move to another thread while the disk is busy.
    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let outcome = tokio::task::block_in_place(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)));
        outcome.map_err(|error| Failure::new("storage", format!("the database failed: {error}")))
    }
}

/// A column that holds the JSON name of an enum's variant.
fn variant<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    let name = row.get::<_, Option<String>>(column)?;
    serde_json::from_value(name.into()).map_err(|error| rusqlite::types::FromSqlError::Other(error.into()).into())
}
