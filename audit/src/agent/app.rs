//! The guide to fixing a finding that the running app can show.

use fixseal_project::Tree;
use fixseal_reproducer::app::{self, AppTest, Maturity};
use fixseal_scanner::app::EntryKind;
use fixseal_scanner::database::model::Name;

use super::Block;
use crate::{Auditor, Finding, Result};

const TEST_BYTES: usize = 9000;

impl Auditor {
    /// The test of the last trial, or else a template. `None` if the app sandbox lacks what the finding is about.
    pub(super) fn app_test(&self, tree: &Tree, finding: &Finding) -> Result<Option<AppTest>> {
        let is_served = finding.breach.as_ref().is_some_and(|it| {
            it.database.is_some()
                && it.entry.kind != EntryKind::EdgeFunction
                && it.table != Some(Name::storage_objects())
        });
        let ledger = self.ledger()?;
        let tried = ledger.trials.iter().find(|it| it.subject == finding.fingerprint).and_then(|it| it.test.clone());
        let found = &ledger.find(&finding.fingerprint)?.sighting.finding;
        Ok(is_served.then(|| tried.unwrap_or_else(|| app::template(found, tree))))
    }
}

pub(super) fn add_fix_guide(block: &mut Block, AppTest { path, text, maturity }: &AppTest) {
    let title = match maturity {
        Maturity::Template => "A template for the test. Its requests are guesses",
        Maturity::Failing => {
            "A start for the test. Its DENY test fails today, as it should, and its ALLOW test needs mending"
        }
        Maturity::Complete | Maturity::ForOwnerAlone => {
            "fixseal's own test. Today its DENY test fails and its ALLOW test passes"
        }
    };
    // Its requests come last.
    block.add_end(&format!("{title}: {path}"), text, TEST_BYTES);
}
