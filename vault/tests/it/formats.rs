//! A vault that an earlier fixseal wrote. The samples are never made anew.

use std::fs;
use std::path::Path;

use fixseal_vault::operations::{CheckLog, List, ListRules};

use crate::support::{Scene, refused, tags};

#[test]
fn a_vault_of_format_1_opens() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("vault")).unwrap();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/format-1")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.path().join("vault").join(file.file_name())).unwrap();
    }
    let scene = Scene::within(folder);
    let check = scene.ask(CheckLog { earlier_head: None }).unwrap();
    assert!(check.intact && check.lines > 0);
    assert_eq!(scene.reveal("SAMPLE", "").unwrap(), "not-a-real-secret");
    let secret = scene.ask(List { tags: tags("env=test"), deleted: false }).unwrap().secrets.remove(0).secret;
    assert_eq!((secret.description.as_str(), secret.domain), ("A sample", "api.shop.test".parse().ok()));
    assert_eq!(scene.ask(ListRules {}).unwrap().rules.len(), 1);
    refused(scene.reveal("BLOCKED", ""), "secret_blocked", "rule 1");
}
