//! A folder with the configuration of nats-server, and credentials for the server and each worker.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use fixseal_project::{create_private_folder, write_privately};
use serde::Serialize;

use crate::credentials::{Credentials, SERVER, is_worker};
use crate::{Failure, Result, layout};

const CONFIGURATION: &str = "nats.conf";
const USERS: &str = "users.conf";

#[derive(Serialize)]
pub struct Setup {
    /// For `nats-server --config`.
    pub configuration: PathBuf,
    /// Each has its credentials in `NAME.toml` beside that.
    pub workers: Vec<String>,
}

/// Keeps the files that exist, but for the list of users, which it writes anew from the folder's credentials.
pub fn set_up(folder: &Path, workers: &[String]) -> Result<Setup> {
    if let Some(name) = workers.iter().find(|name| !is_worker(name)) {
        let rule = "use up to 63 lower-case letters, digits, - and _, and not `server`";
        return Err(Failure::new("usage", format!("{name:?} cannot name a worker: {rule}")));
    }
    let writing = format!("write to {}", folder.display());
    let folder = create_private_folder(folder).and_then(|()| folder.canonicalize()).map_err(Failure::io(&writing))?;
    let mut users = read_users(&folder)?;
    let (configuration, data) = (folder.join(CONFIGURATION), folder.join("data"));
    let mut write_all = || {
        for name in workers.iter().map(String::as_str).chain([SERVER]) {
            if !users.iter().any(|known| known.user == name) {
                let user = Credentials::generate(name);
                write_privately(&folder.join(format!("{name}.toml")), user.text().as_bytes())?;
                users.push(user);
            }
        }
        users.sort_by(|one, other| one.user.cmp(&other.user));
        write_privately(&folder.join(USERS), authorization(&users).as_bytes())?;
        if !configuration.exists() {
            let text = include_str!("nats.conf").replace("STORE", &quote(&data.to_string_lossy()));
            write_privately(&configuration, text.as_bytes())?;
        }
        Ok(())
    };
    write_all().map_err(Failure::io(&writing))?;
    Ok(Setup { configuration, workers: users.into_iter().map(|it| it.user).filter(|name| name != SERVER).collect() })
}

fn read_users(folder: &Path) -> Result<Vec<Credentials>> {
    let paths =
        fs::read_dir(folder).and_then(|list| list.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let paths = paths.map_err(Failure::io(&format!("list {}", folder.display())))?;
    let read = |path: &PathBuf| {
        let credentials = Credentials::read(path)?;
        if path.file_stem().is_some_and(|name| *name == *credentials.user) {
            return Ok(credentials);
        }
        let message = format!("{} is for the user {}, so it must have that name", path.display(), credentials.user);
        Err(Failure::new("invalid_credentials", message))
    };
    paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "toml")).map(read).collect()
}

fn authorization(users: &[Credentials]) -> String {
    let mut text = "# `fixseal nats-config` writes this file anew each time.\nauthorization {\n  users: [\n".to_owned();
    for Credentials { user, password, .. } in users {
        text += &format!("    {{\n      user: {}\n      password: {}\n", quote(user), quote(password));
        if user != SERVER {
            text += "      permissions: {\n        publish: [\n";
            text.extend(layout::permissions(user).iter().map(|subject| format!("          {}\n", quote(subject))));
            text += &format!("        ]\n        subscribe: [{}]\n      }}\n", quote(&(layout::replies(user) + ".>")));
        }
        text += "    }\n";
    }
    text + "  ]\n}\n"
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_second_run_keeps_passwords_and_edits_and_forgets_a_deleted_worker() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("nats");
        let read = |name| fs::read_to_string(folder.join(name)).unwrap();
        let password = |name| Credentials::read(&folder.join(name)).unwrap().password;
        set_up(&folder, &["kept".into(), "retired".into(), "kept".into()]).unwrap();
        let (server, kept, retired) = (password("server.toml"), password("kept.toml"), password("retired.toml"));
        assert!(server != kept && kept != retired);

        fs::write(folder.join(CONFIGURATION), "edited").unwrap();
        fs::remove_file(folder.join("retired.toml")).unwrap();
        assert_eq!(set_up(&folder, &["new".into()]).unwrap().workers, ["kept", "new"]);
        assert_eq!([&server, &kept, &retired].map(|it| read(USERS).contains(it)), [true, true, false]);
        assert_eq!(read(CONFIGURATION), "edited");
        for entry in fs::read_dir(&folder).unwrap() {
            assert_eq!(entry.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
        }
    }

    #[test]
    fn a_name_that_would_widen_a_permission_is_refused() {
        let scratch = tempfile::tempdir().unwrap();
        for name in ["", "*", ">", "a.b", "a b", "../a", "server", "Server", &"a".repeat(64)] {
            assert_eq!(set_up(scratch.path(), &[name.to_owned()]).err().unwrap().code, "usage", "{name}");
        }
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
    }
}
