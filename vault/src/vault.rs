//! The vault of one data folder.

use std::sync::{Arc, Mutex, PoisonError};

use fixseal_project::Home;
use rusqlite::{Connection, TransactionBehavior};

use crate::key::Keys;
use crate::operations::Operation;
use crate::store::{self, Db};
use crate::visit::Visit;
use crate::{Caller, Error, Result, Value, folder, machine, private_folder};

type Courier = Arc<dyn Fn(&Vault) + Send + Sync>;

/// Any number of processes can have it open. Clones share one connection.
#[derive(Clone)]
pub struct Vault {
    pub(crate) home: Home,
    pub(crate) keys: Arc<Keys>,
    connection: Arc<Mutex<Connection>>,
    courier: Courier,
}

impl Vault {
    /// Creates an empty one if there is none. The master key is made with the first secret, and read when one is opened.
    pub fn open(home: &Home) -> Result<Self> {
        let folder = folder(home);
        private_folder(&folder)?;
        let in_a_thread = |vault: &Self| {
            let vault = vault.clone();
            std::thread::spawn(move || vault.deliver_notices());
        };
        Ok(Self {
            home: home.clone(),
            connection: Mutex::new(store::connect(&folder)?).into(),
            keys: Keys::new(folder).into(),
            courier: Arc::new(in_a_thread),
        })
    }

    /// For a process that may exit before a thread has sent its notices. The courier has another process call
    /// [`Self::deliver_notices`].
    pub fn with_courier(self, courier: impl Fn() + Send + Sync + 'static) -> Self {
        Self { courier: Arc::new(move |_| courier()), ..self }
    }

    /// In place of `FIXSEAL_VAULT_PASSPHRASE`.
    pub fn unlock(&self, passphrase: Value) {
        self.keys.set_passphrase(passphrase);
    }

    /// Blocks, for the disk and perhaps the network.
    pub fn perform<O: Operation>(&self, caller: &Caller, operation: O) -> Result<O::Answer> {
        operation.perform(self, caller)
    }

    /// If the work fails, only its lines of the log are kept. Either way they are on the disk before anyone has the
    /// answer, so no value leaves unlogged.
    pub(crate) fn visit<T>(
        &self,
        caller: &Caller,
        mode: &str,
        work: impl FnOnce(&mut Visit) -> Result<T>,
    ) -> Result<T> {
        let (outcome, has_notices) = self.transaction(|db| {
            let mut visit = Visit::begin(self, db, caller, mode)?;
            let outcome = machine::admit(db, caller).and_then(|()| db.undone_on_failure(|| work(&mut visit)));
            // The caller asks for the passphrase, and comes again.
            let has_notices = !matches!(outcome, Err(Error::Locked)) && visit.end(outcome.as_ref().err())?;
            Ok((outcome, has_notices))
        })?;
        if has_notices {
            (self.courier)(self);
        }
        outcome
    }

    pub(crate) fn transaction<T>(&self, work: impl FnOnce(Db) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let answer = work(Db(&transaction))?;
        transaction.commit()?;
        Ok(answer)
    }

    /// Overwrites what the write-ahead log still holds of replaced rows.
    pub(crate) fn scrub(&self) -> Result<()> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(connection.execute_batch("pragma wal_checkpoint(truncate)")?)
    }
}
