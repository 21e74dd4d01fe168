//! Finding, pulling, building and removing images.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bollard::models::{ImageInspect, ImageSummary};
use bollard::query_parameters::{BuildImageOptions, CreateImageOptions, ListImagesOptions, RemoveImageOptions};
use futures_util::TryStreamExt;
use serde::Serialize;

use crate::container::ROLE_LABEL;
use crate::error::{CONFLICT, NOT_FOUND, cause, status};
use crate::{Engine, Error, Log, Result};

/// Holds the tag that we made an image for. An image that someone builds on ours inherits it, under another tag.
const IMAGE_LABEL: &str = "fixseal.image";
const LOG_LINES: usize = 20;

/// Receives lines that tell how a slow step is going.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Image {
    pub name: String,
    pub id: String,
    /// Such as `linux/amd64`.
    pub platform: String,
    /// Each as `NAME=value`.
    pub env: Vec<String>,
    /// With `cmd`, `workdir` and `user`: how the image would start by itself. A sandbox uses none of them.
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub workdir: String,
    pub user: String,
    /// In a sandbox these folders start empty and are writable.
    pub volumes: Vec<String>,
    /// The TCP ports that it exposes, lowest first.
    pub ports: Vec<u16>,
}

impl Image {
    fn new(name: &str, found: ImageInspect) -> Self {
        let config = found.config.unwrap_or_default();
        let exposed = config.exposed_ports.unwrap_or_default();
        let ports: BTreeSet<_> = exposed.iter().filter_map(|port| port.trim_end_matches("/tcp").parse().ok()).collect();
        Self {
            name: name.to_owned(),
            id: found.id.unwrap_or_default(),
            platform: format!("{}/{}", found.os.unwrap_or_default(), found.architecture.unwrap_or_default()),
            env: config.env.unwrap_or_default(),
            entrypoint: config.entrypoint.unwrap_or_default(),
            cmd: config.cmd.unwrap_or_default(),
            workdir: config.working_dir.unwrap_or_default(),
            user: config.user.unwrap_or_default(),
            volumes: BTreeSet::from_iter(config.volumes.unwrap_or_default()).into_iter().collect(),
            ports: ports.into_iter().collect(),
        }
    }
}

/// What removing images gained.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Freed {
    pub images: usize,
    pub bytes: u64,
}

impl Engine {
    pub async fn find_image(&self, name: &str) -> Result<Option<Image>> {
        check_name(name)?;
        match self.docker.inspect_image(name).await {
            Ok(found) => Ok(Some(Image::new(name, found))),
            Err(error) if status(&error) == NOT_FOUND => Ok(None),
            Err(error) if status(&error) == Some(400) => Err(Error::InvalidImageName(name.to_owned())),
            Err(error) => Err(Error::engine("look up an image")(error)),
        }
    }

    /// Pulls the image if the engine lacks it.
    pub async fn ensure_image(&self, name: &str, progress: &Progress) -> Result<Image> {
        if let Some(image) = self.find_image(name).await? {
            return Ok(image);
        }
        progress(&format!("pulling {name}"));
        // With no tag, the engine would pull every tag.
        let options = CreateImageOptions { from_image: Some(tagged(name)), ..Default::default() };
        let mut updates = self.docker.create_image(Some(options), None, self.config.logins.for_image(name).await);
        let failed = |error| Error::Pull { image: name.to_owned(), cause: cause(&error) };
        let mut downloaded = BTreeMap::new();
        let mut reported = 0;
        while let Some(update) = updates.try_next().await.map_err(failed)? {
            if update.status.as_deref() == Some("Downloading") {
                downloaded.insert(update.id, update.progress_detail.and_then(|detail| detail.current).unwrap_or(0));
                let megabytes = downloaded.values().sum::<i64>() >> 20;
                if megabytes >= reported + 10 {
                    reported = megabytes;
                    progress(&format!("pulling {name}: {megabytes} MB"));
                }
            }
        }
        self.made_image(name).await
    }

    /// Builds `files`, one of them named `Dockerfile`. The steps run unconfined, so they must be fixseal's own.
    pub async fn build_image(
        &self,
        tag: &str,
        files: &[(&str, &[u8])],
        args: &[(&str, &str)],
        progress: &Progress,
    ) -> Result<Image> {
        check_name(tag)?;
        let mut build_args = self.config.proxies.clone();
        build_args.extend(args.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        let options = BuildImageOptions {
            dockerfile: "Dockerfile".to_owned(),
            t: Some(tag.to_owned()),
            rm: true,
            forcerm: true,
            buildargs: Some(build_args),
            labels: Some(labels(tag)),
            networkmode: self.config.build_network.clone(),
            ..Default::default()
        };
        let context = build_context(files).map_err(Error::Input)?;
        let mut updates = self.docker.build_image(options, None, Some(bollard::body_full(context.into())));
        let mut log = Log::default();
        let failed = |error, log: &Log| Error::Build {
            image: tag.to_owned(),
            cause: cause(&error),
            log: log.quoted_tail(LOG_LINES),
        };
        while let Some(update) = updates.try_next().await.map_err(|error| failed(error, &log))? {
            // The builder paints what a step writes to standard error.
            let text = update.stream.unwrap_or_default().replace("\x1b[91m", "").replace("\x1b[0m", "");
            log.push(text.as_bytes());
            text.lines().map(str::trim).filter(|line| !line.is_empty()).for_each(|line| progress(line));
        }
        self.made_image(tag).await
    }

    /// Removes the images that fixseal made, except those in use.
    pub async fn remove_images(&self) -> Result<Freed> {
        self.remove_images_starting_with("").await
    }

    /// As [`Self::remove_images`], for those whose tag starts with `prefix`.
    pub async fn remove_images_starting_with(&self, prefix: &str) -> Result<Freed> {
        let options = ListImagesOptions { all: true, ..Default::default() };
        let list = async || self.docker.list_images(Some(options.clone())).await.map_err(Error::engine("list images"));
        let before = list().await?;
        let mut ours: Vec<_> = before.iter().filter_map(|image| Some((image, our_name(image, prefix)?))).collect();
        // An image is larger than the one that it was built on, and must go before it.
        ours.sort_by_key(|(image, _)| std::cmp::Reverse((image.size, image.created)));
        let mut freed = Freed::default();
        for (_, name) in &ours {
            match self.docker.remove_image(name, None::<RemoveImageOptions>, None).await {
                Ok(_) => freed.images += 1,
                Err(error) if [NOT_FOUND, CONFLICT].contains(&status(&error)) => {}
                Err(error) => return Err(Error::engine("remove an image")(error)),
            }
        }
        let after = list().await?;
        let size_of = |id: &str| before.iter().find(|image| image.id == id).map_or(0, |image| image.size);
        let gone = before.iter().filter(|image| after.iter().all(|kept| kept.id != image.id));
        freed.bytes = gone.map(|image| u64::try_from(image.size - size_of(&image.parent_id)).unwrap_or(0)).sum();
        Ok(freed)
    }

    pub(crate) async fn made_image(&self, name: &str) -> Result<Image> {
        self.find_image(name).await?.ok_or_else(|| Error::ImageGone(name.to_owned()))
    }
}

/// The name by which to remove an image that we made. Removing a tag leaves the image to any other tag that it has.
fn our_name<'a>(image: &'a ImageSummary, prefix: &str) -> Option<&'a str> {
    let tag = image.labels.get(IMAGE_LABEL).filter(|tag| tag.starts_with(prefix))?;
    if image.repo_tags.contains(tag) {
        Some(tag)
    } else {
        image.repo_tags.iter().all(|tag| tag == "<none>:<none>").then_some(&image.id)
    }
}

pub(crate) fn labels(tag: &str) -> HashMap<String, String> {
    HashMap::from([(IMAGE_LABEL.to_owned(), tagged(tag)), (ROLE_LABEL.to_owned(), String::new())])
}

/// A project chooses image names, and the client puts them into its URLs as they are.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_valid = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:@".contains(letter))
    };
    if name.len() <= 512 && name.split('/').all(is_valid) {
        Ok(())
    } else {
        Err(Error::InvalidImageName(name.to_owned()))
    }
}

fn tagged(name: &str) -> String {
    if name.rsplit('/').next().is_some_and(|last| last.contains(':')) {
        name.to_owned()
    } else {
        format!("{name}:latest")
    }
}

fn build_context(files: &[(&str, &[u8])]) -> std::io::Result<Vec<u8>> {
    let mut context = tar::Builder::new(Vec::new());
    for &(path, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(if contents.starts_with(b"#!") { 0o755 } else { 0o644 });
        context.append_data(&mut header, path, contents)?;
    }
    context.into_inner()
}
