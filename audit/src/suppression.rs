//! `[[scan.suppress]]` in fixseal.toml.

use fixseal_project::{ScanSettings, Suppression};
use fixseal_scanner::Finding;
use globset::{GlobBuilder, GlobMatcher};

pub(crate) struct Suppressions<'a>(Vec<(&'a Suppression, Option<GlobMatcher>)>);

impl<'a> Suppressions<'a> {
    pub(crate) fn of(settings: &'a ScanSettings) -> Self {
        let glob = |file: &str| GlobBuilder::new(file).literal_separator(true).build().ok();
        let matcher = |it: &Suppression| Some(glob(it.file.as_ref()?)?.compile_matcher());
        Self(settings.suppress.iter().map(|it| (it, matcher(it))).collect())
    }

    /// From the first suppression of which every key matches.
    pub(crate) fn reason(&self, finding: &Finding) -> Option<&'a str> {
        let path = finding.location.file.as_str();
        let object = finding.object.as_deref().unwrap_or_default();
        let matches = |(it, glob): &&(&Suppression, Option<GlobMatcher>)| {
            // A name such as `app/[id]/route.ts` means itself before it means a pattern.
            let is_file = |file: &String| {
                std::path::Path::new(path).starts_with(file) || glob.as_ref().is_some_and(|it| it.is_match(path))
            };
            it.fingerprint.as_ref().is_none_or(|it| it.trim().eq_ignore_ascii_case(&finding.fingerprint))
                && it.rule.as_ref().is_none_or(|it| it.trim().eq_ignore_ascii_case(&finding.id))
                && it.object.as_ref().is_none_or(|it| {
                    // PostgreSQL folds a name that is not quoted, so a name with capitals has one spelling.
                    let is_named = |name: &str| name == it || name == it.to_ascii_lowercase();
                    is_named(object) || is_named(object.trim_start_matches("public."))
                })
                && it.file.as_ref().is_none_or(is_file)
        };
        self.0.iter().find(matches).map(|(it, _)| it.reason.as_str())
    }
}
