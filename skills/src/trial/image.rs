//! The image in which skills are tried.

use fixseal_proof::Digest;
use fixseal_sandbox::{Engine, Image, Progress};

use crate::Result;
use crate::docker::NODE_IMAGE;

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_bytes!(concat!("../../../runner-images/trial/", $path)).as_slice())),*]
    };
}

pub(super) async fn find_or_build(engine: &Engine, progress: &Progress) -> Result<Image> {
    let files = files![
        "Dockerfile",
        "bin/crontab",
        "bin/sudo",
        "observer/__main__.py",
        "observer/calls.py",
        "observer/dialogue.py",
        "observer/files.py",
        "observer/kernel.py",
        "observer/report.py",
        "observer/sink.py",
        "observer/step.py",
        "stand-ins/packages.cjs",
        "stand-ins/sitecustomize.py",
    ];
    let base = engine.ensure_image(NODE_IMAGE, progress).await?;
    let contents: String = files.iter().map(|(_, bytes)| Digest::of(bytes).to_string()).collect();
    let tag = format!("fixseal-trial:{}", Digest::of(contents + &base.id));
    Ok(match engine.find_image(&tag).await? {
        Some(image) => image,
        None => engine.build_image(&tag, &files, &[("BASE", &base.id)], progress).await?,
    })
}
