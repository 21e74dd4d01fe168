//! What shell and code share: values that remember where they came from, and what is done with them.

pub(super) mod credentials;
pub(super) mod decode;
mod effects;
pub(super) mod host;
mod sending;
mod value;

pub(super) use effects::Disk;
pub(super) use sending::{fetch, send};
pub(super) use value::{Kind, Slot, UNKNOWN, Value};
