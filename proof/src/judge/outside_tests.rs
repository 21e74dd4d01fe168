//! Errors that belong to no test, split into those that the patch brings and those that it found.

use crate::{Evidence, Problem, Scope, Stage};

#[derive(Default)]
pub(super) struct Errors<'a> {
    pub(super) new: Vec<&'a Problem>,
    pub(super) old: Vec<&'a Problem>,
}

impl<'a> Errors<'a> {
    fn add(&mut self, error: &'a Problem, is_old: bool) {
        let list = if is_old { &mut self.old } else { &mut self.new };
        if !list.contains(&error) {
            list.push(error);
        }
    }
}

pub(super) fn load_errors(evidence: &Evidence) -> Errors<'_> {
    let mut errors = Errors::default();
    for &scope in evidence.scopes() {
        let base = evidence.observations(Stage::Base, scope);
        for error in evidence.observations(Stage::After, scope).into_iter().flat_map(|run| &run.load_errors) {
            let in_base = base.iter().flat_map(|run| &run.load_errors).any(|old| old.file == error.file);
            errors.add(error, in_base && !is_in_changed_test(evidence, error));
        }
    }
    errors
}

pub(super) fn is_in_changed_test(evidence: &Evidence, error: &Problem) -> bool {
    error.file.as_ref().is_some_and(|file| evidence.change.test_files.contains(file))
}

pub(super) fn failed_migrations(evidence: &Evidence) -> Errors<'_> {
    let mut errors = Errors::default();
    let before = evidence.observations(Stage::Before, Scope::Tests);
    let after = evidence.runs_of(Stage::After);
    for error in after.flat_map(|run| &run.observation.failed_migrations) {
        let in_fix = error.file.as_ref().is_some_and(|file| evidence.change.fix_files.contains(file));
        let same_place = |old: &Problem| (&old.file, old.line) == (&error.file, error.line);
        errors.add(error, !in_fix && before.iter().all(|run| run.failed_migrations.iter().any(same_place)));
    }
    errors
}
