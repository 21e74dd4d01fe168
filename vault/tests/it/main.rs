//! The vault through its operations.

mod calls;
mod files;
mod formats;
mod imports;
mod keys;
mod leaks;
mod log;
mod masking;
mod notices;
mod rules;
mod secrets;
mod sessions;
mod site;
mod support;
mod tips;
