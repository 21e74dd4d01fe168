//! The fixes of one database: written one on top of another, and proven as one patch.

use fixseal_project::{ScanSettings, Tree};
use fixseal_reproducer::{Fix, Lab, NewFile, Remedy};
use fixseal_scanner::ScannedDatabase;
use jiff::Timestamp;

use crate::ledger::Entry;
use crate::own_fix::Held;
use crate::proposal::{self, Part};
use crate::survey::Survey;
use crate::{Auditor, Decision, Rescan, Result, Rig, store, trial};

const CLOSED_BY_OTHERS: &str = "The fix of another finding closes this hole too.";

pub(crate) struct Job<'a> {
    pub(crate) auditor: &'a Auditor,
    pub(crate) base: &'a Tree,
    pub(crate) scanned: &'a ScannedDatabase,
    pub(crate) settings: &'a ScanSettings,
    pub(crate) rig: &'a Rig,
    pub(crate) now: Timestamp,
}

/// Fixes that each build on those before, and the project with them all.
#[derive(Clone)]
struct Stack {
    parts: Vec<Part>,
    /// One for each part that has a migration of its own.
    fixes: Vec<Fix>,
    tree: Tree,
}

impl Job<'_> {
    pub(crate) async fn open_lab(&self) -> Result<(Lab, trial::Trial)> {
        trial::open(self.base, self.scanned, self.settings, &self.auditor.home.settings()?, self.rig).await
    }

    /// One proof of all the fixes together is the quick way. Those that the rules already object to are kept out of
    /// it and tried one at a time, as all are if it fails.
    pub(crate) async fn run(&self, lab: Lab, targets: &[Entry]) -> Result<()> {
        let (mut stack, mut stacked, mut doubtful) = (self.no_fixes(), Vec::new(), Vec::new());
        for entry in targets {
            match self.extend(&lab, &stack, entry).await? {
                Some(higher) if targets.len() > 1 && !self.rules_accept(&stack, &higher, entry) => doubtful.push(entry),
                Some(higher) => {
                    stack = climb(&lab, &stack, higher).await?;
                    stacked.push(entry);
                }
                None => {}
            }
        }
        let needs_proof = !stacked.is_empty() && !self.auditor.has_verified_fix(&stack.parts)?;
        let proof = async { if needs_proof { self.prove(&stack, stacked.len() == 1).await } else { Ok(Held::Yes) } };
        let (closed, held) = tokio::join!(lab.close(), proof);
        closed?;
        match held? {
            Held::Yes => self.add_singly(stack, &doubtful).await,
            Held::No if stacked.len() == 1 => self.add_singly(self.no_fixes(), &doubtful).await,
            Held::No => self.add_singly(self.no_fixes(), &[stacked, doubtful].concat()).await,
            // To go on would be to run a flaky proof until it passes.
            Held::Unknown => Ok(()),
        }
    }

    fn no_fixes(&self) -> Stack {
        Stack { parts: Vec::new(), fixes: Vec::new(), tree: self.base.clone() }
    }

    /// In a new lab, since a lab cannot take a fix back.
    async fn add_singly(&self, proven: Stack, targets: &[&Entry]) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        self.rig.step("Retrying", "the remaining fixes one at a time");
        let (lab, _) = self.open_lab().await?;
        let mut stack = climb(&lab, &self.no_fixes(), proven).await?;
        for entry in targets {
            if let Some(higher) = self.extend(&lab, &stack, entry).await?
                && self.prove(&higher, true).await? == Held::Yes
            {
                stack = climb(&lab, &stack, higher).await?;
            }
        }
        Ok(lab.close().await?)
    }

    /// The stack with this finding's fix on top, if one can be written.
    async fn extend(&self, lab: &Lab, stack: &Stack, entry: &Entry) -> Result<Option<Stack>> {
        let found = &entry.sighting.finding;
        let title = format!("{}, {} on {}", entry.finding_id, found.id, found.object.as_deref().unwrap_or_default());
        self.rig.step("Fixing", &title);
        let mut higher = stack.clone();
        let (summary, test) = match lab.fix(entry.fingerprint(), self.now).await? {
            Remedy::Fix(fix) => {
                higher.tree = fix.migration.added_to(&fix.test.added_to(&stack.tree));
                higher.fixes.push(fix.clone());
                (fix.summary, Some(fix.test.path))
            }
            Remedy::AlreadyClosed if !stack.parts.is_empty() => (CLOSED_BY_OTHERS.to_owned(), None),
            Remedy::Decide { question, test } => return self.ask(entry, question, &test).map(|()| None),
            Remedy::AlreadyClosed | Remedy::NotReproduced => return Ok(None),
        };
        higher.parts.push(Part::new(entry, summary, &stack.tree, &higher.tree, test.as_ref())?);
        Ok(Some(higher))
    }

    /// A forecast of the second scan, which needs no sandbox.
    fn rules_accept(&self, stack: &Stack, higher: &Stack, entry: &Entry) -> bool {
        let [old, new] = [stack, higher].map(|stack| Survey::of(&stack.tree, self.settings));
        Rescan::compare([&old, &new], std::slice::from_ref(entry), &[], self.settings).problem().is_none()
    }

    fn ask(&self, entry: &Entry, question: String, test: &NewFile) -> Result<()> {
        let saved = format!("{}/{}/{}", proposal::FOLDER, entry.finding_id, test.path.file_name());
        store::save(&self.auditor.project, &saved, test.text.as_bytes())?;
        let decision = Decision { question, test: test.path.to_string(), saved };
        self.auditor.store()?.update(|ledger| ledger.leave_to_decide(entry.fingerprint(), decision, self.base))
    }

    async fn prove(&self, stack: &Stack, blame_top: bool) -> Result<Held> {
        self.auditor.prove_own(&stack.parts, [self.base, &stack.tree], blame_top, self.rig).await
    }
}

/// Gives the lab the fixes that the higher stack has beyond the lower.
async fn climb(lab: &Lab, lower: &Stack, higher: Stack) -> Result<Stack> {
    for fix in &higher.fixes[lower.fixes.len()..] {
        lab.adopt(fix).await?;
    }
    Ok(higher)
}
