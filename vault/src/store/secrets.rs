//! The table of secrets.

use rusqlite::{Params, Row};

use super::{Db, parse};
use crate::{Result, Secret};

/// A row. Until its value has been opened, nothing shows that its record is the one that was written.
pub(crate) struct Sealed {
    pub(crate) secret: Secret,
    /// The bytes that `secret` was read from.
    pub(crate) record: String,
    pub(crate) wrapped_key: Vec<u8>,
    pub(crate) value: Vec<u8>,
}

impl Db<'_> {
    /// In the order in which they were made.
    pub(crate) fn named(self, name: &str) -> Result<Vec<Sealed>> {
        self.sealed("select * from secrets where name = ? order by rowid", [name], |_| true)
    }

    /// By name.
    pub(crate) fn chosen(self, is_wanted: impl Fn(&Secret) -> bool) -> Result<Vec<Sealed>> {
        self.sealed("select * from secrets order by name, rowid", (), is_wanted)
    }

    /// By name, deleted ones too.
    pub(crate) fn secrets(self) -> Result<Vec<Secret>> {
        self.records("a secret", "select record from secrets order by name, rowid", ())
    }

    pub(crate) fn count_secrets(self) -> Result<usize> {
        self.count("select count(*) from secrets", ())
    }

    pub(crate) fn put(self, Sealed { record, wrapped_key, value, .. }: &Sealed) -> Result<()> {
        let sql = "insert into secrets (record, wrapped_key, value) values (?1, ?2, ?3)
                   on conflict (id) do update set record = ?1, wrapped_key = ?2, value = ?3";
        self.run(sql, (record, wrapped_key, value)).map(drop)
    }

    pub(crate) fn purge(self, id: &str) -> Result<()> {
        self.run("delete from secrets where id = ?", [id]).map(drop)
    }

    fn sealed(self, sql: &str, params: impl Params, is_wanted: impl Fn(&Secret) -> bool) -> Result<Vec<Sealed>> {
        let read = |row: &Row| -> Result<Option<Sealed>> {
            let (name, record): (String, String) = (row.get("name")?, row.get("record")?);
            let Some(secret) = Some(parse(&name, &record)?).filter(&is_wanted) else { return Ok(None) };
            Ok(Some(Sealed { secret, record, wrapped_key: row.get("wrapped_key")?, value: row.get("value")? }))
        };
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.filter_map(Result::transpose).collect()
    }
}
