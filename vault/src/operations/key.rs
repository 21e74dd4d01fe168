//! Replacing the master key.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::key::{KeyRecord, Place};
use crate::{Caller, Error, KeyChoice, Result, Vault, Witness};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyInfo {
    pub id: String,
    /// `file`, `keyring`, `passphrase` or `transit`.
    pub place: String,
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize)]
pub struct Rotated {
    pub key: KeyInfo,
    /// How many data keys were wrapped anew.
    pub secrets: usize,
    /// Why the old key, which opens only backups now, is still in its place.
    pub warning: Option<String>,
}

impl KeyInfo {
    pub(super) fn of(record: &KeyRecord) -> Self {
        Self { id: record.id.clone(), place: record.place.name().to_owned(), created_at: record.created_at }
    }
}

impl Vault {
    /// Wraps every data key with a new master key, in one transaction. Without a choice the new key goes where the old
    /// one is, unless that is a passphrase.
    pub fn rotate_key(&self, caller: &Caller, choice: Option<KeyChoice>) -> Result<Rotated> {
        let (old, new, secrets) = self.visit(caller, "rotate_key", |visit| {
            let (old, mut sealed) = (KeyRecord::read(visit.db)?, visit.db.chosen(|_| true)?);
            let in_place = match old.as_ref().map(|old| &old.place) {
                None | Some(Place::File) => Some(KeyChoice::File),
                Some(Place::Keyring) => Some(KeyChoice::Keyring),
                Some(Place::Transit(key)) => Some(KeyChoice::Transit(key.clone())),
                Some(Place::Passphrase { .. }) => None,
            };
            let choice = choice.or(in_place).ok_or_else(|| Error::Usage("give the new passphrase".to_owned()))?;
            let new = if sealed.is_empty() {
                self.keys.create(visit.db, &choice, caller.now)?.0
            } else {
                visit.require(
                    Witness::Acknowledged,
                    "replace the master key, without which older backups do not open",
                )?;
                visit.key()?.rewrap(&mut sealed, || self.keys.create(visit.db, &choice, caller.now))?
            };
            sealed.iter().try_for_each(|sealed| visit.db.put(sealed))?;
            visit.note_event(format!("key {} ({})", new.id, new.place.name()));
            Ok((old, new, sealed.len()))
        })?;
        self.scrub()?;
        let warning =
            old.and_then(|old| self.keys.discard(&old).err()).map(|error| format!("the old key stays: {error}"));
        Ok(Rotated { key: KeyInfo::of(&new), secrets, warning })
    }
}
