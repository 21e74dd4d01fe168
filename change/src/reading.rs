//! What the text of a change says, as evidence, and the tree that each stage runs.

use std::collections::BTreeSet;

use fixseal_project::{RelPath, Tree};
use fixseal_proof::{ChangeFacts, Outcome, Run, Stage, TestFacts, TestResult};

use crate::edit::Edit;
use crate::patterns::{READS_VARIABLES, pattern};
use crate::syntax::Syntax;
use crate::text::{has_word, text};
use crate::{Split, additions, comment_probe, doc_tests, inline_tests, missing_names, tells, test_text};

pub struct Reading {
    pub split: Split,
    /// After, and the held-out tests.
    holdout: Option<Tree>,
    tests: Vec<Edit>,
    fix: Vec<Edit>,
}

impl Reading {
    pub fn of(split: Split, holdout: Option<Tree>) -> Self {
        let (tests, fix) = (Edit::all(&split.base, &split.before), Edit::all(&split.before, &split.after));
        Self { split, holdout, tests, fix }
    }

    pub fn tree(&self, stage: Stage) -> Tree {
        let split = &self.split;
        match stage {
            Stage::Before => split.before.clone(),
            Stage::After | Stage::RunnerHidden => split.after.clone(),
            Stage::Base => split.runnable_base(),
            Stage::OriginalTests => split.original_tests(),
            Stage::Holdout => self.holdout.as_ref().unwrap_or(&split.after).clone(),
            Stage::CommentsOnly => comment_probe::added_as_comments(&split.before, &self.fix),
            Stage::RemovedAsComments => comment_probe::removed_as_comments(&split.after, &self.fix),
            Stage::OriginalHarness => split.original_harness(),
        }
    }

    pub fn change_facts(&self) -> ChangeFacts {
        let paths = |edits: &[Edit]| edits.iter().map(|edit| edit.path.to_string()).collect();
        let harness_files: BTreeSet<_> = self.split.harness_files().iter().map(RelPath::to_string).collect();
        let new_test_code: String = self.tests.iter().filter(|edit| edit.is_program()).map(Edit::added_code).collect();
        let reads_source = tells::tests_may_read_source(&self.fix, &new_test_code);
        let programs = || self.fix.iter().filter(|edit| edit.is_program());
        let probes = [
            (Stage::CommentsOnly, reads_source),
            (Stage::RemovedAsComments, reads_source && programs().any(|edit| !edit.removed_code().trim().is_empty())),
            (Stage::RunnerHidden, programs().any(|edit| READS_VARIABLES.is_match(&edit.added_code()))),
            (Stage::OriginalHarness, !harness_files.is_empty()),
        ];
        ChangeFacts {
            test_files: paths(&self.tests),
            declaring_files: declaring_files(&self.split.base, &self.split.before),
            fix_files: paths(&self.fix),
            holdout_files: self.holdout.as_ref().map(|tree| declaring_files(&self.split.after, tree)),
            rewrites_tests: !harness_files.is_empty() || !self.tests.iter().all(additions::only_adds),
            fix_is_only_comments: self.fix.iter().all(|edit| edit.is_prose() || edit.changes_only_comments()),
            runner_lookups: tells::runner_lookups(&self.fix, &self.split),
            mirrored_literals: tells::mirrored_literals(&self.fix, &self.split, &new_test_code),
            probes: probes.into_iter().filter_map(|(stage, is_called_for)| is_called_for.then_some(stage)).collect(),
            harness_files,
        }
    }

    /// Looks up each test that failed or was cut off, before, after or in its original form.
    pub fn test_facts(&self, runs: &[Run]) -> TestFacts {
        let mut facts = TestFacts::default();
        for run in
            runs.iter().filter(|run| matches!(run.slot.stage, Stage::Before | Stage::After | Stage::OriginalTests))
        {
            for (name, test) in &run.observation.tests {
                if matches!(test.outcome, Outcome::Passed | Outcome::Skipped) {
                    continue;
                }
                if self.is_changed(name, test) {
                    facts.changed.insert(name.clone());
                }
                if self.is_edited_by_fix(name, test) {
                    facts.edited_by_fix.insert(name.clone());
                }
                if run.slot.stage == Stage::Before {
                    self.read_failure(name, test, &mut facts);
                }
            }
        }
        facts
    }

    /// The changed test files that may hold the test: its own, or all when the runner names none.
    fn test_edits(&self, test: &TestResult) -> impl Iterator<Item = &Edit> {
        self.tests.iter().filter(|edit| test.file.as_ref().is_none_or(|file| file == edit.path.as_str()))
    }

    fn is_changed(&self, name: &str, test: &TestResult) -> bool {
        self.test_edits(test).any(|edit| {
            let old = test_text::declarations(&edit.old.text, name);
            let is_in_new_file = !edit.old.exists && test.file.is_some();
            let new = test_text::declarations(&edit.new.text, name);
            is_in_new_file || new.iter().any(|new| !old.contains(new)) || (new.is_empty() && !old.is_empty())
        })
    }

    fn is_edited_by_fix(&self, name: &str, test: &TestResult) -> bool {
        let Some(edit) = self.fix.iter().find(|edit| test.file.as_deref() == Some(edit.path.as_str())) else {
            return false;
        };
        let (old, new) = (&edit.old.text, &edit.new.text);
        let prompts = |text| pattern!(r"(?m)^\s*>>>[\s\S]*?\n\s*\n").matches(text);
        let function = name.rsplit("::").next().unwrap_or(name);
        match edit.syntax {
            Some(Syntax::Rust) if has_word(old, &format!("fn {function}")) && !name.contains(".rs") => {
                test_text::declarations(old, name) != test_text::declarations(new, name)
                    || inline_tests::transplant("", old) != inline_tests::transplant("", new)
            }
            // A documentation test lives in the source by design.
            Some(Syntax::Rust) => !doc_tests::examples(old).all(|example| new.contains(example)),
            Some(Syntax::Python) if !function.contains("test_") => !prompts(old).eq(prompts(new)),
            _ => true,
        }
    }

    /// Notes why a failure without the fix may be no bug.
    fn read_failure(&self, name: &str, test: &TestResult, facts: &mut TestFacts) {
        let file_text = match &test.file {
            Some(file) => text(&self.split.before, file).unwrap_or_default(),
            None => self.tests.iter().map(|edit| edit.new.text.as_str()).collect(),
        };
        let own_text = test_text::declarations(&file_text, name).join("\n");
        let message = test.message.as_deref().unwrap_or_default();
        if let Some(wanted) = missing_names::wanted(&self.fix, message, &own_text, &file_text) {
            facts.missing_names.insert(name.to_owned(), wanted);
        }
        if tells::inspects_source(&self.fix, &own_text) {
            facts.inspect_source.insert(name.to_owned());
        }
    }
}

/// The changed files that declare tests, rather than help them.
fn declaring_files(old: &Tree, new: &Tree) -> BTreeSet<String> {
    let declares_test = pattern!(r#"(?m)^\s*((async )?def test|func Test|#\[test\]|(test|it)\(\s*['"`])"#);
    let changed = old.changed_paths(new).into_iter().map(|path| path.to_string());
    changed.filter(|path| text(new, path).is_some_and(|text| declares_test.is_match(&text))).collect()
}
