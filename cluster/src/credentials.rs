//! A NATS user and its password, in a file. A worker's user is its name in proofs.

use std::fs;
use std::path::Path;

use fixseal_project::{decode, random_hex};
use serde::{Deserialize, Serialize};

use crate::{Failure, Result};

/// The server's user. Proofs also give this name to jobs that the server ran itself.
pub(crate) const SERVER: &str = "server";
const VERSION: u32 = 1;
const LONGEST_NAME: usize = 63;

/// Has no `Debug`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Credentials {
    version: u32,
    pub(crate) user: String,
    pub(crate) password: String,
}

impl Credentials {
    pub(crate) fn generate(user: &str) -> Self {
        Self { version: VERSION, user: user.to_owned(), password: random_hex::<32>() }
    }

    /// Errors quote nothing of the file.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let refuse = |problem: &str| Failure::new("invalid_credentials", format!("{}: {problem}", path.display()));
        let bytes = fs::read(path).map_err(|cause| refuse(&format!("cannot read it: {cause}")))?;
        let Ok(credentials) = toml::from_str::<Self>(&decode(&bytes)) else {
            return Err(refuse("it needs `version`, `user` and `password`, as `fixseal nats-config` writes them"));
        };
        if credentials.version != VERSION {
            Err(refuse("it is from another version of fixseal"))
        } else if credentials.user != SERVER && !is_worker(&credentials.user) {
            Err(refuse("its `user` is not a worker's name"))
        } else if credentials.password.is_empty() || credentials.password.contains(char::is_control) {
            Err(refuse("its `password` must be one line of text"))
        } else {
            Ok(credentials)
        }
    }

    pub(crate) fn text(&self) -> String {
        toml::to_string(self).expect("credentials are plain data")
    }
}

/// Such a name is one token of a subject, and a file's name on any system.
pub(crate) fn is_worker(name: &str) -> bool {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    is_plain && (1..=LONGEST_NAME).contains(&name.len()) && name != SERVER
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Credentials> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        Credentials::read(file.path())
    }

    #[test]
    fn a_file_reads_the_same_however_an_editor_saved_it() {
        let made = Credentials::generate("ci-1");
        let windows = format!("\u{feff}{}", made.text().replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [made.text().trim_end().as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(read(bytes).unwrap().text(), made.text());
        }
    }

    #[test]
    fn a_damaged_file_is_refused_without_quoting_it() {
        let made = Credentials::generate("ci-1");
        let (text, password) = (made.text(), &made.password);
        for (damaged, cause) in [
            (password.clone(), "it needs"),
            (text.replace('"', ""), "it needs"),
            (text.replace("version = 1", "version = 2"), "another version"),
            (text.replace("ci-1", "ci.>"), "not a worker's name"),
            (text.replace(password, ""), "one line"),
        ] {
            let message = read(damaged.as_bytes()).err().unwrap().message;
            assert!(message.contains(cause) && !message.contains(password), "{message}");
        }
    }
}
