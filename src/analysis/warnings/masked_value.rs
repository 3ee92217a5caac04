//! `masked_value`: a comparison or computation meets a mask, where its author probably meant the value under it.

use crate::analysis::finding::Findings;
use crate::analysis::subject::Subject;
use crate::guard::tree::{Child, ColumnRef, Comparison, Expr, Literal};
use crate::mask::{HASH_DIGITS, Mask};

pub fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    if !subject.bound.sources.iter().flat_map(|source| source.read_columns()).any(|column| column.mask().is_some()) {
        return;
    }
    Child::Query(&subject.bound.query).walk(&mut |node| {
        let Child::Expr(expr) = node else { return };
        expr.children(&mut |child| {
            let Child::Expr(operand) = child else { return };
            let Some((column, mask)) = masked(subject, operand) else { return };
            if !is_meant(subject, expr, mask) {
                findings.add("masked_value", column.at, || words(&subject.column_name(column), mask));
            }
        });
    });
}

fn masked(subject: &Subject<'_>, expr: &Expr) -> Option<(ColumnRef, Mask)> {
    let column = expr.as_column()?;
    Some((column, subject.bound.column(subject.definitions().traced(column).ok()?).mask()?))
}

/// Whether `expr` uses what the mask leaves of its operand.
fn is_meant(subject: &Subject<'_>, expr: &Expr, mask: Mask) -> bool {
    // What the mask could give, or a pattern for its end.
    let fits = |other: &Expr| match (other.bare(), mask) {
        (_, _) if let Some((_, other_mask)) = masked(subject, other) => {
            other_mask == mask && matches!(mask, Mask::Hash | Mask::Year)
        }
        (_, Mask::Null | Mask::Redact) => false,
        (Expr::Literal(Literal::Text(text)), Mask::Email | Mask::Last4) => text.starts_with(['%', '*']),
        (Expr::Literal(Literal::Text(text)), Mask::Year) => text.len() == 4,
        (Expr::Literal(Literal::Text(text)), Mask::Hash) => {
            text.len() == HASH_DIGITS && text.bytes().all(|digit| digit.is_ascii_hexdigit())
        }
        (_, _) => mask == Mask::Year,
    };
    let is_own = |side: &Expr| masked(subject, side).is_some_and(|(_, own)| own == mask);
    match expr {
        Expr::Nested(_) | Expr::Row(..) | Expr::Grouping(..) | Expr::Collate(..) | Expr::Cast(_) => true,
        Expr::Case(case) => case.operand.as_ref().is_none_or(|operand| !is_own(operand)) || mask == Mask::Year,
        Expr::Postfix(..) => mask != Mask::Null,
        Expr::Binary(_, operator, _) if operator.text() == "||" => true,
        Expr::Binary(_, operator, _) if mask == Mask::Hash && operator.comparison() == Some(Comparison::Range) => false,
        Expr::Binary(left, _, right) => fits(if is_own(left) { right } else { left }),
        Expr::Between { low, high, .. } => mask == Mask::Year && fits(low) && fits(high),
        Expr::InList { list, .. } => list.first().is_some_and(fits),
        Expr::InQuery { .. } => matches!(mask, Mask::Hash | Mask::Year),
        Expr::Call(call) => match (call.name(), mask) {
            ("count", Mask::Redact | Mask::Email | Mask::Last4) => !call.has_words("DISTINCT"),
            (name, Mask::Year) => !is_of_dates(name),
            (name, Mask::Null) => matches!(name, "coalesce" | "ifnull"),
            (name, _) => !is_of_dates(name) && !OF_AMOUNTS.iter().any(|start| name.starts_with(start)),
        },
        _ => mask == Mask::Year,
    }
}

const OF_AMOUNTS: [&str; 10] = ["sum", "total", "avg", "min", "max", "median", "std", "var", "round", "abs"];

fn is_of_dates(function: &str) -> bool {
    matches!(function, "age" | "extract" | "to_char")
        || ["date", "time", "year", "month", "day", "week"].iter().any(|word| function.contains(word))
}

fn words(column: &str, mask: Mask) -> (String, String) {
    let hint = match mask {
        Mask::Null => "It is always NULL. Say that the value cannot be read.",
        Mask::Redact => "It is always '***'. Say that the value cannot be read.",
        Mask::Last4 => "It reads like '***4242'. Only its last four characters can be matched, as with LIKE '%4242'.",
        Mask::Email => "It reads like '***@example.com'. Only its domain can be matched, as with LIKE '%@example.com'.",
        Mask::Year => "It is the year alone, as an integer. Compare and compute with years.",
        Mask::Hash => "It can be grouped, counted, and joined to another column that has this mask.",
    };
    (format!("{column} has the {mask} mask, so the query does not see its real value"), hint.to_owned())
}
