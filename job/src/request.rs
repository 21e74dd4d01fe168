//! What a submitter asks for, beside the files.

use fixseal_orchestrator::{Options, Toolchain};
use fixseal_proof::{Policy, Requirement};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Failure;
use crate::schema::{PatchName, PolicyFile, PolicyName, ToolchainName};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub kind: Kind,
    /// The name under which the job is listed.
    #[schema(min_length = 1, max_length = 200, pattern = r"^[^\x00-\x1f\x7f-\x9f]*$")]
    pub project: Option<String>,
    /// The commit under which the job is listed.
    #[schema(pattern = "^[0-9a-f]{7,64}$")]
    pub commit: Option<String>,
    /// The commit that the tree came from, which helps a replay find it.
    #[schema(pattern = "^[0-9a-f]{7,64}$")]
    pub base_commit: Option<String>,
    /// The `.patch` and `.diff` files in the project's folder that are not part of the tree.
    #[schema(value_type = Vec<PatchName>)]
    pub left_out: Vec<String>,
    pub options: ProofOptions,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Prove,
    Audit,
}

/// As the options of `fixseal prove`. An audit takes `repeat` and `timeout` alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProofOptions {
    pub command: Option<String>,
    pub suite: Option<String>,
    pub image: Option<String>,
    /// In place of the one that is detected.
    #[schema(value_type = Option<ToolchainName>)]
    pub toolchain: Option<Toolchain>,
    #[schema(minimum = 1, maximum = 20)]
    pub repeat: Option<u32>,
    /// Seconds, for one run.
    #[schema(minimum = 1, maximum = 86400)]
    pub timeout: Option<u64>,
    pub policy: Option<PolicyChoice>,
    /// `fix` or `no-regression`.
    #[schema(value_type = String, pattern = "^(fix|no-regression)$")]
    pub require: Requirement,
}

/// `default`, `strict`, or the keys of a policy file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected `default`, `strict`, or an object with the keys of a policy file")]
pub enum PolicyChoice {
    #[schema(value_type = PolicyName)]
    Named(String),
    #[schema(value_type = PolicyFile)]
    Given(Policy),
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prove => "prove",
            Self::Audit => "audit",
        }
    }
}

impl Request {
    pub const MAX_PROJECT_CHARS: usize = 200;

    /// A proof holds for a tree with the files that it leaves out, so a submitter may leave out no source.
    pub fn may_leave_out(path: &str) -> bool {
        path.ends_with(".patch") || path.ends_with(".diff")
    }

    pub fn check(&self) -> Result<(), Failure> {
        let is_name = |name: &String| {
            (1..=Self::MAX_PROJECT_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control)
        };
        let is_commit =
            |id: &String| (7..=64).contains(&id.len()) && id.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
        let ProofOptions { repeat, timeout, .. } = self.options;
        let problem = if !self.project.iter().all(is_name) {
            "the project's name must be one line of 1 to 200 characters"
        } else if !self.commit.iter().chain(&self.base_commit).all(is_commit) {
            "a commit must be 7 to 64 lower-case hex digits"
        } else if !self.left_out.iter().all(|path| Self::may_leave_out(path)) {
            "`left_out` may name only .patch and .diff files"
        } else if self.kind == Kind::Audit && self.options != (ProofOptions { repeat, timeout, ..Default::default() }) {
            "an audit takes only the options `repeat` and `timeout`"
        } else {
            return Ok(self.options.resolve()?.check()?);
        };
        Err(Failure::new("usage", problem))
    }
}

impl ProofOptions {
    pub(crate) fn resolve(&self) -> Result<Options, Failure> {
        let Self { command, suite, image, toolchain, repeat, timeout, policy, require } = self.clone();
        let policy = policy.map(PolicyChoice::resolve).transpose()?;
        Ok(Options { command, suite, image, toolchain, repeat, timeout, policy, require, ..Options::default() })
    }
}

impl From<Options> for ProofOptions {
    fn from(Options { command, suite, image, toolchain, repeat, timeout, policy, require, .. }: Options) -> Self {
        Self { command, suite, image, toolchain, repeat, timeout, policy: policy.map(PolicyChoice::Given), require }
    }
}

impl PolicyChoice {
    fn resolve(self) -> Result<Policy, Failure> {
        let refuse = |problem: String| Failure::new("invalid_policy", problem);
        match self {
            Self::Named(name) => Policy::built_in(&name)
                .ok_or_else(|| refuse(format!("{name:?} is not a built-in policy (default, strict)"))),
            // Readers of the proof go by the name.
            Self::Given(policy) if Policy::built_in(&policy.name).is_some_and(|built_in| built_in != policy) => {
                Err(refuse(format!("the policy differs from the built-in {:?}; give it another name", policy.name)))
            }
            Self::Given(policy) => policy.of_known_version().map_err(|error| refuse(format!("the policy: {error}"))),
        }
    }
}
