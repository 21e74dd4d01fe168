//! Browsers' sessions. Each stands for a token, and ends with it.

use fixseal_project::random_hex;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, Row};

use super::tokens::{hash, token};
use super::{Caller, Store};
use crate::{Result, now, time};

pub(crate) const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(12);
/// A team may share one token. Past this, its oldest session ends.
const SESSIONS_OF_A_TOKEN: u32 = 200;

impl Store {
    /// Gives the secret, of which only the hash is kept.
    pub(crate) fn start_session(&self, caller: &Caller, start: Timestamp) -> Result<String> {
        let (secret, end) = (random_hex::<32>(), time(start + SESSION_LIFETIME));
        let tidy = "delete from sessions where expires_at <= ? \
                    or number in (select number from sessions where token = ? order by number desc limit -1 offset ?)";
        let add = "insert into sessions (hash, token, expires_at) values (?, ?, ?)";
        self.with(|db| {
            db.execute(tidy, (now(), caller.id, SESSIONS_OF_A_TOKEN - 1))?;
            db.execute(add, (hash(&secret), caller.id, end))
        })?;
        Ok(secret)
    }

    pub(crate) fn session(&self, secret: &str) -> Result<Option<Caller>> {
        self.session_with_hash(&hash(secret))
    }

    pub(crate) fn end_session(&self, caller: &Caller) -> Result<()> {
        self.with(|db| db.execute("delete from sessions where hash = ?", [&caller.session]).map(drop))
    }

    pub(super) fn session_with_hash(&self, hash: &str) -> Result<Option<Caller>> {
        let sql = "select tokens.* from sessions join tokens on tokens.id = sessions.token \
                   where sessions.hash = ? and expires_at > ? and revoked_at is null";
        let caller = |row: &Row| Ok(Caller { id: row.get("id")?, token: token(row)?, session: Some(hash.to_owned()) });
        self.with(|db| db.prepare_cached(sql)?.query_row((hash, now()), caller).optional())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn a_session_ends_with_its_time_with_sign_out_and_as_the_oldest_of_too_many() {
        let store = Store::open(Path::new(":memory:")).unwrap();
        let admin = store.caller(&store.first_admin_token().unwrap().unwrap().token).unwrap().unwrap();
        let start = |age| store.start_session(&admin, Timestamp::now() - age).unwrap();
        let lasts = |secret: &str| store.session(secret).unwrap().is_some();
        let [oldest, left] = [SESSION_LIFETIME - SignedDuration::from_hours(1), SignedDuration::ZERO].map(start);
        assert!(!lasts(&start(SESSION_LIFETIME)));

        let following = store.session(&left).unwrap().unwrap();
        assert!(!store.is_revoked(&following).unwrap());
        store.end_session(&following).unwrap();
        assert!(!lasts(&left) && store.is_revoked(&following).unwrap() && !store.is_revoked(&admin).unwrap());

        let others: Vec<_> = (1..SESSIONS_OF_A_TOKEN).map(|_| start(SignedDuration::ZERO)).collect();
        assert!(lasts(&oldest));
        start(SignedDuration::ZERO);
        assert!(!lasts(&oldest) && lasts(&others[0]));
    }
}
