//! Kills, and writers at once.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use super::support::{command, secret, store};
use crate::support::User;

fn exported(user: &User) -> BTreeSet<String> {
    let export = secret(user, "export --reveal");
    assert_eq!((export.code, secret(user, "log --check").code), (0, 0), "{export:?}");
    export.at("/content").lines().map(str::to_owned).collect()
}

#[test]
fn a_hundred_kills_during_writes_lose_no_acknowledged_secret() {
    let user = User::with(&[]);
    store(&user, "FIRST", "value");
    let (mut acknowledged, mut cut_off, mut kills) = (BTreeSet::new(), Vec::new(), 0);
    let start = Instant::now();
    store(&user, "SECOND", "value");
    let mut delay = start.elapsed();
    for round in 0.. {
        let lines: Vec<_> = (0..5).map(|n| format!("K{round}_{n}='value {round}'")).collect();
        let rotates = round % 4 == 3;
        let mut writer = command(&user, if rotates { "secret key rotate --acknowledge" } else { "secret import -" });
        let mut writer = writer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        drop(writer.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()));
        std::thread::sleep(delay);
        writer.kill().unwrap();
        let output = writer.wait_with_output().unwrap();
        let is_killed = output.status.code().is_none();
        assert!(is_killed || output.status.success(), "{output:?}");
        // The kills close in on the moment of the commit, however fast the machine is.
        delay = delay.mul_f64(if output.stdout.is_empty() { 1.04 } else { 0.9 });
        match output.stdout.is_empty() {
            _ if rotates => {}
            true => cut_off.push(lines),
            false => acknowledged.extend(lines),
        }
        kills += usize::from(is_killed);
        if kills >= 100 && acknowledged.len() >= 50 {
            break;
        }
    }
    let stored = exported(&user);
    assert!(stored.is_superset(&acknowledged) && stored.contains("FIRST='value'"));
    for lines in cut_off {
        assert!([0, 5].contains(&lines.iter().filter(|line| stored.contains(*line)).count()), "{lines:?}");
    }
}

#[test]
fn eight_writers_at_once_lose_nothing_even_in_a_new_vault() {
    let user = &User::with(&[]);
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for n in 0..8 {
                    store(user, &format!("K{writer}_{n}"), &format!("{writer} {n}"));
                    if n == writer {
                        assert_eq!(secret(user, "key rotate --acknowledge").code, 0);
                    }
                }
            });
        }
    });
    let expected = (0..64).map(|it| (it / 8, it % 8)).map(|(writer, n)| format!("K{writer}_{n}='{writer} {n}'"));
    assert_eq!(exported(user), expected.collect());
}
