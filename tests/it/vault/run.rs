//! `fixseal run`.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use super::support::{Terminal, command, fed, secret, store, text};
use crate::support::{User, stdout_of};

const VALUE: &str = "run/value+with $pecial=chars-and-long-enough-that-an-encoder-wraps-it";

fn shell(user: &User, options: &str, script: &str) -> Command {
    let mut run = command(user, &format!("run {options}-- sh -c"));
    run.arg(script);
    run
}

#[test]
fn a_command_gets_the_values_and_its_output_shows_none_of_them() {
    let user = User::with(&[]);
    store(&user, "api-key -t env=dev", VALUE);
    store(&user, "OTHER", "other-value");
    let script = r#"printf %s "$api_key" > ../got; cat; echo "$api_key"; echo "$api_key" | base64; echo "a $api_key" >&2
        printf %s "$api_key" | od -An -v -tx1 | tr -d ' \n'; echo
        printf %s "$api_key" | fold -b -w 20 | while IFS= read -r part || [ "$part" ]; do printf %s "$part"; sleep 0.05; done
        echo " ${OTHER-unset} ${FIXSEAL_TOKEN-unset} ${FIXSEAL_VAULT_PASSPHRASE-unset}"; exit 7"#;
    let mut run = shell(&user, "-t env=dev ", script);
    let output = fed(run.env("FIXSEAL_TOKEN", "t").env("FIXSEAL_VAULT_PASSPHRASE", "p"), "input\n");
    let stdout = "input\n#\n#\n#\n# unset unset unset\n".replace('#', "[secret:api-key]");
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stdout)), (Some(7), stdout.into()));
    assert!(text(&output).ends_with("a [secret:api-key]\n"), "{}", text(&output));
    assert_eq!(user.read("../got"), VALUE);
    let log = secret(&user, "log --limit 1");
    assert_eq!([log.at("/lines/0/mode"), log.at("/lines/0/detail")], ["run", "sh"]);
}

#[test]
fn a_refused_secret_stops_a_command_that_names_it_and_is_left_out_of_any_other() {
    let user = User::with(&[]);
    store(&user, "KEY -t env=production", VALUE);
    secret(&user, "rule add block_models --allow trusted");
    let run = |options| shell(&user, options, "echo ${KEY-unset}").output().unwrap();
    for (options, code, stdout) in [("-s KEY ", 2, ""), ("", 0, "unset\n"), ("--model trusted ", 0, "[secret:KEY]\n")] {
        let output = run(options);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(code), stdout.as_bytes()));
        assert_eq!(text(&output).contains("lets only these models"), !options.contains("trusted"));
    }
    assert!(text(&command(&user, "run -- no-such-program").output().unwrap()).contains("cannot run no-such-program"));
}

#[test]
fn a_signal_reaches_the_command_once_and_its_end_is_ours() {
    let user = User::with(&[]);
    store(&user, "KEY", VALUE);
    let waiting = r#"trap 'echo "$KEY"; sleep 0.3; exit 5' TERM INT; echo ready; while :; do sleep 0.05; done"#;
    for signal in ["-TERM", "-INT"] {
        let mut run = shell(&user, "", waiting);
        // In a group of its own, it is in the foreground of no terminal that the tests may have.
        std::os::unix::process::CommandExt::process_group(&mut run, 0);
        let mut child = run.stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdout, mut shown) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut shown).unwrap();
        stdout_of(Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]));
        stdout.read_to_string(&mut shown).unwrap();
        assert_eq!((child.wait().unwrap().code(), shown.as_str()), (Some(5), "ready\n[secret:KEY]\n"));
    }
    let (code, screen) = Terminal::run(&shell(&user, "", waiting)).answer("ready\r\n", "\x03").end();
    assert_eq!((code, screen.matches("[secret:KEY]").count()), (5, 1), "{screen}");

    assert_eq!(shell(&user, "", "kill -KILL $$").output().unwrap().status.code(), Some(137));
    let leaving = "exec 3<&0; cat <&3 2>/dev/null & echo left";
    let mut child = shell(&user, "", leaving).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _keeps_cat_waiting = child.stdin.take();
    assert!(child.wait().unwrap().success());
}
