//! An outcome as a page of Markdown, and as JUnit.

use fixseal_orchestrator::markdown::prose;
use fixseal_report::{Case, CaseResult, Suite, findings_excerpt, inert, log_excerpt, proof_excerpt};

use crate::Outcome;

/// It marks a folder as an earlier job's.
pub(crate) const HEADING: &str = "# fixseal: ";
/// GitHub drops a step's summary of more than 1 MiB.
const MAX_PAGE_BYTES: usize = 1_000_000;
const MAX_LINE_CHARS: usize = 2000;

pub(crate) fn markdown(outcome: &Outcome) -> String {
    let state = match (&outcome.problem, outcome.passed) {
        (Some(_), _) => "could not finish",
        (None, true) => "passed",
        (None, false) => "failed",
    };
    let mut page = format!("{HEADING}{state}\n");
    page.extend(outcome.problem.as_deref().map(log_excerpt));
    page.push('\n');
    for check in &outcome.checks {
        let state = if check.passed { "passed" } else { "**failed**" };
        page += &format!("- `{}` {state}. {}\n", check.name, line(&check.detail));
    }
    if let Some(commits) = &outcome.commits {
        let [head, merge_base, base] = [&commits.head, &commits.merge_base, &commits.base].map(|id| &id[..12]);
        page += &format!("\nThe change is from `{merge_base}` to `{head}`, and the settings are those of `{base}`.\n");
    }
    let notes = outcome.notes.iter().map(|note| format!("\n> {}\n", line(note)));
    let proofs = outcome.proofs.iter().map(|it| proof_excerpt(&format!("Tests of {}", it.project), &it.proof));
    for section in notes.chain(proofs).chain(outcome.scan.iter().map(findings_excerpt)) {
        if page.len() + section.len() > MAX_PAGE_BYTES {
            return page + "\nThe rest is too long for this page, and is in the other artifacts.\n";
        }
        page += &section;
    }
    page
}

fn line(text: &str) -> String {
    inert(&prose(&text.chars().take(MAX_LINE_CHARS).collect::<String>()))
}

/// Some case fails exactly when the job does.
pub(crate) fn junit(outcome: &Outcome) -> String {
    let case = |name: &str, result, message: &String| Case {
        name: name.to_owned(),
        file: None,
        millis: 0,
        result,
        message: message.clone(),
    };
    let checks = outcome.checks.iter().map(|check| {
        case(check.name, if check.passed { CaseResult::Passed } else { CaseResult::Failed }, &check.detail)
    });
    let problem = outcome.problem.iter().map(|problem| case("job", CaseResult::Error, problem));
    let mut suites = vec![Suite { name: "fixseal".to_owned(), cases: problem.chain(checks).collect() }];
    suites.extend(outcome.proofs.iter().map(|it| Suite::of_proof(format!("tests of {}", it.project), &it.proof)));
    let compared = outcome.scan.iter().filter(|_| outcome.commits.is_some());
    suites.extend(compared.map(|report| Suite::of_findings("findings".to_owned(), report)));
    fixseal_report::junit(&suites)
}
