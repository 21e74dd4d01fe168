//! The small things that every page words alike: states, times, sizes and addresses.

use fixseal_client::api::{Job, JobState};
use fixseal_job::Kind;
use fixseal_proof::Verdict;
use jiff::Timestamp;
use url::form_urlencoded::Serializer;

/// A word or two, and the class that colours them.
#[derive(Clone)]
pub(super) struct Badge {
    pub(super) tone: &'static str,
    pub(super) label: String,
}

impl Badge {
    pub(super) fn new(tone: &'static str, label: &str) -> Self {
        Self { tone, label: label.replace('_', " ") }
    }

    pub(super) fn of_verdict(verdict: Verdict) -> Self {
        let tone = match verdict {
            Verdict::Proven => "good",
            Verdict::NotReproduced | Verdict::Inconclusive => "warn",
            Verdict::NotFixed | Verdict::Regressed | Verdict::Suspect => "bad",
        };
        Self::new(tone, &verdict.to_string())
    }

    pub(super) fn refused() -> Self {
        Self::new("bad", "refused")
    }

    pub(super) fn of_job(job: &Job) -> Self {
        match (job.state, job.verdict) {
            (JobState::Done, Some(verdict)) => Self::of_verdict(verdict),
            (JobState::Done, None) if job.passed == Some(true) => Self::new("good", "passed"),
            (JobState::Done, None) => Self::new("bad", "not passed"),
            (JobState::Failed, _) => Self::new("bad", "failed"),
            (JobState::Running, _) => Self::new("busy", "running"),
            (state @ (JobState::Queued | JobState::Cancelled), _) => Self::new("plain", state.name()),
        }
    }
}

/// Whose work it is. Each part links to the list at `list`, narrowed to it.
pub(super) struct Source {
    pub(super) list: &'static str,
    pub(super) project: Option<String>,
    pub(super) commit: Option<String>,
    pub(super) submitter: String,
}

impl Source {
    pub(super) fn of(job: &Job, list: &'static str) -> Self {
        Self { list, project: job.project.clone(), commit: job.commit.clone(), submitter: job.submitter.clone() }
    }

    pub(super) fn narrowed(&self, field: &str, value: &str) -> String {
        link(self.list, &[(field, value)])
    }
}

/// One page of a long list, counted from 1. A number past either end gives that end.
pub(super) struct Paging {
    pub(super) number: usize,
    pub(super) last: usize,
    pub(super) shown: std::ops::Range<usize>,
}

impl Paging {
    pub(super) fn new(asked: usize, items: usize, on_a_page: usize) -> Self {
        let last = items.div_ceil(on_a_page).max(1);
        let number = asked.clamp(1, last);
        Self { number, last, shown: (number - 1) * on_a_page..items.min(number * on_a_page) }
    }
}

/// The page of a job's result, while there is one.
pub(super) fn result_page(job: &Job) -> Option<String> {
    (job.state == JobState::Done && !job.expired).then(|| match job.kind {
        Kind::Prove => format!("/proofs/{}", job.id),
        Kind::Audit => format!("/jobs/{}/findings", job.id),
    })
}

/// Leaves out the values that are empty.
pub(super) fn link(path: &str, query: &[(&str, &str)]) -> String {
    let query = Serializer::new(String::new()).extend_pairs(query.iter().filter(|(_, it)| !it.is_empty())).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub(super) fn clip(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

pub(super) fn short_commit(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// Errors are worded to follow "error: ".
pub(super) fn sentence(message: &str) -> String {
    let mut chars = message.trim_end_matches('.').chars();
    format!("{}{}.", chars.next().map(|first| first.to_uppercase().to_string()).unwrap_or_default(), chars.as_str())
}

pub(super) fn utc(time: &str) -> String {
    time.parse::<Timestamp>().map_or_else(|_| time.to_owned(), |at| at.strftime("%-d %b %Y, %H:%M:%S UTC").to_string())
}

pub(super) fn ago(time: &str) -> String {
    let Ok(at) = time.parse::<Timestamp>() else { return time.to_owned() };
    match Timestamp::now().duration_since(at).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..2880 => format!("{} h ago", minutes / 60),
        _ => at.strftime("%-d %b %Y").to_string(),
    }
}

pub(super) fn time_between(start: &str, end: &str) -> Option<String> {
    let seconds = end.parse::<Timestamp>().ok()?.duration_since(start.parse().ok()?).as_secs();
    Some(if seconds < 60 { format!("{seconds} s") } else { format!("{} min {} s", seconds / 60, seconds % 60) })
}

pub(super) fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..1_048_576 => format!("{} KiB", bytes >> 10),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}
