//! What the author of a failed fix needs for the next try.

use fixseal_orchestrator::{Answer, StoredProof};
use fixseal_project::{Project, Tree, decode};
use fixseal_proof::{Observation, Run, Stage, Verdict};
use serde::Serialize;

use super::{Block, disarm};
use crate::claim::Claim;
use crate::{AccessChanges, Auditor, Finding, Result, Rig, Verification};

const FEEDBACK_BYTES: usize = 9000;
const LOG_TAIL_BYTES: usize = 2000;
const MAX_MESSAGE_CHARS: usize = 700;

/// A verification as a model may see it.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    #[serde(flatten)]
    pub verification: Verification,
    /// An untrusted block. Absent once the finding is verified.
    pub feedback: Option<String>,
    /// For an agent, in place of the answer's own.
    #[serde(skip)]
    pub next: String,
}

impl Auditor {
    pub async fn verify_with_feedback(&self, name: &str, rig: &Rig) -> Result<Checked> {
        self.with_feedback(self.verify(name, rig).await?)
    }

    /// The same answer for a proof that was made earlier. The caller has checked its signature.
    pub fn checked(&self, name: &str, proof: &StoredProof) -> Result<Checked> {
        let (rescan, refusal) = Claim::of(proof).map(|claim| (claim.rescan, claim.problem)).unwrap_or_default();
        self.with_feedback(self.verification(name, Answer::of(proof), rescan, refusal)?)
    }

    fn with_feedback(&self, mut verification: Verification) -> Result<Checked> {
        let mut feedback = None;
        if let Some(problem) = &verification.problem {
            let (mut block, rescan) = (Block::new(FEEDBACK_BYTES), &verification.rescan);
            block.add("Why the finding is not verified", problem, 1500);
            block.add("The second scan still reports", &rescan.still_found.join("\n"), 1000);
            block.add("The second scan newly reports", &rescan.newly_found.join("\n"), 1500);
            block.add("Rightful access that the fix takes away", &rescan.access.lost.join("\n"), 1500);
            block.add("Access that the fix gives", &rescan.access.gained.join("\n"), 1000);
            add_runs(&mut block, &StoredProof::by_id(&self.project, &verification.answer.proof_id)?);
            feedback = Some(block.close());
        }
        let Verification { answer, problem, rescan, finding, .. } = &mut verification;
        *finding = finding.take().map(Finding::disarmed);
        let failures = answer.failures.iter_mut().flat_map(|failure| [&mut failure.test, &mut failure.message]);
        let AccessChanges { lost, gained, accepted } = &mut rescan.access;
        let scanned = [&mut rescan.still_found, &mut rescan.newly_found, lost, gained, accepted].into_iter().flatten();
        failures
            .chain(scanned)
            .chain(problem)
            .chain(&mut answer.refusal)
            .chain([&mut answer.judgement.reason])
            .for_each(|it| *it = disarm(it));
        Ok(Checked { next: next(&verification), verification, feedback })
    }
}

fn next(Verification { answer, finding, rescan, verified, .. }: &Verification) -> String {
    let Some(finding) = finding else {
        return "The project no longer has this finding. There is nothing to do.".to_owned();
    };
    let is_current = finding.proof_id.as_ref() == Some(&answer.proof_id);
    match finding.fix.as_ref().filter(|fix| is_current && !verified && !fix.lapsed && !fix.edited) {
        Some(fix) => {
            let how = if fix.applied { " with `apply: true`, since the project has this one" } else { "" };
            format!(
                "{} Hand the new proposal to audit_propose_fix{how}, and then call audit_verify_finding.",
                answer.next
            )
        }
        None if *verified && !rescan.access.accepted.is_empty() => {
            format!("{} Tell them of `rescan.access.accepted`, which the app must not rely on.", finding.next_step())
        }
        None => finding.next_step(),
    }
}

/// Why a proof failed, as an untrusted block. `None` if it is proven.
pub fn proof_feedback(project: &Project, proof_id: &str) -> Result<Option<String>> {
    let proof = StoredProof::by_id(project, proof_id)?;
    let judgement = &proof.record.judgement;
    if judgement.verdict == Verdict::Proven {
        return Ok(None);
    }
    let mut block = Block::new(FEEDBACK_BYTES);
    block.add(&format!("Why the verdict is {}", judgement.verdict), &judgement.reason, 1500);
    add_runs(&mut block, &proof);
    Ok(Some(block.close()))
}

/// The finding's fix so far, and why it failed, so that a context alone is enough to try again.
pub(super) fn add_last_try(block: &mut Block, auditor: &Auditor, tree: &Tree, finding: &Finding) -> Result<()> {
    let Some(fix) = &finding.fix else { return Ok(()) };
    let title = match fix.applied {
        true => "The last try. The project has it, so edit the files as they are now, or give its new files again",
        false => "The last try. The project does not have it",
    };
    block.add(title, &fix.diff, 2500);
    let ledger = auditor.ledger()?;
    let proposal = ledger.proposal_of(ledger.find(&finding.fingerprint)?);
    let sides = proposal.and_then(|it| it.sides(&it.load(&auditor.project).ok()?, tree).ok());
    if let (Some([_, after]), Some(test)) = (sides, &fix.test) {
        block.add_end(&format!("The last try's test, {test}"), &after.text(test).unwrap_or_default(), 3500);
    }
    if let Some(problem) = &fix.problem {
        block.add("Why the last try failed", problem, 1000);
        let proof = finding.proof_id.as_ref().and_then(|id| StoredProof::by_id(&auditor.project, id).ok());
        proof.iter().for_each(|proof| add_runs(block, proof));
    }
    Ok(())
}

fn add_runs(block: &mut Block, proof: &StoredProof) {
    let (record, answer) = (&proof.record, Answer::of(proof));
    let verdict = record.judgement.verdict;
    let first = |stage: Stage| record.evidence.runs.iter().find(|run| run.slot.stage == stage);
    let bad = || answer.failures.iter().filter(|it| it.stage != Stage::Before || verdict == Verdict::NotReproduced);
    let failures = bad()
        .map(|it| format!("{}: {}", it.test, disarm(&it.message).chars().take(MAX_MESSAGE_CHARS).collect::<String>()));
    block.add("Tests that must pass, and do not", &failures.collect::<Vec<_>>().join("\n"), 2000);
    for (stage, side) in [(Stage::Before, "without"), (Stage::After, "with")] {
        let Some(Run { observation, .. }) = first(stage) else { continue };
        let outcomes = observation.tests.iter().filter(|(name, _)| record.evidence.tests.changed.contains(*name));
        let outcomes = outcomes.map(|(name, result)| format!("{}: {name}", result.outcome));
        let lines: Vec<String> = troubles(observation).chain(outcomes).collect();
        block.add(&format!("The new tests {side} the fix (the run {})", observation.ending), &lines.join("\n"), 1000);
    }
    if verdict == Verdict::Proven {
        return;
    }
    let caveats = record.judgement.caveats.iter().map(|caveat| format!("{}: {}", caveat.kind, caveat.detail));
    block.add("Caveats", &caveats.collect::<Vec<_>>().join("\n"), 600);
    // With no reproduction, the unfixed run shows why the test did not fail as it should.
    let telling = first(if verdict == Verdict::NotReproduced { Stage::Before } else { Stage::After });
    let log = bad().next().map(|failure| failure.log.clone()).or_else(|| Some(telling?.slot.log_file()));
    if let Some((name, bytes)) = log.and_then(|name| proof.file(&name).ok().map(|bytes| (name, bytes))) {
        block.add_end(&format!("The end of {name}"), &decode(&bytes), LOG_TAIL_BYTES);
    }
}

fn troubles(observation: &Observation) -> impl Iterator<Item = String> {
    let kinds = [("did not load", &observation.load_errors), ("failed to apply", &observation.failed_migrations)];
    // The fix's own migration comes last, after any old ones that fail on both sides.
    kinds.into_iter().flat_map(|(kind, problems)| {
        problems.iter().rev().take(3).map(move |problem| {
            let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
            format!("{}{line} {kind}: {}", problem.file.as_deref().unwrap_or("A file"), problem.message)
        })
    })
}
