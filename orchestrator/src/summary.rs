//! The page that a person reads in a proof's folder.

use std::fmt::Write;

use fixseal_proof::{Outcome, PublicKey, Record};

use crate::answer::details;
use crate::markdown::{code, escaped, prose};

const MAX_NAMES: usize = 100;

pub(crate) fn markdown(record: &Record, key: &PublicKey) -> String {
    let mut page = String::new();
    write_page(&mut page, record, key).expect("writing to a string cannot fail");
    page
}

fn write_page(page: &mut String, record: &Record, key: &PublicKey) -> std::fmt::Result {
    let Record { judgement, evidence, .. } = record;
    let but = if record.refusal.is_some() { ", but refused" } else { "" };
    writeln!(page, "# Proof {}: {}{but}\n\n{}\n", record.id, judgement.verdict, prose(&judgement.reason))?;
    if let Some(refusal) = &record.refusal {
        writeln!(page, "**The fix is refused.** {}\n", prose(refusal))?;
    }
    writeln!(page, "A proof says what these tests showed. It does not say that the patch is correct.")?;

    let (tests, details) = (&judgement.tests, details(record));
    let groups = [
        ("Fixed", &tests.fixed),
        ("Not fixed", &tests.not_fixed),
        ("Regressed", &tests.regressed),
        ("Flaky", &tests.flaky),
    ];
    for (title, names) in groups.into_iter().filter(|(_, names)| !names.is_empty()) {
        writeln!(page, "\n## {title} ({})\n", names.len())?;
        for name in names.iter().take(MAX_NAMES) {
            writeln!(page, "- {}", code(name))?;
            if let Some(detail) = details.iter().find(|detail| detail.test == *name) {
                writeln!(page, "  - {}: {}", detail.stage, code(detail.message.lines().next().unwrap_or_default()))?;
            }
        }
    }
    if !judgement.caveats.is_empty() {
        writeln!(page, "\n## Caveats\n")?;
        for caveat in &judgement.caveats {
            writeln!(page, "- `{}`: {}", caveat.kind, prose(&caveat.detail))?;
        }
    }

    writeln!(page, "\n## Runs\n\n| Run | Passed | Failed | Skipped | Ending |\n|---|--:|--:|--:|---|")?;
    for run in &evidence.runs {
        let count = |outcome| run.observation.tests.values().filter(|test| test.outcome == outcome).count();
        let (passed, skipped) = (count(Outcome::Passed), count(Outcome::Skipped));
        let failed = run.observation.tests.len() - passed - skipped;
        let ending = escaped(&run.observation.ending.to_string());
        writeln!(page, "| [{}]({}) | {passed} | {failed} | {skipped} | {ending} |", run.slot, run.slot.log_file())?;
    }

    writeln!(page, "\n## What was tested\n\n- Command: {}", code(&evidence.commands.tests))?;
    if let Some(suite) = &evidence.commands.suite {
        writeln!(page, "- Suite: {}", code(suite))?;
    }
    for (title, files) in [("Tests, on both sides", &evidence.change.test_files), ("Fix", &evidence.change.fix_files)] {
        let files: Vec<_> = files.iter().take(MAX_NAMES).map(|file| code(file)).collect();
        writeln!(page, "- {title}: {}", if files.is_empty() { "no change".to_owned() } else { files.join(", ") })?;
    }
    writeln!(page, "- Base tree: `{}`\n- Resulting tree: `{}`", record.trees.base, record.trees.after)?;
    for image in &record.images {
        writeln!(page, "- Image: {} on {}, {}", code(&image.name), code(&image.platform), code(&image.id))?;
    }
    if let Some(app) = evidence.app_run() {
        let api = code(&app.api);
        writeln!(page, "- The tests ran in a container of their own, against the running app. {api} served its API.")?;
    }
    if let Some(service) = &record.service {
        writeln!(page, "- Submitted by {}, and run by the worker {}", code(&service.submitter), code(&service.worker))?;
    }
    writeln!(page, "- Policy: {}\n- Signed by `{}` at {}", code(&record.policy.name), key.id(), record.created_at)?;
    if record.ephemeral_key {
        writeln!(page, "- The key is ephemeral: it was made for this proof alone, and vouches for nobody.")?;
    }
    writeln!(
        page,
        "\nCheck it with `fixseal proof check FOLDER --key KEY.pem`, and run it again with `fixseal proof replay FOLDER`."
    )
}
