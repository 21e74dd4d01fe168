//! A misspelt filter that was passed over would give rows that the caller takes for matches.

use axum::http::Uri;
use utoipa::IntoParams;

use crate::{Failure, Result};

pub(super) fn names<T: IntoParams>() -> Vec<String> {
    T::into_params(|| None).into_iter().map(|parameter| parameter.name).collect()
}

pub(super) fn only(known: &[String], uri: &Uri) -> Result<()> {
    let mut given = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    match given.find(|(name, _)| !known.iter().any(|it| it == name)) {
        Some((name, _)) => {
            Err(Failure::new("usage", format!("{name:?} is none of this route's parameters: {}", known.join(", "))))
        }
        None => Ok(()),
    }
}
