//! The master key, which wraps each secret's data key.

mod cipher;
mod keyring;
mod place;
mod transit;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::cipher::{Bytes, Key};
pub use self::place::KeyChoice;
pub(crate) use self::place::Place;
use self::transit::Transit;
pub use self::transit::TransitKey;
use crate::store::{Db, Sealed};
use crate::{Error, Result, Secret, Value, random_id, to_json};

pub const PASSPHRASE_VARIABLE: &str = "FIXSEAL_VAULT_PASSPHRASE";
/// What opens the whole vault, and so is kept from a command that is given some of its secrets.
pub const KEY_VARIABLES: [&str; 4] =
    [PASSPHRASE_VARIABLE, transit::TOKEN_VARIABLES[0], crate::notice::PASSWORD_VARIABLE, crate::machine::KEY_VARIABLE];
const RECORD: &str = "master key";
const CHECK: &str = "fixseal check";

/// Says where the master key is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyRecord {
    pub(crate) id: String,
    pub(crate) place: Place,
    pub(crate) created_at: Timestamp,
    /// A wrapped key that wraps nothing. It tells a wrong master key from a damaged secret.
    #[serde(with = "hex")]
    check: Vec<u8>,
}

pub(crate) struct MasterKey {
    id: String,
    wrapper: Wrapper,
}

enum Wrapper {
    Held(Key),
    Transit(Transit),
}

/// Loads the master key once, and again after any process has rotated it.
pub(crate) struct Keys {
    folder: PathBuf,
    state: Mutex<State>,
}

struct State {
    passphrase: Option<Value>,
    loaded: Option<Arc<MasterKey>>,
}

impl KeyRecord {
    pub(crate) fn read(db: Db) -> Result<Option<Self>> {
        db.singleton(RECORD)
    }
}

impl Keys {
    pub(crate) fn new(folder: PathBuf) -> Self {
        let passphrase = std::env::var(PASSPHRASE_VARIABLE).ok().filter(|text| !text.is_empty()).map(Value::from);
        Self { folder, state: State { passphrase, loaded: None }.into() }
    }

    pub(crate) fn set_passphrase(&self, passphrase: Value) {
        self.state().passphrase = Some(passphrase);
    }

    /// A vault without one gets one in a file.
    pub(crate) fn current(&self, db: Db) -> Result<Arc<MasterKey>> {
        let Some(record) = KeyRecord::read(db)? else {
            return match db.count_secrets()? {
                0 => self.create(db, &KeyChoice::File, Timestamp::now()).map(|(_, key)| key),
                _ => Err(Error::Damaged("the vault's master key".to_owned())),
            };
        };
        let mut state = self.state();
        if let Some(key) = state.loaded.as_ref().filter(|key| key.id == record.id) {
            return Ok(key.clone());
        }
        let wrapper = record.place.load(&record.id, &self.folder, state.passphrase.as_ref())?;
        if wrapper.unwrap_all(&[(CHECK.to_owned(), &record.check)])?.pop().flatten().is_none() {
            return Err(Error::WrongKey(record.place.key_in_words(&record.id, &self.folder)));
        }
        Ok(state.loaded.insert(MasterKey { id: record.id, wrapper }.into()).clone())
    }

    /// The key is in its place before the transaction names it, so a kill leaves at worst an unused key.
    pub(crate) fn create(&self, db: Db, choice: &KeyChoice, now: Timestamp) -> Result<(KeyRecord, Arc<MasterKey>)> {
        let id = random_id();
        let (place, wrapper) = Place::create(choice, &id, &self.folder)?;
        let check = wrapper.wrap_all(&[(CHECK.to_owned(), &Key::random())])?.remove(0);
        let created_at = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let (record, key) =
            (KeyRecord { id: id.clone(), place, created_at, check }, Arc::new(MasterKey { id, wrapper }));
        db.put_singleton(RECORD, &record)?;
        self.state().loaded = Some(key.clone());
        Ok((record, key))
    }

    pub(crate) fn discard(&self, record: &KeyRecord) -> Result<()> {
        record.place.discard(&record.id, &self.folder)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl MasterKey {
    /// Each write gets a new data key.
    pub(crate) fn seal(&self, secrets: &[(Secret, Value)]) -> Result<Vec<Sealed>> {
        let keys: Vec<_> = secrets.iter().map(|_| Key::random()).collect();
        let wishes: Vec<_> = secrets.iter().zip(&keys).map(|((secret, _), key)| (key_context(secret), key)).collect();
        let seal = |(((secret, value), key), wrapped_key): ((&(Secret, Value), &Key), _)| {
            let record = to_json(secret);
            Sealed { secret: secret.clone(), value: key.seal(&record, value.expose().as_bytes()), record, wrapped_key }
        };
        Ok(secrets.iter().zip(&keys).zip(self.wrapper.wrap_all(&wishes)?).map(seal).collect())
    }

    pub(crate) fn open(&self, sealed: &[Sealed]) -> Result<Vec<Result<Value>>> {
        let open = |(sealed, key): (&Sealed, Result<Key>)| {
            let plain = key?.open(&sealed.record, &sealed.value);
            plain.and_then(|plain| str::from_utf8(&plain).ok().map(Value::from)).ok_or_else(|| damage(sealed))
        };
        Ok(sealed.iter().zip(self.data_keys(sealed)?).map(open).collect())
    }

    /// Opens no value. `next` is asked for only once every data key is in hand.
    pub(crate) fn rewrap(
        &self,
        sealed: &mut [Sealed],
        next: impl FnOnce() -> Result<(KeyRecord, Arc<Self>)>,
    ) -> Result<KeyRecord> {
        let keys = self.data_keys(sealed)?.into_iter().collect::<Result<Vec<_>>>()?;
        let wishes: Vec<_> = sealed.iter().zip(&keys).map(|(sealed, key)| (key_context(&sealed.secret), key)).collect();
        let (record, next) = next()?;
        sealed.iter_mut().zip(next.wrapper.wrap_all(&wishes)?).for_each(|(sealed, new)| sealed.wrapped_key = new);
        Ok(record)
    }

    fn data_keys(&self, sealed: &[Sealed]) -> Result<Vec<Result<Key>>> {
        let wrapped: Vec<_> = sealed.iter().map(|it| (key_context(&it.secret), it.wrapped_key.as_slice())).collect();
        let key = |(bytes, sealed): (Option<Bytes>, _)| {
            bytes.and_then(|it| Key::from_bytes(&it)).ok_or_else(|| damage(sealed))
        };
        Ok(self.wrapper.unwrap_all(&wrapped)?.into_iter().zip(sealed).map(key).collect())
    }
}

impl Wrapper {
    fn wrap_all(&self, keys: &[(String, &Key)]) -> Result<Vec<Vec<u8>>> {
        match self {
            Self::Held(master) => Ok(keys.iter().map(|(context, key)| master.seal(context, &*key.0)).collect()),
            Self::Transit(transit) => transit.wrap_all(keys),
        }
    }

    fn unwrap_all(&self, wrapped: &[(String, &[u8])]) -> Result<Vec<Option<Bytes>>> {
        match self {
            Self::Held(master) => Ok(wrapped.iter().map(|(context, key)| master.open(context, key)).collect()),
            Self::Transit(transit) => transit.unwrap_all(wrapped),
        }
    }
}

fn key_context(secret: &Secret) -> String {
    format!("fixseal data key {}", secret.id)
}

fn damage(sealed: &Sealed) -> Error {
    Error::Damaged(sealed.secret.label())
}
