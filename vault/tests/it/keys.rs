//! Encryption at rest, and the master key.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use fixseal_vault::operations::{Create, Delete, Import, Purge, Read, Restore, Update};
use fixseal_vault::{Draft, KeyChoice, Vault, Way};

use crate::support::{Scene, agent, contains, named, person, refused, tags};

const PASSPHRASE: &str = "correct horse, böttery staple";

fn key_files(scene: &Scene) -> Vec<PathBuf> {
    let files = fs::read_dir(scene.home.path().join("vault")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|end| end == "key")).collect()
}

fn column(scene: &Scene, name: &str) -> Vec<Vec<u8>> {
    let (db, sql) = (scene.database(), format!("select {name} from secrets order by rowid"));
    db.prepare(&sql).unwrap().query_map((), |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn no_value_is_on_the_disk_and_only_the_owner_can_read_what_is() {
    let (scene, value) = (Scene::new(), "a-distinctive-value");
    scene.store("A", "", value);
    scene.store("B", "", value);
    assert!(!contains(&scene.bytes_on_disk(), value.as_bytes()));
    for stored in ["value", "wrapped_key"].map(|name| column(&scene, name)) {
        assert_ne!(stored[0], stored[1]);
    }
    let folder = scene.home.path().join("vault");
    for path in [folder.join("vault.db"), folder.join("vault.db-wal"), key_files(&scene).remove(0), folder] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_changed_record_gives_a_clear_error_and_harms_no_other() {
    for change in [
        "record = replace(record, 'production', 'dev')",
        "record = replace(record, 'api.shop.test', 'api.thief.test')",
        "record = json_set(record, '$.expires_at', null)",
        "value = (select value from secrets where name = 'OTHER')",
        "(value, wrapped_key) = (select value, wrapped_key from secrets where name = 'OTHER')",
        "value = substr(value, 1, length(value) - 1)",
        "wrapped_key = x''",
    ] {
        let scene = Scene::new();
        let draft = Draft { tags: tags("env=production"), ttl_hours: Some(1.0), ..Draft::new("KEY", "first-value") };
        scene.ask(Create(Draft { domain: "api.shop.test".parse().ok(), ..draft })).unwrap();
        scene.store("OTHER", "", "second-value");
        assert_eq!(
            scene.database().execute(&format!("update secrets set {change} where name = 'KEY'"), ()).unwrap(),
            1
        );

        refused(scene.reveal("KEY", ""), "damaged_record", "the record of KEY (env=");
        refused(
            scene.ask(Update { value: Some("new".into()), ..Update::of(named("KEY", "")) }),
            "damaged_record",
            "KEY",
        );
        let drafts =
            ["env=dev", "env=production"].map(|it| Draft { tags: tags(it), ..Draft::new("KEY", "new") }).into();
        refused(scene.ask(Import { drafts, preview: false, overwrite: true }), "damaged_record", "KEY");
        let released = scene.ask(Read::tagged(Way::Export, tags(""))).unwrap();
        assert_eq!(
            (released.secrets[0].value.expose(), &*released.withheld[0].code),
            ("second-value", "damaged_record")
        );
        scene.vault.perform(&person(), Purge(named("KEY", ""))).unwrap();
        scene.vault.rotate_key(&person(), None).unwrap();
    }
}

#[test]
fn a_wrong_or_missing_key_gives_a_clear_error_and_is_never_replaced() {
    let (mut scene, other) = (Scene::new(), Scene::new());
    scene.store("KEY", "", "value");
    other.store("KEY", "", "value");
    let (file, right) = (key_files(&scene).remove(0), fs::read(&key_files(&scene)[0]).unwrap());
    for wrong in [fs::read(&key_files(&other)[0]).unwrap(), b"not a key".to_vec()] {
        fs::write(&file, wrong).unwrap();
        scene.reopen();
        refused(scene.reveal("KEY", ""), "wrong_key", ".key is not the one");
        refused(scene.ask(Create(Draft::new("NEW", "value"))), "wrong_key", "is not the one");
    }
    fs::remove_file(&file).unwrap();
    refused(scene.ask(Create(Draft::new("NEW", "value"))), "key_unavailable", "cannot read");
    fs::write(&file, right).unwrap();
    assert_eq!(scene.reveal("KEY", "").unwrap(), "value");
}

#[test]
fn rotation_wraps_every_key_anew_and_leaves_nothing_that_the_old_one_opens() {
    let scene = Scene::new();
    scene.store("KEPT", "", "first");
    scene.store("DELETED", "", "second");
    scene.ask(Delete(named("DELETED", ""))).unwrap();
    let (old_file, old_keys, values) = (key_files(&scene), column(&scene, "wrapped_key"), column(&scene, "value"));

    let elsewhere = Vault::open(&scene.home).unwrap();
    refused(elsewhere.rotate_key(&agent(), None), "confirmation_required", "older backups");
    assert_eq!(elsewhere.rotate_key(&person(), None).unwrap().secrets, 2);
    assert!(key_files(&scene).len() == 1 && key_files(&scene) != old_file);
    assert_eq!(column(&scene, "value"), values);
    assert!(!old_keys.iter().any(|key| contains(&scene.bytes_on_disk(), key)));
    scene.ask(Restore(named("DELETED", ""))).unwrap();
    assert_eq!(["KEPT", "DELETED"].map(|name| scene.reveal(name, "").unwrap()), ["first", "second"]);
}

#[test]
fn a_passphrase_takes_the_place_of_the_file() {
    let mut scene = Scene::new();
    scene.store("KEY", "", "value");
    refused(scene.vault.rotate_key(&person(), Some(KeyChoice::Passphrase("short".into()))), "usage", "12 characters");
    let rotated = scene.vault.rotate_key(&person(), Some(KeyChoice::Passphrase(PASSPHRASE.into()))).unwrap();
    assert_eq!((rotated.key.place.as_str(), key_files(&scene).len()), ("passphrase", 0));
    assert!(!contains(&scene.bytes_on_disk(), PASSPHRASE.as_bytes()));

    scene.reopen();
    refused(scene.reveal("KEY", ""), "vault_locked", "FIXSEAL_VAULT_PASSPHRASE");
    scene.vault.unlock("correct horse, battery staple".into());
    refused(scene.reveal("KEY", ""), "wrong_key", "the passphrase is not the one");
    scene.vault.unlock(PASSPHRASE.into());
    assert_eq!(scene.reveal("KEY", "").unwrap(), "value");
}

#[test]
fn a_newer_vault_is_left_as_it_is() {
    let scene = Scene::new();
    scene.database().pragma_update(None, "user_version", 2).unwrap();
    refused(Vault::open(&scene.home).map(drop), "newer_store", "newer fixseal");
}
