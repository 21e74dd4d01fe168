//! The client's side of an errand: it takes what the server found into its own ledger.

use fixseal_orchestrator::{Answer, StoredProof};
use fixseal_project::{Entry, Mode, RelPath, Tree};

use super::{Courier, Errand, Question, Reply, Step, pack, unpack, unusable};
use crate::auditor::SETTINGS_FILE;
use crate::claim::{self, Claim};
use crate::proposal::Proposal;
use crate::repair::Only;
use crate::survey::Survey;
use crate::verify::Tested;
use crate::{Auditor, FindingId, Report, Result, Rig, trial};

impl Auditor {
    /// Sends only the databases' files, unless an app must be built.
    pub(crate) async fn reproduce_on_server(&self, courier: &dyn Courier, rig: &Rig) -> Result<Report> {
        let present = self.present()?;
        let survey = Survey::of(&*present.files, &present.settings);
        let mut tree = if survey.apps(|_| true).is_empty() { Tree::default() } else { self.whole_tree()? };
        for (scanned, _) in survey.triable() {
            let files = trial::copy(&*present.files, &scanned.database)?;
            files.iter().for_each(|(path, entry)| tree.insert(path.clone(), entry.clone()));
        }
        if tree.is_empty() {
            return self.scan();
        }
        if !self.untrusted && present.files.paths().contains(&SETTINGS_FILE) {
            let path = RelPath::new(SETTINGS_FILE)?;
            tree.insert(path.clone(), Entry::from_bytes(Mode::File, self.project.read(&path)?));
        }
        let reply = self.ask(Step::Reproduce, tree, courier, rig).await?;
        self.scan_with(reply.ledger.trials, |_| {})
    }

    pub(crate) async fn repair_on_server(
        &self,
        only: Option<Only>,
        courier: &dyn Courier,
        rig: &Rig,
    ) -> Result<Vec<FindingId>> {
        let base = self.project.snapshot()?;
        let reply = self.ask(Step::Repair(only), base.clone(), courier, rig).await?;
        let Reply { ledger: mut theirs, worked_on, .. } = reply;
        self.store()?.update(|ledger| {
            ledger.take_names(&theirs);
            Ok(())
        })?;
        self.scan_with(std::mem::take(&mut theirs.trials), |_| {})?;
        let mut kept = Vec::new();
        for proposal in theirs.proposals.values() {
            if self.has_verified_fix(&proposal.parts)? {
                kept.extend(proposal.parts.iter().map(|part| &part.fingerprint));
            }
        }
        self.store()?.update(|ledger| {
            // A finding that went from the project meanwhile needs no fix.
            let known = worked_on.iter().filter_map(|name| Some((ledger.find(name).ok()?.finding_id, name)));
            let mut ids = Vec::new();
            for (id, name) in known.collect::<Vec<_>>() {
                ids.push(id);
                if kept.contains(&name) {
                    continue;
                }
                let entry = theirs.find(name)?;
                if let Some(proposal) = theirs.proposal_of(entry) {
                    ledger.propose(proposal, &[id]);
                    ledger.find_mut(name)?.attempt.clone_from(&entry.attempt);
                } else if let Some(decision) = &entry.decision {
                    ledger.leave_to_decide(name, decision.clone(), &base)?;
                }
            }
            Ok(ids)
        })
    }

    pub(crate) async fn test_on_server(
        &self,
        proposal: &Proposal,
        base: &Tree,
        courier: &dyn Courier,
        rig: &Rig,
    ) -> Result<Tested> {
        let reply = self.ask(Step::Test(proposal.clone().into()), base.clone(), courier, rig).await?;
        let proof = StoredProof::by_id(&self.project, &reply.proof_id.ok_or_else(|| unusable("they name no proof"))?)?;
        let Claim { problem, rescan, .. } = serde_json::from_slice(&proof.file(claim::FILE)?).map_err(unusable)?;
        Ok(Tested { answer: Answer::of(&proof), problem, trials: reply.ledger.trials, rescan })
    }

    async fn ask(&self, step: Step, tree: Tree, courier: &dyn Courier, rig: &Rig) -> Result<Reply> {
        let files = match &step {
            Step::Test(proposal) => proposal.patch_files().into(),
            Step::Reproduce | Step::Repair(_) => Vec::new(),
        };
        let question = Question { step, repeat: rig.repeat, timeout: rig.timeout, ledger: self.ledger()?.names() };
        let records = pack(question, files, &self.project)?;
        let errand = Errand { tree, base_commit: self.project.head_commit(), records };
        unpack(&courier.carry(errand, &self.project).await?, &self.project)
    }
}
