//! The access log.

use fixseal_vault::operations::{CheckLog, ReadLog};
use fixseal_vault::{Action, Caller, Claims, Standing};
use serde_json::json;

use crate::support::Scene;

fn used() -> Scene {
    let scene = Scene::new();
    scene.store("KEY", "env=dev", "value");
    (0..4).for_each(|_| drop(scene.reveal("KEY", "").unwrap()));
    scene
}

#[test]
fn a_line_says_who_did_what_from_where_and_how_it_ended() {
    let scene = used();
    scene.guard(Action::BlockModels, "");
    let claims = Claims {
        client: "mcp\neditor".into(),
        model: Some("m-1".into()),
        ..scene.remote(Standing::Member, "ci").claims
    };
    let caller = Caller::new(Standing::Member, "ci".into(), claims);
    let caller = Caller { user: Some("ci".into()), address: Some("192.0.2.7".into()), ..caller };
    scene.reveal_as(&caller, "KEY", "").unwrap_err();
    scene.reveal("ABSENT", "").unwrap_err();

    let mut log = scene.log();
    let (absent, blocked) = (log.pop().unwrap(), log.pop().unwrap());
    assert_eq!((absent.secret.as_deref(), absent.outcome.as_str()), (Some("ABSENT"), "unknown_secret"));
    let expected = json!({
        "version": 1, "time": caller.now, "mode": "reveal", "outcome": "model_blocked", "secret": "KEY",
        "secret_id": log[0].secret_id, "tags": {"env": "dev"}, "detail": null, "consent": null, "user": "ci",
        "client": "mcpeditor", "model": "m-1", "machine": "laptop", "address": "192.0.2.7",
    });
    assert_eq!(json!(blocked), expected);

    let numbers = |filter: ReadLog| {
        let log = scene.ask(filter).unwrap();
        (log.lines.iter().map(|line| line.number).collect::<Vec<_>>(), log.next)
    };
    let about_key = || ReadLog { secret: Some("KEY".into()), limit: Some(3), ..ReadLog::default() };
    assert_eq!(numbers(about_key()), (vec![9, 5, 4], Some(4)));
    assert_eq!(numbers(ReadLog { before: Some(4), ..about_key() }), (vec![3, 2, 1], None));
    assert_eq!(numbers(ReadLog { refusals: true, ..about_key() }), (vec![9], None));
}

#[test]
fn a_changed_removed_or_rewritten_log_is_noticed() {
    for (change, problem) in [
        ("update log set entry = replace(entry, 'reveal', 'inject') where number = 3", "line 3 was changed"),
        ("update log set entry = 'not JSON' where number = 1", "line 1 was changed"),
        ("delete from log where number = 2", "line 2 is missing"),
        ("delete from log where number > 3", "the lines after line 3 are missing"),
        ("delete from log; delete from singletons where name = 'log head'", "written anew"),
    ] {
        let scene = used();
        let earlier = scene.ask(CheckLog::default()).unwrap();
        scene.reveal("KEY", "").unwrap();
        let check = || scene.ask(CheckLog { earlier_head: Some(earlier.head.clone()) }).unwrap();
        assert_eq!((earlier.lines, check().lines, check().intact), (5, 6, true));
        scene.database().execute_batch(change).unwrap();
        assert!(!check().intact && check().problem.unwrap().contains(problem), "{change}: {:?}", check());
    }
}
