//! A user's folder: a git repository and a data folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct User {
    folder: TempDir,
    has_engine: bool,
}

/// What a command with `--format json` answered.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) code: i32,
    pub(crate) json: Value,
    pub(crate) stderr: String,
}

impl User {
    /// A repository with these files committed.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let user = Self { folder: tempfile::Builder::new().prefix("fixseal é ").tempdir().unwrap(), has_engine: true };
        fs::create_dir(user.project()).unwrap();
        user.git(&["init", "--quiet", "--initial-branch=main"]);
        user.write(files).commit();
        user
    }

    /// Their commands find no Docker.
    pub(crate) fn without_engine(self) -> Self {
        Self { has_engine: false, ..self }
    }

    pub(crate) fn project(&self) -> PathBuf {
        self.beside("project")
    }

    /// A path outside the project.
    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Paths are relative to the project, so `../home/config.toml` is the user's settings.
    pub(crate) fn write(&self, files: &[(&str, &str)]) -> &Self {
        for (path, text) in files {
            let path = self.project().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self
    }

    /// Copies a folder of this repository over the project.
    pub(crate) fn copy(&self, folder: &str) -> &Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder).join(".");
        stdout_of(Command::new("cp").arg("-R").arg(source).arg(self.project()));
        self
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project().join(path)).unwrap()
    }

    pub(crate) fn append(&self, path: &str, text: &str) -> &Self {
        self.write(&[(path, &(self.read(path) + text))])
    }

    pub(crate) fn commit(&self) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "Change"]);
        self
    }

    /// Moves the uncommitted work into a patch file beside the project, and gives its path from the project.
    pub(crate) fn shelve(&self, name: &str) -> String {
        self.git(&["add", "--all"]);
        fs::write(self.beside(name), self.git(&["diff", "--cached", "--binary"])).unwrap();
        self.git(&["reset", "--quiet", "--hard"]);
        format!("../{name}")
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.test"]).args(args);
        stdout_of(git.current_dir(self.project()).env("GIT_CONFIG_GLOBAL", "/dev/null"))
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fixseal"));
        command.args(args).current_dir(self.project()).env("FIXSEAL_HOME", self.beside("home"));
        command.env_remove("FIXSEAL_SIGNING_KEY").env_remove("FIXSEAL_SERVER").env_remove("CLICOLOR_FORCE");
        command.env_remove("FIXSEAL_VAULT_PASSPHRASE").env_remove("FIXSEAL_MODEL").env_remove("FIXSEAL_MACHINE_KEY");
        if !self.has_engine {
            command.env("DOCKER_HOST", format!("unix://{}", self.beside("no-engine.sock").display()));
        }
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Answer {
        Answer::of(&mut self.command(args))
    }

    /// The exit code and the standard output that a person sees.
    pub(crate) fn text(&self, args: &[&str]) -> (i32, String) {
        let output = self.command(args).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    }

    /// Proves the uncommitted work, with one run on each side.
    pub(crate) fn prove(&self, args: &[&str]) -> Answer {
        self.run(&[&["prove", "--base", "HEAD", "--repeat", "1"], args].concat())
    }
}

impl Answer {
    pub(crate) fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.args(["--format", "json"]).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        let json: Value = serde_json::from_slice(&stdout).unwrap_or_else(|error| panic!("{error}: {stderr}"));
        assert_eq!(json["schema_version"], 1);
        Self { code: status.code().unwrap(), json, stderr }
    }

    /// The text at a JSON pointer.
    #[track_caller]
    pub(crate) fn at(&self, pointer: &str) -> &str {
        self.json.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("no {pointer} in {self:#?}"))
    }

    pub(crate) fn caveats(&self) -> Vec<&str> {
        self.json["caveats"].as_array().unwrap().iter().map(|caveat| caveat["kind"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn is(&self, verdict: &str, reason: &str) -> &Self {
        assert_eq!((self.at("/verdict"), self.code), (verdict, i32::from(verdict != "proven")), "{:#}", self.json);
        assert!(self.at("/reason").contains(reason), "{:#}", self.json);
        self
    }

    #[track_caller]
    pub(crate) fn is_error(&self, code: &str, message: &str) {
        assert_eq!((self.code, self.at("/error/code")), (2, code), "{:#}", self.json);
        assert!(self.at("/error/message").contains(message), "{:#}", self.json);
        assert!(self.stderr.contains("error:"), "{}", self.stderr);
    }
}

#[track_caller]
pub(crate) fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
