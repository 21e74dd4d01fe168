//! The commits that a pull request is about.

use fixseal_project::Project;
use serde::Serialize;

use crate::{PullRequest, Result};

#[derive(Debug, Clone, Serialize)]
pub struct Commits {
    /// The tip of the base branch, which has the settings.
    pub(crate) base: String,
    /// The proof runs from here to `head`, so nobody else's change is taken for the pull request's.
    pub(crate) merge_base: String,
    pub(crate) head: String,
    /// The service's merge of `base` and `head`, if that is what is checked out.
    pub(crate) merge: Option<String>,
}

impl Commits {
    pub(crate) fn of(request: &PullRequest, project: &Project) -> Result<Self> {
        project.require_whole_history()?;
        let head = project.resolve(&request.head)?;
        let is_merge = request.may_be_merged && project.resolve("HEAD^2").is_ok_and(|parent| parent == head);
        let (base, merge) = if is_merge {
            (project.resolve("HEAD^1")?, Some(project.resolve("HEAD")?))
        } else {
            let known = request.base.iter().find(|revision| project.resolve(revision).is_ok());
            (project.resolve(known.or(request.base.first()).map_or("", String::as_str))?, None)
        };
        Ok(Self { merge_base: project.merge_base(&base, &head)?, base, head, merge })
    }
}
