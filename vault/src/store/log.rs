//! The table of the access log.

use serde::{Deserialize, Serialize};

use super::{Db, parse};
use crate::log::chain;
use crate::operations::{LogCheck, ReadLog};
use crate::{Entry, LogLine, Result, to_json};

const HEAD: &str = "log head";

/// Kept apart from the lines, so that removing the last of them shows.
#[derive(Default, Serialize, Deserialize)]
struct Head {
    number: i64,
    hash: String,
}

impl Db<'_> {
    pub(crate) fn append(self, entry: &Entry) -> Result<()> {
        let (last, entry) = (self.singleton::<Head>(HEAD)?.unwrap_or_default(), to_json(entry));
        let head = Head { number: last.number + 1, hash: chain(&last.hash, last.number + 1, entry.as_bytes()) };
        self.run("insert into log values (?, ?, ?)", (head.number, entry, &head.hash))?;
        self.put_singleton(HEAD, &head)
    }

    pub(crate) fn log_length(self) -> Result<i64> {
        Ok(self.singleton::<Head>(HEAD)?.unwrap_or_default().number)
    }

    /// The newest first.
    pub(crate) fn log(self, filter: &ReadLog, limit: u32) -> Result<Vec<LogLine>> {
        let sql = "select number, entry, hash from log
                   where number < ?1 and (?2 is null or ?2 in (entry ->> 'secret', entry ->> 'secret_id'))
                   and (not ?3 or entry ->> 'outcome' <> 'ok') order by number desc limit ?4";
        let read = |row: &rusqlite::Row| {
            let (number, entry, hash): (i64, String, String) = row.try_into()?;
            Ok(LogLine { number, entry: parse(&format!("line {number} of the log"), &entry)?, hash })
        };
        let params = (filter.before.unwrap_or(i64::MAX), &filter.secret, filter.refusals, limit);
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    pub(crate) fn check_log(self, earlier_head: Option<&str>) -> Result<LogCheck> {
        let mut statement = self.0.prepare("select number, cast(entry as blob), hash from log order by number")?;
        let (mut rows, mut sound, mut problem) = (statement.query(())?, Head::default(), None);
        let mut missing_head = earlier_head;
        while let Some(row) = rows.next()? {
            let (number, entry, hash): (i64, Vec<u8>, String) = row.try_into()?;
            if number != sound.number + 1 {
                problem = Some(format!("line {} is missing", sound.number + 1));
            } else if hash != chain(&sound.hash, number, &entry) {
                problem = Some(format!("line {number} was changed"));
            }
            if problem.is_some() {
                break;
            }
            missing_head.take_if(|wanted| wanted.trim().eq_ignore_ascii_case(&hash));
            sound = Head { number, hash };
        }
        let is_cut = self.singleton::<Head>(HEAD)?.unwrap_or_default().hash != sound.hash;
        let problem = problem
            .or_else(|| is_cut.then(|| format!("the lines after line {} are missing", sound.number)))
            .or_else(|| missing_head.map(|_| "no line has the earlier head, so the log was written anew".to_owned()));
        Ok(LogCheck { intact: problem.is_none(), lines: sound.number, head: sound.hash, problem })
    }
}
