//! Tags that a file's name and a secret's name suggest. Values play no part, since tags are not secret.

use crate::Tags;
use crate::tags::ENVIRONMENTS;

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
