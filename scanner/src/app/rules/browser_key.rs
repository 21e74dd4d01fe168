use super::case::step;
use super::{AppRule, Case, tentative, wording};
use crate::app::sources::{ModuleId, Site, Sources};
use crate::app::syntax::Text;
use crate::finding::{Confidence, Finding, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: AppRule = AppRule {
    about: Rule {
        id: "APP-004",
        name: "The service key reaches the browser",
        category: Category::Secrets,
        severity: Severity::Critical,
        confidence: Confidence::Firm,
        cwe_ids: &[200, 798],
        description: "Bundlers copy variables named `NEXT_PUBLIC_…`, `VITE_…` and the like into the code that every \
            visitor downloads, and so they do with `env` in `next.config.js` and `define` in \
            `vite.config.ts`. Also reported: the key itself in such code, and the key in a response or in a \
            client component's properties. A public variable that only server code reads is a question.",
        recommendation: "Rotate the key. Use the anon key in the browser, and move what needs the service key to the \
            server.",
        example: include_str!("examples/browser_key.ts"),
        remedy: include_str!("examples/browser_key.fixed.ts"),
    },
    // Its findings come from no query.
    explain: |_, _| None,
};

const HINT: &str = "Rotate the key, keep it in a variable that only the server reads, and use the anon key here.";
const LOSS: &str = "Any visitor can take the service key, and with it read and change every row";

pub(in crate::app) enum Exposure {
    Variable(Text),
    /// A bundler's settings put the key into this variable.
    Inlined(Text),
    Literal,
}

/// `importers` lead from the browser's first file to the one with the key, if the browser loads that.
pub(in crate::app) fn exposed_key(
    sources: &Sources,
    site: Site,
    exposure: &Exposure,
    importers: Option<&[ModuleId]>,
) -> Finding {
    let (name, how) = match exposure {
        Exposure::Variable(name) => (&**name, format!("the bundler copies `{name}` into the browser's code")),
        Exposure::Inlined(name) => (&**name, format!("these settings copy it into the browser's code, as `{name}`")),
        Exposure::Literal => ("", "it is written in the browser's code".to_owned()),
    };
    let message = match importers {
        Some(_) => format!("{LOSS}: {how}."),
        None => {
            format!("`{name}` holds the service key, and is sent to the browser if any code there reads it. Does any?")
        }
    };
    let location = sources.location(site);
    let loaded = importers
        .into_iter()
        .flatten()
        .filter(|it| **it != site.module)
        .map(|module| step(sources, Site::start_of(*module), "The browser loads this file".to_owned()));
    let finding = Finding {
        fix_hint: HINT.to_owned(),
        flow: loaded.chain([step(sources, site, "The key is put into the code".to_owned())]).collect(),
        ..Finding::new(&RULE.about, &[&location.file, name], location.clone(), &wording::code(sources, site), message)
    };
    if importers.is_some() { finding } else { tentative(finding) }
}

pub(super) fn in_answers(case: &Case) -> Vec<Finding> {
    let finding = |(site, name): &(Site, Text)| {
        let message = format!("{LOSS}: {} sends `{name}` to its caller.", wording::entry(case));
        let (location, code) = (case.sources.location(*site), wording::code(case.sources, *site));
        Finding {
            fix_hint: HINT.to_owned(),
            flow: vec![case.start(), step(case.sources, *site, "The key is sent".to_owned())],
            ..Finding::new(&RULE.about, &[case.file(), &case.entry.name, name], location, &code, message)
        }
    };
    case.judge.trace.leaks.iter().map(finding).collect()
}
