//! Every rule against every way out, and the ways around them.

use std::time::Duration;

use fixseal_vault::operations::{
    AddRule, Call, ClearSession, Create, DecideMachine, Import, ListRules, Read, ReadLog, RemoveRule, Sleep, Update,
    Wake,
};
use fixseal_vault::{Action, Caller, Consent, Draft, Rule, Standing, Way, Witness};

use crate::site::Site;
use crate::support::{Scene, agent, consenting, dashboard, named, person, refused, tags};

const VALUE: &str = "guarded-value-1";
const WAYS: [Way; 8] =
    [Way::Reveal, Way::Inject, Way::Export, Way::ExportReveal, Way::Run, Way::Call, Way::Download, Way::Leaks];

fn guarded_secret(site: &Site) -> Scene {
    let scene = Scene::new();
    let draft = Draft { tags: tags("env=Production"), domain: site.domain.parse().ok(), ..Draft::new("KEY", VALUE) };
    scene.ask(Create(draft)).unwrap();
    scene
}

/// Tries each way, by name and by tags. `expected` is `ok` or the refusal's code.
#[track_caller]
fn check(scene: &Scene, site: &Site, caller: &Caller, expected: &str) {
    for (way, is_by_name) in WAYS.into_iter().flat_map(|way| [(way, true), (way, false)]) {
        let outcome = if way == Way::Call {
            let call =
                Call { secret: named("KEY", ""), url: site.url("/"), method: None, headers: [].into(), body: None };
            let outcome = scene.vault.perform(caller, call);
            assert_eq!(site.requests.try_recv().is_ok_and(|request| request.contains(VALUE)), outcome.is_ok());
            outcome.map(|_| "ok".to_owned())
        } else {
            let read = if is_by_name { Read::one(way, named("KEY", "")) } else { Read::tagged(way, tags("")) };
            scene.vault.perform(caller, read).map(|released| match (&released.secrets[..], &released.withheld[..]) {
                ([opened], []) if opened.value.expose() == VALUE => "ok".to_owned(),
                ([], [withheld]) if !is_by_name => withheld.code.clone(),
                other => panic!("{other:?}"),
            })
        };
        assert_eq!(outcome.unwrap_or_else(|error| error.code().to_owned()), expected, "{way:?}, by name: {is_by_name}");
        let line = scene.ask(ReadLog { limit: Some(1), ..ReadLog::default() }).unwrap().lines.remove(0).entry;
        assert_eq!((line.mode.as_str(), line.outcome.as_str()), (way.name(), expected));
    }
}

fn claiming(model: &str, mut caller: Caller) -> Caller {
    caller.claims.model = Some(model.to_owned());
    caller
}

#[test]
fn every_rule_holds_for_every_way_out_here_and_on_a_server() {
    let site = Site::echo();
    let nothing: fn(&Scene, Caller) -> Caller = |_, caller| caller;
    let everything: fn(&Scene, Caller) -> Caller = |scene, caller| {
        let caller = claiming("Trusted-2", consenting(Witness::InPerson, caller));
        scene.vault.perform(&caller, Wake::default()).unwrap();
        caller
    };
    for (action, preparation, expected) in [
        (Action::BlockAlways, nothing, "secret_blocked"),
        (Action::BlockAlways, everything, "secret_blocked"),
        (Action::RequireSession, nothing, "session_required"),
        (Action::RequireSession, everything, "ok"),
        (Action::BlockModels, nothing, "model_blocked"),
        (Action::BlockModels, |_, caller| claiming("untrusted-2", caller), "model_blocked"),
        (Action::BlockModels, everything, "ok"),
        (Action::RequireConfirmation, nothing, "confirmation_required"),
        (Action::RequireConfirmation, |_, caller| consenting(Witness::Acknowledged, caller), "ok"),
    ] {
        for standing in [Standing::Local, Standing::Member, Standing::Admin] {
            let scene = guarded_secret(&site);
            scene.configure(&format!("private_domains = [\"{}\"]", site.domain));
            scene.guard(Action::BlockAlways, "env=staging");
            scene.guard(action, "ENV=production");
            let caller = if standing == Standing::Local { agent() } else { scene.remote(standing, "ci") };
            check(&scene, &site, &preparation(&scene, caller), expected);

            let in_dashboard = |caller| scene.vault.perform(&caller, Read::one(Way::Dashboard, named("KEY", "")));
            assert_eq!(in_dashboard(dashboard()).unwrap().secrets[0].value.expose(), VALUE);
            refused(in_dashboard(consenting(Witness::Asked, dashboard())), "person_required", "in the dashboard");
            refused(in_dashboard(person()), "forbidden", "only the dashboard");
        }
    }
}

#[test]
fn a_notify_rule_hears_of_every_way_out_and_blocks_none() {
    let (site, webhook) = (Site::echo(), Site::echo());
    let mut scene = guarded_secret(&site);
    scene.vault = scene.vault.with_courier(|| ());
    let to = Some(webhook.url("/hook"));
    scene
        .ask(AddRule(Rule { id: 0, action: Action::Notify, tags: tags("env=production"), models: vec![], to }))
        .unwrap();
    check(&scene, &site, &agent(), "ok");
    scene.vault.perform(&dashboard(), Read::one(Way::Dashboard, named("KEY", ""))).unwrap();
    scene.vault.deliver_notices().unwrap();
    for way in WAYS.into_iter().flat_map(|way| [way, way]).chain([Way::Dashboard]) {
        let notice = webhook.requests.recv_timeout(Duration::ZERO).unwrap();
        assert!(notice.contains(&format!(r#""mode":"{}""#, way.name())) && !notice.contains(VALUE), "{notice}");
    }
}

#[test]
fn the_first_refusal_in_order_of_priority_is_given_and_a_session_binds_every_way() {
    let site = Site::echo();
    let scene = guarded_secret(&site);
    let rules = [Action::RequireConfirmation, Action::BlockModels, Action::RequireSession, Action::BlockAlways]
        .map(|action| scene.guard(action, ""));
    assert!(scene.ask(ListRules {}).unwrap().rules.iter().eq(rules.iter().rev()));
    for (rule, code) in
        rules.iter().rev().zip(["secret_blocked", "session_required", "model_blocked", "confirmation_required"])
    {
        check(&scene, &site, &agent(), code);
        scene.vault.perform(&person(), RemoveRule { id: rule.id }).unwrap();
    }
    check(&scene, &site, &agent(), "ok");
    scene.vault.perform(&person(), Wake { scope: vec![tags("env=dev")], ..Wake::default() }).unwrap();
    check(&scene, &site, &person(), "out_of_scope");
    scene.ask(Sleep::default()).unwrap();
    check(&scene, &site, &person(), "session_asleep");
}

#[test]
fn an_agent_cannot_escape_a_rule_by_changing_tags() {
    for action in [Action::BlockAlways, Action::RequireSession, Action::BlockModels, Action::RequireConfirmation] {
        let scene = Scene::new();
        scene.store("KEY", "env=production, team=web", VALUE);
        scene.guard(action, "env=production");
        let update = || Update::of(named("KEY", ""));
        let member = consenting(Witness::InPerson, scene.remote(Standing::Member, "agent"));
        for escape in [
            Update { tags: Some(tags("")), ..update() },
            Update { tag_changes: tags("ENV = dev"), ..update() },
            Update { tag_changes: tags("env="), value: Some("another".into()), ..update() },
        ] {
            refused(
                scene.vault.perform(&consenting(Witness::Asked, agent()), escape.clone()),
                "person_required",
                "loosens rule 1",
            );
            refused(scene.vault.perform(&member, escape), "forbidden", "only an admin");
        }
        // It could bring the secret into a scope that the person approves for others.
        let sideways = scene.ask(Update { tag_changes: tags("team=docs"), ..update() });
        assert_eq!(sideways.is_err(), action == Action::RequireSession);
        let overwrite = Import { drafts: vec![Draft::new("KEY", "other")], preview: false, overwrite: true };
        assert_eq!(scene.ask(overwrite).unwrap().created, 1);
        assert!(scene.reveal("KEY", "env=production").is_err());

        let loosen = Update { tag_changes: tags("env=dev"), ..Update::of(named("KEY", "env=production")) };
        scene.vault.perform(&person(), loosen).unwrap();
        assert_eq!(scene.reveal("KEY", "env=dev").unwrap(), VALUE);
    }
}

#[test]
fn only_the_person_loosens_and_on_a_server_only_an_admin() {
    let scene = Scene::new();
    let rule = scene.guard(Action::BlockAlways, "");
    assert_eq!(scene.guard(Action::BlockAlways, "").id, rule.id);
    let [member, admin] =
        [(Standing::Member, "agent"), (Standing::Admin, "alice")].map(|(standing, name)| scene.remote(standing, name));
    let (remove, member) = (RemoveRule { id: rule.id }, consenting(Witness::InPerson, member));
    for caller in [agent(), consenting(Witness::Asked, agent()), consenting(Witness::Acknowledged, admin.clone())] {
        refused(
            scene.vault.perform(&caller, remove.clone()),
            "person_required",
            "remove rule 1 (always block every secret)?",
        );
        refused(scene.vault.perform(&caller, ClearSession::default()), "person_required", "without a session");
    }
    refused(scene.vault.perform(&member, remove.clone()), "forbidden", "only an admin");
    refused(scene.vault.perform(&member, AddRule(rule)), "forbidden", "only an admin");
    refused(scene.vault.perform(&member, ClearSession::default()), "forbidden", "only an admin");
    refused(scene.vault.perform(&member, ReadLog::default()), "forbidden", "only an admin");
    let admin = consenting(Witness::InPerson, admin);
    refused(scene.vault.perform(&admin, DecideMachine { id: String::new(), approve: true }), "forbidden", "dashboard");
    scene.vault.perform(&admin, remove.clone()).unwrap();
    refused(scene.vault.perform(&admin, remove), "not_found", "rule");
}

#[test]
fn a_yes_counts_only_for_the_question_that_was_put() {
    let scene = Scene::new();
    scene.store("A", "", "first-value");
    scene.guard(Action::RequireConfirmation, "");
    let export = || Read::tagged(Way::Export, tags(""));
    let question = scene.ask(export()).unwrap_err().to_string();
    assert_eq!(question, "Allow fixseal to hand out A in an exported file?");
    let mut caller = agent();
    caller.claims.consent = Some(Consent { witness: Witness::Asked, question: Some(question) });
    scene.vault.perform(&caller, export()).unwrap();
    assert_eq!(scene.log().pop().unwrap().consent, Some(Witness::Asked));
    refused(scene.reveal_as(&caller, "A", ""), "confirmation_required", "as plain text");
    let run = Read { recipient: Some("deploy".into()), ..Read::tagged(Way::Run, tags("")) };
    refused(scene.vault.perform(&caller, run), "confirmation_required", "A to a command (deploy)?");
    scene.store("B", "", "second-value");
    refused(scene.vault.perform(&caller, export()), "confirmation_required", "A, B");
}

#[test]
fn a_rule_that_could_not_work_is_refused() {
    let scene = Scene::new();
    for (action, models, to, words) in [
        (Action::BlockModels, vec![" "], None, "lists 1 to"),
        (Action::BlockAlways, vec!["a-model"], None, "and no other"),
        (Action::BlockAlways, vec![], Some("ops@team.test"), "only a notify rule"),
        (Action::Notify, vec![], None, "mail address"),
        (Action::Notify, vec![], Some("ftp://files.test"), "mail address"),
        (Action::Notify, vec![], Some("ops@team.test"), "set `mail_from` and `smtp`"),
    ] {
        let (models, to) = (models.into_iter().map(str::to_owned).collect(), to.map(str::to_owned));
        refused(scene.ask(AddRule(Rule { id: 0, action, tags: tags(""), models, to })), "usage", words);
    }
}
