//! Sessions and machines.

use fixseal_vault::operations::{
    ClearSession, Create, DecideMachine, Delete, GetSession, Import, List, ListMachines, Read, Sleep, Update, Wake,
};
use fixseal_vault::{Action, Caller, Draft, SessionState, Standing, Way, Witness};

use crate::support::{Scene, agent, consenting, dashboard, minutes_later, named, person, refused, tags};

#[test]
fn a_session_sleeps_after_two_idle_hours_and_then_blocks_all_access() {
    let scene = Scene::new();
    scene.store("KEY", "", "value");
    refused(
        scene.ask(Wake::default()),
        "confirmation_required",
        "every secret, until it has been idle for 120 minutes?",
    );
    scene.vault.perform(&person(), Wake::default()).unwrap();
    for minutes in [110, 220] {
        scene.reveal_as(&minutes_later(minutes), "KEY", "").unwrap();
    }
    let session = |minutes| scene.vault.perform(&minutes_later(minutes), GetSession {}).unwrap();
    assert_eq!((session(330).state, session(330).accesses), (SessionState::Awake, 2));
    assert_eq!(session(340).state, SessionState::Asleep, "asking about it is no use of it");

    let (late, vault) = (minutes_later(340), &scene.vault);
    for outcome in [
        scene.reveal_as(&late, "KEY", "").map(drop),
        vault.perform(&late, List::default()).map(drop),
        vault.perform(&late, Create(Draft::new("NEW", "value"))).map(drop),
        vault.perform(&late, Delete(named("KEY", ""))).map(drop),
        vault.perform(&late, Import { drafts: vec![], preview: true, overwrite: false }).map(drop),
    ] {
        refused(outcome, "session_asleep", "wake it");
    }
    for minutes in [0, 20_000] {
        refused(
            vault.perform(&person(), Wake { auto_sleep_minutes: Some(minutes), ..Wake::default() }),
            "usage",
            "idle",
        );
    }
}

#[test]
fn a_scope_closes_all_else_and_chooses_among_namesakes() {
    let scene = Scene::new();
    for (name, with_tags) in [("URL", "env=dev"), ("URL", "env=production"), ("DOCS", "team=docs, env=test")] {
        scene.store(name, with_tags, with_tags);
    }
    scene
        .vault
        .perform(&person(), Wake { scope: vec![tags("env=dev"), tags("team=docs")], ..Wake::default() })
        .unwrap();
    let released = scene.ask(Read::tagged(Way::Run, tags(""))).unwrap();
    assert!(released.secrets.iter().map(|it| it.value.expose()).eq(["team=docs, env=test", "env=dev"]));
    assert_eq!(released.withheld[0].reason, "URL (env=production) is outside the session's scope");
    let into_scope = Update { tag_changes: tags("team=docs"), ..Update::of(named("URL", "env=production")) };
    refused(scene.ask(into_scope), "out_of_scope", "URL");

    scene.ask(Sleep::default()).unwrap();
    assert_eq!(scene.vault.perform(&person(), ClearSession::default()).unwrap().state, SessionState::None);
    scene.reveal("URL", "env=production").unwrap();
}

#[test]
fn each_token_has_a_session_of_its_own() {
    let scene = Scene::new();
    scene.store("KEY", "", "value");
    scene.guard(Action::RequireSession, "");
    let [alice, bob] = ["alice", "bob"].map(|name| scene.remote(Standing::Member, name));
    scene.vault.perform(&consenting(Witness::Asked, alice.clone()), Wake::default()).unwrap();
    refused(scene.reveal_as(&bob, "KEY", ""), "session_required", "wake one");
    let hers = || Sleep { holder: Some("alice".into()) };
    refused(scene.vault.perform(&bob, hers()), "forbidden", "another's session");
    scene.reveal_as(&alice, "KEY", "").unwrap();
    scene.vault.perform(&dashboard(), hers()).unwrap();
    refused(scene.reveal_as(&alice, "KEY", ""), "session_asleep", "");
}

#[test]
fn approval_is_for_one_token_on_one_machine_and_can_be_taken_back() {
    let scene = Scene::new();
    scene.store("KEY", "", "value");
    let alice = scene.remote(Standing::Member, "alice");
    let id = scene.ask(ListMachines {}).unwrap().machines.remove(0).id;
    refused(scene.reveal_as(&Caller { holder: "bob".into(), ..alice.clone() }, "KEY", ""), "machine_pending", "laptop");
    refused(scene.reveal_as(&Caller { standing: Standing::Admin, ..agent() }, "KEY", ""), "usage", "machine_key");
    for number in 0..30 {
        let mut elsewhere = alice.clone();
        elsewhere.claims.machine_key = Some(format!("{number:032}").into());
        refused(scene.reveal_as(&elsewhere, "KEY", ""), "machine_pending", "/vault/access");
    }
    assert_eq!(scene.ask(ListMachines {}).unwrap().machines.len(), 22);
    scene.reveal_as(&alice, "KEY", "").unwrap();
    scene.vault.perform(&dashboard(), DecideMachine { id, approve: false }).unwrap();
    refused(scene.reveal_as(&alice, "KEY", ""), "machine_blocked", "laptop");
    assert_eq!(scene.log().pop().unwrap().outcome, "machine_blocked");
}
