//! The values behind a finding of a secret that is written out, so that the vault can take them.

use fixseal_project::decode;
use fixseal_scanner::agent::{WrittenSecret, secrets_on_line};
use fixseal_scanner::{Category, Content};

use crate::{Auditor, Error, Report, Result};

const MAX_FILE_BYTES: u64 = 64 << 20;

impl Auditor {
    /// Scans again, and gives a report on that finding alone with its values. Nothing for a finding of another kind.
    pub fn leaked(&self, name: &str) -> Result<Option<(Report, Vec<WrittenSecret>)>> {
        if self.finding(name)?.category != Category::Secrets {
            return Ok(None);
        }
        let (report, finding) = (self.scan()?, self.finding(name)?);
        let (id, place) = (finding.finding_id, &finding.location);
        let secrets = match self.present()?.files.read(&place.file, MAX_FILE_BYTES) {
            Ok(Content::File(bytes)) => secrets_on_line(&decode(&bytes), place.line, &finding.id),
            _ => Vec::new(),
        };
        if secrets.is_empty() {
            return Err(Error::Usage(format!(
                "fixseal cannot take the value of {id} out of {}; rotate it, and store the new one with \
                 `fixseal secret create NAME`",
                place.file
            )));
        }
        Ok(Some((report.narrowed(|other, _| other == id), secrets)))
    }
}
