//! The style sheet, the script and the icon, built into the program.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use fixseal_proof::Digest;

const ASSETS: [(&str, &str, &[&str]); 3] = [
    (
        "pages.css",
        "text/css; charset=utf-8",
        &[fixseal_report::STYLE_SHEET, include_str!("../../assets/pages.css"), include_str!("../../assets/vault.css")],
    ),
    ("live.js", "text/javascript; charset=utf-8", &[include_str!("../../assets/live.js")]),
    ("icon.svg", "image/svg+xml", &[include_str!("../../assets/icon.svg")]),
];

/// It changes with the assets, so that a browser can keep them.
pub(super) fn address(name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| Digest::of(ASSETS.map(|(.., parts)| parts.concat()).concat()).short());
    format!("/assets/{name}?v={}", *VERSION)
}

pub(super) async fn serve(Path(asked): Path<String>) -> Response {
    match ASSETS.into_iter().find(|(name, ..)| *name == asked) {
        Some((_, kind, parts)) => {
            ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=31536000, immutable")], parts.concat()).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
