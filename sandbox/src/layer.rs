//! Reading from and adding to an image's files, without running anything in it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::PathBuf;
use std::time::Duration;

use bollard::models::{ContainerConfig, ContainerCreateBody, HostConfig};
use bollard::query_parameters::{CommitContainerOptions, DownloadFromContainerOptions, UploadToContainerOptions};
use futures_util::StreamExt;

use crate::container::{Container, Role};
use crate::error::{NOT_FOUND, status};
use crate::{Engine, Error, Image, Input, Result, archive, image};

/// The engine answers an upload or a commit only when it is done, which for gigabytes takes minutes.
const STEP_TIME: Duration = Duration::from_secs(1800);
const SMALL_FILE_BYTES: usize = 1 << 20;

impl Engine {
    /// Makes the image `tag` from `base` and the tar file `archive`, whose entries must all lie in the folder `under`.
    pub async fn add_layer(&self, base: &Image, mut archive: File, under: &str, tag: &str) -> Result<Image> {
        image::check_name(tag)?;
        let container = self.scratch(base).await?;
        let docker = self.docker.clone().with_timeout(STEP_TIME);

        let under = PathBuf::from(under.trim_matches('/'));
        let (chunks, production) = Input::from_writer(move |writer| {
            archive.rewind()?;
            archive::confine(BufReader::new(archive), &under, writer)
        })
        .into_stream();
        let options = UploadToContainerOptions { path: "/".to_owned(), ..Default::default() };
        let upload = docker.upload_to_container(&container.id, Some(options), bollard::body_stream(chunks)).await;
        production.finish().await.map_err(Error::UnsafeArchive)?;
        upload.map_err(Error::engine("take the installed files"))?;

        let options = CommitContainerOptions {
            container: Some(container.id.clone()),
            repo: Some(tag.to_owned()),
            ..Default::default()
        };
        let config = ContainerConfig { labels: Some(image::labels(tag)), ..Default::default() };
        docker.commit_container(options, config).await.map_err(Error::engine("save an image"))?;
        container.remove().await?;
        self.made_image(tag).await
    }

    /// The text of a small file in an image, or nothing if there is no such file.
    pub(crate) async fn read_from_image(&self, image: &Image, path: &str) -> Result<String> {
        let container = self.scratch(image).await?;
        let options = DownloadFromContainerOptions { path: path.to_owned() };
        let mut chunks = self.docker.download_from_container(&container.id, Some(options));
        let mut archive = Vec::new();
        while archive.len() < SMALL_FILE_BYTES
            && let Some(chunk) = chunks.next().await
        {
            match chunk {
                Ok(chunk) => archive.extend(chunk),
                Err(error) if status(&error) == NOT_FOUND => return Ok(String::new()),
                Err(error) => return Err(Error::engine("read a file of an image")(error)),
            }
        }
        first_file(&archive).map_err(|error| Error::engine("read a file of an image")(error.into()))
    }

    async fn scratch(&self, image: &Image) -> Result<Container> {
        let body = ContainerCreateBody {
            image: Some(image.id.clone()),
            // The engine refuses a container with no command.
            cmd: (image.entrypoint.is_empty() && image.cmd.is_empty()).then(|| vec!["sh".to_owned()]),
            host_config: Some(HostConfig { network_mode: Some("none".to_owned()), ..Default::default() }),
            ..Default::default()
        };
        Container::create(self, Role::Scratch, 2 * STEP_TIME, body).await
    }
}

fn first_file(archive: &[u8]) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(entry) = tar::Archive::new(archive).entries()?.next() {
        entry?.read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
