//! Proves a fix that fixseal wrote itself, and records what came of it.

use fixseal_project::Tree;
use fixseal_proof::Verdict;

use crate::proposal::{Part, Proposal};
use crate::{Auditor, FindingId, Result, Rig};

pub(crate) const AUTHOR: &str = "fixseal";

/// Whether a proof verified the fix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Held {
    Yes,
    No,
    /// Its runs disagreed, or the sandbox failed.
    Unknown,
}

impl Auditor {
    /// A fix that holds becomes that of all its findings. One that fails can be blamed on its last part.
    pub(crate) async fn prove_own(
        &self,
        parts: &[Part],
        sides: [&Tree; 2],
        blame_last: bool,
        rig: &Rig,
    ) -> Result<Held> {
        let (proposal, patches) = Proposal::new(AUTHOR.to_owned(), parts.to_vec(), None, sides[0], sides[1])?;
        proposal.save(&self.project, &patches)?;
        let tested = self.test(&proposal, patches, sides, rig).await?;
        let held = match tested.answer.judgement.verdict {
            Verdict::Inconclusive => Held::Unknown,
            _ if tested.problem.is_some() => Held::No,
            _ => Held::Yes,
        };
        let concerned = match (held, blame_last) {
            (Held::Yes, _) | (Held::Unknown, false) => parts.len(),
            (Held::No | Held::Unknown, true) => 1,
            (Held::No, false) => 0,
        };
        let attempt = tested.attempt();
        let ids: Vec<FindingId> = parts.iter().rev().take(concerned).map(|part| part.finding_id).collect();
        self.store()?.update(|ledger| {
            ledger.propose(&proposal, &ids);
            for entry in ledger.findings.iter_mut().filter(|entry| ids.contains(&entry.finding_id)) {
                entry.attempt = Some(attempt.clone());
            }
            if held == Held::Yes {
                // With the fixed database's trial at hand, the report after `--apply` needs no further sandbox.
                ledger.add_trials(tested.trials);
            }
            Ok(held)
        })
    }
}
