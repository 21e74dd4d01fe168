//! The change to prove, however it arrived: as patches, as commits or as trees.

use std::path::Path;

use fixseal_project::{Patch, Project, RelPath, Tree};

use crate::left_out::{own_output, paths_within, without};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Submission {
    pub(crate) base: Tree,
    pub(crate) after: Tree,
    pub(crate) base_commit: Option<String>,
    pub(crate) left_out: Vec<String>,
    /// The user's own test patch, and the base tree with it.
    pub(crate) tests: Option<(Patch, Tree)>,
    pub(crate) fix: Option<Patch>,
    pub(crate) holdout: Option<(Patch, Tree)>,
    /// Holds fixseal.toml and the policy file, if the base tree does not.
    pub(crate) settings: Option<Tree>,
    /// Chooses among the projects of a monorepo, in place of all the changed paths.
    pub(crate) focus: Option<RelPath>,
}

/// A submission in the form that travels to a server.
pub struct Parcel {
    pub base: Tree,
    pub tests: Option<Patch>,
    pub fix: Patch,
    pub holdout: Option<Patch>,
    pub base_commit: Option<String>,
    pub left_out: Vec<String>,
}

impl Submission {
    pub fn of_parcel(Parcel { base, tests, fix, holdout, base_commit, left_out }: Parcel) -> Result<Self> {
        let submission = Self { left_out, ..Self::of_patches(base, tests, fix)?.at_commit(base_commit) };
        holdout.into_iter().try_fold(submission, Self::with_holdout)
    }

    /// A server takes the settings from the base tree, and chooses the project by the whole change.
    pub fn into_parcel(self) -> Result<Parcel> {
        let Self { base, after, base_commit, left_out, tests, fix, holdout, settings: _, focus: _ } = self;
        let fix = fix.map_or_else(|| Patch::between(&base, &after), Ok)?;
        let [tests, holdout] = [tests, holdout].map(|given| given.map(|(patch, _)| patch));
        Ok(Parcel { base, tests, fix, holdout, base_commit, left_out })
    }

    /// The tree with the whole change.
    pub fn after(&self) -> &Tree {
        &self.after
    }

    pub fn of_trees(base: Tree, after: Tree) -> Self {
        let (base_commit, left_out, tests, fix, holdout, settings, focus) = Default::default();
        Self { base, after, base_commit, left_out, tests, fix, holdout, settings, focus }
    }

    /// The fix applies on top of the tests, unless it repeats them.
    pub fn of_patches(base: Tree, tests: Option<Patch>, fix: Patch) -> Result<Self> {
        let tests = tests.map(|patch| applied(patch, &base, "the test patch")).transpose()?;
        let with_tests = tests.as_ref().map_or(&base, |(_, tree)| tree);
        let holds_the_tests_too = |after: &Tree| {
            base.changed_paths(with_tests).iter().all(|path| after.get(path.as_str()) == with_tests.get(path.as_str()))
        };
        let after =
            fix.apply(with_tests).or_else(|error| fix.apply(&base).ok().filter(holds_the_tests_too).ok_or(error));
        let after = after.map_err(Error::in_patch("the fix"))?;
        Ok(Self { tests, fix: Some(fix), ..Self::of_trees(base, after) })
    }

    /// Patch files against the working tree.
    pub fn of_patch_files(project: &Project, tests: Option<&Path>, fix: &Path, holdout: Option<&Path>) -> Result<Self> {
        let (test_patch, fix_patch) = (tests.map(|path| read(project, path)).transpose()?, read(project, fix)?);
        let snapshot = project.snapshot()?;
        let mut left_out = paths_within(project, tests.into_iter().chain([fix]).chain(holdout));
        left_out.extend(own_output(project, &snapshot));
        let base = without(&snapshot, &left_out);
        let submission = Self::of_patches(base, test_patch, fix_patch)?;
        Self { left_out, ..submission.at_commit(project.head_commit()) }.with_holdout_file(project, holdout)
    }

    /// What `head`, or else the working tree, has changed since it parted from `base`.
    pub fn of_revisions(project: &Project, base: &str, head: Option<&str>, holdout: Option<&Path>) -> Result<Self> {
        let head_commit = project.resolve(head.unwrap_or("HEAD"))?;
        let base_commit = project.merge_base(&project.resolve(base)?, &head_commit)?;
        let after = if head.is_some() { project.tree_at(&head_commit)? } else { project.snapshot()? };
        let mut left_out = paths_within(project, holdout);
        if head.is_none() {
            left_out.extend(own_output(project, &after));
        }
        let submission =
            Self::of_trees(without(&project.tree_at(&base_commit)?, &left_out), without(&after, &left_out));
        Self { left_out, ..submission.at_commit(Some(base_commit)) }.with_holdout_file(project, holdout)
    }

    /// Names the commit that the base tree was checked out at, which helps a replay find it.
    pub fn at_commit(self, base_commit: Option<String>) -> Self {
        Self { base_commit, ..self }
    }

    /// Takes fixseal.toml and the policy file from this tree, such as the tip of the branch that the change is for.
    pub fn with_settings_of(self, tree: Tree) -> Self {
        Self { settings: Some(tree), ..self }
    }

    /// Runs the tests of the project that this path belongs to, wherever most of the change lies.
    pub fn focused_on(self, path: RelPath) -> Self {
        Self { focus: Some(path), ..self }
    }

    /// Held-out tests apply on top of the fix.
    fn with_holdout(self, patch: Patch) -> Result<Self> {
        Ok(Self { holdout: Some(applied(patch, &self.after, "the held-out patch")?), ..self })
    }

    fn with_holdout_file(self, project: &Project, path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) => self.with_holdout(read(project, path)?),
            None => Ok(self),
        }
    }
}

fn read(project: &Project, path: &Path) -> Result<Patch> {
    Patch::read(path).and_then(|patch| project.localize(patch)).map_err(Error::in_patch(path.display()))
}

fn applied(patch: Patch, tree: &Tree, name: &str) -> Result<(Patch, Tree)> {
    let result = patch.apply(tree).map_err(Error::in_patch(name))?;
    Ok((patch, result))
}
