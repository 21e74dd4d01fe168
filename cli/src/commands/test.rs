//! `fixseal test`.

use console::style;
use fixseal_job::Failure;
use fixseal_project::{Settings, decode};
use fixseal_proof::{Ending, Observation, Outcome, TestResult};
use fixseal_runners::{AppTests, RunOutput};
use serde_json::json;

use crate::context::Context;
use crate::output::Reply;
use crate::progress::Progress;
use crate::view::style::{inert, inert_line};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files or folders of one app's tests, from the top of the project. Without any, all APP/tests/fixseal/*.app.mjs
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Also print what the API, the app and the tests printed
    #[arg(long)]
    log: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<Reply> {
    let tree = context.project()?.snapshot()?;
    let (settings, paths) = (Settings::from_tree(&tree)?, Vec::from_iter(args.paths.iter().map(String::as_str)));
    let tests = AppTests::select(tree, &paths, &settings, &context.home()?.settings()?)?;
    let (engine, progress) = (context.engine().await?, Progress::new());
    let (observer, on_start) = (progress.image_observer(), || progress.working("on the app's build, and its tests"));
    let RunOutput { observation, log } = context.until_interrupted(tests.run(engine, &observer, on_start)).await?;
    drop(progress);
    if let Ending::Fault { detail } = &observation.ending {
        return Err(Failure::new("sandbox_failed", format!("the sandbox failed: {detail}")).into());
    }
    let is_fine = |test: &TestResult| matches!(test.outcome, Outcome::Passed | Outcome::Skipped);
    let has_pass = observation.tests.values().any(|test| test.outcome == Outcome::Passed);
    let passed = observation.complete() && has_pass && observation.tests.values().all(is_fine);
    let (Observation { ending, tests, load_errors, failed_migrations, app, .. }, log) = (&observation, decode(&log));
    let answer = json!({
        "passed": passed, "ending": ending, "tests": tests, "load_errors": load_errors,
        "failed_migrations": failed_migrations, "app": app, "log": log,
    });
    context.format.print(&answer, || text(&observation, args.log.then_some(&log)))?;
    Ok(passed.into())
}

fn text(observation: &Observation, log: Option<&str>) -> String {
    let mut text = log.map(|log| inert(log) + "\n").unwrap_or_default();
    for (name, test) in &observation.tests {
        let outcome = style(test.outcome.to_string());
        let outcome = if test.outcome == Outcome::Passed { outcome.green() } else { outcome.red() };
        text += &format!("{outcome:>11}  {}\n", inert_line(name));
        text.extend(
            test.message.iter().flat_map(|it| it.lines().take(4)).map(|it| format!("{:13}{}\n", "", inert(it))),
        );
    }
    let warnings = observation.failed_migrations.iter().take(5).map(|it| (style("warning:").yellow(), it));
    for (label, problem) in warnings.chain(observation.load_errors.iter().map(|it| (style("problem:").red(), it))) {
        let line = problem.line.map(|line| format!("{line}:")).unwrap_or_default();
        let place = problem.file.as_ref().map(|file| format!("{file}:{line} ")).unwrap_or_default();
        text += &format!("{} {}\n", label.bold(), inert(&(place + &problem.message)));
    }
    if !observation.finished() {
        text += &format!("The run {}.\n", observation.ending);
    }
    text
}
