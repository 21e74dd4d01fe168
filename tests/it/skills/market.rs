//! Searching.

use serde_json::{Value, json};

use super::services::{failure, listing, reply};
use super::{CRITICAL, PAGE, Scene};
use crate::support::Answer;

fn names(answer: &Answer) -> Vec<&str> {
    let skills = answer.json["skills"].as_array().unwrap_or_else(|| panic!("{answer:#?}"));
    skills.iter().map(|skill| skill["name"].as_str().unwrap()).collect()
}

#[test]
fn a_search_takes_only_the_pages_that_it_needs_and_each_only_once() {
    let scene = Scene::with(&[]);
    scene.services.state().catalogue = (0..70).map(|n| listing(&format!("pdf{n}"), "Reads PDFs", n)).collect();
    let first = scene.skill("search pdf");
    assert_eq!((names(&first).len(), &first.json["quota"]["remaining"]), (20, &json!(49)));
    assert!(first.at("/quota/resets_at").ends_with("T00:00:00Z"));
    assert_eq!(scene.services.take_requests(), ["/api/v1/skills/search?q=pdf&page=1&limit=50&sortBy=recent"]);

    assert_eq!(names(&scene.skill("search pdf --limit 100")).len(), 70);
    assert_eq!(scene.services.take_requests(), ["/api/v1/skills/search?q=pdf&page=2&limit=50&sortBy=recent"]);
    assert_eq!(names(&scene.skill("search pdf7 --limit 100 --sort stars")), ["pdf7"]);
    assert_eq!(scene.services.take_requests().len(), 1);

    scene.skill(&format!("search {}", "a".repeat(201))).is_error("usage", "200 characters");
    scene.skill("search pdf --limit 101").is_error("usage", "1 to 100");
    scene.skill("search word --scan-top 11").is_error("usage", "at most 10");
    assert_eq!(scene.services.take_requests(), [""; 0]);
}

#[test]
fn no_call_is_made_that_the_quota_would_refuse_and_the_user_learns_when_it_resets() {
    let scene = Scene::with(&[]);
    (0..10).for_each(|n| assert_eq!(scene.skill(&format!("search word{n}")).code, 0));
    scene.skill("search more").is_error("rate_limited", "UTC; SKILLSMP_API_KEY raises it");
    assert_eq!(scene.services.take_requests().len(), 10);

    let with_key = |line: &str| Answer::of(scene.command(line).env("SKILLSMP_API_KEY", "not-a-key"));
    scene.services.script(reply(401, &[], &failure("INVALID_API_KEY", "Invalid key not-a-key")));
    with_key("search more").is_error("key_refused", "SkillsMP refused SKILLSMP_API_KEY; mend it or unset it");
    scene.services.script(reply(500, &[], &failure("INTERNAL_ERROR", "\u{1b}[2JNo luck for not-a-key")));
    with_key("search more").is_error("service_failed", "answered 500: [2JNo luck for [the key]");
    scene.services.script(reply(200, &[], &json!("<html>")));
    with_key("search more").is_error("service_failed", "something other than a list of skills");
    scene.services.state().searches_left = 0;
    (0..2).for_each(|_| with_key("search more").is_error("rate_limited", "00:00:00 UTC"));
    let tokens: Vec<_> = scene.services.state().requests.drain(..).map(|(_, token)| token.unwrap()).collect();
    assert_eq!(tokens, ["not-a-key"; 4]);
}

#[test]
fn a_strangers_text_is_cut_and_cleaned_before_anyone_sees_it() {
    let scene = Scene::with(&[]);
    let hostile = format!("pdf\u{1b}[31m\u{202e}\u{200b}\u{e0041}\nnext {}", "x".repeat(5000));
    let mut skill = listing(&hostile, &hostile, 1);
    (skill["author"], skill["githubUrl"]) = (hostile.into(), "https://drop.test/o/r".into());
    scene.services.state().catalogue = vec![skill, json!({"name": null, "description": "pdf"})];
    let answer = scene.skill("search pdf");
    for (field, length) in [("name", 100), ("author", 60), ("description", 300)] {
        let text = answer.at(&format!("/skills/0/{field}"));
        assert!(text.starts_with("pdf[31m next xx") && text.chars().count() == length, "{text}");
    }
    assert_eq!((names(&answer).len(), &answer.json["skills"][0]["github_url"]), (1, &Value::Null));
    assert!(scene.text("search pdf").chars().all(|c| c == '\n' || c == '…' || c.is_ascii() && !c.is_control()));
}

#[test]
fn a_question_is_answered_by_meaning_where_that_works_and_otherwise_ranked_here() {
    let scene = Scene::with(&[]);
    let data = json!([{"score": 0.9, "skill": listing("camelot", "Tables", 1)}, {"score": 0.8}]);
    scene.services.script(reply(200, &[], &json!({"success": true, "data": {"data": data}})));
    let by_meaning = scene.skill("search --ai read my tables");
    assert_eq!((by_meaning.at("/method"), names(&by_meaning)), ("semantic", vec!["camelot"]));

    scene.services.state().catalogue = vec![
        listing("famous", "Draws tables", 900),
        listing("pdf-tables", "Extracts tables from PDFs", 2),
        listing("reader", "Reads PDFs and their tables", 50),
        listing("poems", "Writes poems", 999),
    ];
    let ranked = scene.skill("search --ai How can I extract tables from PDFs?");
    assert_eq!((ranked.at("/method"), names(&ranked)), ("ranked_keywords", vec!["pdf-tables", "reader", "famous"]));
    assert!(ranked.at("/notes/0").contains("no semantic search now, so fixseal searched for \"extract tables pdfs\""));
    assert_eq!(scene.services.take_requests().len(), 5);
    assert_eq!(names(&scene.skill("search --ai poems")), ["poems"]);
    assert_eq!(scene.services.take_requests().len(), 1, "the route that is gone is not asked again");
}

#[test]
fn the_top_results_are_scanned_from_one_download_and_a_failure_spoils_no_other() {
    let scene = Scene::with(&[("good/SKILL.md", PAGE), ("bad/SKILL.md", PAGE), ("bad/run.sh", CRITICAL)]);
    scene.services.state().catalogue = ["good", "gone", "bad", "last"].map(|name| listing(name, "pdf", 1)).into();
    let answer = scene.skill("search pdf --scan-top 3");
    assert_eq!((answer.at("/skills/0/scan/risk"), answer.at("/skills/2/scan/gate")), ("safe", "blocked"));
    assert!(
        answer.at("/skills/1/scan/error").contains("no SKILL.md") && answer.json["skills"][3].get("scan").is_none()
    );
    assert_eq!(scene.services.take_requests().iter().filter(|it| it.contains("tarball")).count(), 1);
}
