//! What every sandbox of a run or an install starts from: its files and its variables.

use fixseal_project::Tree;
use fixseal_sandbox::{Exec, Input, Limits};

use crate::toolchain::{SHIPPED, Variables, WORK, variables_of};

const HOME: &str = "/tmp/home";

/// A tar to unpack at `/`.
pub(crate) fn archive(work: Tree, shipped: Tree, mtime: u64) -> Input {
    Input::from_writer(move |out| {
        let mut archive = tar::Builder::new(out);
        work.append_to_tar(&mut archive, WORK.trim_start_matches('/'), mtime)?;
        shipped.append_to_tar(&mut archive, SHIPPED.trim_start_matches('/'), mtime)?;
        let mut home = tar::Header::new_gnu();
        home.set_entry_type(tar::EntryType::Directory);
        home.set_mode(0o755);
        home.set_mtime(mtime);
        home.set_uid(0);
        home.set_gid(0);
        home.set_size(0);
        archive.append_data(&mut home, HOME.trim_start_matches('/'), std::io::empty())?;
        archive.finish()
    })
}

/// Rounded, so that the size of a mount or a memory limit does not give away which tree this is.
pub(crate) fn room_for(tree: &Tree) -> u64 {
    tree.size().next_multiple_of(64 << 20)
}

/// Later layers win.
pub(crate) fn variables(layers: &[&Variables]) -> Variables {
    let mut variables = variables_of(&[("HOME", HOME), ("CI", "true"), ("NO_COLOR", "1"), ("LANG", "C.UTF-8")]);
    variables.extend(layers.iter().flat_map(|layer| (*layer).clone()));
    variables
}

/// Runs `script` with `sh`, under the limits of a run.
pub(crate) fn script(script: &str, arguments: &[&str], variables: &Variables, limits: &Limits) -> Exec {
    let argv = ["sh", "-c", script, "sh"].into_iter().chain(arguments.iter().copied());
    Exec { env: variables.clone(), ..Exec::new(argv, limits) }
}
