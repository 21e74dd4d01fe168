//! Jobs that are set up wrongly, or started by something else than a pull request. No container starts.

use std::fs;

use serde_json::json;

use super::findings::app;
use super::runner::{Job, check_out, commit_id, github, github_event, github_push, gitlab, open_topic, script};
use crate::support::User;

const MIGRATION: &str = "supabase/migrations/002_more.sql";

fn app_with_topic() -> User {
    let user = app();
    open_topic(&user, &[(MIGRATION, "select 1;\n")]);
    user.write(&[("later.txt", "")]).commit();
    user
}

fn commits_line(user: &User, merge_base: &str, head: &str, base: &str) -> String {
    let [merge_base, head, base] = [merge_base, head, base].map(|revision| commit_id(user, revision)[..12].to_owned());
    format!("from `{merge_base}` to `{head}`, and the settings are those of `{base}`")
}

#[test]
fn a_shallow_clone_is_told_the_cure_for_each_service() {
    let user = app_with_topic();
    let source = format!("file://{}", user.project().display());
    user.git(&["clone", "--quiet", "--depth=1", "--branch=topic", &source, "../shallow"]);
    for mut job in [github(&user, "Add", &[]), gitlab(&user, "Add", "")] {
        let job = Job::run(&user, job.current_dir(user.beside("shallow"))).ends(2, "shallow clone");
        assert!(["fetch-depth: 0", "GIT_DEPTH: 0"].iter().all(|cure| job.log.contains(cure)), "{}", job.log);
        assert!(job.step_summary.contains("fetch-depth: 0"));
    }
}

#[test]
fn every_kind_of_checkout_leads_to_the_same_commits() {
    let user = app_with_topic();
    let expected = commits_line(&user, "topic~1", "topic", "main");
    // A tag of that name would win over the branch.
    user.git(&["tag", "origin/main", "topic"]);
    Job::run(&user, &mut github(&user, "Add", &[])).ends(0, &expected);
    Job::run(&user, &mut gitlab(&user, "Add", "")).ends(0, &expected);
    Job::run(&user, script(&user).args(["--base", "main", "--head", "topic", "--title", "--Add"])).ends(0, &expected);
    for checkout in ["topic", "main"] {
        let mut job = github(&user, "Add", &[]);
        check_out(&user, checkout);
        Job::run(&user, &mut job).ends(0, &expected);
    }

    let in_fork = commits_line(&user, "topic~1", "topic", "topic~1");
    Job::run(&user, gitlab(&user, "Add", "").env("CI_PROJECT_ID", "2")).ends(0, &in_fork);
    let queued =
        json!({"merge_group": {"base_sha": commit_id(&user, "topic~1"), "head_sha": commit_id(&user, "topic")}});
    Job::run(&user, &mut github_event(&user, "merge_group", &queued)).ends(0, &in_fork);
}

#[test]
fn a_job_without_a_pull_request_passes_only_on_a_base_branch() {
    let user = app_with_topic();
    Job::run(&user, &mut github_push(&user, "topic")).ends(2, "run this job on `pull_request`");
    for (name, code, words) in [("refs/tags/v1", 2, "run this job on"), ("refs/heads/v1", 0, "is the base branch")] {
        let protected = [("GITHUB_REF", name), ("GITHUB_REF_PROTECTED", "true")];
        Job::run(&user, github_push(&user, "main").envs(protected)).ends(code, words);
    }
    Job::run(&user, &mut script(&user)).ends(2, "--base");
    Job::run(&user, &mut github_event(&user, "pull_request", &json!({"pull_request": {}}))).ends(2, "missing field");
    for (branch, code, words) in [("topic", 2, "merge_request_event"), ("main", 0, "This is the base branch")] {
        let variables = [("GITLAB_CI", "true"), ("CI_DEFAULT_BRANCH", "main"), ("CI_COMMIT_BRANCH", branch)];
        Job::run(&user, script(&user).envs(variables)).ends(code, words);
    }
}

#[test]
fn a_project_that_fixseal_cannot_run_is_not_taken_for_one_without_tests() {
    let user = User::with(&[("pom.xml", "<project/>"), ("Shop.java", "class Shop {}\n")]);
    open_topic(&user, &[("Shop.java", "final class Shop {}\n")]);
    Job::run(&user, &mut github(&user, "Seal the class", &[])).ends(2, "another toolchain");
}

#[test]
fn a_pull_request_cannot_ship_the_cache_and_no_folder_of_the_users_is_emptied() {
    let user = app();
    std::os::unix::fs::symlink("supabase", user.project().join("link")).unwrap();
    open_topic(&user, &[("cache/images/branch.json", "{}")]);
    for folder in ["cache", "cache/images", "link/images", "."] {
        let job = Job::run(&user, gitlab(&user, "Add", "").args(["--cache", folder]));
        assert!(job.code == 2 && job.log.contains("where the job keeps its own"), "{folder}: {}", job.log);
    }

    user.write(&[("../results/proofs/mine.txt", "Keep this.")]);
    let job = Job::run(&user, &mut gitlab(&user, "Add", ""));
    assert!(job.code == 2 && job.log.contains("holds other files"), "{}", job.log);
    assert!(fs::exists(user.beside("results/proofs/mine.txt")).unwrap());
}
