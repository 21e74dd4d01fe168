//! The environment of the app and of its tests. Nothing in it opens anything outside the sandbox.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fixseal_project::{RelPath, Tree};
use regex::Regex;
use serde_json::{Value, json};

use crate::paths::join;
use crate::toolchain::{Variables, variables_of};

pub(super) const APP_PORT: u16 = 3000;
pub(super) const API_PORT: u16 = 54321;
const DATABASE_URL: &str = "postgresql://postgres@127.0.0.1:5432/postgres";
const JWT_SECRET: &str = "signs-the-tokens-of-a-sandbox-and-no-others";
/// A larger script is generated or bundled.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
const SCRIPTS: [&str; 9] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "prisma"];
const TEMPLATES: [&str; 5] = [".env.local.example", ".env.example", ".env.sample", ".env.template", "env.example"];
const USUAL: [&str; 10] = [
    "SUPABASE_URL",
    "SUPABASE_ANON_KEY",
    "SUPABASE_SERVICE_ROLE_KEY",
    "SUPABASE_SECRET_KEY",
    "SUPABASE_JWT_SECRET",
    "SUPABASE_DB_URL",
    "NEXT_PUBLIC_SUPABASE_URL",
    "NEXT_PUBLIC_SUPABASE_ANON_KEY",
    "NEXT_PUBLIC_SUPABASE_PUBLISHABLE_KEY",
    "DATABASE_URL",
];

static READ: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\benv(?:\.|\[["']|\(["'])([A-Z][A-Z0-9_]+)|(?m)^\s*([A-Z][A-Z0-9_]+)\s*:\s*z\b"#)
        .expect("it is valid")
});
static SET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(?:export\s+)?([A-Z][A-Z0-9_]+)\s*=").expect("it is valid"));

/// The same users as the reproducer seeds, so that its rows are theirs.
pub(super) fn users() -> Value {
    let user = |name: &str, id: &str| {
        let (id, email) = (format!("{id}-0000-4000-8000-000000000000"), format!("{name}@fixseal.test"));
        json!({ "id": id, "email": email, "password": format!("{name}-in-the-sandbox") })
    };
    json!({ "alice": user("alice", "a11ce000"), "bob": user("bob", "b0b00000") })
}

/// For the tests, and for the API.
pub(super) fn of_platform() -> Variables {
    let mut variables = named(USUAL.into_iter().chain(["APP_URL"]));
    variables.insert("FIXTURE_SEED_JSON".to_owned(), json!({ "version": 1, "users": users() }).to_string());
    variables
}

/// The usual names, and each that the code reads or an `.env` file sets, if it is that of a key or an address.
pub(super) fn of_app(tree: &Tree) -> Variables {
    let mut names: BTreeSet<String> = USUAL.map(str::to_owned).into();
    for (path, entry) in tree.iter().filter(|(_, entry)| entry.size() <= MAX_SEARCHED_BYTES) {
        let is_script = path.extension().is_some_and(|it| SCRIPTS.contains(&it));
        let pattern = match () {
            () if is_dotenv(path) || TEMPLATES.contains(&path.file_name()) => &SET,
            () if is_script => &READ,
            () => continue,
        };
        let text = entry.text().unwrap_or_default();
        names.extend(pattern.captures_iter(&text).filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned())));
    }
    let mut variables = named(names.iter().map(String::as_str));
    let fixed = [("PORT", &*APP_PORT.to_string()), ("NEXT_TELEMETRY_DISABLED", "1"), ("SKIP_ENV_VALIDATION", "1")];
    variables.extend(variables_of(&fixed));
    variables
}

/// Without the project's `.env` files. The app's template takes their place, for the settings that are not keys.
pub(super) fn with_sample_dotenv(tree: &Tree, app: &str) -> Tree {
    let mut kept = tree.filter(|path| !is_dotenv(path));
    let template = TEMPLATES.iter().find_map(|name| tree.get(&join(app, name)));
    if let (Some(template), Ok(path)) = (template, RelPath::new(&join(app, ".env"))) {
        kept.insert(path, template.clone());
    }
    kept
}

fn is_dotenv(path: &RelPath) -> bool {
    let name = path.file_name().to_ascii_lowercase();
    name == ".env" || name.starts_with(".env.") || name.ends_with(".env")
}

fn named<'a>(names: impl Iterator<Item = &'a str>) -> Variables {
    names.filter_map(|name| Some((name.to_owned(), value(name)?))).collect()
}

/// `None` for any other name, since a switch such as `DISABLE_AUTH` is on with any value.
fn value(name: &str) -> Option<String> {
    let words: Vec<&str> = name.split('_').collect();
    let has = |any: &str| any.split(' ').any(|word| words.contains(&word));
    let ends = |any: &str| any.split(' ').any(|word| words.last() == Some(&word));
    let key = |kind: &str| format!("sb_{kind}_sandbox");
    let is_address = ends("URL URI ORIGIN") || has("URL CONNECTION") && has("POSTGRES DATABASE");
    let is_supabase = has("SUPABASE") && !has("EXTERNAL WEBHOOK HOOK");
    Some(match () {
        () if has("SKIP DISABLE BYPASS ALLOW ENABLE REQUIRE USE VERCEL NETLIFY NPM") => return None,
        () if is_address && has("DATABASE POSTGRES DB DIRECT") => DATABASE_URL.to_owned(),
        () if is_address && is_supabase => format!("http://127.0.0.1:{API_PORT}"),
        () if is_address && (has("APP SITE NEXTAUTH") || name.trim_start_matches("NEXT_PUBLIC_") == "BASE_URL") => {
            format!("http://127.0.0.1:{APP_PORT}")
        }
        () if is_address => format!("https://{}.test", name.to_lowercase().replace('_', "-")),
        () if is_supabase && name.ends_with("JWT_SECRET") => JWT_SECRET.to_owned(),
        () if name.contains("SERVICE_ROLE") || is_supabase && has("SERVICE SECRET ADMIN") => key("secret"),
        () if is_supabase && has("KEY ANON") => key("publishable"),
        () if ends("KEY SECRET TOKEN PASSWORD ID SID SALT") => format!("placeholder-{name}"),
        () => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::own_files::tree_of;

    #[test]
    fn keys_get_placeholders_and_switches_stay_off() {
        let code = "process.env.STRIPE_SECRET_KEY; process.env['SUPABASE_SERVICE_KEY']; process.env.DISABLE_AUTH; \
                    process.env.SKIP_API_KEY; env.NEXT_PUBLIC_SITE_URL; process.env.NODE_ENV; env.SUPABASE_KEY";
        let tree = tree_of(&[("a.ts", code), (".env", "export CRON_SECRET=real\nPOSTGRES_URL_NON_POOLING=real")]);
        let variables = of_app(&tree);
        for (name, expected) in [
            ("STRIPE_SECRET_KEY", Some("placeholder-STRIPE_SECRET_KEY")),
            ("CRON_SECRET", Some("placeholder-CRON_SECRET")),
            ("SUPABASE_SERVICE_KEY", Some(&*variables["SUPABASE_SERVICE_ROLE_KEY"])),
            ("SUPABASE_KEY", Some(&*variables["SUPABASE_ANON_KEY"])),
            ("NEXT_PUBLIC_SITE_URL", Some("http://127.0.0.1:3000")),
            ("POSTGRES_URL_NON_POOLING", Some(DATABASE_URL)),
            ("DISABLE_AUTH", None),
            ("SKIP_API_KEY", None),
            ("NODE_ENV", None),
        ] {
            assert_eq!(variables.get(name).map(String::as_str), expected, "{name}");
        }
    }

    #[test]
    fn the_template_takes_the_place_of_every_env_file() {
        let real = ["web/.env", "web/.env.local", ".env.production", "web/prod.env"].map(|path| (path, "A=real"));
        let tree = tree_of(&[&real[..], &[("web/.env.example", "A=sample"), ("web/a.ts", "")]].concat());
        assert_eq!(with_sample_dotenv(&tree, "web"), tree_of(&[("web/.env", "A=sample"), ("web/a.ts", "")]));
    }
}
