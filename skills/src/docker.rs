//! The sandboxes that a skill's trial and its dependencies need.

use fixseal_project::Tree;
use fixseal_sandbox::{Engine, Input, Progress};
use tokio::sync::OnceCell;

use crate::Result;

pub(crate) const NODE_IMAGE: &str = "node:24-trixie-slim";
/// Late enough for a zip file.
const MTIME: u64 = 1_600_000_000;

/// The engine is connected only if a job needs it. The caller removes its containers afterwards.
pub struct Docker<'a> {
    pub engine: &'a OnceCell<Engine>,
    pub progress: Progress,
}

impl Docker<'_> {
    pub(crate) async fn engine(&self) -> Result<&Engine> {
        Ok(self.engine.get_or_try_init(Engine::connect).await?)
    }
}

/// A tar of each tree under its folder. The earlier trees make the folders of the later.
pub(crate) fn archive(trees: Vec<(String, Tree)>) -> Input {
    Input::from_writer(move |out| {
        let mut archive = tar::Builder::new(out);
        trees.iter().try_for_each(|(folder, tree)| tree.append_to_tar(&mut archive, folder, MTIME))?;
        archive.finish()
    })
}
