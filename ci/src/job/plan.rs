//! The part of a job that needs no engine: the commits, the settings, the scan and the plans of the proofs.

use fixseal_audit::{Auditor, Report};
use fixseal_orchestrator::{Options, Plan, Submission};
use fixseal_project::{Settings, Tree};
use fixseal_proof::Requirement;
use fixseal_runners::{Choices, Setup};
use fixseal_sandbox::Limits;

use super::{Job, Task, Work};
use crate::commits::Commits;
use crate::{Check, PullRequest, Result, Trigger, marking, projects};

impl Job {
    /// `None` when no test is to be run.
    pub fn plan(&mut self, trigger: &Trigger) -> Result<Option<Work>> {
        let task = match trigger {
            Trigger::PullRequest(request) => self.plan_pull_request(request)?,
            Trigger::BaseBranch => self.plan_base_branch()?,
        };
        Ok(task.map(Work))
    }

    fn plan_pull_request(&mut self, request: &PullRequest) -> Result<Option<Task>> {
        let commits = Commits::of(request, &self.project)?;
        self.outcome.commits = Some(commits.clone());
        let (before, head) = (self.project.tree_at(&commits.merge_base)?, self.project.tree_at(&commits.head)?);
        let base =
            if commits.base == commits.merge_base { before.clone() } else { self.project.tree_at(&commits.base)? };
        let settings = Settings::from_tree(&base)?;
        self.outcome.marked_as_fix = marking::fix_mark(request, &settings.ci);

        // Two migrations can make a hole that neither has alone, and GitHub shows results on the merge's lines.
        let (old, new) = match &commits.merge {
            Some(merge) => (base.clone(), self.project.tree_at(merge)?),
            None => (before.clone(), head.clone()),
        };
        let report = self.scan(&new, Some(&old), &settings)?;
        self.outcome.checks.push(Check::of_findings(&report));
        self.outcome.scan = Some(report);
        self.outcome.checks.extend(changed_settings(&old, &new));

        let touched = if before == head { Vec::new() } else { projects::touched(&before, &head, &settings)? };
        let (tested, untested): (Vec<_>, Vec<_>) = touched.into_iter().partition(|project| project.may_have_tests);
        untested.iter().for_each(|project| self.note_no_tests(&project.name));
        // Among several projects, the fix need not be in this one.
        let is_the_fix = self.outcome.marked_as_fix.is_some() && tested.len() == 1;
        let require = if is_the_fix { Requirement::Fix } else { Requirement::NoRegression };
        let (user, mut plans) = (self.home.settings()?, Vec::new());
        for project in tested {
            let mut submission = Submission::of_trees(before.clone(), head.clone())
                .at_commit(Some(commits.merge_base.clone()))
                .with_settings_of(base.clone());
            if let Some(path) = project.focus {
                submission = submission.focused_on(path);
            }
            plans.push((project.name, Plan::new(submission, Options { require, ..Options::default() }, &user)?));
        }
        let command_was_named = projects::names_command(&settings);
        Ok((!plans.is_empty()).then_some(Task::Prove { pull_request: request.number, plans, command_was_named }))
    }

    fn plan_base_branch(&mut self) -> Result<Option<Task>> {
        let tree = self.project.tree_at("HEAD")?;
        let settings = Settings::from_tree(&tree)?;
        self.outcome.scan = Some(self.scan(&tree, None, &settings)?);
        self.outcome.notes.push("This is the base branch, so no test ran and no finding fails the job.".to_owned());
        if self.cache.is_none() {
            return Ok(None);
        }
        let user = self.home.settings()?;
        let choices = Choices {
            limits: Limits::default().with_overrides(&user.limits)?,
            allow_install_network: user.allow_install_network,
            ..Choices::default()
        };
        let setup = Setup::detect(&tree, &settings, choices)?;
        let has_tests = projects::names_command(&settings) || projects::may_have_tests(&setup, &tree);
        Ok(has_tests.then(|| Task::PrepareImages(setup.into(), tree)))
    }

    fn scan(&self, tree: &Tree, baseline: Option<&Tree>, settings: &Settings) -> Result<Report> {
        let auditor = Auditor::new(self.project.clone(), self.home.clone());
        let report = auditor.scan_tree(tree, baseline, &settings.scan, settings.ci.fail_on.into())?;
        self.artifacts.write_sarif(&report, &self.project.folder_in_repository()?)?;
        Ok(report)
    }
}

/// `None` if the pull request leaves the settings and the policy as they are.
fn changed_settings(old: &Tree, new: &Tree) -> Option<Check> {
    let read = |tree| -> Result<_> {
        let settings = Settings::from_tree(tree)?;
        Ok((fixseal_orchestrator::policy_of(&settings, tree)?, settings))
    };
    let [former, changed] = [old, new].map(|tree| read(tree).map_err(|error| error.to_string()));
    (former != changed).then(|| Check::of_changed_settings(changed.err()))
}
