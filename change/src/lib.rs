//! Splits a change into tests and fix, and reads both for signs of cheating. Nothing here runs anything.

mod additions;
mod comment_probe;
mod doc_tests;
mod edit;
mod inline_tests;
mod manifest;
mod missing_names;
mod patterns;
mod reading;
mod role;
mod split;
mod syntax;
mod tells;
mod test_support;
mod test_text;
mod text;

pub use reading::Reading;
pub use role::{GlobError, Layout};
pub use split::Split;
