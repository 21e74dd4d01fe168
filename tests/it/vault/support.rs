//! Standard input, a terminal, and a search for values.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use crate::service::sessions::Browser;
use crate::service::support::Service;
use crate::support::{Answer, User};

/// Splits at spaces.
pub(super) fn command(user: &User, line: &str) -> Command {
    user.command(&line.split(' ').collect::<Vec<_>>())
}

pub(super) fn secret(user: &User, line: &str) -> Answer {
    Answer::of(&mut command(user, &format!("secret {line}")))
}

pub(super) fn fed(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that is refused does not read.
    drop(child.stdin.take().unwrap().write_all(input.as_ref()));
    child.wait_with_output().unwrap()
}

/// `line` is the name and any options.
#[track_caller]
pub(super) fn store(user: &User, line: &str, value: &str) {
    let output = fed(&mut command(user, &format!("secret create {line}")), value);
    assert!(output.status.success(), "{}", text(&output));
}

#[track_caller]
pub(super) fn reveal(user: &User, line: &str) -> String {
    secret(user, &format!("get --reveal {line}")).at("/value").to_owned()
}

/// Both streams.
pub(super) fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// A command on a terminal of its own.
pub(super) struct Terminal {
    script: Child,
    shown: Vec<u8>,
    read_up_to: usize,
}

impl Terminal {
    pub(super) fn run(inner: &Command) -> Self {
        let words = [inner.get_program()].into_iter().chain(inner.get_args());
        let line: Vec<_> = words.map(|word| format!("'{}'", word.to_str().unwrap().replace('\'', r"'\''"))).collect();
        let mut script = Command::new("script");
        script.args(["--quiet", "--return", "--command", &format!("exec {}", line.join(" ")), "/dev/null"]);
        for (name, value) in inner.get_envs() {
            match value {
                Some(value) => script.env(name, value),
                None => script.env_remove(name),
            };
        }
        script.env("SHELL", "/bin/sh").env("NO_COLOR", "1").current_dir(inner.get_current_dir().unwrap());
        let script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("scripts/test installs script");
        Self { script, shown: Vec::new(), read_up_to: 0 }
    }

    /// Waits for the prompt, and then types.
    #[track_caller]
    pub(super) fn answer(mut self, prompt: &str, keys: &str) -> Self {
        while !self.shown[self.read_up_to..].ends_with(prompt.as_bytes()) {
            let mut byte = [0];
            let count = self.script.stdout.as_mut().unwrap().read(&mut byte).unwrap();
            assert!(count == 1, "no {prompt:?} in {}", String::from_utf8_lossy(&self.shown));
            self.shown.extend(byte);
        }
        self.read_up_to = self.shown.len();
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The exit code, and all that the screen showed.
    pub(super) fn end(mut self) -> (i32, String) {
        self.script.stdout.take().unwrap().read_to_end(&mut self.shown).unwrap();
        (self.script.wait().unwrap().code().unwrap(), String::from_utf8_lossy(&self.shown).into_owned())
    }
}

/// The user's command against the server's vault.
pub(super) fn remote(service: &Service, token: &str, user: &User, line: &str) -> Command {
    let mut command = command(user, line);
    command.env("FIXSEAL_SERVER", &service.url).env("FIXSEAL_TOKEN", token);
    command
}

/// Has the user's machine ask, and gives the id that it is told.
pub(super) fn knock(service: &Service, token: &str, user: &User) -> String {
    let answer = Answer::of(&mut remote(service, token, user, "secret status"));
    answer.is_error("machine_pending", "approval");
    answer.at("/error/message").split(['(', ')']).nth(1).unwrap().to_owned()
}

pub(super) fn approve(service: &Service, token: &str, user: &User) {
    let fields = format!("intent=approve&id={}&own_token={}", knock(service, token, user), service.admin);
    assert_eq!(Browser::signed_in(service, &service.admin).post("/vault/access", &fields).status, 303);
}

/// As it is, in hex, or in base64 at any offset.
pub(super) fn holds(bytes: &[u8], value: &str) -> bool {
    let hex = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    let base64 = (0..3).map(|skipped| BASE64_STANDARD_NO_PAD.encode(&value.as_bytes()[skipped..][..12]));
    let text = String::from_utf8_lossy(bytes);
    [value.to_owned(), hex].into_iter().chain(base64).any(|form| text.contains(&form))
}

#[track_caller]
pub(super) fn is_in_no_file(folder: &Path, value: &str) {
    let files =
        ignore::WalkBuilder::new(folder).standard_filters(false).build().map(|entry| entry.unwrap().into_path());
    let searched = files.filter_map(|path| Some((fs::read(&path).ok()?, path)));
    assert!(searched.inspect(|(bytes, path)| assert!(!holds(bytes, value), "{path:?} holds {value}")).count() > 0);
}
