//! The release archive.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{User, stdout_of};

#[test]
fn an_archive_unpacks_into_a_prefix_with_working_completions_and_a_page_for_each_command() {
    let user = User::with(&[]);
    // A launcher stands for the program, which in a test build takes long to pack.
    user.write(&[("launcher", &format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_fixseal")))]);
    stdout_of(Command::new("chmod").arg("+x").arg(user.project().join("launcher")));
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/release");
    let archive = stdout_of(Command::new(script).arg(user.project().join("launcher")).arg(user.beside("dist")));
    stdout_of(
        Command::new("tar").args(["-xzf", archive.trim(), "--strip-components", "1"]).current_dir(user.project()),
    );

    let complete = ". share/bash-completion/completions/fixseal; COMP_WORDS=(fixseal skill ins) COMP_CWORD=2; \
        _fixseal fixseal ins skill; echo \"${COMPREPLY[@]}\"; bin/fixseal --version";
    let printed = stdout_of(Command::new("bash").args(["-c", complete]).current_dir(user.project()));
    assert_eq!(printed, format!("install\nfixseal {}\n", env!("CARGO_PKG_VERSION")));
    assert!(user.read("share/man/man1/fixseal-secret-rule-add.1").contains("SYNOPSIS"));
    assert!(!user.project().join("share/man/man1/fixseal-job.1").exists());
    assert!(fs::read_to_string(format!("{}.sha256", archive.trim())).unwrap().ends_with(".tar.gz\n"));
}
