//! Routes to list, read and download proofs.

use std::fs::File;
use std::io::Seek;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::Uri;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{IntoResponse, Response};
use fixseal_client::api::ProofList;
use fixseal_orchestrator::Answer;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::query;
use crate::http::{Reply, Shared, download};
use crate::store::{Caller, Filter};

/// Lists the proofs that have not expired.
#[utoipa::path(get, path = "/proofs", params(Filter), responses((status = 200, description = "One page.", body = ProofList)))]
pub(super) async fn list_proofs(
    State(service): Shared,
    _: Caller,
    uri: Uri,
    Query(filter): Query<Filter>,
) -> Reply<Json<ProofList>> {
    query::only(&query::names::<Filter>(), &uri)?;
    Ok(Json(service.store.proofs(&filter)?))
}

/// A proof's answer.
///
/// It is what `fixseal prove --format json` prints, with the route of the archive as `proof`. While the job is open,
/// it is `{"state": "running", "proof_id"}`.
#[utoipa::path(get, path = "/proofs/{id}", responses(
    (status = 200, description = "The answer.", body = Object),
    (status = 404, description = "There is no such proof."),
    (status = 409, description = "Its job failed, or was cancelled."),
    (status = 410, description = "It has expired."),
))]
pub(super) async fn get_proof(State(service): Shared, _: Caller, Path(id): Path<String>) -> Reply<Response> {
    let job = service.store.job_of_proof(&id)?;
    if !job.state.is_final() {
        return Ok(Json(json!({"state": "running", "proof_id": id})).into_response());
    }
    let mut answer = Answer::of(&service.proof(&job, &id).await?);
    answer.proof = format!("/api/v1/proofs/{id}/archive").into();
    Ok(Json(answer).into_response())
}

/// A proof's folder, for `fixseal proof check` and `replay`.
#[utoipa::path(get, path = "/proofs/{id}/archive", responses(
    (status = 200, description = "A .tar.gz with one folder, named after the id.", content_type = "application/gzip"),
    (status = 404, description = "There is no such proof."),
    (status = 409, description = "Its job is not done."),
    (status = 410, description = "It has expired."),
))]
pub(super) async fn download_proof(State(service): Shared, _: Caller, Path(id): Path<String>) -> Reply<Response> {
    let folder = service.proof_folder(&service.store.job_of_proof(&id)?, &id)?;
    let pack = || {
        let mut archive = tar::Builder::new(GzEncoder::new(tempfile::tempfile()?, Compression::fast()));
        archive.append_dir_all(&id, folder)?;
        let mut file = archive.into_inner()?.finish()?;
        file.rewind().map(|()| file)
    };
    let name = [(CONTENT_DISPOSITION, format!("attachment; filename=\"{id}.tar.gz\""))];
    Ok((name, download(service.with_archive(pack).await, "application/gzip")?).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Named {
    /// Such as `proof.json`, `fix.patch` or `logs/before-1.log`.
    name: String,
}

/// One file of a proof's folder.
#[utoipa::path(get, path = "/proofs/{id}/file", params(Named), responses(
    (status = 200, description = "Its bytes.", content_type = "text/plain"),
    (status = 404, description = "There is no such proof, or no such file in it."),
    (status = 409, description = "Its job is not done."),
    (status = 410, description = "It has expired."),
))]
pub(super) async fn get_proof_file(
    State(service): Shared,
    _: Caller,
    Path(id): Path<String>,
    Query(Named { name }): Query<Named>,
) -> Reply<Response> {
    Ok(download(File::open(service.proof_file(&id, &name)?), "text/plain; charset=utf-8")?)
}
