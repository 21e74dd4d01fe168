//! What notify rules send.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::channel;

use base64::prelude::{BASE64_STANDARD, Engine};
use fixseal_vault::operations::{AddRule, ListRules};
use fixseal_vault::{Action, Rule};

use crate::site::Site;
use crate::support::{Scene, tags};

fn notifying(scene: &Scene, to: &str) {
    scene.store("KEY", "env=production", "notified-value");
    scene
        .ask(AddRule(Rule { id: 0, action: Action::Notify, tags: tags(""), models: vec![], to: Some(to.into()) }))
        .unwrap();
}

#[test]
fn a_webhook_that_hangs_or_fails_holds_nothing_up_and_its_path_stays_secret() {
    let (release, released) = channel::<()>();
    let webhook = Site::start(move |_| (released.recv().map(|()| "500 Broken".to_owned()).unwrap(), String::new()));
    let scene = Scene::new();
    notifying(&scene, &webhook.url("/hooks/its-password"));
    assert_eq!(scene.reveal("KEY", "").unwrap(), "notified-value");
    assert!(webhook.requests.recv().unwrap().contains("reveal KEY (env=production): ok (test, laptop)"));
    scene.store("WHILE_IT_HANGS", "", "value");
    release.send(()).unwrap();

    let failure = std::iter::repeat_with(|| scene.log().pop().unwrap()).find(|line| line.mode == "notify").unwrap();
    assert_eq!(failure.detail.unwrap(), "rule 1, attempt 1 of 3: it answers 500 Internal Server Error");
    assert_eq!(scene.ask(ListRules {}).unwrap().rules[0].to, Some(webhook.url("")));
    assert!(!format!("{:?}", scene.log()).contains("its-password"));
}

#[test]
fn a_refusal_is_mailed_too() {
    let (listener, scene) = (TcpListener::bind("127.0.0.1:0").unwrap(), Scene::new());
    let address = listener.local_addr().unwrap();
    scene.configure(&format!("smtp = \"smtp://{address}\"\nmail_from = \"vault@team.test\""));
    notifying(&scene, "ops@team.test");
    scene.guard(Action::BlockAlways, "");
    scene.reveal("KEY", "").unwrap_err();

    let (mut connection, mut heard, mut is_data) = (listener.accept().unwrap().0, String::new(), false);
    connection.write_all(b"220 mail.test\r\n").unwrap();
    for line in
        BufReader::new(connection.try_clone().unwrap()).lines().map(Result::unwrap).take_while(|line| line != ".")
    {
        if !is_data {
            is_data = line == "DATA";
            connection.write_all(if is_data { b"354 go\r\n" } else { b"250 ok\r\n" }).unwrap();
        }
        heard += &(line + "\n");
    }
    let (head, body) = heard.split_once("\n\n").unwrap();
    for line in ["MAIL FROM:<vault@team.test>", "RCPT TO:<ops@team.test>", "Subject: fixseal: access to KEY"] {
        assert!(head.lines().any(|it| it == line), "{head}");
    }
    let body = String::from_utf8(BASE64_STANDARD.decode(body.replace('\n', "")).unwrap()).unwrap();
    assert!(body.ends_with("reveal KEY (env=production): secret_blocked (test, laptop)\r\n"), "{body}");
}
