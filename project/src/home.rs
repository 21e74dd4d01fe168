//! The user's data folder: settings and keys.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use fixseal_proof::{Digest, KeyError, PublicKey, SigningKey};

use crate::error::IoContext;
use crate::files::if_present;
use crate::settings::parse_toml;
use crate::{Error, Result, UserSettings, create_private_folder, decode, write_atomically, write_privately};

const KEY_VARIABLE: &str = "FIXSEAL_SIGNING_KEY";
const SETTINGS: &str = "config.toml";
const KEYS: &str = "keys";
const SIGNING_KEY: &str = "keys/signing.pem";
const RETIRED_KEYS: &str = "keys/retired";
const TRUSTED_KEYS: &str = "keys/trusted";

/// Has no `Debug`, because it may hold a private key.
#[derive(Clone)]
pub struct Home {
    path: PathBuf,
    /// PEM text, or the path of a PEM file.
    given_key: Option<String>,
    also_trusted: Option<PublicKey>,
    /// Takes the place of all keys, so that no private one is read.
    only_known: Option<Vec<PublicKey>>,
}

impl Home {
    /// `FIXSEAL_HOME` or the platform's data folder, and the key in `FIXSEAL_SIGNING_KEY`.
    pub fn locate() -> Result<Self> {
        let folder = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let data_folder = || {
            let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
            folder("XDG_DATA_HOME").filter(|path| path.is_absolute()).or_else(|| Some(env::home_dir()?.join(usual)))
        };
        let path = folder("FIXSEAL_HOME").or_else(|| Some(data_folder()?.join("fixseal"))).ok_or(Error::NoHome)?;
        let home = Self::at(std::path::absolute(&path).or_cannot("find", &path)?);
        Ok(match env::var_os(KEY_VARIABLE).filter(|key| !key.is_empty()) {
            Some(key) => home.with_key(key.to_string_lossy().into_owned()),
            None => home,
        })
    }

    /// Reads no environment variable.
    pub fn at(path: PathBuf) -> Self {
        Self { path, given_key: None, also_trusted: None, only_known: None }
    }

    /// Signs with this key (PEM text, or the path of a PEM file) in place of the folder's own.
    pub fn with_key(self, key: String) -> Self {
        Self { given_key: Some(key), ..self }
    }

    /// Trusts this key too, and stores nothing.
    pub fn also_trusting(self, key: PublicKey) -> Self {
        Self { also_trusted: Some(key), ..self }
    }

    /// Trusts just these keys, and cannot sign.
    pub fn knowing_only(self, keys: Vec<PublicKey>) -> Self {
        Self { given_key: None, only_known: Some(keys), ..self }
    }

    /// The folder, and the files that may hold the signing key. Not all of them exist.
    pub fn private_places(&self) -> impl Iterator<Item = PathBuf> {
        [self.path.clone(), self.path.join(SIGNING_KEY)].into_iter().chain(self.given_key.as_ref().map(PathBuf::from))
    }

    /// A data folder with the same settings and no keys.
    pub fn copy_settings_to(&self, path: PathBuf) -> Result<Self> {
        let (from, to) = (self.path.join(SETTINGS), path.join(SETTINGS));
        fs::create_dir_all(&path).or_cannot("create", &path)?;
        if_present(fs::copy(&from, to)).or_cannot("copy", &from)?;
        Ok(Self::at(path))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn settings(&self) -> Result<UserSettings> {
        let path = self.path.join(SETTINGS);
        let bytes = if_present(fs::read(&path)).or_cannot("read", &path)?.unwrap_or_default();
        parse_toml(&path.display().to_string(), &decode(&bytes))
    }

    /// Made on first use.
    pub fn signing_key(&self) -> Result<SigningKey> {
        if self.only_known.is_some() {
            return Err(key_error(self.path.display(), "only the server signs"));
        }
        if let Some(key) = self.given_key()? {
            return Ok(key);
        }
        if let Some(key) = self.stored_key()? {
            return Ok(key);
        }
        let _lock = self.lock_keys()?;
        self.stored_key()?.map_or_else(|| self.store_new_key(), Ok)
    }

    /// The keys in use, then the retired ones, then those that the user trusts. Creates nothing.
    pub fn trusted_keys(&self) -> Result<Vec<PublicKey>> {
        if let Some(keys) = &self.only_known {
            return Ok(keys.clone());
        }
        let mut keys: Vec<_> = self.given_key()?.iter().chain(&self.stored_key()?).map(SigningKey::public).collect();
        keys.dedup();
        for folder in [RETIRED_KEYS, TRUSTED_KEYS].map(|folder| self.path.join(folder)) {
            let listing = if_present(fs::read_dir(&folder)).or_cannot("list", &folder)?;
            let paths = listing.into_iter().flatten().map(|entry| Ok(entry?.path()));
            let mut paths: Vec<PathBuf> = paths.collect::<Result<_, _>>().or_cannot("list", &folder)?;
            paths.sort();
            for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "pem")) {
                keys.extend(read_key(path, PublicKey::from_pem)?.filter(|key| !keys.contains(key)));
            }
        }
        keys.extend(self.also_trusted.clone());
        Ok(keys)
    }

    pub fn trust(&self, key: &PublicKey) -> Result<()> {
        self.store_public_key(TRUSTED_KEYS, key)
    }

    /// Replaces the signing key and returns the new one. The old public key stays trusted.
    pub fn rotate_key(&self) -> Result<SigningKey> {
        if self.given_key.is_some() {
            return Err(key_error(KEY_VARIABLE, "fixseal cannot rotate it; unset the variable or give it a new key"));
        }
        let _lock = self.lock_keys()?;
        if let Some(old) = self.stored_key()? {
            self.store_public_key(RETIRED_KEYS, &old.public())?;
        }
        self.store_new_key()
    }

    /// The key in `FIXSEAL_SIGNING_KEY`. Errors never quote the value: a damaged key looks like a path.
    pub fn given_key(&self) -> Result<Option<SigningKey>> {
        let Some(given) = &self.given_key else { return Ok(None) };
        let pem = if given.contains("-----BEGIN") {
            given.clone()
        } else {
            let unreadable = |cause| key_error(KEY_VARIABLE, format!("it is neither PEM text nor a file ({cause})"));
            decode(&fs::read(given).map_err(unreadable)?).into_owned()
        };
        SigningKey::from_pem(&pem).map(Some).map_err(|problem| key_error(KEY_VARIABLE, problem))
    }

    fn stored_key(&self) -> Result<Option<SigningKey>> {
        read_key(&self.path.join(SIGNING_KEY), SigningKey::from_pem)
    }

    /// The caller holds the lock, and so has made the folder.
    fn store_new_key(&self) -> Result<SigningKey> {
        let path = self.path.join(SIGNING_KEY);
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|cause| key_error(path.display(), format!("no randomness ({cause})")))?;
        let key = SigningKey::from_seed(&seed);
        write_privately(&path, key.to_pem().as_bytes()).or_cannot("write", &path)?;
        Ok(key)
    }

    fn store_public_key(&self, folder: &str, key: &PublicKey) -> Result<()> {
        let path = self.private_folder(folder)?.join(format!("{}.pem", Digest::of(key.id())));
        write_atomically(&path, key.to_pem().as_bytes()).or_cannot("write", &path)
    }

    /// Held until the file is dropped.
    fn lock_keys(&self) -> Result<File> {
        let path = self.private_folder(KEYS)?.join("lock");
        File::create(&path).and_then(|file| file.lock().map(|()| file)).or_cannot("lock", &path)
    }

    fn private_folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        create_private_folder(&path).or_cannot("create", &path)?;
        Ok(path)
    }
}

fn read_key<K>(path: &Path, parse: fn(&str) -> Result<K, KeyError>) -> Result<Option<K>> {
    let bytes = if_present(fs::read(path)).or_cannot("read", path)?;
    bytes.map(|bytes| parse(&decode(&bytes)).map_err(|problem| key_error(path.display(), problem))).transpose()
}

fn key_error(origin: impl ToString, problem: impl ToString) -> Error {
    Error::Key { origin: origin.to_string(), problem: problem.to_string() }
}
