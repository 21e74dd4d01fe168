//! The tools that search the marketplace.

use fixseal_skills::{Library, Order};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::answer::value;
use crate::error::Result;
use crate::tool::{Effect, PathUse, Tool};
use crate::worker::Workplace;

const SENDS_QUERY: &str = "Sends the query to SkillsMP.";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SortBy {
    Stars,
    Recent,
}

fn order(sort_by: Option<SortBy>) -> Order {
    if matches!(sort_by, Some(SortBy::Stars)) { Order::Stars } else { Order::Recent }
}

/// Searches the SkillsMP marketplace by keywords. Nothing in it is vetted. Its quota is small, so search once and well;
/// `quota` says what is left.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Search {
    /// A few keywords, in at most 200 characters.
    query: String,
    /// From 1 to 100. The default is 20.
    limit: Option<usize>,
    /// The default is `recent`.
    sort_by: Option<SortBy>,
}

impl Tool for Search {
    const NAME: &str = "skillsmp_search";
    const TITLE: &str = "Search for skills";
    const EFFECT: Effect = Effect::Reads;
    const CALLS_OUT: &str = SENDS_QUERY;
    const PATH: PathUse = PathUse::None;

    async fn run(self, here: &Workplace) -> Result<Value> {
        Ok(value(&here.library()?.search(&self.query, self.limit.unwrap_or(20), order(self.sort_by)).await?))
    }
}

/// Searches by a question in plain words. Where the marketplace has no semantic search, it searches by the question's
/// keywords and ranks the results itself; `method` and `notes` say which.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AiSearch {
    /// What the skill should do.
    query: String,
    /// From 1 to 100. The default is 10.
    limit: Option<usize>,
}

impl Tool for AiSearch {
    const NAME: &str = "skillsmp_ai_search";
    const TITLE: &str = "Search for skills by a question";
    const EFFECT: Effect = Effect::Reads;
    const CALLS_OUT: &str = SENDS_QUERY;
    const PATH: PathUse = PathUse::None;

    async fn run(self, here: &Workplace) -> Result<Value> {
        Ok(value(&here.library()?.ask(&self.query, self.limit.unwrap_or(10)).await?))
    }
}

/// Searches by keywords, and downloads and scans the top results. A result with no `scan` was not checked. To install
/// the very files that were scanned, use `scan.pinned`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct SearchSafe {
    /// A few keywords, in at most 200 characters.
    query: String,
    /// From 1 to 100. The default is 10.
    limit: Option<usize>,
    /// How many to scan, up to 10. The default is 3.
    scan_top: Option<usize>,
    /// The default is `recent`.
    sort_by: Option<SortBy>,
}

impl Tool for SearchSafe {
    const NAME: &str = "skillsmp_search_safe";
    const TITLE: &str = "Search for skills, and scan the top ones";
    const EFFECT: Effect = Effect::Reads;
    const CALLS_OUT: &str = "Sends the query to SkillsMP, and downloads from GitHub.";
    const PATH: PathUse = PathUse::None;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let (library, top) = (here.library()?, self.scan_top.unwrap_or(3));
        Library::check_screening(top)?;
        let mut results = library.search(&self.query, self.limit.unwrap_or(10), order(self.sort_by)).await?;
        library.screen(&mut results, top).await?;
        Ok(value(&results))
    }
}
