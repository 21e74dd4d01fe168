use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use fixseal_proof::{Bundle, BundleError, Digest, Policy, PublicKey, Record, SigningKey, Trees, judge};
use serde_json::Value;

use crate::scene::scene;

fn record() -> Record {
    let evidence = scene("-bug +old", "+bug -old").played();
    Record {
        service: None,
        id: "20260101-000000-abcdef".into(),
        created_at: "2026-01-01T00:00:00Z".into(),
        fixseal_version: "0.1.0".into(),
        judgement: judge(&evidence, &Policy::default()),
        policy: Policy::default(),
        trees: Trees { base: Digest::of("base"), before: Digest::of("before"), after: Digest::of("after") },
        base_commit: None,
        left_out: Vec::new(),
        findings: Vec::new(),
        refusal: None,
        test_paths: Vec::new(),
        ephemeral_key: false,
        images: Vec::new(),
        setup: Value::Null,
        files: [("fix.patch".to_owned(), Digest::of("patch"))].into(),
        evidence,
    }
}

fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32])
}

fn edited(bundle: &Bundle, edit: impl FnOnce(&mut Value)) -> Bundle {
    let mut json: Value = serde_json::from_str(&bundle.to_json()).unwrap();
    edit(&mut json["dsseEnvelope"]);
    Bundle::parse(&json.to_string()).unwrap()
}

fn replace_in_payload(envelope: &mut Value, old: &str, new: &str) {
    let payload = String::from_utf8(STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap()).unwrap();
    assert!(payload.contains(old));
    envelope["payload"] = STANDARD.encode(payload.replace(old, new)).into();
}

#[test]
fn a_trusted_key_gives_back_the_record() {
    let bundle = Bundle::parse(&Bundle::sign(&record(), &key(1)).to_json()).unwrap();
    assert_eq!(bundle.verify(&[key(2).public(), key(1).public()]).unwrap(), record());
    assert!(matches!(bundle.verify(&[key(2).public()]), Err(BundleError::UntrustedKey(_))));
}

#[test]
fn a_changed_verdict_or_a_borrowed_key_id_breaks_the_signature() {
    let promoted = edited(&Bundle::sign(&record(), &key(1)), |envelope| {
        replace_in_payload(envelope, r#""verdict":"regressed""#, r#""verdict":"proven""#);
    });
    let borrowed = edited(&Bundle::sign(&record(), &key(2)), |envelope| {
        envelope["signatures"][0]["keyid"] = key(1).public().id().into();
    });
    for bundle in [promoted, borrowed] {
        assert!(matches!(bundle.verify(&[key(1).public()]), Err(BundleError::BadSignature)));
    }
}

#[test]
fn a_later_format_is_named() {
    let later =
        edited(&Bundle::sign(&record(), &key(1)), |envelope| replace_in_payload(envelope, "proof:v1", "proof:v9"));
    assert!(later.unverified().unwrap_err().to_string().contains("urn:fixseal:proof:v9"));
}

#[test]
fn a_key_is_read_however_it_was_pasted() {
    let key = key(1);
    for line_end in [" \n", "\n    ", " ", "\\n", "\\r\\n"] {
        let pasted = |pem: &str| format!("\u{feff}{}a remark", pem.replace('\n', line_end));
        assert_eq!(SigningKey::from_pem(&pasted(&key.to_pem())).unwrap().public(), key.public());
        assert_eq!(fixseal_proof::PublicKey::from_pem(&pasted(&key.public().to_pem())).unwrap(), key.public());
    }
}

#[test]
fn keys_survive_pem_with_either_line_end() {
    let key = key(3);
    for line_end in ["\n", "\r\n"] {
        assert_eq!(SigningKey::from_pem(&key.to_pem().replace('\n', line_end)).unwrap().public(), key.public());
        assert_eq!(PublicKey::from_pem(&key.public().to_pem().replace('\n', line_end)).unwrap(), key.public());
    }
    let mixed_up = PublicKey::from_pem(&key.to_pem()).unwrap_err().to_string();
    assert!(!mixed_up.contains(key.to_pem().lines().nth(1).unwrap()));
}
