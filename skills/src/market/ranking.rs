//! Answers a question with a keyword search.

use super::Listing;

const FILLERS: &str = "a about after all also am an and any anything are as at be best better by can could do does \
    each easily find for from get give good has have help helps how i if in into is it its let like look looking me \
    my need of on one or our out please should skill skills so some something that the their them then there these \
    they thing this to tool tools up us use using want way we what when where which while who why will with work \
    working would you your";
const KEYWORDS_IN_QUERY: usize = 4;
const MAX_KEYWORD_CHARS: usize = 40;
/// A keyword in a skill's name weighs this many times one in its description.
const NAME_WEIGHT: f64 = 2.0;

/// In the question's order. If it has only fillers, those.
pub(super) fn keywords(question: &str) -> Vec<String> {
    let mut all = Vec::<String>::new();
    for word in words(question).map(|word| word.chars().take(MAX_KEYWORD_CHARS).collect::<String>()) {
        if !all.iter().any(|known| stem(known) == stem(&word)) {
            all.push(word);
        }
    }
    let is_filler = |word: &str| FILLERS.split(' ').any(|it| it == word) || ["s", "t", "m", "d"].contains(&word);
    let telling: Vec<_> = all.iter().filter(|word| !is_filler(word)).cloned().collect();
    if telling.is_empty() { all } else { telling }
}

/// Up to three, each wider than the last. A question names its verb first, and its subject later.
pub(super) fn queries(keywords: &[String]) -> Vec<String> {
    let first = &keywords[..keywords.len().min(KEYWORDS_IN_QUERY)];
    let subject = &first[usize::from(first.len() > 2)..];
    let longest = subject.iter().max_by_key(|word| stem(word).len());
    let mut queries = vec![first.join(" "), subject[..subject.len().min(2)].join(" ")];
    queries.extend(longest.cloned());
    queries.dedup();
    queries
}

/// By the share of the keywords that each has, in which a rare one weighs more. Stars break ties.
pub(super) fn ranked(mut skills: Vec<Listing>, keywords: &[String]) -> Vec<Listing> {
    let strength = |skill: &Listing, keyword: &str| {
        let has = |text: &str| words(text).any(|word| stem(&word) == stem(keyword));
        if has(&skill.name) { NAME_WEIGHT } else { f64::from(u8::from(has(&skill.description))) }
    };
    let rarity = |keyword: &String| {
        let holders = skills.iter().filter(|skill| strength(skill, keyword) > 0.0).count();
        (1.0 + skills.len() as f64 / (1 + holders) as f64).ln()
    };
    let weights: Vec<f64> = keywords.iter().map(rarity).collect();
    let best = NAME_WEIGHT * weights.iter().sum::<f64>();
    for skill in &mut skills {
        let score: f64 = keywords.iter().zip(&weights).map(|(word, weight)| weight * strength(skill, word)).sum();
        skill.score = Some((100.0 * score / best).round() / 100.0);
    }
    skills.sort_by(|a, b| b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0)).then(b.stars.cmp(&a.stars)));
    skills
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let is_part = |c: char| c.is_alphanumeric() || "+#".contains(c);
    text.split(move |c| !is_part(c)).filter(|word| word.contains(char::is_alphanumeric)).map(str::to_lowercase)
}

fn stem(word: &str) -> &str {
    let endings = ["ions", "ing", "ion", "ers", "ed", "er", "es", "e", "s"];
    endings.iter().find_map(|it| word.strip_suffix(it).filter(|rest| rest.len() >= 3)).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_becomes_ever_wider_queries() {
        for (question, expected) in [
            ("How do I extract tables from PDFs? A table is all I need.", "extract tables pdfs|tables pdfs|tables"),
            ("Is there a skill for C++?", "c++"),
            ("what's the best way", "what s the best|s the|best"),
        ] {
            assert_eq!(queries(&keywords(question)).join("|"), expected);
        }
    }
}
