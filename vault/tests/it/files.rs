//! `.env` and CSV.

use std::process::Command;

use fixseal_vault::files::{self, Format};
use fixseal_vault::{Draft, Result};
use proptest::prelude::*;

use crate::support::{opened, seeded, tags};

const AWKWARD: [&str; 14] = [
    "$HOME ${A:-b} $(echo inert) `echo inert`",
    "it's \"quoted\" $1 \\n `x`",
    "a #b",
    "#",
    " outer spaces\t",
    "two\nlines\n",
    "carriage\r\nreturn\r",
    "it's\r\nboth",
    "back\\slash\\\\",
    "=1+1",
    "'=already",
    "-1",
    "",
    "\u{feff}é😀\u{fffd}",
];

fn parse(name: &str, text: impl AsRef<[u8]>) -> Result<Vec<Draft>> {
    files::parse(text.as_ref(), name, None, &tags("")).map(|parsed| parsed.drafts)
}

#[track_caller]
fn pairs(name: &str, text: impl AsRef<[u8]>) -> Vec<String> {
    parse(name, text).unwrap().iter().map(|draft| format!("{}={}", draft.name, draft.value.expose())).collect()
}

#[test]
fn an_env_file_reads_the_same_however_it_was_saved() {
    let clean = "# Keys\n\nexport A=1 # note\n  B = two words \nC=p$a#ss\nD=\nE= # none\nF='$x \\n #y'\n\
                 G=\"l1\\nl2 \\\"q\\\" \\$ C:\\dir\" # note\nH=\"one\ntwo\"\nI=`it's \"both\"`\nJ='it'\\''s'\n\
                 K={\"a\": \"b=c\"}\nspring.data-url=é\nexport=x\nL=#fff";
    let expected = [
        "A=1",
        "B=two words",
        "C=p$a#ss",
        "D=",
        "E=",
        "F=$x \\n #y",
        "G=l1\nl2 \"q\" $ C:\\dir",
        "H=one\ntwo",
        "I=it's \"both\"",
        "J=it's",
        "K={\"a\": \"b=c\"}",
        "spring.data-url=é",
        "export=x",
        "L=#fff",
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts =
        [clean.to_owned(), clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), format!("\u{feff}{clean}\n\n")];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(pairs(".env", &bytes), expected);
        assert_eq!(pairs("", &bytes), expected);
    }
    assert_eq!(pairs(".env", b"# note\rA=1\rB='x\ry'\rC=3\nD=4\r\r\n"), ["A=1", "B=x\ry", "C=3", "D=4"]);
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for text in [
        "name,value\nA,007\nB,\"x,y;\"\"z\"\"\"\n",
        "\u{feff}Name;Value\r\nA;007\r\n;\r\nB;\"x,y;\"\"z\"\"\"",
        "sep=;\nOur keys;;\n\nValue;Secret Name;Owner\n007;A;me\n\"x,y;\"\"z\"\"\";B;me\n",
        "key\tsecret\nA \t007\nkey\tsecret\nB\tx,y;\"z\"\n",
        "name| value\nA| 007\nB| x,y;\"z\"\n",
    ] {
        assert_eq!(pairs("keys.csv", text), ["A=007", "B=x,y;\"z\""], "{text}");
        assert_eq!(pairs("", text), ["A=007", "B=x,y;\"z\""], "{text}");
    }
    let text = "title,password,notes,url,labels,environment,expires\nA,1,Ours,https://api.shop.test/v1,team: web,dev,2030-01-31\n\
                key,password,,,\"{\"\"a\"\": \"\"b\"\"}\",,\n";
    let [first, second] = parse("export.csv", text).unwrap().try_into().unwrap();
    assert_eq!(
        (first.description.as_str(), first.tags, second.tags),
        ("Ours", tags("env=development, team=web"), tags("a=b"))
    );
    assert_eq!((first.domain, first.expires_at), ("api.shop.test".parse().ok(), "2030-01-31T00:00:00Z".parse().ok()));
}

#[test]
fn exports_can_be_joined_and_no_name_loses_a_letter() {
    let export = |row: &str| format!("\u{feff}\"name\",value\n{row}\n");
    assert_eq!(pairs("a.csv", export("A,one") + &export("B,two")), pairs("a.csv", "name,value\nA,one\nB,two"));
    assert!(parse("a.csv", export("Clé API,one")).unwrap_err().to_string().contains("line 2"));
    assert!(parse("a.xlsx", b"PK\x03\x04\xff").unwrap_err().to_string().contains("as CSV"));
}

#[test]
fn a_damaged_file_is_refused_by_its_line_and_never_quoted() {
    for (name, text, message) in [
        (".env", &b"A='1\n2'\n\nhidden\n"[..], "line 4: expected NAME=VALUE"),
        (".env", b"A=1\nB=\"hidden\n", "line 2: a quote is never closed"),
        (".env", b"A=\"hidden\nB=\"2\"\n", "line 1: text follows the closing quote"),
        (".env", b"A=1\nhidden words=2\n", "line 2: a secret's name"),
        (".env", b"A=1\nB=hidden\xe9\n", "line 2: this is not UTF-8"),
        (".env", b"A\0=\0h\0", "line 1: this is not UTF-8"),
        (".env", "A=“hidden”".as_bytes(), "line 1: the value starts with a word processor's curly quote"),
        (".env", b"A=FirstHalfOfKey\nhiddenHalfOfKey99==\n", "line 2: this looks like the end of a base64 key"),
        (".env", b"A=FirstHalfOfAKey9\nhiddenX=\n", "line 2: this looks like the end of a base64 key"),
        (".env", b"# hidden\n", "the file has 0 secrets"),
        ("a.csv", b"A,hidden\n", "line 1: the table needs a header"),
        ("a.csv", b"name,value\r\n\r\nA,hidden,1\r\n", "line 3: the row has more cells"),
        ("a.csv", b"name,value\nA,\"1\n2\"\nB,\"hidden\nC,3\n", "line 4: a quote is never closed"),
        ("a.csv", b"name,value\nhidden\n", "line 2: the row has no cell for the value"),
        ("a.csv", b"name, value\nA, \"hidden\"\n", "line 2: a space stands before an opening quote"),
        ("a.csv", b"name,value,tags\nA,1,hidden\n", "line 2: give tags as KEY=VALUE"),
        ("a.csv", b"name,value,expires\nA,hidden,01/02/2030\n", "line 2: give the expiry as"),
        (".env", "A=1\n".repeat(10_001).as_bytes(), "the file has 10001 secrets"),
        (".env", &vec![b'#'; files::MAX_FILE_BYTES + 1], "a file to import has at most 8 MiB"),
    ] {
        let error = parse(name, text).unwrap_err().to_string();
        assert!(error.starts_with(message) && !error.contains("hidden"), "{error}");
    }
}

#[test]
fn tags_are_guessed_from_the_file_and_the_names_and_given_ones_win() {
    for (file, name, given, expected) in [
        (".env.production.local", "STRIPE_TEST_KEY", "", "env=production, service=stripe"),
        (".env", "NEXT_PUBLIC_SUPABASE_DB_URL_STAGING", "", "env=staging, service=supabase"),
        ("dev.env", "DB_PASSWORD", "team=web", "env=development, service=database, team=web"),
        (".env.prod", "GH_TOKEN", "env=ci, service=", "env=ci"),
        (".env", "PRODUCT_LAWS", "", ""),
    ] {
        let drafts = files::parse(format!("{name}=1").as_bytes(), file, None, &tags(given)).unwrap().drafts;
        assert_eq!(drafts[0].tags.to_string(), expected);
    }
}

#[test]
fn an_export_imports_to_the_same_secrets_and_no_cell_is_a_formula() {
    let mut secrets: Vec<_> =
        AWKWARD.iter().enumerate().map(|(n, value)| opened(&format!("STRIPE_{n}"), value)).collect();
    let first = &mut secrets[0].secret;
    (first.description, first.tags) = ("@SUM(A1)".to_owned(), tags("-a=b:c, env=dev"));
    (first.domain, first.expires_at) = ("api.shop.test:8443".parse().ok(), "2030-01-31T12:00:00Z".parse().ok());
    let expected: Vec<_> = secrets.iter().map(|it| format!("{}={}", it.secret.name, it.value.expose())).collect();
    let table = Format::Csv.render(&secrets);
    assert_eq!([pairs("", &table), pairs("", Format::Env.render(&secrets))], [expected.clone(), expected]);

    let (drafts, first) = (parse("production.csv", &table).unwrap(), &secrets[0].secret);
    assert_eq!(
        (&drafts[0].description, &drafts[0].tags, &drafts[1].tags),
        (&first.description, &first.tags, &tags(""))
    );
    assert_eq!((&drafts[0].domain, drafts[0].expires_at), (&first.domain, first.expires_at));
    for row in csv::Reader::from_reader(table.as_bytes()).records() {
        assert!(!row.unwrap().iter().any(|cell| cell.starts_with(['=', '+', '-', '@', '\t', '\r'])), "{table}");
    }
}

#[test]
fn a_shell_that_sources_an_export_gets_the_very_values_and_runs_nothing() {
    let secrets: Vec<_> = AWKWARD.iter().enumerate().map(|(n, value)| opened(&format!("{n}-key"), value)).collect();
    let variables: Vec<_> = secrets.iter().map(|it| format!("\"${}\"", it.secret.variable())).collect();
    for text in [files::render_exports(&secrets), Format::Env.render(&secrets)] {
        let script = format!("{text}printf '%s\\0' {}", variables.join(" "));
        let output = Command::new("sh").args(["-euc", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().split_terminator('\0').collect::<Vec<_>>(), AWKWARD);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_values_come_back_exactly(values in prop::collection::vec("[ a$#'\"`\\\\\r\n\t,;=@|é-]{0,12}", 1..4)) {
        let secrets: Vec<_> = values.iter().map(|value| opened("KEY", value)).collect();
        for format in [Format::Env, Format::Csv] {
            let drafts = parse("", format.render(&secrets)).unwrap();
            prop_assert_eq!(drafts.iter().map(|draft| draft.value.expose()).collect::<Vec<_>>(), values.clone());
        }
    }

    #[test]
    fn no_text_makes_a_reader_panic(start in "(name,value\n|A=)", text in "[ a#'\"`\\\\\r\n,;=é\u{feff}\u{a0}]{0,30}") {
        if let Err(error) = parse("", start + &text) {
            prop_assert!(["invalid_file", "usage"].contains(&error.code()));
        }
    }
}
