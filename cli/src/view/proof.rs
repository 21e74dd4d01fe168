//! A verdict, the tests behind it, its caveats and what to do next.

use console::{StyledObject, style};
use fixseal_job::tally;
use fixseal_orchestrator::{Answer, StoredProof};
use fixseal_proof::{Judgement, Stage, Verdict};

use super::style::{inert, inert_line, short_path};

const TESTS_SHOWN: usize = 10;
const MESSAGE_LINES: usize = 4;
const MESSAGE_WIDTH: usize = 160;

pub(crate) fn verdict(verdict: Verdict) -> StyledObject<Verdict> {
    match verdict {
        Verdict::Proven => style(verdict).green(),
        Verdict::NotReproduced | Verdict::Inconclusive => style(verdict).yellow(),
        Verdict::NotFixed | Verdict::Regressed | Verdict::Suspect => style(verdict).red(),
    }
    .bold()
}

pub(crate) fn headline(judgement: &Judgement) -> String {
    format!("{}: {}\n", verdict(judgement.verdict), inert_line(&judgement.reason))
}

pub(crate) fn caveats(judgement: &Judgement) -> String {
    let caveats = judgement.caveats.iter();
    caveats
        .map(|caveat| format!("{} {}: {}\n", style("caveat").yellow().bold(), caveat.kind, inert_line(&caveat.detail)))
        .collect()
}

pub(crate) fn answer(answer: &Answer) -> String {
    let refusal = answer.refusal.as_ref().map(|it| format!("{} {}\n", style("refused:").red().bold(), inert_line(it)));
    evidence(answer) + &refusal.unwrap_or_default() + &format!("{} {}\n", style("next:").bold(), answer.next)
}

/// Without the advice, which names options of `prove`.
pub(crate) fn evidence(answer: &Answer) -> String {
    let mut text = format!("\n{}{}", headline(&answer.judgement), tests(answer));
    text += &format!("\n{}", caveats(&answer.judgement));
    text + &format!("{} {}\n", style("proof:").bold(), short_path(&answer.proof))
}

fn tests(answer: &Answer) -> String {
    let tests = &answer.judgement.tests;
    // Under a verdict of suspicion, a flip is not to be called a fix.
    let is_trusted = !matches!(answer.judgement.verdict, Verdict::Suspect | Verdict::Inconclusive);
    let groups = [
        (style("not fixed").red(), &tests.not_fixed),
        (style("regressed").red(), &tests.regressed),
        (style("flaky").yellow(), &tests.flaky),
        (if is_trusted { style("fixed").green() } else { style("flipped").yellow() }, &tests.fixed),
    ];
    let mut text = String::from("\n");
    for (label, names) in groups {
        for name in names.iter().take(TESTS_SHOWN) {
            text += &format!("  {label:>9}  {}\n", inert_line(name));
            if let Some(detail) = answer.failures.iter().find(|detail| detail.test == *name) {
                text += &message(detail.stage, &detail.message);
            }
        }
        if names.len() > TESTS_SHOWN {
            text += &format!("  {label:>9}  and {} more\n", names.len() - TESTS_SHOWN);
        }
    }
    let counts = [
        (tests.still_passing, "passing on both sides"),
        (tests.newly_passing, "passing with the patch only, which shows nothing"),
        (tests.still_failing, "failing on both sides"),
        (tests.skipped, "skipped"),
    ];
    for (count, meaning) in counts.into_iter().filter(|(count, _)| *count > 0) {
        text += &format!("  {count:>9}  {meaning}\n");
    }
    text
}

fn message(stage: Stage, message: &str) -> String {
    let message = inert(&format!("{stage}: {message}"));
    let lines = message.lines().filter(|line| !line.trim().is_empty()).take(MESSAGE_LINES);
    lines.map(|line| format!("{:13}{}\n", "", style(console::truncate_str(line, MESSAGE_WIDTH, "…")).dim())).collect()
}

/// What `proof show` adds to the answer: how the proof was made.
pub(crate) fn particulars(proof: &StoredProof, signature: &str) -> String {
    let record = &proof.record;
    let mut rows = vec![
        ("proof", format!("{}, made {} by fixseal {}", record.id, record.created_at, record.fixseal_version)),
        ("signature", format!("{}, {signature}", proof.key_id())),
        ("command", record.evidence.commands.tests.clone()),
    ];
    if record.ephemeral_key {
        rows.insert(2, ("key", "ephemeral: made for this proof alone, so it vouches for nobody".to_owned()));
    }
    rows.extend(record.evidence.commands.suite.clone().map(|suite| ("suite", suite)));
    rows.extend(
        record.service.iter().map(|it| ("job", format!("{}, from {}, run by {}", it.job, it.submitter, it.worker))),
    );
    rows.push(("policy", record.policy.name.clone()));
    let [base, before, after] = [record.trees.base, record.trees.before, record.trees.after].map(|it| it.short());
    rows.push(("trees", format!("{base} base, {before} before, {after} after")));
    rows.extend(record.setup["base_image"].as_str().map(|image| ("base image", image.to_owned())));
    rows.extend(record.images.iter().map(|image| ("image", format!("{} on {}", image.name, image.platform))));
    rows.extend(record.evidence.runs.iter().map(|run| ("run", format!("{}: {}", run.slot, tally(&run.observation)))));
    rows.into_iter().map(|(label, value)| format!("{:>11}  {}\n", style(label).bold(), inert_line(&value))).collect()
}
