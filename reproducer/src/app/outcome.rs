//! From the run of a finding's scenarios to what is known of it.

use fixseal_proof::{Ending, Observation, TestResult};
use fixseal_scanner::{Confidence, Skipped};

use super::right::Right;
use super::scenario::Scenario;
use super::script::{self, DID_NOT_WORK, GOT_THROUGH};
use super::{AppTest, Maturity, Plan, Probe};
use crate::report::{Evidence, Outcome};
use crate::text::clipped;

const ANSWER_CHARS: usize = 400;

/// Or why the app answered no test.
pub(super) fn usable(run: Observation) -> Result<Observation, String> {
    match (&run.ending, run.load_errors.first()) {
        (Ending::Fault { detail }, _) => Err(detail.clone()),
        (_, Some(error)) if run.tests.is_empty() => Err(error.message.clone()),
        _ => Ok(run),
    }
}

pub(super) fn probe(plan: Plan, path: String, run: &Result<Observation, String>) -> Probe {
    let untested = |cause: &str| Outcome::NotTested { cause: cause.to_owned() };
    let (mut chosen, mut maturity, mut breakdown) = (None, Maturity::Template, None);
    let mut lost_right = None;
    let outcome = match (&plan.scenarios, run) {
        (Err(cause), _) => untested(cause),
        (Ok(scenarios), Err(problem)) => {
            let app = plan.finding.breach.as_ref().map_or("", |it| &it.entry.app);
            let file = format!("{app}/package.json").trim_start_matches('/').to_owned();
            let reason = format!("When `fixseal scan --reproduce` last tried it, {problem}");
            (chosen, breakdown) = (scenarios.first(), Some(Skipped { file, line: None, reason }));
            untested("the app did not run.")
        }
        (Ok(scenarios), Ok(run)) => {
            let tries = scenarios.iter().enumerate().map(|(index, it)| Try::of(&plan, run, index, it));
            let best = tries.min_by_key(|it| (it.breach.is_none(), !it.allowed));
            chosen = best.as_ref().map(|it| it.scenario);
            let unserved = best.as_ref().filter(|it| plan.right != Right::Unclear && !it.allowed);
            lost_right = unserved.zip(plan.finding.breach.as_ref()).map(|(it, breach)| {
                let allow = &it.scenario.allow;
                format!("{} can no longer {}", script::who(allow), script::aim(allow, breach))
            });
            maturity = best.as_ref().map_or(maturity, |it| it.maturity(&plan));
            best.map_or_else(|| untested("no request could be made."), |it| it.outcome(&plan))
        }
    };
    let test = AppTest { path, text: script::test(&plan, chosen), maturity };
    Probe {
        has_run: plan.scenarios.is_ok() && run.is_ok(),
        finding: plan.finding,
        outcome,
        test,
        breakdown,
        lost_right,
    }
}

struct Try<'a> {
    scenario: &'a Scenario,
    /// The app's answer, if the attack worked.
    breach: Option<String>,
    refused: bool,
    allowed: bool,
    /// Why the rightful request failed, or else the attack's test.
    trouble: String,
}

impl<'a> Try<'a> {
    fn of(plan: &Plan, run: &Observation, index: usize, scenario: &'a Scenario) -> Self {
        let [deny, allow] = ["DENY", "ALLOW"].map(|kind| {
            let name = script::trial_name(plan, kind, index);
            run.tests.iter().find(|(full, _)| full.ends_with(&format!(" {name}"))).map(|(_, result)| result)
        });
        let passed = |it: Option<&TestResult>| it.is_some_and(|it| it.outcome == fixseal_proof::Outcome::Passed);
        let message = |it: Option<&TestResult>| it.and_then(|it| it.message.clone());
        let trouble = message(allow).or(message(deny)).unwrap_or_else(|| format!("the run {}", run.ending));
        Self {
            scenario,
            breach: message(deny).and_then(|it| asserted(&it, GOT_THROUGH)),
            refused: passed(deny),
            allowed: passed(allow),
            trouble: asserted(&trouble, DID_NOT_WORK).unwrap_or_else(|| short(&trouble)),
        }
    }

    fn maturity(&self, plan: &Plan) -> Maturity {
        match (&self.breach, self.allowed) {
            (None, _) => Maturity::Template,
            (Some(_), false) => Maturity::Failing,
            (Some(_), true) if plan.right == Right::OwnerAlone => Maturity::ForOwnerAlone,
            (Some(_), true) => Maturity::Complete,
        }
    }

    /// A refusal clears nothing: another request may take another branch.
    fn outcome(self, plan: &Plan) -> Outcome {
        let (deed, finding) = (&self.scenario.deny, &plan.finding);
        let (Some(returned), Some(breach)) = (self.breach, &finding.breach) else {
            let cause = match self.refused && self.allowed {
                true => "the running app served the rightful request and refused the attack. Another may get through."
                    .to_owned(),
                false => format!(
                    "fixseal's request did not work for the row's owner either. That may be a check at work, or a wrong guess: {}",
                    self.trouble
                ),
            };
            return Outcome::NotTested { cause };
        };
        let who = script::who(deed);
        let summary =
            format!("{} could {}.", if deed.who.is_some() { who } else { "A visitor" }, script::aim(deed, breach));
        let evidence =
            Evidence { who: who.to_owned(), summary, given: None, statement: script::invocation(deed), returned };
        match finding.confidence {
            Confidence::Tentative => Outcome::Observed { evidence },
            Confidence::Firm | Confidence::Certain => Outcome::Reproduced { evidence },
        }
    }
}

/// What follows `start` in the message of a test's own assertion. The app's words come only after that.
fn asserted(message: &str, start: &str) -> Option<String> {
    let (_, text) = message.split_once(": ").filter(|(kind, _)| kind.starts_with("AssertionError"))?;
    text.strip_prefix(start).map(short)
}

fn short(text: &str) -> String {
    clipped(text.lines().next().unwrap_or_default(), ANSWER_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tests_own_assertion_shows_a_breach() {
        let own = format!("AssertionError: {GOT_THROUGH}200 mine");
        assert_eq!(asserted(&own, GOT_THROUGH).as_deref(), Some("200 mine"));
        assert_eq!(asserted(&format!("PostgresError: {own}"), GOT_THROUGH), None);
        assert_eq!(asserted(&format!("AssertionError: {DID_NOT_WORK}{own}"), GOT_THROUGH), None);
    }
}
