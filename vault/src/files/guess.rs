//! Tags that a file's name and a secret's name suggest. Values play no part, since tags are not secret.

use crate::Tags;

const ENVIRONMENTS: [(&str, &[&str]); 5] = [
    ("production", &["production", "prod", "live"]),
    ("staging", &["staging", "stage"]),
    ("test", &["test", "testing"]),
    ("development", &["development", "dev"]),
    ("local", &["local"]),
];
const SERVICES: &str = "airtable algolia anthropic auth0 aws azure clerk cloudflare cloudinary datadog discord docker \
    firebase gcp gemini github gitlab google groq hubspot huggingface mailgun mapbox mistral mongodb mysql neon netlify \
    notion npm openai openrouter paypal pinecone postgres posthog postmark pypi redis resend sendgrid sentry shopify \
    slack smtp stripe supabase telegram twilio upstash vercel";
const OTHER_SPELLINGS: [(&str, &str); 7] = [
    ("gh", "github"),
    ("hf", "huggingface"),
    ("mongo", "mongodb"),
    ("pg", "postgres"),
    ("postgresql", "postgres"),
    ("database", "database"),
    ("db", "database"),
];

/// `prod` as `production`, which is how a guess and a rule have it.
pub(super) fn environment(given: &str) -> &str {
    let is_it = |spelling: &&str| spelling.eq_ignore_ascii_case(given.trim());
    ENVIRONMENTS.iter().find(|(_, spellings)| spellings.iter().any(is_it)).map_or(given, |it| it.0)
}

/// Also gives the keys of those that only the secret's name suggests.
pub(super) fn tags(file_name: &str, secret_name: &str) -> (Tags, Vec<String>) {
    let (file, name) = (words(file_name.rsplit('/').next().unwrap_or_default()), words(secret_name));
    // `.env.production.local` is production's. The file says more than a word in a name does.
    let environment = |words: &[String]| {
        ENVIRONMENTS
            .iter()
            .find(|(_, spellings)| words.iter().any(|word| spellings.contains(&word.as_str())))
            .map(|it| it.0)
    };
    let service = name.iter().find_map(|word| SERVICES.split(' ').find(|service| service == word)).or_else(|| {
        OTHER_SPELLINGS.iter().find(|(spelling, _)| name.iter().any(|word| word == spelling)).map(|it| it.1)
    });
    let guesses = [("env", environment(&file).or_else(|| environment(&name))), ("service", service)];
    let tags = Tags::of(guesses.into_iter().filter_map(|(key, value)| Some((key, value?))))
        .expect("the tables hold valid tags");
    let by_name =
        tags.iter().map(|(key, _)| key.to_owned()).filter(|key| key != "env" || environment(&file).is_none()).collect();
    (tags, by_name)
}

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_lowercase).collect()
}
