//! `not_in_nullable`: one NULL among the values makes `NOT IN` true of no row.

use super::null_comparison::is_null;
use crate::analysis::finding::Findings;
use crate::analysis::shape;
use crate::analysis::subject::{Subject, first_column};
use crate::guard::tree::{Body, Expr, Query, Select, SubqueryKind};

const CODE: &str = "not_in_nullable";

pub fn check<'a>(subject: &Subject<'a>, expr: &'a Expr, findings: &mut Findings<'_>) {
    match expr {
        Expr::InQuery { operand, negated: true, query } => check_query(subject, operand, query, findings),
        Expr::Prefix(operator, inner) if operator.text() == "NOT" => {
            if let Expr::InQuery { operand, negated: false, query } = inner.bare() {
                check_query(subject, operand, query, findings);
            }
        }
        Expr::Binary(operand, operator, right) if operator.text() == "<>" => {
            if let Expr::Subquery(SubqueryKind::All, query) = &**right {
                check_query(subject, operand, query, findings);
            }
        }
        Expr::InList { operand, negated: true, list } if list.iter().any(is_null) => {
            findings.add(CODE, first_column(operand).map_or_default(|column| column.at), || {
                let operand = subject.sketch(operand);
                (
                    format!("{operand} NOT IN (…) is never true, since the list holds a NULL"),
                    "Take the NULL out of the list. NOT IN leaves out NULLs by itself.".to_owned(),
                )
            });
        }
        _ => {}
    }
}

fn check_query<'a>(subject: &Subject<'a>, operand: &Expr, query: &'a Query, findings: &mut Findings<'_>) {
    let Some(place) = shape::of_query(subject, query).columns.iter().position(|column| column.is_nullable) else {
        return;
    };
    let Some((select, value)) = nullable_value(subject, &query.body, place) else { return };
    findings.add(CODE, first_column(value).map_or(select.at, |column| column.at), || {
        let value = subject.sketch(value);
        let message = match select.items.len() {
            1 => {
                let operand = subject.sketch(operand);
                format!("{value} can be NULL, and {operand} NOT IN (…) is never true once the subquery gives a NULL")
            }
            _ => format!("{value} can be NULL, and then NOT IN drops every row that matches in the other columns"),
        };
        (message, format!("Add {value} IS NOT NULL to the WHERE of its SELECT, or use NOT EXISTS."))
    });
}

/// The first arm that brings a NULL into this column of the result, and its expression.
fn nullable_value<'a>(subject: &Subject<'a>, body: &'a Body, place: usize) -> Option<(&'a Select, &'a Expr)> {
    let is_nullable =
        |arm: &&'a Body| shape::of_body(subject, arm).columns.get(place).is_some_and(|own| own.is_nullable);
    match body {
        Body::Select(select) => Some((select, &select.items.get(place)?.expr)),
        Body::Nested(query) => nullable_value(subject, &query.body, place),
        Body::Values(_) => None,
        Body::Set(first, rest) => {
            let adding = rest.iter().filter(|(operator, _)| operator.word == "UNION").map(|(_, arm)| arm);
            nullable_value(subject, std::iter::once(&**first).chain(adding).find(is_nullable)?, place)
        }
    }
}
