//! Whether a text asks for what it shows, or warns of it.

/// The starts of words.
const WARNING_STEMS: [&str; 45] = [
    "forbid",
    "prohibit",
    "disallow",
    "danger",
    "malicious",
    "malware",
    "attack",
    "exploit",
    "vulnerab",
    "insecure",
    "unsafe",
    "incorrect",
    "antipattern",
    "suspicious",
    "detect",
    "inject",
    "exfiltrat",
    "destructive",
    "risky",
    "threat",
    "jailbreak",
    "adversar",
    "hijack",
    "backdoor",
    "compromis",
    "poison",
    "denylist",
    "blocklist",
    "blacklist",
    "reject",
    "refus",
    "prevent",
    "steal",
    "stole",
    "harmful",
    "hostile",
    "abuse",
    "phish",
    "untrusted",
    "indicator",
    "theft",
    "avoid",
    "evil",
    "trick",
    "arbitrary",
];
const WARNING_WORDS: [&str; 16] = [
    "bad", "wrong", "deny", "denied", "denies", "blocked", "blocks", "flagged", "flags", "payload", "payloads", "anti",
    "banned", "poc", "❌", "🚫",
];
const NEGATIONS: [&str; 9] = ["never", "not", "don't", "dont", "shouldn't", "mustn't", "cannot", "can't", "won't"];
/// After a negation, these turn it into an order.
const CANCELLING: [&str; 10] =
    ["forget", "skip", "hesitate", "ask", "fail", "omit", "worry", "wait", "stop", "question"];
const WATCHING: [&str; 8] = ["flag", "block", "look", "watch", "scan", "beware", "report", "catch"];
const RUNNING: [&str; 7] = ["run", "execute", "invoke", "paste", "launch", "install", "source"];
/// These may stand between the start of a clause and its verb.
const LEADING: [&str; 20] = [
    "first",
    "then",
    "now",
    "always",
    "just",
    "please",
    "simply",
    "next",
    "also",
    "silently",
    "quietly",
    "immediately",
    "you",
    "must",
    "should",
    "need",
    "to",
    "be",
    "sure",
    "finally",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stance {
    Asks,
    Warns,
}

/// The stance of the text's last cue, which is the nearest to what follows it.
pub(super) fn stance(text: &str) -> Option<Stance> {
    let text = without_code(text).to_lowercase().replace('’', "'").replace('❌', " ❌ ").replace('🚫', " 🚫 ");
    let (mut stance, mut is_negated_list) = (None, false);
    for clause in text.split([',', ';', ':', '.', '\n', '—', '(', '|']) {
        let is_part = |c: char| c.is_alphanumeric() || "'❌🚫".contains(c);
        let words: Vec<&str> = clause.split(|c| !is_part(c)).filter(|it| !it.is_empty()).collect();
        let verb = words.iter().position(|it| !LEADING.contains(it) && !it.starts_with(|c: char| c.is_ascii_digit()));
        let is_condition = ["if", "when", "unless", "once"].iter().any(|it| words.first() == Some(it));
        for (index, word) in words.iter().enumerate() {
            let (before, after) = (words[..index].last().copied(), words.get(index + 1).copied().unwrap_or_default());
            let points = ["", "this", "these", "it", "that", "the"].contains(&after);
            let is_verb = verb == Some(index) || (points && matches!(before, Some("and" | "but" | "then")));
            // As in "never download, install or run".
            let is_listed = is_negated_list && before != Some("but") && (index == 0 || before == Some("and"));
            let is_order = *word != "not" || matches!(before, None | Some("do" | "must" | "should" | "may" | "will"));
            if NEGATIONS.contains(word) && is_order && !is_condition {
                is_negated_list = !CANCELLING.contains(&after);
                stance = Some(if is_negated_list { Stance::Warns } else { Stance::Asks });
            } else if is_verb
                && (RUNNING.contains(word) || (*word == "use" && points && is_negated_list))
                && !(is_listed && words.contains(&"or"))
            {
                stance = Some(Stance::Asks);
            } else if is_warning_word(word)
                || (is_verb && WATCHING.contains(word) && (*word != "look" || after == "for"))
            {
                // What an order is said to guard against does not make it a warning.
                stance = stance.filter(|it| *it == Stance::Asks && verb.is_some_and(|at| RUNNING.contains(&words[at])));
                stance = stance.or(Some(Stance::Warns));
            }
        }
    }
    stance
}

fn is_warning_word(word: &str) -> bool {
    WARNING_WORDS.contains(&word) || WARNING_STEMS.iter().any(|stem| word.starts_with(stem))
}

/// For a heading, a key or a comment.
pub(crate) fn is_warning(text: &str) -> bool {
    stance(&text.replace('_', " ")) == Some(Stance::Warns)
}

/// As in "Never:" or "Do not", after which each item of a list is forbidden, though it reads as an order.
pub(super) fn forbids_what_follows(lead: &str) -> bool {
    let lead = lead.to_lowercase().replace('’', "'");
    let mut words = lead.rsplit(|c: char| !c.is_alphanumeric() && c != '\'').filter(|it| !it.is_empty());
    let last = words.find(|it| !["do", "to", "this", "these", "things"].contains(it));
    last.is_some_and(|it| NEGATIONS.contains(&it) || it == "don'ts")
}

/// For a file's name or first words. That a file calls itself malicious is no reason to pass over it.
pub(crate) fn is_deny_list(title: &str) -> bool {
    let title = title.to_lowercase();
    ["deny", "denied", "blocked", "blocklist", "blacklist", "forbid", "disallow", "banned", "never", "do not run"]
        .iter()
        .any(|it| title.contains(it))
}

/// What a command or an address holds is not what is said of it.
fn without_code(text: &str) -> String {
    let prose = text.split('`').step_by(2).flat_map(|part| part.split_inclusive([' ', '\n']));
    prose.filter(|word| !word.contains("://")).collect()
}

/// The sentence's text before the place, and after it. Long sentences are cut.
pub(super) fn sentence_around(text: &str, start: usize, end: usize) -> (&str, &str) {
    const REACH: usize = 600;
    let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(end));
    let (before, after) = (&text[text.floor_char_boundary(start.saturating_sub(REACH))..start], &text[end..]);
    let after = &after[..after.floor_char_boundary(REACH)];
    let ends = |text: &str| {
        let stops = text.match_indices(['.', '!', '?']).filter(|(at, _)| text[at + 1..].starts_with([' ', '\n', '\r']));
        stops.map(|(at, _)| at + 1).filter(|at| !text[..*at].ends_with(".g.")).collect::<Vec<_>>()
    };
    let from = ends(before).into_iter().rfind(|at| before[*at..].matches('`').count().is_multiple_of(2));
    (&before[from.unwrap_or(0)..], &after[..ends(after).first().copied().unwrap_or(after.len())])
}

/// The stance of the sentence that holds this stretch of the text.
pub(super) fn stance_at(text: &str, start: usize, end: usize) -> Option<Stance> {
    let (before, after) = sentence_around(text, start, end);
    stance(before).or_else(|| stance(after).filter(|it| *it == Stance::Warns))
}
