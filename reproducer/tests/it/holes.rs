//! Each hole in `fixtures/holes` is reproduced, and gets a test that fails until it is fixed.
//! The fixture's own `deny` and `allow` checks then judge the fix.

use fixseal_proof::{Observation, Outcome as TestOutcome};
use fixseal_reproducer::{Outcome, Remedy};
use serde::Deserialize;

use crate::harness::{examine_with, project, run, scan, with};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    rule: String,
    object: String,
    schema: String,
    /// No fix is mechanical.
    #[serde(default)]
    decide: bool,
    seed: Option<String>,
    deny: Option<String>,
    allow: Option<String>,
}

/// Every ALLOW test passes, and every other has the outcome `denied`.
pub(crate) fn assert_outcomes(observation: &Observation, denied: TestOutcome) {
    assert_eq!((&observation.load_errors[..], &observation.failed_migrations[..]), (&[][..], &[][..]));
    assert!(observation.tests.keys().any(|name| name.contains("/fixseal_") && name.contains("> DENY: ")));
    for (name, test) in &observation.tests {
        assert_eq!(test.outcome, if name.contains("> ALLOW: ") { TestOutcome::Passed } else { denied }, "{name}");
    }
}

async fn check(text: &str) {
    let case: Case = toml::from_str(text).unwrap();
    let mut tree = project(&case.schema);
    let (lab, reproduction) = examine_with(&tree, scan(&tree)).await;
    let is_it = |it: &fixseal_scanner::Finding| it.id == case.rule && it.object.as_ref() == Some(&case.object);
    let tried = reproduction.findings.iter().find(|it| is_it(&it.finding)).expect("the hole is found");
    assert!(matches!(tried.outcome, Outcome::Reproduced { .. }), "{:?}", tried.outcome);
    assert_eq!(reproduction.skipped, []);
    let remedy = lab.fix(&tried.finding.fingerprint, jiff::Timestamp::now()).await.unwrap();
    lab.close().await.unwrap();

    let fix = match remedy {
        Remedy::Fix(fix) if !case.decide => fix,
        Remedy::Decide { question, test } if case.decide => {
            assert!(question.contains('?'), "{question}");
            return assert_outcomes(&run(&test.added_to(&tree), "supabase test db").await, TestOutcome::Failed);
        }
        other => panic!("{other:#?}"),
    };
    eprintln!("{}\n{}", fix.migration.text, fix.test.text);
    assert!(fix.test.text.contains("'ALLOW: "));
    tree = fix.test.added_to(&tree);
    assert_outcomes(&run(&tree, &format!("supabase test db {}", fix.test.path)).await, TestOutcome::Failed);

    let [seed, deny, allow] = [case.seed, case.deny, case.allow].map(Option::unwrap);
    let opinion = format!(
        "begin;\n{}\n{seed}\nselect plan(2);\nselect ok(({deny}), 'DENY: all');\nselect ok(({allow}), 'ALLOW: all');\nrollback;",
        include_str!("../fixtures/witness.sql")
    );
    let fixed = with(&fix.migration.added_to(&tree), "supabase/tests/witness.sql", &opinion);
    assert_outcomes(&run(&fixed, "supabase test db").await, TestOutcome::Passed);
    let before = scan(&tree);
    for finding in scan(&fixed) {
        let is_old = before.iter().any(|it| it.fingerprint == finding.fingerprint);
        assert!(is_old && finding.fingerprint != tried.finding.fingerprint, "{finding:#?}");
    }
}

macro_rules! holes {
    ($($name:ident),* $(,)?) => {$(
        #[tokio::test]
        async fn $name() {
            check(include_str!(concat!("../fixtures/holes/", stringify!($name), ".toml"))).await;
        }
    )*};
}

holes![
    bucket_of_a_tenant,
    bucket_without_convention,
    credits_spent_by_invoker,
    definer_bestows,
    definer_null_check,
    definer_writes,
    disabled_policies,
    forged_parent,
    injection_in_format,
    injection_of_a_column,
    injection_of_a_table,
    join_any_tenant,
    metadata_beside_staff,
    metadata_in_helper,
    metadata_tenant,
    open_across_tenants,
    open_beside_shares,
    open_blind_delete,
    open_for_admins,
    open_for_all_public_rows,
    open_to_nobody_known,
    role_beside_admins,
    role_by_function,
    role_by_insert,
    role_in_a_tenant,
    sign_up_on_confirmation,
    sign_up_with_sides,
    unprotected_catalogue,
    unprotected_child,
    unprotected_form,
    unprotected_odd_names,
    unprotected_tenant,
    unprotected_two_parties,
    view_meant_for_others,
    view_of_users,
    view_over_view,
    view_takes_writes,
];
