//! Reads the JSON that a model or a scanner wrote, and says what is wrong with it in JSON's own words.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;

use super::compile;

/// serde's words, and ours.
static WORDING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let pairs = [
        (r" at line \d+ column \d+$", ""),
        (r"expected f(32|64)$", "expected a number"),
        (r"expected [iu](8|16|32|64|size)$", "expected a whole number"),
        (r"expected a boolean$", "expected true or false"),
        (r"expected a sequence$", "expected a list"),
        (r"expected (a map|struct \w+( with \d+ elements?)?)$", "expected an object"),
        (r"^invalid (length \d+|type: sequence),", "found a list,"),
        (r"^invalid type: map,", "found an object,"),
        (r"^invalid (type|value): (integer|floating point)", "found the number"),
        (r"^invalid (type|value): (string|boolean)", "found the $2"),
        (r"^invalid type:", "found"),
        (r"^unknown variant", "unknown value"),
        (r"^expected value$", "expected one of the strings that the schema lists"),
    ];
    pairs.into_iter().map(|(pattern, words)| (compile(pattern), words)).collect()
});

/// The error names the field. Models often put a Markdown fence around the JSON.
pub fn parse_answer<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    parse_json(fenced.map_or(text, |inside| inside.trim_start_matches(char::is_alphabetic)))
}

pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let invalid = |error: &serde_json::Error| format!("it is not valid JSON: {error}");
    let mut json = serde_json::Deserializer::from_str(text);
    let parsed = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        if let Err(syntax) = serde_json::from_str::<serde_json::Value>(text) {
            return invalid(&syntax);
        }
        let reword = |problem: String, (pattern, words): &(Regex, &str)| pattern.replace(&problem, *words).into_owned();
        let problem = WORDING.iter().fold(error.inner().to_string(), reword);
        if error.path().iter().next().is_none() { problem } else { format!("{}: {problem}", error.path()) }
    })?;
    json.end().map(|()| parsed).map_err(|error| invalid(&error))
}
