//! `fixseal scan --watch`.

use std::time::{Duration, Instant};

use fixseal_audit::Auditor;

use crate::output::Reply;
use crate::view::style;

const PAUSE: Duration = Duration::from_millis(400);
/// Listing a large project must not keep a core busy.
const PAUSE_PER_LISTING: u32 = 10;

/// Scans again after each change, until a signal comes. It polls, which also works on shared and mounted folders.
pub(super) async fn watch(auditor: &Auditor, scan: impl Fn() -> anyhow::Result<Reply>) -> anyhow::Result<Reply> {
    let mut seen = None;
    loop {
        let start = Instant::now();
        let stamp = Some(auditor.stamp().map_err(|error| error.to_string()));
        let pause = PAUSE.max(start.elapsed() * PAUSE_PER_LISTING);
        if stamp != seen {
            // A file may be saved half written, and be mended with the next change.
            match scan() {
                Err(error) if seen.is_none() => return Err(error),
                Err(error) => style::error(&error.to_string()),
                Ok(_) => {}
            }
            style::status("Watching", "for changes; Ctrl-C stops");
            seen = stamp;
        }
        tokio::time::sleep(pause).await;
    }
}
