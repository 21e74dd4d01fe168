//! Everything that is decided before a container starts.

use std::collections::BTreeMap;

use fixseal_change::{Layout, Reading, Split};
use fixseal_project::{Settings, UserSettings};
use fixseal_proof::{Evidence, Policy, Requirement, TestFacts};
use fixseal_runners::{Choices, Setup, Toolchain};
use fixseal_sandbox::Limits;

use crate::patches::patch_files;
use crate::{Error, Result, Submission, commands, policy_of, random};

const DEFAULT_REPEAT: u32 = 2;
const MAX_REPEAT: u32 = 20;
const MAX_SECONDS: u64 = 24 * 60 * 60;

/// The user's choices. Each wins over the base tree's fixseal.toml.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub command: Option<String>,
    pub suite: Option<String>,
    pub image: Option<String>,
    pub toolchain: Option<Toolchain>,
    /// Tests that toolchain's part of the project alone, such as the database of a Node app. The commands, the
    /// environment and the services in fixseal.toml are about the rest, and are passed over.
    pub toolchain_alone: bool,
    pub repeat: Option<u32>,
    /// Seconds, for one run.
    pub timeout: Option<u64>,
    pub policy: Option<Policy>,
    pub require: Requirement,
    /// The fingerprints of the findings that the patch is meant to fix.
    pub findings: Vec<String>,
}

impl Options {
    /// What can be refused without seeing the project.
    pub fn check(&self) -> Result<()> {
        self.repeat.map(check_repeat).transpose()?;
        limits(&UserSettings::default(), self.timeout).map(drop)
    }
}

pub struct Plan {
    pub(crate) id: String,
    pub(crate) created_at: jiff::Timestamp,
    pub(crate) reading: Reading,
    pub(crate) setup: Setup,
    pub(crate) policy: Policy,
    /// With no runs yet.
    pub(crate) evidence: Evidence,
    pub(crate) base_commit: Option<String>,
    pub(crate) left_out: Vec<String>,
    pub(crate) findings: Vec<String>,
    /// A replay runs only the tests, so it cannot lift this.
    pub(crate) refusal: Option<String>,
    pub(crate) test_paths: Vec<String>,
    pub(crate) patches: BTreeMap<String, Vec<u8>>,
}

impl Plan {
    pub fn new(submission: Submission, mut options: Options, user: &UserSettings) -> Result<Self> {
        let Submission { base, after, .. } = &submission;
        let changed = base.changed_paths(after);
        if changed.is_empty() {
            return Err(Error::NoChange);
        }
        let settings_tree = submission.settings.as_ref().unwrap_or(base);
        let mut settings = Settings::from_tree(settings_tree)?;
        if options.toolchain_alone {
            (settings.prove.command, settings.prove.suite, settings.environment, settings.services) =
                Default::default();
        }
        let policy = options.policy.clone().map_or_else(|| policy_of(&settings, settings_tree), Ok)?;
        let repeat = options.repeat.or(settings.prove.repeat).unwrap_or(DEFAULT_REPEAT.max(policy.min_repeat));
        check_repeat(repeat)?;
        let choosing = commands::prefer_app_tests(&mut options, &policy, &changed, after);
        let choices = Choices {
            image: options.image.clone(),
            toolchain: options.toolchain,
            command: options.command.clone().or_else(|| options.suite.clone()),
            changed: submission.focus.clone().map_or(changed, |path| vec![path]),
            limits: limits(user, options.timeout.or(settings.prove.timeout))?,
            allow_install_network: user.allow_install_network,
        };
        let setup = Setup::detect(base, &settings, choices)?;
        let commands = commands::choose(&options, &settings.prove, &choosing, &setup, [base, after])?;
        let setup = setup.running([&commands.tests].into_iter().chain(&commands.suite), &settings);

        let declared = submission.tests.as_ref().map(|(_, tree)| tree);
        let split = Split::new(base.clone(), declared, after.clone(), layout(&settings.prove.test_paths, &commands)?);
        let patches = patch_files(&submission, &split.before)?;
        let reading = Reading::of(split, submission.holdout.map(|(_, tree)| tree));
        let evidence = Evidence {
            require: options.require,
            repeat,
            commands,
            change: reading.change_facts(),
            tests: TestFacts::default(),
            runs: Vec::new(),
        };
        let (id, created_at) = new_id();
        let Submission { base_commit, left_out, .. } = submission;
        Ok(Self {
            id,
            created_at,
            reading,
            setup,
            policy,
            evidence,
            base_commit,
            left_out,
            findings: options.findings,
            refusal: None,
            test_paths: settings.prove.test_paths,
            patches,
        })
    }

    /// The id that the proof will have.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn with_id(self, id: String) -> Self {
        Self { id, ..self }
    }

    /// The commands, and how the change was split.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn base_image(&self) -> &str {
        &self.setup.base_image
    }
}

fn check_repeat(repeat: u32) -> Result<()> {
    let is_in_range = (1..=MAX_REPEAT).contains(&repeat);
    is_in_range.then_some(()).ok_or(Error::OutOfRange("the number of repeats must be from 1 to 20"))
}

pub(crate) fn limits(user: &UserSettings, seconds: Option<u64>) -> Result<Limits> {
    let limits = Limits::default().with_overrides(&user.limits)?;
    match seconds {
        Some(seconds @ 1..=MAX_SECONDS) => Ok(Limits { seconds, ..limits }),
        Some(_) => Err(Error::OutOfRange("the timeout must be from 1 to 86400 seconds")),
        None => Ok(limits),
    }
}

pub(crate) fn layout(test_paths: &[String], commands: &fixseal_proof::Commands) -> Result<Layout> {
    let commands = [&commands.tests].into_iter().chain(&commands.suite).cloned().collect();
    Ok(Layout::new(test_paths, commands)?)
}

/// Sorts by time, and is unique among concurrent proofs.
pub(crate) fn new_id() -> (String, jiff::Timestamp) {
    let now = jiff::Timestamp::now();
    (format!("{}-{}", now.strftime("%Y%m%d-%H%M%S"), hex::encode(random::bytes::<3>())), now)
}
