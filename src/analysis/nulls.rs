//! Which NULLs a condition turns away.

use foldhash::HashSet;

use crate::guard::tree::{ColumnRef, Expr, SubqueryKind};

/// These give NULL for any NULL argument.
#[rustfmt::skip]
const STRICT_FUNCTIONS: [&str; 26] = [
    "abs", "ceil", "char_length", "date", "date_format", "date_part", "date_trunc", "datediff", "datetime", "day",
    "extract", "floor", "instr", "julianday", "left", "length", "lower", "month", "round", "strftime", "substr",
    "substring", "to_char", "trim", "upper", "year",
];
#[rustfmt::skip]
const STRICT_OPERATORS: [&str; 22] = [
    "=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE", "GLOB",
    "REGEXP", "NOT REGEXP", "~", "~*", "->", "->>",
];

/// The columns that cannot be NULL where the condition holds.
pub fn rejected(condition: &Expr) -> Vec<ColumnRef> {
    rejected_by(condition, &|column| (column.source, column.column))
}

/// As [`rejected`], where columns with the same `group` are NULL together.
pub fn rejected_by<G: Eq + std::hash::Hash>(condition: &Expr, group: &impl Fn(ColumnRef) -> G) -> Vec<ColumnRef> {
    let mut columns = Vec::new();
    match condition.bare() {
        Expr::And(terms) => terms.iter().for_each(|term| columns.append(&mut rejected_by(term, group))),
        Expr::Or(terms) => {
            columns = terms.first().map_or_default(|first| rejected_by(first, group));
            let mut seen = HashSet::default();
            columns.retain(|&column| seen.insert(group(column)));
            for term in terms.iter().skip(1) {
                let own: HashSet<G> = rejected_by(term, group).into_iter().map(group).collect();
                columns.retain(|&column| own.contains(&group(column)));
            }
        }
        Expr::Postfix(operand, words) if matches!(words[..], ["IS", "TRUE" | "FALSE"]) => {
            spreads(operand, &mut columns)
        }
        Expr::InQuery { operand, negated: false, query: _ } => spreads(operand, &mut columns),
        Expr::Prefix(operator, inner)
            if operator.text() == "NOT" && inner.as_null_test().is_some_and(|test| test.1) =>
        {
            inner.as_null_test().into_iter().for_each(|(operand, _)| spreads(operand, &mut columns));
        }
        other => match other.as_null_test() {
            Some((operand, false)) => spreads(operand, &mut columns),
            _ => spreads(other, &mut columns),
        },
    }
    columns
}

/// Collects the columns whose NULL makes the whole expression NULL.
pub fn spreads(expr: &Expr, columns: &mut Vec<ColumnRef>) {
    match expr.bare() {
        Expr::Column(column) => columns.push(*column),
        // `NULL = ALL (nothing)` is true.
        Expr::Binary(_, _, right) if matches!(**right, Expr::Quantified(..) | Expr::Subquery(SubqueryKind::All, _)) => {
        }
        Expr::Binary(left, operator, right) if STRICT_OPERATORS.contains(&operator.text()) => {
            spreads(left, columns);
            spreads(right, columns);
        }
        Expr::Prefix(_, operand) | Expr::Collate(operand, _) | Expr::Between { operand, .. } => {
            spreads(operand, columns)
        }
        Expr::InList { operand, list, negated: _ } if !list.is_empty() => spreads(operand, columns),
        Expr::Cast(cast) => spreads(&cast.operand, columns),
        Expr::Call(call) if STRICT_FUNCTIONS.contains(&call.name()) => {
            call.arguments().for_each(|argument| spreads(argument, columns));
        }
        _ => {}
    }
}
