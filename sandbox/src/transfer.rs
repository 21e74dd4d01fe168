//! Images as a tar file, which takes them from one engine to another.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use bollard::query_parameters::ImportImageOptions;
use futures_util::TryStreamExt;

use crate::{Engine, Error, Input, Result, image};

/// The engine answers only when it has packed or unpacked everything.
const TRANSFER_TIME: Duration = Duration::from_secs(1800);

impl Engine {
    /// As `docker save`. Layers that the images share are written once.
    pub async fn save_images(&self, names: &[&str], mut archive: &File) -> Result<()> {
        names.iter().try_for_each(|name| image::check_name(name))?;
        let docker = self.docker.clone().with_timeout(TRANSFER_TIME);
        let mut chunks = docker.export_images(names);
        while let Some(chunk) = chunks.try_next().await.map_err(Error::engine("save images"))? {
            archive.write_all(&chunk).map_err(Error::ImageArchive)?;
        }
        Ok(())
    }

    /// As `docker load`. An archive can put any image under any name, so it must be one that the user trusts.
    pub async fn load_images(&self, archive: File) -> Result<()> {
        let docker = self.docker.clone().with_timeout(TRANSFER_TIME);
        let (chunks, production) = Input::from_reader(archive).into_stream();
        let options = ImportImageOptions { quiet: true, ..Default::default() };
        let loaded = docker.import_image(options, bollard::body_stream(chunks), None).try_collect::<Vec<_>>().await;
        loaded.map_err(Error::engine("load images"))?;
        production.finish().await.map_err(Error::ImageArchive)
    }
}
