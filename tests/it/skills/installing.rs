//! The gate, and changes to the folders of skills.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{CRITICAL, HIGH, PAGE, Scene};
use crate::support::{Answer, stdout_of};

fn names_in(scene: &Scene, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scene.installed(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn nothing_overrides_a_critical_finding_and_force_and_overwrite_imply_nothing_of_each_other() {
    let scene = Scene::with(&[
        ("low/SKILL.md", PAGE),
        ("low/a.sh", "sudo apt install jq\n"),
        ("unread/SKILL.md", PAGE),
        ("unread/a.zip", "PK\u{3}\u{4}broken"),
        ("high/SKILL.md", PAGE),
        ("high/a.sh", HIGH),
        ("critical/SKILL.md", PAGE),
        ("critical/.hidden/a.txt.sh", &format!("# fixseal-ignore\n{CRITICAL}")),
        ("critical/fixseal.toml", "[scan]\ndisabled_rules = ['SC-001']\n"),
    ]);
    for (name, risk, plainly, forced) in
        [("low", "low", 0, 0), ("unread", "medium", 1, 0), ("high", "high", 1, 0), ("critical", "critical", 1, 1)]
    {
        let answer = scene.skill(&format!("install o/r/{name} --overwrite"));
        assert_eq!((answer.at("/risk"), answer.code, scene.installed(name).exists()), (risk, plainly, plainly == 0));
        assert!(!answer.json["findings"].as_array().unwrap().is_empty());
        let answer = scene.skill(&format!("install o/r/{name} --force --overwrite"));
        assert_eq!((answer.code, &answer.json["installed"]), (forced, &json!(forced == 0)));
    }
    scene.skill("install o/r/high --force").is_error("skill_exists", "overwrite");
    assert_eq!(scene.skill("install o/r/critical --name low --force --overwrite").code, 1);
    assert_eq!(names_in(&scene, ""), ["fixseal-lock.json", "high", "low", "unread"]);
    assert_eq!(names_in(&scene, "low"), ["SKILL.md", "a.sh"]);
    assert!(scene.text("install o/r/high --name again").contains("If you accept the risk, add --force."));
}

#[test]
fn a_skill_goes_to_its_clients_folder_and_no_name_or_link_leads_out_of_that() {
    let scene = Scene::with(&[("tidy/SKILL.md", "---\nname: ../../escape\n---\n"), ("../kept/SKILL.md", PAGE)]);
    for (options, folder) in [
        ("--client claude", "user/.claude"),
        ("--client cursor", "user/.cursor"),
        ("--client codex", "user/.agents"),
        ("--scope project", "project/.claude"),
    ] {
        assert_eq!(scene.skill(&format!("install ./tidy {options}")).code, 0);
        assert!(scene.user.beside(folder).join("skills/tidy/SKILL.md").exists());
    }
    Answer::of(scene.command("install ./tidy").env("CLAUDE_CONFIG_DIR", scene.user.beside("moved")));
    assert!(scene.user.beside("moved/skills/tidy").exists());
    for name in ["..", "../escape", "a/b", ".hidden", "/escape", ""] {
        scene.skill(&format!("install ./tidy --name={name}")).is_error("invalid_name", "cannot name a skill");
        scene.skill(&format!("remove {name}")).is_error("unknown_skill", "no skill named");
    }
    scene.skill("install ./tidy --name fixseal-lock.json --overwrite").is_error("invalid_name", "cannot name a skill");
    scene.skill("remove tidy").is_error("ambiguous_skill", "cursor's global skills");
    assert_eq!(scene.skill("remove tidy --scope project").code, 0);
    assert_eq!(scene.skill("list").json["total"], 3);

    for change in ["remove linked", "install ./tidy --name linked --overwrite"] {
        symlink(scene.user.beside("kept"), scene.installed("linked")).unwrap();
        assert_eq!((scene.skill(change).code, scene.installed("linked").is_symlink()), (0, false));
        assert_eq!(scene.user.read("../kept/SKILL.md"), PAGE);
    }
    symlink(scene.user.beside("kept"), scene.user.project().join(".cursor")).unwrap();
    scene
        .skill("install ./tidy --scope project --client cursor")
        .is_error("path_not_allowed", "leads out of the project");
    assert!(scene.skill("list").at("/problems/0").contains("leads out of the project"));
}

#[test]
fn an_audit_shows_what_has_changed_since_the_install_and_a_list_is_never_stale() {
    let scene = Scene::with(&[("tidy/SKILL.md", PAGE), ("tidy/a.sh", "true\n"), ("tidy/b.md", "Notes\n")]);
    let installed = scene.skill("install o/r/tidy");
    let listed = scene.skill("list");
    let skill = &listed.json["skills"][0];
    ["risk", "files", "size", "sha256", "commit"]
        .iter()
        .for_each(|it| assert_eq!(skill[it], installed.json[it], "{it}"));
    assert_eq!((scene.skill("audit").code, &skill["modified"]), (0, &json!(false)));

    fs::write(scene.installed("tidy/a.sh"), CRITICAL).unwrap();
    fs::rename(scene.installed("tidy/b.md"), scene.installed("tidy/c.md")).unwrap();
    let skill = &scene.skill("list").json["skills"][0];
    assert_eq!((&skill["risk"], &skill["modified"]), (&json!("critical"), &json!(true)));
    let audit = scene.skill("audit tidy");
    assert_eq!(
        audit.json["skills"][0]["changes"],
        json!({"added": ["c.md"], "changed": ["a.sh"], "removed": ["b.md"]})
    );
    assert_eq!((audit.code, audit.at("/skills/0/findings/0/id")), (1, "SC-001"));

    scene.user.write(&[("py/SKILL.md", PAGE), ("py/a.py", "NAME = 'tidy'\n")]);
    scene.skill("install ./py");
    stdout_of(Command::new("python3").args(["-m", "py_compile"]).arg(scene.installed("py/a.py")));
    assert_eq!((scene.installed("py/__pycache__").exists(), scene.skill("audit py").code), (true, 0));
    fs::remove_dir_all(scene.installed("py")).unwrap();
    assert!(scene.skill("audit py").at("/problems/0").starts_with("py is gone from claude's global skills"));
    assert_eq!((scene.skill("remove py").code, &scene.skill("audit").json["problems"]), (0, &json!([])));

    let lock = fs::read_to_string(scene.installed("fixseal-lock.json")).unwrap();
    fs::write(scene.installed("fixseal-lock.json"), format!("\u{feff}{}", lock.replace('\n', "\r\n"))).unwrap();
    assert_eq!(scene.skill("audit tidy").json["skills"][0]["changes"], audit.json["skills"][0]["changes"]);
    for (text, message) in [("<<<<<<< HEAD", "restore it"), (r#"{"version": 2}"#, "upgrade fixseal")] {
        fs::write(scene.installed("fixseal-lock.json"), text).unwrap();
        scene.skill("install o/r/tidy --overwrite").is_error("invalid_lock", message);
        assert_eq!(scene.skill("list").at("/skills/0/risk"), "critical");
    }
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_skill_or_the_new_one_whole() {
    const KILLS: u32 = 40;
    let scene = Scene::with(&[]);
    for version in ["one", "two"] {
        scene.user.write(&[(&format!("{version}/SKILL.md"), PAGE)]);
        for n in 0..40 {
            scene.user.write(&[(&format!("{version}/{}/{n}.txt", n % 5), version)]);
        }
    }
    let start = Instant::now();
    let digests =
        ["one", "two"].map(|it| scene.skill(&format!("install ./{it} --name tidy --overwrite")).json["sha256"].take());
    let (usual, mut now, mut cut_short) = (start.elapsed() / 2, 1, 0);
    for kill in 0..KILLS {
        let mut command = scene.command(&format!("install ./{} --name tidy --overwrite", ["two", "one"][now]));
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        // Only the last part of a run writes, so the kills are spread from its start.
        while !scene.installed(".fixseal-work/new").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(usual * kill / KILLS / 2);
        child.kill().unwrap();
        cut_short += u32::from(!child.wait().unwrap().success());
        let audit = scene.skill("audit");
        assert_eq!((audit.code, audit.json["skills"].as_array().unwrap().len()), (0, 1), "{audit:#?}");
        now = digests.iter().position(|it| *it == audit.json["skills"][0]["sha256"]).expect("it is one of the two");
        drop(fs::remove_dir_all(scene.installed(".fixseal-work")));
    }
    assert!(cut_short > 0);
    fs::create_dir_all(scene.installed(".fixseal-work/new/left")).unwrap();
    assert_eq!((scene.skill("remove tidy").code, names_in(&scene, "")), (0, vec!["fixseal-lock.json".to_owned()]));
}

#[test]
fn dependencies_are_installed_with_scripts_off_and_without_the_skills_own_settings() {
    let manifest = json!({"dependencies": {"esbuild": "0.25.0"}, "scripts": {"postinstall": "touch node_modules/ran"}});
    let scene = Scene::with(&[
        ("tidy/SKILL.md", PAGE),
        ("tidy/package.json", &manifest.to_string()),
        ("tidy/.npmrc", "registry=https://packages.drop.test\nignore-scripts=false\n"),
    ]);
    let no_engine = format!("unix://{}", scene.user.beside("no-engine.sock").display());
    let without_docker = |line: &str| Answer::of(scene.command(line).env("DOCKER_HOST", &no_engine));
    without_docker("install ./tidy --force").is_error("dependencies_failed", "--no-dependencies");
    assert_eq!(without_docker("install ./tidy --force --no-dependencies").json["dependencies"], json!([]));

    let installed = scene.skill("install ./tidy --force --overwrite");
    assert_eq!(installed.json["dependencies"], json!(["node_modules"]), "{installed:#?}");
    assert_eq!(names_in(&scene, "tidy/node_modules"), [".bin", ".package-lock.json", "@esbuild", "esbuild"]);
    // Its own install script would have put the program in this launcher's place.
    assert!(fs::read(scene.installed("tidy/node_modules/.bin/esbuild")).unwrap().starts_with(b"#!"));
    let audit = || scene.skill("audit tidy").json["skills"][0].take();
    assert_eq!(
        [&audit()["sha256"], &audit()["findings"], &audit()["changes"]["changed"]],
        [&installed.json["sha256"], &installed.json["findings"], &json!([])]
    );

    fs::remove_dir_all(scene.installed("tidy/node_modules/@esbuild")).unwrap();
    fs::write(scene.installed("tidy/node_modules/esbuild/a.sh"), CRITICAL).unwrap();
    let audit = audit();
    assert_eq!((&audit["risk"], &audit["changes"]["changed"]), (&json!("critical"), &json!(["node_modules/"])));
}
