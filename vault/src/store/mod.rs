//! The SQLite database, `vault.db`.

mod log;
mod records;
mod secrets;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::secrets::Sealed;
use crate::{Error, Result, lock, to_json};

/// Each takes the database from the version that is its index to the next.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
pub(crate) const FORMAT: usize = MIGRATIONS.len();
const WAIT_FOR_OTHER_WRITER: Duration = Duration::from_secs(60);

/// The queries, inside a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Db<'a>(pub(crate) &'a Connection);

pub(crate) fn connect(folder: &Path) -> Result<Connection> {
    // SQLite does not wait for another process that is changing the journal's mode.
    let _lock = lock(&folder.join("lock"))?;
    let file = folder.join("vault.db");
    // Closing a file drops this process's locks on it, so one that exists is left to SQLite.
    if !file.exists() {
        File::options().append(true).create(true).mode(0o600).open(&file).map_err(Error::io("create", &file))?;
    }
    let mut db = Connection::open(&file)?;
    db.busy_timeout(WAIT_FOR_OTHER_WRITER)?;
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > FORMAT {
        return Err(Error::Newer(file.display().to_string()));
    }
    db.execute_batch("pragma journal_mode = wal; pragma synchronous = full; pragma secure_delete = on;")?;
    for (next, migration) in (1_u32..).zip(MIGRATIONS).skip(version as usize) {
        let upgrade = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        upgrade.execute_batch(migration)?;
        upgrade.pragma_update(None, "user_version", next)?;
        upgrade.commit()?;
    }
    Ok(db)
}

impl Db<'_> {
    pub(crate) fn undone_on_failure<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.0.execute_batch("savepoint work")?;
        let outcome = work();
        // After a full disk SQLite has undone the whole transaction, and the first error says why.
        if outcome.is_err() && self.0.is_autocommit() {
            return outcome;
        }
        self.0.execute_batch(if outcome.is_ok() { "release work" } else { "rollback to work; release work" })?;
        outcome
    }

    pub(crate) fn singleton<T: DeserializeOwned>(self, name: &str) -> Result<Option<T>> {
        self.record(&format!("the vault's {name}"), "select record from singletons where name = ?", [name])
    }

    pub(crate) fn put_singleton(self, name: &str, record: &impl Serialize) -> Result<()> {
        self.run("insert or replace into singletons values (?, ?)", (name, to_json(record))).map(drop)
    }

    fn record<T: DeserializeOwned>(self, what: &str, sql: &str, params: impl Params) -> Result<Option<T>> {
        let text: Option<String> = self.0.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?;
        text.map(|text| parse(what, &text)).transpose()
    }

    fn records<T: DeserializeOwned>(self, what: &str, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        statement.query_and_then(params, |row| parse(what, &row.get::<_, String>(0)?))?.collect()
    }

    fn run(self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    fn count(self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, |row| row.get::<_, u32>(0))? as usize)
    }
}

fn parse<T: DeserializeOwned>(what: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|_| Error::Damaged(what.to_owned()))
}
