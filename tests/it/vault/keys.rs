//! The master key in a keyring, behind a passphrase and in a transit engine.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::support::{Terminal, command, fed, reveal, secret, store, text};
use crate::service::support::eventually;
use crate::support::{Answer, User, stdout_of};

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

fn has_key_file(user: &User) -> bool {
    fs::read_dir(user.beside("home/vault"))
        .unwrap()
        .any(|file| file.unwrap().path().extension().is_some_and(|end| end == "key"))
}

#[test]
fn a_passphrase_is_typed_or_comes_from_the_environment() {
    let (user, words) = (User::with(&[]), "a long enough passphrase");
    let rotate = |again: &str| {
        let terminal = Terminal::run(&command(&user, "secret key rotate --to passphrase"));
        terminal.answer("passphrase: ", &format!("{words}\r")).answer("again: ", &format!("{again}\r")).end().0
    };
    assert_eq!([rotate("another passphrase"), rotate(words)], [2, 0]);
    assert!(
        fed(command(&user, "secret create KEY").env("FIXSEAL_VAULT_PASSPHRASE", words), "the-value").status.success()
    );
    assert!(!has_key_file(&user) && secret(&user, "list").json["total"] == 1);
    secret(&user, "get KEY --reveal").is_error("vault_locked", "FIXSEAL_VAULT_PASSPHRASE");
    let get = || command(&user, "secret get KEY --reveal");
    Answer::of(get().env("FIXSEAL_VAULT_PASSPHRASE", "another")).is_error("wrong_key", "the passphrase is not");
    let (code, screen) = Terminal::run(&get()).answer("passphrase: ", &format!("{words}\r")).end();
    assert!(code == 0 && screen.contains("the-value") && !screen.contains(words), "{screen}");
}

#[test]
fn a_rotation_takes_a_first_passphrase_from_the_environment_and_a_later_one_from_the_input() {
    let (user, first, second) = (User::with(&[]), "the first passphrase", "the second passphrase");
    store(&user, "KEY", "the-value");
    secret(&user, "key rotate --to passphrase").is_error("usage", "nothing was given as the new passphrase");
    for (input, opens) in [("", first), (second, second)] {
        let mut rotate = command(&user, "secret key rotate --to passphrase --acknowledge");
        assert!(fed(rotate.env("FIXSEAL_VAULT_PASSPHRASE", first), input).status.success());
        let got = Answer::of(command(&user, "secret get KEY --reveal").env("FIXSEAL_VAULT_PASSPHRASE", opens));
        assert_eq!(got.at("/value"), "the-value");
    }
}

/// On a bus of its own, so that the user's real keyring is out of reach.
#[test]
fn the_master_key_moves_into_a_real_keyring_and_out_again() {
    let user = User::with(&[]);
    store(&user, "KEY", "the-value");
    let folder = tempfile::tempdir().unwrap();
    let bus = format!("unix:path={}/bus", folder.path().display());
    let settings = format!(
        "<busconfig><type>session</type><listen>{bus}</listen><policy context='default'><allow send_destination='*'/>\
         <allow receive_sender='*'/><allow own='*'/></policy></busconfig>"
    );
    fs::write(folder.path().join("bus.conf"), settings).unwrap();
    let isolated = |mut command: Command| {
        let folders = ["HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"].map(|name| (name, folder.path()));
        command.envs(folders).env("DBUS_SESSION_BUS_ADDRESS", &bus).env_remove("GNOME_KEYRING_CONTROL");
        command
    };
    let run = |line: &str| Answer::of(&mut isolated(command(&user, &format!("secret {line} --acknowledge"))));
    run("key rotate --to keyring").is_error("key_unavailable", "");
    assert_eq!(reveal(&user, "KEY"), "the-value");

    let mut dbus = isolated(Command::new("dbus-daemon"));
    dbus.args(["--nofork", "--print-address", "--config-file"]).arg(folder.path().join("bus.conf"));
    let mut dbus = Daemon(dbus.stdout(Stdio::piped()).spawn().expect("scripts/test installs dbus-daemon"));
    BufReader::new(dbus.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    fs::write(folder.path().join("login"), "the login's password").unwrap();
    let mut keyring = isolated(Command::new("gnome-keyring-daemon"));
    keyring
        .args(["--foreground", "--unlock", "--components=secrets"])
        .stdin(fs::File::open(folder.path().join("login")).unwrap());
    let _keyring = Daemon(keyring.stdout(Stdio::null()).spawn().expect("scripts/test installs gnome-keyring"));
    let entries = || {
        let search =
            isolated(Command::new("secret-tool")).args(["search", "--all", "service", "fixseal-vault"]).output();
        search.ok().filter(|output| output.status.success()).map(|output| text(&output).matches("label = ").count())
    };
    eventually("the keyring", || entries().is_some());

    for line in ["key rotate --to keyring", "key rotate"] {
        assert_eq!(run(line).at("/key/place"), "keyring");
        assert_eq!(
            (run("get KEY --reveal").at("/value"), entries(), has_key_file(&user)),
            ("the-value", Some(1), false)
        );
    }
    run("key rotate --to file");
    assert_eq!((reveal(&user, "KEY").as_str(), entries()), ("the-value", Some(0)));
}

#[test]
fn the_master_key_stays_in_a_real_transit_engine() {
    let (user, token) = (User::with(&[]), "a-root-token");
    let listen = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (address, tools) = (format!("http://{listen}"), Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/tools"));
    let mut server = Command::new(tools.join("vault/bin/vault"));
    server.args(["server", "-dev", "-dev-no-store-token", &format!("-dev-listen-address={listen}")]);
    server
        .env("VAULT_DEV_ROOT_TOKEN_ID", token)
        .env("HOME", user.beside(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let engine = Daemon(server.spawn().expect("scripts/test installs vault"));
    let post = |path: &str, json: &str| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "--oauth2-bearer", token, "--json", json])
            .arg(format!("{address}/v1/{path}"));
        curl
    };
    eventually("the engine", || {
        post("sys/mounts/team/keys", r#"{"type": "transit"}"#).output().unwrap().status.success()
    });

    let with = |token: &str, line: &str| {
        Answer::of(command(&user, &format!("secret {line} --acknowledge")).env("FIXSEAL_TRANSIT_TOKEN", token))
    };
    user.write(&[("many.env", &(0..600).map(|n| format!("K{n}=value-{n}\n")).collect::<String>())]);
    secret(&user, "import many.env");
    let to_transit = format!("key rotate --to transit --address {address} --mount team/keys");
    with("a-wrong-token", &to_transit).is_error("key_unavailable", "403");
    with(token, "key rotate --to transit --address http://vault.test").is_error("usage", "https://");
    assert_eq!((with(token, &to_transit).json["secrets"].as_u64(), has_key_file(&user)), (Some(600), false));
    assert_eq!(with(token, "export --reveal").json["exported"], 600);

    stdout_of(&mut post("team/keys/keys/fixseal/rotate", "{}"));
    assert_eq!(with(token, "key rotate").at("/key/place"), "transit");
    stdout_of(&mut post("team/keys/keys/fixseal/config", r#"{"min_decryption_version": 2}"#));
    let swap = "update secrets set wrapped_key = (select wrapped_key from secrets where name = 'K2') where name = 'K1'";
    rusqlite::Connection::open(user.beside("home/vault/vault.db")).unwrap().execute(swap, ()).unwrap();
    with(token, "get K1 --reveal").is_error("damaged_record", "K1");
    let export = with(token, "export --reveal");
    assert_eq!((export.json["exported"].as_u64(), export.at("/withheld/0/name")), (Some(599), "K1"));

    stdout_of(&mut post("team/keys/keys/fixseal/rotate", "{}"));
    stdout_of(&mut post("team/keys/keys/fixseal/config", r#"{"min_decryption_version": 3}"#));
    with(token, "get K0 --reveal").is_error("wrong_key", "the transit key team/keys/fixseal");
    drop(engine);
    with(token, "get K0 --reveal").is_error("key_unavailable", &address);
}
