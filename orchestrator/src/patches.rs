//! The patch files in a proof's folder.

use std::collections::BTreeMap;

use fixseal_project::{Patch, Tree};

use crate::{Result, Submission};

pub(crate) const FIX_PATCH: &str = "fix.patch";
pub(crate) const TEST_PATCH: &str = "test.patch";
pub(crate) const HOLDOUT_PATCH: &str = "holdout.patch";

/// The patches as they were run. The user's own bytes are kept too, so that the signature covers the user's files.
pub(crate) fn patch_files(submission: &Submission, before: &Tree) -> Result<BTreeMap<String, Vec<u8>>> {
    let Submission { base, after, tests, fix, holdout, .. } = submission;
    let as_run = |given: Option<&Patch>, from: &Tree, to: &Tree| -> Result<Vec<u8>> {
        // Parsed anew, because a replay has only the bytes.
        let leads_there = |patch: &&Patch| {
            Patch::parse(patch.bytes().to_vec()).and_then(|patch| patch.apply(from)).is_ok_and(|tree| tree == *to)
        };
        match given.filter(leads_there) {
            Some(patch) => Ok(patch.bytes().to_vec()),
            None => Ok(Patch::between(from, to)?.bytes().to_vec()),
        }
    };
    let mut files = BTreeMap::new();
    let mut sides = vec![
        (TEST_PATCH, tests.as_ref().map(|(patch, _)| patch), base, before),
        (FIX_PATCH, fix.as_ref(), before, after),
    ];
    sides.extend(holdout.iter().map(|(patch, tree)| (HOLDOUT_PATCH, Some(patch), after, tree)));
    for (name, given, from, to) in sides {
        let bytes = as_run(given, from, to)?;
        if let Some(given) = given.filter(|given| given.bytes() != bytes) {
            files.insert(format!("submitted-{name}"), given.bytes().to_vec());
        }
        if from != to {
            files.insert(name.to_owned(), bytes);
        }
    }
    Ok(files)
}
