//! The steps of a finding's life. Those that write and prove fixes are in `repair.rs` and `verify.rs`.

use std::path::{Path, PathBuf};

use fixseal_project::{Home, Project, ScanSettings, Settings, Tree};
use fixseal_scanner::database::databases;
use fixseal_scanner::{Files, Severity, WorkingFolder};

use crate::glance::is_third_partys;
use crate::ledger::{Entry, Ledger};
use crate::proposal::{Draft, Proposal};
use crate::standing::Standings;
use crate::store::Store;
use crate::survey::Survey;
use crate::trial::{self, Trial};
use crate::{Error, Finding, Report, Result, Review, Rig, Status, app, target};

pub(crate) const SETTINGS_FILE: &str = "fixseal.toml";

/// Cheap to make and to clone, and holds nothing open. Wherever a finding is named, its fingerprint will do too.
#[derive(Clone)]
pub struct Auditor {
    pub(crate) project: Project,
    pub(crate) home: Home,
    pub(crate) fail_on: Severity,
    pub(crate) untrusted: bool,
    /// Reports are about this file or folder of the project. Empty for all of it.
    pub(crate) part: PathBuf,
}

/// The project as it is now.
pub(crate) struct Present<'a> {
    auditor: &'a Auditor,
    pub(crate) files: Box<dyn Files + Send + 'a>,
    pub(crate) settings: ScanSettings,
}

impl Present<'_> {
    pub(crate) fn standings<'a>(&'a self, ledger: &'a Ledger) -> Result<Standings<'a>> {
        Standings::new(ledger, &*self.files, &self.settings, &self.auditor.project, &self.auditor.home)
    }

    pub(crate) fn finding(&self, ledger: &Ledger, name: &str) -> Result<Finding> {
        let entry = ledger.find(name)?;
        self.standings(ledger)?.finding(entry).ok_or(Error::Gone(entry.finding_id))
    }
}

impl Auditor {
    pub fn new(project: Project, home: Home) -> Self {
        Self { untrusted: is_third_partys(&project), project, home, fail_on: Severity::High, part: PathBuf::new() }
    }

    /// Findings of this severity or above are errors.
    pub fn failing_on(self, fail_on: Severity) -> Self {
        Self { fail_on, ..self }
    }

    /// Writes nothing, and reads neither the folder's settings, nor its ignore files, nor its `.audit/`.
    pub fn untrusted(self) -> Self {
        Self { untrusted: true, ..self }
    }

    /// Turns to a part of the project, or to another project. Call it after [`Auditor::untrusted`].
    pub fn at(self, path: &Path) -> Result<Self> {
        let (project, part) = target::resolve(self.project, path, self.untrusted)?;
        Ok(Self { untrusted: self.untrusted || is_third_partys(&project), project, part, ..self })
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Runs the rules. What the sandbox showed earlier still counts for a database whose files are the same.
    pub fn scan(&self) -> Result<Report> {
        self.scan_with(Vec::new(), |_| {})
    }

    /// Without one, there is nothing to try in the sandbox, and a scan says all there is to say.
    pub fn has_database(&self) -> Result<bool> {
        let present = self.present()?;
        Ok(databases(&*present.files, &present.settings).iter().any(|database| !database.files.is_empty()))
    }

    /// Scans, and tries each database in the sandbox, and each app that has findings.
    pub async fn reproduce(&self, rig: &Rig) -> Result<Report> {
        self.ledger()?;
        if let Some(courier) = rig.courier() {
            return self.reproduce_on_server(courier, rig).await;
        }
        let (present, user) = (self.present()?, self.home.settings()?);
        let survey = Survey::of(&*present.files, &present.settings);
        let mut trials = Vec::new();
        for (scanned, _) in survey.triable() {
            rig.step("Reproducing", &trial::title(&scanned.database));
            let (lab, trial) = trial::open(&*present.files, scanned, &present.settings, &user, rig).await?;
            lab.close().await?;
            trials.push(trial);
        }
        if !survey.apps(|_| true).is_empty() {
            let tree = self.whole_tree()?;
            let sources = (&tree, &Settings::from_tree(&tree)?);
            trials.extend(Box::pin(app::trials(&survey, |_| true, sources, &user, rig)).await?);
        }
        self.scan_with(trials, |_| {})
    }

    /// What an app is built from. An untrusted folder's settings are left out.
    pub(crate) fn whole_tree(&self) -> Result<Tree> {
        Ok(self.project.snapshot()?.filter(|path| !self.untrusted || !Settings::is_read_from(path.as_str())))
    }

    /// The last scan, with each status as it stands now. Writes nothing.
    pub fn findings(&self) -> Result<Report> {
        let ledger = self.ledger()?;
        ledger.scanned_at.ok_or(Error::NotScanned)?;
        self.report(&self.present()?.standings(&ledger)?)
    }

    /// Writes nothing.
    pub fn finding(&self, name: &str) -> Result<Finding> {
        self.present()?.finding(&self.ledger()?, name)
    }

    /// Takes the place of any earlier review. It changes nothing about a finding that was reproduced.
    pub fn record_review(&self, name: &str, review: Review) -> Result<Finding> {
        if !(0.0..=1.0).contains(&review.confidence) {
            return Err(Error::Confidence(review.confidence));
        }
        let present = self.present()?;
        self.store()?.update(|ledger| {
            present.finding(ledger, name)?;
            ledger.find_mut(name)?.review = Some(review);
            present.finding(ledger, name)
        })
    }

    /// Saves a fix for a confirmed finding, in place of any earlier one.
    /// `apply_to` is the project as it is, which may hold an earlier try that the draft's base does not.
    pub(crate) fn save_draft(
        &self,
        name: &str,
        draft: Draft,
        tokens: Option<crate::Tokens>,
        apply_to: Option<&Tree>,
    ) -> Result<Finding> {
        let present = self.present()?;
        self.store()?.update(|ledger| {
            let Finding { finding_id: id, status, .. } = present.finding(ledger, name)?;
            if !matches!(status, Status::Confirmed | Status::FixProposed | Status::Verified) {
                let needs = "only a confirmed finding takes a fix: reproduce it, or record a verdict that it is real";
                return Err(Error::WrongStatus { id, status, needs });
            }
            let after = draft.after.clone();
            let (mut proposal, patches) = Proposal::of_draft(ledger.find(name)?, draft)?;
            proposal.tokens = tokens;
            proposal.save(&self.project, &patches)?;
            ledger.propose(&proposal, &[id]);
            if let Some(now) = apply_to {
                self.project.write_changes(now, &after)?;
            }
            Ok(())
        })?;
        self.finding(name)
    }

    /// The rules run under the lock, so that a slow scan of older files cannot undo a newer one.
    pub(crate) fn scan_with(&self, trials: Vec<Trial>, record: impl FnOnce(&mut Ledger)) -> Result<Report> {
        let scan = |ledger: &mut Ledger| self.take_scan(ledger, trials, record);
        if self.untrusted { scan(&mut Ledger::default()) } else { self.store()?.update(scan) }
    }

    pub(crate) fn take_scan(
        &self,
        ledger: &mut Ledger,
        trials: Vec<Trial>,
        record: impl FnOnce(&mut Ledger),
    ) -> Result<Report> {
        let present = self.present()?;
        ledger.add_trials(trials);
        ledger.take_scan(&Survey::of(&*present.files, &present.settings));
        record(ledger);
        let standings = present.standings(ledger)?;
        let is_fixed = |entry: &&Entry| standings.verified(entry).is_some_and(|(_, applied)| applied);
        let fixed: Vec<_> = ledger.findings.iter().filter(is_fixed).map(|entry| entry.finding_id).collect();
        ledger.take_fixed(&fixed);
        ledger.take_applied(&*present.files);
        let mut report = self.report(&present.standings(ledger)?)?;
        report.notes.extend(fixseal_scanner::agent::remarks(&present.settings));
        Ok(report)
    }

    fn report(&self, standings: &Standings) -> Result<Report> {
        let mut report = standings.report(self.fail_on);
        if !self.untrusted {
            report.notes.extend(self.store()?.note());
        }
        Ok(report.narrowed(|_, location| Path::new(&location.file).starts_with(&self.part)))
    }

    pub(crate) fn store(&self) -> Result<Store<'_>> {
        if self.untrusted { Err(Error::Untrusted) } else { Store::of(&self.project) }
    }

    pub(crate) fn ledger(&self) -> Result<Ledger> {
        if self.untrusted { Ok(Ledger::default()) } else { self.store()?.read() }
    }

    pub(crate) fn present(&self) -> Result<Present<'_>> {
        if self.untrusted {
            let files = Box::new(self.whole_folder()?);
            return Ok(Present { auditor: self, files, settings: ScanSettings::default() });
        }
        let files = Box::new(WorkingFolder::list(&self.project)?);
        let settings = Settings::from_folder(&self.project, &files.paths())?.scan;
        Ok(Present { auditor: self, files, settings })
    }
}
