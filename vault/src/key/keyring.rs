//! The system's keyring, through its own program. A key travels on standard input and output, never as an argument.

use std::io::Write;
use std::process::{Command, Stdio};

use zeroize::Zeroizing;

use crate::{Error, Result};

const SERVICE: &str = "fixseal-vault";
const IS_MACOS: bool = cfg!(target_os = "macos");
const PROGRAM: &str = if IS_MACOS { "/usr/bin/security" } else { "secret-tool" };

/// `id` and `key` have no space or quote in them.
pub(super) fn store(id: &str, key: &str) -> Result<()> {
    match IS_MACOS {
        true => run(&["-i"], &Zeroizing::new(format!("add-generic-password -s {SERVICE} -a {id} -w {key}\n"))),
        false => run(&["store", "--label=fixseal's master key", "service", SERVICE, "account", id], key),
    }
    .map(drop)
}

pub(super) fn load(id: &str) -> Result<Vec<u8>> {
    match IS_MACOS {
        true => run(&["find-generic-password", "-s", SERVICE, "-a", id, "-w"], ""),
        false => run(&["lookup", "service", SERVICE, "account", id], ""),
    }
}

pub(super) fn remove(id: &str) -> Result<()> {
    match IS_MACOS {
        true => run(&["delete-generic-password", "-s", SERVICE, "-a", id], ""),
        false => run(&["clear", "service", SERVICE, "account", id], ""),
    }
    .map(drop)
}

fn run(arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    let mut command = Command::new(PROGRAM);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = command.spawn().and_then(|mut child| {
        // If it has failed before reading, its own message says more.
        drop(child.stdin.take().expect("it is piped").write_all(input.as_bytes()));
        child.wait_with_output()
    });
    let package = if IS_MACOS { "" } else { "; on Debian it is in libsecret-tools" };
    let output = output.map_err(|cause| Error::KeyUnavailable(format!("cannot run {PROGRAM} ({cause}){package}")))?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(output.stdout),
        "" => Err(Error::KeyUnavailable("the keyring is locked, or does not have the key".to_owned())),
        message => Err(Error::KeyUnavailable(message.to_owned())),
    }
}
