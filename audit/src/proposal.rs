//! A proposed fix, whoever wrote it: a patch and a test under `.audit/fixes/`.

use fixseal_project::{Patch, Project, RelPath, Tree, decode};
use fixseal_proof::Digest;
use fixseal_scanner::Files;
use serde::{Deserialize, Serialize};

use crate::footprint::Footprint;
use crate::ledger::Entry;
use crate::{Error, FindingId, Result, store};

pub(crate) const FOLDER: &str = ".audit/fixes";
const MAX_DIFF_LINES: usize = 400;

/// A fix for one finding, as its author hands it in.
pub(crate) struct Draft {
    pub(crate) summary: String,
    /// A hosted model's name, or `agent:NAME`.
    pub(crate) author: String,
    /// The project without the fix, or any earlier try of it.
    pub(crate) base: Tree,
    /// The project with the fix and its test.
    pub(crate) after: Tree,
    /// The regression test. Every other file that differs belongs to the fix.
    pub(crate) test: RelPath,
    /// Selects the test. Without it, the project's own test command runs.
    pub(crate) command: Option<String>,
}

/// One patch may fix several findings. They are then proven together and applied together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub(crate) author: String,
    pub(crate) parts: Vec<Part>,
    pub(crate) command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tokens: Option<crate::Tokens>,
    fix_patch: Digest,
    test_patch: Digest,
    /// The files of the fix, without it and with it.
    before: Footprint,
    after: Footprint,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) finding_id: FindingId,
    pub(crate) fingerprint: String,
    pub(crate) summary: String,
    pub(crate) files: Vec<String>,
    pub(crate) diff: String,
    /// Absent when an earlier part closes this finding too.
    pub(crate) test: Option<String>,
}

pub(crate) struct Patches {
    pub(crate) tests: Patch,
    /// Applies on top of the tests.
    pub(crate) fix: Patch,
}

/// Where the project's files stand towards a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Pending,
    Applied,
    /// They have changed in another way.
    Elsewhere,
}

impl Placement {
    pub(crate) fn of(now: &Footprint, before: &Footprint, after: &Footprint) -> Self {
        match now {
            _ if now == before => Self::Pending,
            _ if now == after => Self::Applied,
            _ => Self::Elsewhere,
        }
    }
}

impl Part {
    /// The step from one tree to the next, less its test.
    pub(crate) fn new(entry: &Entry, summary: String, from: &Tree, to: &Tree, test: Option<&RelPath>) -> Result<Self> {
        let [from, to] = [from, to].map(|tree| tree.filter(|path| Some(path) != test));
        let patch = Patch::between(&from, &to)?;
        Ok(Self {
            finding_id: entry.finding_id,
            fingerprint: entry.fingerprint().to_owned(),
            summary,
            files: from.changed_paths(&to).iter().map(RelPath::to_string).collect(),
            diff: decode(patch.bytes()).split_inclusive('\n').take(MAX_DIFF_LINES).collect(),
            test: test.map(RelPath::to_string),
        })
    }
}

impl Proposal {
    pub(crate) fn of_draft(entry: &Entry, draft: Draft) -> Result<(Self, Patches)> {
        let Draft { summary, author, base, after, test, command } = draft;
        let refuse = |problem: String| Err(Error::InvalidFix(problem));
        let changed = base.changed_paths(&after);
        if !changed.contains(&test) || !after.contains(test.as_str()) {
            return refuse(format!("the fix needs a regression test, but {test} is neither new nor changed"));
        }
        if changed.len() == 1 {
            return refuse("the fix changes nothing but its test".to_owned());
        }
        let is_ours = |path: &&RelPath| {
            let top = path.as_str().split('/').next().unwrap_or_default();
            fixseal_project::Settings::is_read_from(top) || top.eq_ignore_ascii_case(".audit")
        };
        if let Some(path) = changed.iter().find(is_ours) {
            return refuse(format!("a fix may not change {path}"));
        }
        let part = Part::new(entry, summary, &base, &after, Some(&test))?;
        Self::new(author, vec![part], command, &base, &after)
    }

    /// Takes at least one part.
    pub(crate) fn new(
        author: String,
        parts: Vec<Part>,
        command: Option<String>,
        base: &Tree,
        after: &Tree,
    ) -> Result<(Self, Patches)> {
        let is_test = |path: &RelPath| parts.iter().any(|part| part.test.as_deref() == Some(path.as_str()));
        let mut with_tests = base.clone();
        for (path, entry) in after.iter().filter(|(path, _)| is_test(path)) {
            with_tests.insert(path.clone(), entry.clone());
        }
        let patches = Patches { tests: Patch::between(base, &with_tests)?, fix: Patch::between(&with_tests, after)? };
        let changed = with_tests.changed_paths(after);
        let [before, after] = [base, after].map(|tree| Footprint::of(tree, changed.iter().map(RelPath::as_str)));
        let (fix_patch, test_patch) = (Digest::of(patches.fix.bytes()), Digest::of(patches.tests.bytes()));
        Ok((Self { author, parts, command, tokens: None, fix_patch, test_patch, before, after }, patches))
    }

    /// Comes from the contents, so that a new proposal never overwrites another's files.
    pub(crate) fn name(&self) -> String {
        format!("{}-{}", self.first(), Digest::of(serde_json::to_vec(self).expect("a proposal is plain data")).short())
    }

    fn first(&self) -> FindingId {
        self.parts.first().map_or(FindingId(0), |part| part.finding_id)
    }

    pub(crate) fn part(&self, fingerprint: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.fingerprint == fingerprint)
    }

    /// Those of the fix and of the tests, from the top of the project.
    pub(crate) fn patch_files(&self) -> [String; 2] {
        let name = self.name();
        ["fix.patch", "test.patch"].map(|file| format!("{FOLDER}/{name}/{file}"))
    }

    pub(crate) fn placement(&self, files: &dyn Files) -> Placement {
        Placement::of(&self.footprint(files), &self.before, &self.after)
    }

    /// The files of the fix, as they are now.
    pub(crate) fn footprint(&self, files: &dyn Files) -> Footprint {
        Footprint::of(files, self.before.paths().chain(self.after.paths()))
    }

    pub(crate) fn save(&self, project: &Project, patches: &Patches) -> Result<()> {
        let [fix, tests] = self.patch_files();
        store::save(project, &fix, patches.fix.bytes())?;
        store::save(project, &tests, patches.tests.bytes())
    }

    /// Only the very patches that were proposed, so that what is applied is what was proven.
    pub(crate) fn load(&self, project: &Project) -> Result<Patches> {
        let read = |path: &str, digest: Digest| {
            let bytes = project.read(&RelPath::new(path)?).ok().filter(|bytes| Digest::of(bytes) == digest);
            let bytes = bytes.ok_or_else(|| self.unusable(format!("{path} is missing or was edited")))?;
            Ok::<_, Error>(Patch::parse(bytes)?)
        };
        let [fix, tests] = self.patch_files();
        Ok(Patches { fix: read(&fix, self.fix_patch)?, tests: read(&tests, self.test_patch)? })
    }

    /// The project without the fix and its test and with them, whichever of the two it has now.
    pub(crate) fn sides(&self, patches: &Patches, now: &Tree) -> Result<[Tree; 2]> {
        let without_fix = match self.placement(now) {
            Placement::Pending => now.clone(),
            Placement::Applied | Placement::Elsewhere => patches.fix.revert(now).unwrap_or_else(|_| now.clone()),
        };
        let base = patches.tests.revert(&without_fix).unwrap_or(without_fix);
        let after = patches.tests.apply(&base).and_then(|tree| patches.fix.apply(&tree));
        Ok([base, after.map_err(|error| self.unusable(format!("the project has changed ({error})")))?])
    }

    fn unusable(&self, problem: String) -> Error {
        Error::UnusableFix { id: self.first(), problem }
    }
}
