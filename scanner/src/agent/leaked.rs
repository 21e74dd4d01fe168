//! A secret that is written out, whole and under the name that its file gives it.

use super::catalogue::pattern;
use super::flow::credentials::words;
use super::secrets::find;

/// Has no `Debug`, because it holds a secret.
pub struct WrittenSecret {
    /// As a variable. Empty if the file gives it none.
    pub name: String,
    pub value: String,
}

/// Those that the rule finds on a line, counted from 1.
pub fn secrets_on_line(text: &str, line: u32, rule: &str) -> Vec<WrittenSecret> {
    let start: usize = text.split_inclusive('\n').take((line as usize).saturating_sub(1)).map(str::len).sum();
    let (rest, mut secrets) = (&text[start..], Vec::<WrittenSecret>::new());
    let line = rest.lines().next().unwrap_or_default();
    for found in find(line).into_iter().filter(|it| it.rule.rule.id == rule) {
        // The password of a database, or the token of a hook, is of no use without the rest of its address.
        let mut addresses = pattern!(r#"[a-z][a-z0-9+]*://[^\s"'`<>]+"#).find_iter(line.as_bytes());
        let address = addresses
            .find(|it| ["SL-007", "SL-008", "SL-010"].contains(&rule) && it.range().contains(&found.range.start));
        let range = address.map_or(found.range, |it| it.range());
        let value =
            if rule == "SL-005" { private_key(&rest[range.start..]) } else { Some(line[range.clone()].to_owned()) };
        if let Some(value) = value.filter(|value| secrets.iter().all(|known| known.value != *value)) {
            secrets.push(WrittenSecret { name: name_before(&line[..range.start]), value });
        }
    }
    secrets
}

/// From its first line to its last, without the quotes, escapes and indents of the file that holds it.
fn private_key(text: &str) -> Option<String> {
    let end = pattern!("-----END [A-Z ]+-----").find(text.as_bytes())?.end();
    let unescaped = text[..end].replace("\\r", "").replace("\\n", "\n");
    let bare = |line: &str| match line.split(['"', '\'']).max_by_key(|part| part.trim().len()) {
        Some(part) if part.trim().len() > 1 => format!("{}\n", part.trim()),
        _ => String::new(),
    };
    Some(unescaped.lines().map(bare).collect())
}

fn name_before(text: &str) -> String {
    let name = pattern!(r#"([a-z_][\w-]*)["'\]]* *(?:: *[a-z]+ *=|:=|=>|[=:]) *["'`]?$"#).captures(text.as_bytes());
    name.map(|it| words(&String::from_utf8_lossy(&it[1])).join("_").to_uppercase()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_comes_whole_and_with_its_name() {
        let (token, mark) =
            (format!("ghp_{}", "q7Rz3Kw9Tb5x".repeat(3)), |edge| format!("-----{edge} PRIVATE KEY-----"));
        let (key, url) =
            (format!("{}\nTUlJ+a/b\n{}\n", mark("BEGIN"), mark("END")), "postgres://app:q7Rz3Kw9@db.tool.test/app");
        for (text, rule, name, value) in [
            (format!("export GH_TOKEN={token} # mine"), "SL-002", "GH_TOKEN", token.as_str()),
            (format!("const releaseToken: string = '{token}';"), "SL-002", "RELEASE_TOKEN", &token),
            (format!("login(\"{token}\", \"{token}\")"), "SL-002", "", &token),
            (format!("\"databaseUrl\": \"{url}\","), "SL-010", "DATABASE_URL", url),
            (format!("\"private_key\": {key:?},"), "SL-005", "PRIVATE_KEY", &key),
            (format!("  {}", key.replace('\n', "\r\n  ")), "SL-005", "", &key),
        ] {
            let found = secrets_on_line(&format!("first\r\n{text}\r\n"), 2, rule);
            assert_eq!(found.iter().map(|it| (&*it.name, &*it.value)).collect::<Vec<_>>(), [(name, value)]);
        }
    }
}
