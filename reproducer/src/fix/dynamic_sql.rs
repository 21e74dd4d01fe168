//! Quotes the values that a PL/pgSQL body joins into SQL.

use std::ops::Range;

use squawk_lexer::TokenKind;

use crate::sql::{dollar_quoted, is_blank, joined, literal, mentions, split_at_top, string_value, tokens};

/// Words that end an expression in PL/pgSQL.
const ENDINGS: [&str; 8] = [";", ",", "using", "into", "loop", "then", "else", "end"];

struct Token<'a> {
    text: &'a str,
    span: Range<usize>,
    string: Option<String>,
}

fn lex(body: &str) -> Vec<Token<'_>> {
    let (mut all, mut at) = (Vec::<Token>::new(), 0);
    for (kind, text) in tokens(body) {
        let span = at..at + text.len();
        at = span.end;
        match all.last_mut() {
            Some(last) if last.text == "|" && text == "|" => {
                *last = Token { text: "||", span: last.span.start..at, string: None }
            }
            _ if is_blank(kind) || text.is_empty() => {}
            _ => all.push(Token {
                text,
                span,
                string: string_value(text).filter(|_| matches!(kind, TokenKind::Literal { .. })),
            }),
        }
    }
    all
}

/// `body`, with whatever comes from `arguments` quoted as its place in the SQL asks. What cannot be is left alone.
pub(super) fn quoted(body: &str, arguments: &[&str]) -> String {
    let mut tainted: Vec<String> = arguments.iter().map(|it| (*it).to_owned()).collect();
    for statement in split_at_top(body, ";") {
        if let Some((left, right)) =
            statement.split_once(":=").filter(|(_, right)| tainted.iter().any(|it| mentions(right, it)))
        {
            let words: Vec<&str> = left.split_whitespace().collect();
            let is_declared = words.last().is_some_and(|it| ["text", "varchar"].contains(&it.to_lowercase().as_str()));
            let is_sql = mentions(right, "select")
                || mentions(right, "where")
                || mentions(right, "and")
                || mentions(right, "order");
            tainted.extend(
                words.iter().rev().nth(usize::from(is_declared)).filter(|_| !is_sql).map(|it| (*it).to_owned()),
            );
        }
    }
    let is_unsafe = |code: &str| {
        let is_quoted = ["quote_", "format(", "case when lower("]
            .iter()
            .any(|it| code.trim_start_matches('(').to_lowercase().starts_with(it));
        !is_quoted
            && lex(code)
                .iter()
                .any(|token| tainted.iter().any(|it| it.eq_ignore_ascii_case(token.text.trim_matches('"'))))
    };
    let mut body = body.to_owned();
    // Each edit leaves one unsafe operand fewer, and a body has fewer of them than bytes.
    for _ in 0..body.len().min(200) {
        let all = lex(&body);
        let edit = (0..all.len()).find_map(|at| {
            in_format(&body, &all, at, &is_unsafe).or_else(|| in_concatenation(&body, &all, at, &is_unsafe))
        });
        let Some((span, text)) = edit else { break };
        body.replace_range(span, &text);
    }
    body
}

type Edit = (Range<usize>, String);

/// The index after the operand that starts at `from`.
fn operand_end(all: &[Token], from: usize) -> usize {
    let mut depth = 0;
    let ends = |token: &Token| {
        let text = token.text.to_lowercase();
        let is_end = depth == 0 && (text == "||" || text == ")" || ENDINGS.contains(&text.as_str()));
        depth += i32::from(["(", "[", "case"].contains(&text.as_str()))
            - i32::from([")", "]", "end"].contains(&text.as_str()));
        is_end
    };
    all[from..].iter().position(ends).map_or(all.len(), |length| from + length)
}

/// If `sql` leaves a string open: the text before its quote, and what is in it so far.
fn open_string(sql: &str) -> Option<(&str, &str)> {
    sql.rsplit_once('\'').filter(|_| sql.matches('\'').count() % 2 == 1)
}

/// Written as `like` was, with dollars or with quotes.
fn string_like(like: &Token, text: &str) -> String {
    if like.text.starts_with('$') && text.contains('\'') { dollar_quoted(text) } else { literal(text) }
}

/// `value` as a sort key, a direction or a column to compare, if that is what stands between `before` and `after`.
fn as_name(before: &str, value: &str, after: &str) -> Option<String> {
    let (before, after) = (before.to_lowercase(), after.trim_start().to_lowercase());
    let is_compared = ["=", "<", ">", "like ", "ilike "].iter().any(|it| after.starts_with(it));
    if is_compared && before.split_whitespace().last().is_some_and(|it| ["where", "and", "or"].contains(&it)) {
        return Some(format!("quote_ident({value})"));
    }
    let keys = before.rsplit_once("order by").map(|(_, keys)| keys.trim());
    let direction = format!("case when lower({value}) = 'desc' then 'desc' else 'asc' end");
    match keys {
        Some(keys) if keys.contains("limit") || keys.contains("offset") => None,
        Some(keys) if keys.is_empty() || keys.ends_with([',', '.']) => Some(format!(
            "quote_ident(split_part(trim({value}), ' ', 1)) || case when lower({value}) like '% desc' then ' desc' else '' end"
        )),
        Some(_) => Some(format!("({direction})")),
        None => None,
    }
}

/// A string at `at` that is followed by `||` and an unsafe operand.
fn in_concatenation(body: &str, all: &[Token], at: usize, is_unsafe: &dyn Fn(&str) -> bool) -> Option<Edit> {
    let left =
        all[at].string.as_ref().filter(|_| all.get(at + 1).is_some_and(|it| it.text == "||") && at + 2 < all.len())?;
    let source = |from: usize, to: usize| (from < to).then(|| &body[all[from].span.start..all[to - 1].span.end]);
    let mut end = operand_end(all, at + 2);
    let start = all[..at].iter().rposition(|it| it.text == ";").map_or(0, |it| it + 1);
    // `left` may begin by closing a string that an earlier operand opened.
    let operands = (start..=at).filter(|it| all[it + 1].text == "||").filter_map(|it| all[it].string.as_deref());
    let is_open = operands.map(|it| it.matches('\'').count()).sum::<usize>() % 2 == 1;
    if !is_open {
        let value = source(at + 2, end).filter(|it| is_unsafe(it))?;
        let before = joined(
            all[start..=at]
                .iter()
                .map(|it| it.string.as_deref().unwrap_or(if it.text == "quote_ident" { "key" } else { "" })),
            "",
        );
        // The strings of an earlier edit say nothing about the SQL.
        let before = before.replace("% desc desc", "");
        return Some((
            all[at + 2].span.start..all[end - 1].span.end,
            as_name(&before, value, all.get(end + 1).and_then(|it| it.string.as_deref()).unwrap_or_default())?,
        ));
    }
    let (head, prefix) = left.rsplit_once('\'')?;
    // The SQL string runs on to the next operand that holds a quote.
    let (suffix, tail) = loop {
        all.get(end).filter(|it| it.text == "||")?;
        match all.get(end + 1)?.string.as_ref().and_then(|it| it.split_once('\'')) {
            Some(parts) => break parts,
            None => end = operand_end(all, end + 1),
        }
    };
    let value = source(at + 2, end).filter(|it| is_unsafe(it))?;
    let parts = [
        (!prefix.is_empty()).then(|| literal(prefix)),
        Some(value.to_owned()),
        (!suffix.is_empty()).then(|| literal(suffix)),
    ];
    let mut text =
        format!("{} || quote_literal({})", string_like(&all[at], head), joined(parts.into_iter().flatten(), " || "));
    if !tail.is_empty() {
        text += &format!(" || {}", string_like(&all[end + 1], tail));
    }
    Some((all[at].span.start..all[end + 1].span.end, text))
}

/// A call of `format` at `at` that has an unsafe operand for a `%s`.
fn in_format(body: &str, all: &[Token], at: usize, is_unsafe: &dyn Fn(&str) -> bool) -> Option<Edit> {
    let [name, open, first, ..] = &all[at..] else { return None };
    let template = first.string.as_ref().filter(|_| name.text.eq_ignore_ascii_case("format") && open.text == "(")?;
    let mut depth = 0;
    let close = all[at + 1..].iter().find(|it| {
        depth += i32::from(it.text == "(") - i32::from(it.text == ")");
        depth == 0
    })?;
    let mut operands: Vec<String> =
        split_at_top(&body[open.span.end..close.span.start], ",").into_iter().map(|it| it.trim().to_owned()).collect();
    let (mut offset, mut operand) = (0, 0);
    while let Some(found) = template[offset..].find('%') {
        let place = offset + found;
        let kind = template[place + 1..].chars().next().filter(|it| "%sIL".contains(*it))?;
        (offset, operand) = (place + 2, operand + usize::from(kind != '%'));
        let Some(value) = operands.get(operand).filter(|it| kind == 's' && is_unsafe(it)).cloned() else { continue };
        let (before, after) = (&template[..place], &template[offset..]);
        let template = match open_string(before).zip(after.split_once('\'')) {
            Some(((head, prefix), (suffix, tail))) => {
                let plain = |text: &str| (!text.is_empty()).then(|| literal(&text.replace("%%", "%")));
                let parts: Vec<String> = [plain(prefix), Some(value), plain(suffix)].into_iter().flatten().collect();
                operands[operand] =
                    if let [only] = &parts[..] { only.clone() } else { format!("concat({})", parts.join(", ")) };
                format!("{head}%L{tail}")
            }
            None => {
                let Some(safe) = as_name(before, &value, after) else { continue };
                operands[operand] = safe;
                template.clone()
            }
        };
        operands[0] = string_like(first, &template);
        return Some((open.span.end..close.span.start, operands.join(", ")));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_is_quoted_as_its_place_asks() {
        let direction = "(case when lower(b) = 'desc' then 'desc' else 'asc' end)";
        let key =
            "quote_ident(split_part(trim(a), ' ', 1)) || case when lower(a) like '% desc' then ' desc' else '' end";
        for (body, expected) in [
            ("execute 'x = ''' || a || '''';", "execute 'x = ' || quote_literal(a);".to_owned()),
            (
                "execute $q$x like '%$q$ || a || $q$%' and y$q$ using 1;",
                "execute 'x like ' || quote_literal('%' || a || '%') || ' and y' using 1;".to_owned(),
            ),
            (
                "execute 'x = ''' || a || ' ' || lower(b) || ''' or y = ''' || b || '''';",
                "execute 'x = ' || quote_literal(a || ' ' || lower(b)) || ' or y = ' || quote_literal(b);".to_owned(),
            ),
            (
                "p := '%' || a; execute 'x like ''' || p || '''';",
                "p := '%' || a; execute 'x like ' || quote_literal(p);".to_owned(),
            ),
            (
                "execute format('%I like ''%%%s%%'' and y = ''%s''', t, a, b);",
                "execute format('%I like %L and y = %L', t, concat('%', a, '%'), b);".to_owned(),
            ),
            (
                "execute 'select 1 order by ' || a || ' ' || b;",
                format!("execute 'select 1 order by ' || {key} || ' ' || {direction};"),
            ),
            (
                "execute format('order by %s %s', a, b);",
                format!("execute format('order by %s %s', {key}, {direction});"),
            ),
            (
                "execute 'u = ''' || u() || ''' and x like ''%' || b || '%'' order by ' || a;",
                format!(
                    "execute 'u = ''' || u() || ''' and x like ' || quote_literal('%' || b || '%') || ' order by ' || {key};"
                ),
            ),
            ("execute 'where ' || a || ' = $1';", "execute 'where ' || quote_ident(a) || ' = $1';".to_owned()),
            ("execute 'select * from ' || a;", "execute 'select * from ' || a;".to_owned()),
        ] {
            assert_eq!(quoted(body, &["a", "b"]), expected);
        }
    }
}
