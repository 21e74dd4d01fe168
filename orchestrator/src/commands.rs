//! Chooses the two commands, from the user's options and the base tree but never from the patch.

use fixseal_project::{ProveSettings, RelPath, Tree};
use fixseal_proof::{Commands, Policy};
use fixseal_runners::{Setup, app_command_for};

use crate::{Error, Options, Result};

/// The project's own command would not run the app tests that a patch brings, so it becomes the suite.
/// Gives the policy by which to choose.
pub(crate) fn prefer_app_tests(options: &mut Options, policy: &Policy, changed: &[RelPath], after: &Tree) -> Policy {
    let command = app_command_for(changed, after).filter(|_| options.command.is_none() && options.toolchain.is_none());
    let mut policy = policy.clone();
    policy.always_run_suite |= command.is_some() && options.suite.is_none();
    options.command = options.command.take().or(command);
    policy
}

pub(crate) fn choose(
    options: &Options,
    settings: &ProveSettings,
    policy: &Policy,
    setup: &Setup,
    [base, after]: [&Tree; 2],
) -> Result<Commands> {
    let own_command =
        settings.command.clone().or_else(|| settings.suite.clone()).or_else(|| setup.default_command(base));
    let own_suite = settings.suite.clone().or_else(|| own_command.clone());

    let given = || options.command.iter().chain(&options.suite);
    if given().any(|command| command.trim().is_empty()) {
        return Err(Error::OutOfRange("a command cannot be empty"));
    }
    let is_own = |command: &&String| [&own_command, &own_suite].iter().any(|own| own.as_ref() == Some(command));
    let free_form = given().find(|command| !is_own(command) && !setup.only_selects_tests(command));
    if let Some(command) = free_form.filter(|_| policy.commands_only_select) {
        return Err(Error::CommandNotAllowed { policy: policy.name.clone(), command: command.clone() });
    }

    // A patch that brings a project's first tests may name their runner, and nothing more.
    let first_tests = || setup.default_command(after).filter(|command| setup.only_selects_tests(command));
    let tests = options.command.clone().or(own_command).or_else(|| options.suite.clone()).or_else(first_tests);
    let tests = tests.ok_or(Error::NoCommand)?;

    let chosen_suite = options.suite.clone().or_else(|| settings.suite.clone());
    let lacks_own =
        |suite: &Option<String>| own_suite.clone().filter(|own| *own != tests && suite.as_ref() != Some(own));
    let (suite, includes_own_suite) = match (lacks_own(&chosen_suite), chosen_suite) {
        (Some(own), Some(chosen)) if policy.always_run_suite => (Some(format!("({own}\n)\n({chosen}\n)")), true),
        (Some(own), None) if policy.always_run_suite => (Some(own), true),
        (missing, chosen) => (chosen, missing.is_none()),
    };
    Ok(Commands {
        suite: suite.filter(|suite| *suite != tests),
        tests,
        includes_own_suite,
        only_select: free_form.is_none(),
    })
}
