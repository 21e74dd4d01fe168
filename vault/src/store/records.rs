//! The small tables: rules, sessions, machines, tips and notices.

use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::{Db, parse};
use crate::notice::Notice;
use crate::{Machine, Result, Rule, Session, to_json};

impl Db<'_> {
    /// In order of priority.
    pub(crate) fn rules(self) -> Result<Vec<Rule>> {
        let mut rules: Vec<Rule> = self.records("a rule", "select json_set(record, '$.id', id) from rules", ())?;
        rules.sort_by_key(|rule| (rule.action, rule.id));
        Ok(rules)
    }

    /// Gives its id, which no other rule ever has.
    pub(crate) fn add_rule(self, rule: &Rule) -> Result<i64> {
        self.run("insert into rules (record) values (?)", [to_json(rule)]).map(|_| self.0.last_insert_rowid())
    }

    pub(crate) fn remove_rule(self, id: i64) -> Result<()> {
        self.run("delete from rules where id = ?", [id]).map(drop)
    }

    pub(crate) fn session(self, holder: &str) -> Result<Option<Session>> {
        self.record("a session", "select record from sessions where holder = ?", [holder])
    }

    pub(crate) fn sessions(self) -> Result<Vec<Session>> {
        self.records("a session", "select record from sessions order by holder", ())
    }

    pub(crate) fn put_session(self, session: &Session) -> Result<()> {
        self.run("insert or replace into sessions values (?, ?)", (&session.holder, to_json(session))).map(drop)
    }

    pub(crate) fn remove_session(self, holder: &str) -> Result<()> {
        self.run("delete from sessions where holder = ?", [holder]).map(drop)
    }

    pub(crate) fn machine(self, holder: &str, key_hash: &str) -> Result<Option<Machine>> {
        self.record("a machine", "select record from machines where holder = ? and key_hash = ?", [holder, key_hash])
    }

    /// The newest first.
    pub(crate) fn machines(self) -> Result<Vec<Machine>> {
        self.records("a machine", "select record from machines order by rowid desc", ())
    }

    pub(crate) fn add_machine(self, holder: &str, key_hash: &str, machine: &Machine) -> Result<()> {
        self.run("insert into machines values (?, ?, ?)", (holder, key_hash, to_json(machine))).map(drop)
    }

    pub(crate) fn update_machine(self, machine: &Machine) -> Result<()> {
        self.run("update machines set record = ? where record ->> 'id' = ?", (to_json(machine), &machine.id)).map(drop)
    }

    /// Forgets all but the newest of a holder's machines that wait.
    pub(crate) fn trim_pending_machines(self, holder: &str, kept: u32) -> Result<()> {
        let sql = "delete from machines where rowid in (select rowid from machines
                   where holder = ? and record ->> 'state' = 'pending' order by rowid desc limit -1 offset ?)";
        self.run(sql, (holder, kept)).map(drop)
    }

    /// Those of this conversation, or since this time, whichever are more.
    pub(crate) fn count_tips(self, holder: &str, conversation: &str, since: Option<Timestamp>) -> Result<usize> {
        let sql = "select max(count(*) filter (where conversation = ?2), count(*) filter (where time >= ?3))
                   from tips where holder = ?1";
        self.count(sql, (holder, conversation, since.map(Timestamp::as_second)))
    }

    pub(crate) fn has_tipped(self, holder: &str, secret_id: &str, since: Timestamp) -> Result<bool> {
        let sql = "select count(*) from tips where holder = ? and secret_id = ? and time > ?";
        Ok(self.count(sql, (holder, secret_id, since.as_second()))? > 0)
    }

    pub(crate) fn add_tip(self, holder: &str, conversation: &str, secret_id: &str, now: Timestamp) -> Result<()> {
        self.run("insert into tips values (?, ?, ?, ?)", (holder, conversation, secret_id, now.as_second())).map(drop)
    }

    pub(crate) fn queue(self, notice: &Notice) -> Result<()> {
        self.run("insert into notices (record) values (?)", [to_json(notice)]).map(drop)
    }

    /// The oldest that nobody is sending, with its id and the number of this attempt.
    pub(crate) fn take_notice(self, now: Timestamp, until: Timestamp) -> Result<Option<(i64, u32, Notice)>> {
        let sql = "update notices set attempts = attempts + 1, taken_until = ?2
                   where id = (select min(id) from notices where taken_until <= ?1) returning id, attempts, record";
        let read = |row: &rusqlite::Row| <(i64, u32, String)>::try_from(row);
        let taken = self.0.query_row(sql, (now.as_second(), until.as_second()), read).optional()?;
        taken.map(|(id, attempt, record)| Ok((id, attempt, parse("a notice", &record)?))).transpose()
    }

    pub(crate) fn remove_notice(self, id: i64) -> Result<()> {
        self.run("delete from notices where id = ?", [id]).map(drop)
    }
}
