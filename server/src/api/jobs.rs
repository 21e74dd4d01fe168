//! Routes to submit, list, read and cancel jobs.

use std::fs::File;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use fixseal_client::api::{Job, JobList, JobState, Role};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::query;
use super::upload::{self, JobForm};
use crate::Failure;
use crate::artifacts::RECORDS;
use crate::http::{Reply, Shared, download};
use crate::store::{Caller, Filter};

const MAX_KEY_BYTES: usize = 200;

/// Submits a tree with a patch, or for an audit. Needs the role `submit`.
#[utoipa::path(post, path = "/jobs",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, max_length = 200, pattern = r"^[\t -~]*$",
        description = "A later request with the same token and key gets the same job, whatever it sends.")),
    request_body(content = JobForm, content_type = "multipart/form-data", encoding(("request" = (content_type = "application/json")))),
    responses(
        (status = 202, description = "The job is stored, and will run even if the server is killed.", body = Job,
            headers(("Location" = String, description = "The job's route."))),
        (status = 400, description = "The form or the request is not valid, or an entry or link of the archive leaves its root."),
        (status = 408, description = "The upload sent nothing for a minute."),
        (status = 413, description = "The upload, or the tree in it, is past a limit."),
        (status = 429, description = "The queue is full. Try again after `Retry-After` seconds."),
    ),
)]
pub(super) async fn submit_job(
    State(service): Shared,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Reply<Response> {
    caller.token.require(Role::Submit)?;
    let key = headers.get("idempotency-key").filter(|key| !key.is_empty());
    let key = key.map(|key| key.to_str().ok().filter(|key| key.len() <= MAX_KEY_BYTES));
    let key =
        key.map(|key| key.ok_or_else(|| Failure::new("usage", "an idempotency key is up to 200 ASCII characters")));
    let key = key.transpose()?;
    let earlier = key.map(|key| service.store.job_with_key(&caller, key)).transpose()?.flatten();
    // A client that is still sending may miss an early answer, so a repeated upload is read too.
    let _place = earlier.is_none().then(|| service.reserve()).transpose()?;
    let folder = service.artifacts.scratch()?;
    let request = upload::receive(&headers, body, service.settings.max_upload_bytes, folder.path()).await?;
    let job = match earlier {
        Some(job) => job,
        None => service.accept(folder, request, &caller, key).await?,
    };
    Ok((StatusCode::ACCEPTED, [(LOCATION, format!("/api/v1/jobs/{}", job.id))], Json(job)).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ByState {
    state: Option<JobState>,
}

/// Lists jobs.
#[utoipa::path(get, path = "/jobs", params(Filter, ByState), responses((status = 200, description = "One page.", body = JobList)))]
pub(super) async fn list_jobs(
    State(service): Shared,
    _: Caller,
    uri: Uri,
    Query(filter): Query<Filter>,
    Query(ByState { state }): Query<ByState>,
) -> Reply<Json<JobList>> {
    query::only(&[query::names::<Filter>(), query::names::<ByState>()].concat(), &uri)?;
    Ok(Json(service.store.jobs(&filter, state)?))
}

/// One job.
#[utoipa::path(get, path = "/jobs/{id}", responses(
    (status = 200, description = "The job as it is now.", body = Job),
    (status = 404, description = "There is no such job."),
))]
pub(super) async fn get_job(State(service): Shared, _: Caller, Path(id): Path<String>) -> Reply<Json<Job>> {
    Ok(Json(service.store.job(&id)?))
}

/// Cancels a job and removes its containers. Needs the token that submitted it, or the role `admin`.
#[utoipa::path(post, path = "/jobs/{id}/cancel", responses(
    (status = 200, description = "It will have no proof.", body = Job),
    (status = 404, description = "There is no such job."),
    (status = 409, description = "It has ended already."),
))]
pub(super) async fn cancel_job(State(service): Shared, caller: Caller, Path(id): Path<String>) -> Reply<Json<Job>> {
    Ok(Json(service.cancel(&id, &caller)?))
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ReportFormat {
    #[default]
    Json,
    Sarif,
    Markdown,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub(super) struct InFormat {
    format: ReportFormat,
}

/// An audit's findings and access matrix, as `fixseal audit` prints them.
#[utoipa::path(get, path = "/jobs/{id}/report", params(InFormat), responses(
    (status = 200, description = "The report.",
        content((Object = "application/json"), (Object = "application/sarif+json"), (String = "text/markdown"))),
    (status = 404, description = "There is no such audit."),
    (status = 409, description = "The job is not done."),
    (status = 410, description = "The job's files have expired."),
))]
pub(super) async fn get_report(
    State(service): Shared,
    _: Caller,
    Path(id): Path<String>,
    Query(InFormat { format }): Query<InFormat>,
) -> Reply<Response> {
    let report = service.report(&service.store.job(&id)?).await?;
    let text = |kind, text| ([(CONTENT_TYPE, kind)], text).into_response();
    Ok(match format {
        ReportFormat::Json => Json(report).into_response(),
        ReportFormat::Sarif => text("application/sarif+json", fixseal_report::sarif(&report)),
        ReportFormat::Markdown => text("text/markdown; charset=utf-8", fixseal_report::markdown(&report)),
    })
}

/// What fixseal's own client takes into a project's `.audit/` after an audit. Its format is private.
#[utoipa::path(get, path = "/jobs/{id}/records", responses(
    (status = 200, description = "A .tar.gz.", content_type = "application/gzip"),
    (status = 404, description = "There is no such audit."),
    (status = 409, description = "The job is not done."),
    (status = 410, description = "The job's files have expired."),
))]
pub(super) async fn get_records(State(service): Shared, _: Caller, Path(id): Path<String>) -> Reply<Response> {
    let folder = service.audit_folder(&service.store.job(&id)?)?;
    Ok(download(File::open(folder.join(RECORDS)), "application/gzip")?)
}
