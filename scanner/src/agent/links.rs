//! Where a symbolic link leads, worked out from names alone so that nothing outside is touched.

use super::flow::credentials;
use super::review::{Reach, Review};
use crate::finding::Severity;
use crate::paths::split;

/// As many as Linux follows.
const MAX_HOPS: usize = 40;

pub(super) enum Destination {
    Inside(String),
    Outside,
    Loop,
}

/// `target_of` gives the target of any path that is a link.
pub(super) fn resolve(path: &str, target_of: &dyn Fn(&str) -> Option<String>) -> Destination {
    let mut pending: Vec<String> = path.split('/').rev().map(String::from).collect();
    let (mut reached, mut hops) = (Vec::new(), 0);
    while let Some(name) = pending.pop() {
        match name.as_str() {
            "" | "." => continue,
            ".." if reached.pop().is_none() => return Destination::Outside,
            ".." => continue,
            _ => reached.push(name),
        }
        let Some(target) = target_of(&reached.join("/")) else { continue };
        hops += 1;
        if target.starts_with('/') {
            return Destination::Outside;
        } else if hops > MAX_HOPS {
            return Destination::Loop;
        }
        reached.pop();
        pending.extend(target.split('/').rev().map(String::from));
    }
    Destination::Inside(reached.join("/"))
}

/// The review's text is the target of a link that leaves the folder.
pub(super) fn check_escape(review: &mut Review, is_own: bool) {
    let target = review.text;
    let is_plain = |name: &str| !name.starts_with('.') && !name.is_empty();
    let is_neighbour = target.trim_start_matches("../").split('/').all(is_plain)
        && split(target).1.contains('.')
        && !target.contains("etc/");
    let most = match credentials::in_file(target) {
        Some(_) => Severity::Critical,
        None if is_own || is_neighbour => Severity::Medium,
        None => Severity::High,
    };
    review.flag_up_to("PE-105", review.whole(Reach::Loaded).start, most, format!("It leads to `{target}`."));
    review.give_up(0, "It is a link that leaves the folder, and was not followed.");
}
