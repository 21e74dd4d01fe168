//! Checks a proof offline: who signed it, what its evidence shows, and which tree it is about.

use fixseal_project::{Project, Tree};
use fixseal_proof::{BundleError, Judgement, Policy, PublicKey, Requirement, judge};
use serde::Serialize;

use crate::left_out::{paths_within, without};
use crate::{Error, Result, StoredProof};

const EPHEMERAL: &str = "The proof cannot be trusted: it says that its key is ephemeral, so nobody vouches for it. \
    To run it again yourself, give its own key.pem to `fixseal proof replay --key`.";
const OTHER_TREE: &str = "The given tree is not the patched tree that the proof is about. Every file counts, untracked \
    ones too: summary.md lists those that the proof took for the change.";
const FIXES_NOTHING: &str = " For a change that is meant to fix nothing, give `--require no-regression`.";

/// What the caller wants a proof to be.
pub struct Expectation {
    pub trusted: Vec<PublicKey>,
    /// In place of the policy that the proof was made under.
    pub policy: Option<Policy>,
    pub require: Requirement,
    /// The patched project.
    pub tree: Option<Tree>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    /// Signed by a trusted key, unaltered, about the given tree, with the required verdict, and not refused.
    pub valid: bool,
    /// Why not.
    pub problem: Option<String>,
    /// The same for programs: `invalid_proof`, `untrusted_key`, `other_tree`, `verdict` or `refused`.
    pub cause: Option<&'static str>,
    pub proof_id: Option<String>,
    pub key_id: Option<String>,
    /// The key was made for this proof alone, so trusting it shows nothing.
    pub ephemeral_key: bool,
    /// Computed again from the evidence. Absent when the evidence cannot be trusted.
    #[serde(flatten)]
    pub judgement: Option<Judgement>,
}

impl Check {
    /// A proof that is damaged or forged is a "no", like any other. Only a missing one stays an error.
    pub fn of_unreadable(error: Error) -> Result<Self> {
        match error {
            Error::Bundle { .. } => Ok(Self::untrusted(&error)),
            error => Err(error),
        }
    }

    fn untrusted(error: &Error) -> Self {
        let problem = match error {
            Error::Bundle { cause: cause @ BundleError::UntrustedKey(_), .. } => {
                format!("{cause}. Get the public key from its owner, and give it to --key or `fixseal key trust`")
            }
            Error::Bundle { cause, .. } => cause.to_string(),
            Error::AlteredFile { file, .. } => {
                format!("{file} is not the file that was signed; it was changed, added or removed, or is over 512 MiB")
            }
            error => error.to_string(),
        };
        let problem = Some(format!("The proof cannot be trusted: {problem}."));
        let cause = Some(error.code());
        Self { valid: false, problem, cause, proof_id: None, key_id: None, ephemeral_key: false, judgement: None }
    }
}

impl StoredProof {
    pub fn check(&self, expectation: &Expectation) -> Check {
        if let Err(error) = self.verify(&expectation.trusted) {
            let mut check = Check::untrusted(&error);
            if self.record.ephemeral_key && error.code() == "untrusted_key" {
                (check.problem, check.ephemeral_key) = (Some(EPHEMERAL.to_owned()), true);
            }
            return check;
        }
        let mut evidence = self.record.evidence.clone();
        if expectation.require == Requirement::NoRegression {
            evidence.require = Requirement::NoRegression;
        }
        let judgement = judge(&evidence, expectation.policy.as_ref().unwrap_or(&self.record.policy));
        let objection = if expectation.tree.as_ref().is_some_and(|tree| !self.is_about(tree)) {
            Some(("other_tree", OTHER_TREE.to_owned()))
        } else if !judgement.verdict.meets(expectation.require) {
            let cure = if judgement.verdict.meets(Requirement::NoRegression) { FIXES_NOTHING } else { "" };
            Some(("verdict", format!("The verdict is {}.{cure}", judgement.verdict)))
        } else {
            self.record.refusal.clone().map(|refusal| ("refused", refusal))
        };
        let (cause, problem) = objection.unzip();
        let (proof_id, key_id) = (Some(self.record.id.clone()), Some(self.key_id().to_owned()));
        let ephemeral_key = self.record.ephemeral_key;
        Check { valid: problem.is_none(), problem, cause, proof_id, key_id, ephemeral_key, judgement: Some(judgement) }
    }

    /// Whether this is the tree that results from the patches.
    fn is_about(&self, tree: &Tree) -> bool {
        [tree.clone(), without(tree, &self.record.left_out)].iter().any(|tree| tree.digest() == self.record.trees.after)
    }

    /// A project's working tree, less this proof's own folder should it lie there.
    pub fn working_tree(&self, project: &Project) -> Result<Tree> {
        Ok(without(&project.snapshot()?, &paths_within(project, [self.folder.as_path()])))
    }
}
