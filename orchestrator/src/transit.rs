//! A proof as a tree of files: unsigned from a worker to the server, and signed from there to a client.

use std::collections::BTreeMap;

use fixseal_project::{Entry, Mode, RelPath, Tree, decode};
use fixseal_proof::{Bundle, Digest, PublicKey, Record, ServiceRecord, judge};

use crate::folder::{BUNDLE, PUBLIC_KEY, SUMMARY};
use crate::stored::MAX_FILE_BYTES;
use crate::{Destination, Error, Result, StoredProof, Unsigned};

const RECORD: &str = "record.json";
const MAX_ID_BYTES: usize = 64;

impl Unsigned {
    /// Adds the record and the files to `tree`, below `folder`.
    pub fn pack(self, folder: &str, tree: &mut Tree) -> Result<()> {
        let record = serde_json::to_vec(&self.record).expect("a record is plain data");
        for (name, bytes) in self.files.into_iter().chain([(RECORD.to_owned(), record)]) {
            tree.insert(RelPath::new(&format!("{folder}/{name}"))?, Entry::from_bytes(Mode::File, bytes));
        }
        Ok(())
    }

    /// Refuses a verdict that does not follow from the evidence.
    pub fn unpack(tree: &Tree, folder: &str) -> Result<Self> {
        let mut files = files_below(tree, folder)?;
        let record: Record = serde_json::from_slice(&files.remove(RECORD).unwrap_or_default()).map_err(refuse)?;
        check_id(&record.id)?;
        if judge(&record.evidence, &record.policy) != record.judgement {
            return Err(refuse("its verdict does not follow from its evidence"));
        }
        files.retain(|name, _| ![BUNDLE, PUBLIC_KEY, SUMMARY].contains(&name.as_str()));
        Ok(Self { record, files })
    }

    /// Whether one of its files has these contents.
    pub fn holds(&self, digest: Digest) -> bool {
        self.files.values().any(|bytes| Digest::of(bytes) == digest)
    }

    pub fn made_for(mut self, service: ServiceRecord) -> Self {
        self.record.service = Some(service);
        self
    }
}

/// A downloaded proof whose signature and files have been checked.
pub struct Received {
    pub record: Record,
    bundle: Bundle,
    files: BTreeMap<String, Vec<u8>>,
}

impl Received {
    pub fn unpack(tree: &Tree, folder: &str, key: &PublicKey) -> Result<Self> {
        let mut sent = files_below(tree, folder)?;
        let json = sent.remove(BUNDLE).unwrap_or_default();
        let bundle = Bundle::parse(&decode(&json)).map_err(refuse)?;
        let record = bundle.verify(std::slice::from_ref(key)).map_err(refuse)?;
        check_id(&record.id)?;
        let mut files = BTreeMap::from([(BUNDLE.to_owned(), json), (PUBLIC_KEY.to_owned(), key.to_pem().into_bytes())]);
        for (name, digest) in &record.files {
            let bytes = sent.remove(name).filter(|bytes| Digest::of(bytes) == *digest);
            files.insert(name.clone(), bytes.ok_or_else(|| refuse(format!("{name} is not the file that was signed")))?);
        }
        Ok(Self { record, bundle, files })
    }

    pub fn store(self, destination: &Destination) -> Result<StoredProof> {
        StoredProof::write(self.record, self.bundle, &self.files, destination)
    }
}

impl StoredProof {
    /// For another key to sign.
    pub fn into_unsigned(self) -> Result<Unsigned> {
        let files = self.record.files.keys().map(|name| Ok((name.clone(), self.file(name)?))).collect::<Result<_>>()?;
        Ok(Unsigned { record: self.record, files })
    }
}

fn files_below(tree: &Tree, folder: &str) -> Result<BTreeMap<String, Vec<u8>>> {
    let prefix = format!("{folder}/");
    let files = tree.iter().filter_map(|(path, entry)| Some((path.as_str().strip_prefix(&prefix)?, entry)));
    if files.clone().map(|(_, entry)| entry.size()).sum::<u64>() > MAX_FILE_BYTES {
        return Err(refuse(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    files.map(|(name, entry)| Ok((name.to_owned(), entry.read().map_err(refuse)?))).collect()
}

/// The id becomes the name of a folder.
fn check_id(id: &str) -> Result<()> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain && (1..=MAX_ID_BYTES).contains(&id.len()) { Ok(()) } else { Err(refuse("its id is not valid")) }
}

fn refuse(problem: impl ToString) -> Error {
    Error::Received(problem.to_string())
}
