//! The vault's answers as text.

use console::{Alignment, measure_text_width, pad_str};
use fixseal_vault::leaks::Report;
use fixseal_vault::operations::{Fate, Imported, Listed, Status};
use fixseal_vault::{LogLine, Rule, Session, SessionState};

use crate::view::style::inert_line;

pub(super) fn line(text: &str) -> String {
    inert_line(text) + "\n"
}

pub(super) fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn listing(secrets: &[Listed]) -> String {
    let row = |listed: &Listed| {
        let secret = &listed.secret;
        let domain = secret.domain.as_ref().map(ToString::to_string).unwrap_or_default();
        let end = secret.expires_at.map(|_| lifetime(listed)).unwrap_or_default();
        [secret.name.clone(), secret.tags.to_string(), domain, end, guards(listed), secret.description.clone()]
    };
    table(secrets.iter().map(row), "There are no such secrets. `fixseal secret create` and `import` add some.")
}

pub(super) fn details(listed: &Listed) -> String {
    let secret = &listed.secret;
    facts([
        ("Name", secret.name.clone()),
        ("Tags", secret.tags.to_string()),
        ("Description", secret.description.clone()),
        ("Domain", secret.domain.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("Lifetime", lifetime(listed)),
        ("Rules", guards(listed)),
        ("Value", format!("set at {}; --reveal prints it, and `fixseal run` uses it unseen", secret.value_set_at)),
    ])
}

pub(super) fn imported(imported: &Imported) -> String {
    let rows = imported.secrets.iter().map(|it| [it.fate.name().to_owned(), it.name.clone(), it.tags.to_string()]);
    let Imported { created, replaced, skipped, .. } = imported;
    let lead = if imported.preview { "Nothing was stored. It would be: " } else { "" };
    let has_kept = imported.secrets.iter().any(|it| it.fate == Fate::Exists);
    let advice = if has_kept { " --overwrite replaces the values of those that exist." } else { "" };
    table(rows, "") + &format!("{lead}{created} created, {replaced} replaced, {skipped} skipped.{advice}\n")
}

pub(super) fn leaks(report: &Report) -> String {
    let rows = report.leaks.iter().map(|it| [format!("{}:{}", it.file, it.line), it.name.clone(), it.tags.to_string()]);
    let (values, files) = (count(report.secrets_sought, "value"), count(report.files_searched, "file"));
    let mut text =
        table(rows, "") + &format!("Searched {files} for {values}, and found {}.", count(report.leaks.len(), "leak"));
    if !report.leaks.is_empty() {
        text += " Take each out of its file, and rotate the key if others could see it.";
    }
    if !report.withheld.is_empty() {
        text +=
            &format!("\nThe search is not complete: the vault kept {} back.", count(report.withheld.len(), "secret"));
    }
    if !report.too_common.is_empty() {
        text += &format!("\nToo short or too plain to look for: {}", inert_line(&report.too_common.join(", ")));
    }
    text + "\n"
}

pub(super) fn rules(rules: &[Rule]) -> String {
    let row = |rule: &Rule| [rule.id.to_string(), rule.action.name().to_owned(), rule.summary()];
    table(rules.iter().map(row), "There are no rules. `fixseal secret rule add` adds one.")
}

pub(super) fn session(session: &Session) -> String {
    match (session.state, session.sleeps_at) {
        (SessionState::Awake, Some(end)) => {
            format!("The session is awake for {}. Unless it is used, it sleeps at {end}.", session.scope_in_words())
        }
        (SessionState::None, _) => "There is no session. Only secrets that require one are closed.".to_owned(),
        _ => "The session is asleep, which blocks all access until it is woken.".to_owned(),
    }
}

/// The oldest first, so that the newest is next to the prompt.
pub(super) fn log(lines: &[LogLine]) -> String {
    let row = |LogLine { number, entry, .. }: &LogLine| {
        let join = |parts: &[&Option<String>]| parts.iter().copied().flatten().cloned().collect::<Vec<_>>().join(", ");
        let (client, machine) = (Some(entry.client.clone()), Some(entry.machine.clone()));
        let who = join(&[&entry.user, &client, &entry.model, &machine, &entry.address]);
        let what = join(&[&entry.label(), &entry.detail, &entry.consent.map(|it| format!("consent: {}", it.name()))]);
        [number.to_string(), entry.time.to_string(), entry.mode.clone(), entry.outcome.clone(), who, what]
    };
    table(lines.iter().rev().map(row), "The log has no such line.")
}

pub(super) fn status(status: &Status, server: Option<&str>) -> String {
    let Status { counts, limits, key, .. } = status;
    let key = key.as_ref().map(|key| format!("{} ({}), made at {}", key.id, key.place, key.created_at));
    facts([
        (
            "Vault",
            format!("{}, fixseal {}, format {}", server.unwrap_or("on this machine"), status.version, status.format),
        ),
        (
            "Secrets",
            format!("{} in use, {} of them expired; {} deleted", counts.secrets, counts.expired, counts.deleted),
        ),
        ("Rules", counts.rules.to_string()),
        ("Session", session(&status.session)),
        ("Log", count(counts.log_lines as usize, "line")),
        ("Master key", key.unwrap_or_else(|| "none yet; the first secret makes one in a file".to_owned())),
        ("Limits", format!("{} secrets of {} KiB, {} rules", limits.secrets, limits.value_bytes >> 10, limits.rules)),
    ])
}

fn lifetime(listed: &Listed) -> String {
    let verb = if listed.expired { "expired" } else { "expires" };
    listed.secret.expires_at.map_or("permanent".to_owned(), |end| format!("{verb} at {end}"))
}

fn guards(listed: &Listed) -> String {
    listed.rules.iter().map(|action| action.name()).collect::<Vec<_>>().join(", ")
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> String {
    table(facts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| [name.to_owned(), text]), "")
}

/// Leaves out a column that is empty throughout.
fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>, if_empty: &str) -> String {
    let rows: Vec<_> = rows.map(|row| row.map(|cell| inert_line(&cell))).collect();
    if rows.is_empty() && !if_empty.is_empty() {
        return line(if_empty);
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
    let text = |row: &[String; N]| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        let cells: Vec<_> = cells.map(|(cell, width)| pad_str(cell, width, Alignment::Left, None)).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(text).collect()
}
