//! Progress on standard error: a line for each finished step and, in a terminal, a live line for what is running.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fixseal_job::Progress as Event;
use fixseal_orchestrator::{Observer, Plan};
use indicatif::{ProgressBar, ProgressStyle};

use crate::view::style::{self, inert};

const FRAME: Duration = Duration::from_millis(100);
/// Without a terminal, a long build shows a sign of life this often.
const QUIET: Duration = Duration::from_secs(10);

/// The live line goes when this is dropped.
pub(crate) struct Progress(Arc<Display>);

struct Display {
    bar: ProgressBar,
    running: Mutex<Vec<String>>,
    last_build_line: Mutex<Option<Instant>>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let layout = ProgressStyle::with_template("{prefix:>12.cyan.bold} {spinner} {elapsed} {wide_msg}");
        let bar = ProgressBar::new_spinner().with_style(layout.expect("the template is valid"));
        Self(Arc::new(Display { bar, running: Mutex::default(), last_build_line: Mutex::default() }))
    }

    pub(crate) fn announce(&self, plan: &Plan) {
        Event::of_plan(plan).into_iter().for_each(|event| self.0.show(event));
    }

    pub(crate) fn observer(&self) -> Observer {
        let display = self.0.clone();
        Arc::new(move |event| display.show(Event::of_proof(event)))
    }

    pub(crate) fn image_observer(&self) -> fixseal_sandbox::Progress {
        let display = self.0.clone();
        Arc::new(move |line| display.preparing(line))
    }

    pub(crate) fn working(&self, line: &str) {
        self.0.detail(line);
    }

    pub(crate) fn audit_observer(&self) -> fixseal_audit::Observer {
        let display = self.0.clone();
        Arc::new(move |event| Event::of_audit(event).into_iter().for_each(|event| display.show(event)))
    }

    pub(crate) fn server_observer(&self) -> fixseal_client::Observer {
        let display = self.0.clone();
        Arc::new(move |event| display.show(event))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.bar.finish_and_clear();
    }
}

impl Display {
    fn show(&self, event: Event) {
        let mut running = self.running.lock().expect("no holder panics");
        match event {
            Event::Step { verb, text } => return self.step(&verb, &text),
            Event::Detail { text } => return self.detail(&text),
            Event::Preparing { text } => return self.preparing(&text),
            Event::Proving { .. } => return running.clear(),
            Event::Other => return,
            Event::Started { run } => running.push(run),
            Event::Ended { run, tally } => {
                tally.inspect(|tally| self.step("Ran", &format!("{run}: {tally}")));
                running.retain(|other| *other != run);
            }
        }
        self.live("Running", &running.join(", "));
    }

    fn preparing(&self, line: &str) {
        let mut last = self.last_build_line.lock().expect("no holder panics");
        if last.is_none() {
            self.step("Preparing", "the image, which later runs reuse");
            *last = Some(Instant::now());
        } else if self.bar.is_hidden() && last.is_some_and(|last| last.elapsed() > QUIET) {
            self.step("", line.trim());
            *last = Some(Instant::now());
        }
        self.live("Preparing", line);
    }

    /// Without a terminal, shown only when a step takes long, as the first build of an image does.
    fn detail(&self, line: &str) {
        if self.bar.is_hidden() && self.bar.elapsed() > QUIET {
            self.step("Working", line.trim());
        }
        self.live("Working", line);
    }

    fn step(&self, verb: &str, text: &str) {
        self.bar.suspend(|| style::status(&style::inert_line(verb), text));
        if self.bar.is_hidden() {
            self.bar.reset_elapsed();
        }
    }

    fn live(&self, verb: &'static str, text: &str) {
        if !self.bar.is_hidden() {
            self.bar.set_prefix(verb);
            self.bar.set_message(inert(text.trim()).replace('\n', " "));
            self.bar.enable_steady_tick(FRAME);
        }
    }
}
