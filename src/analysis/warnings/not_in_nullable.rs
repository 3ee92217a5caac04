//! `not_in_nullable`: one NULL among the values makes `NOT IN` true of no row.

use super::null_comparison::is_null;
use crate::analysis::finding::Findings;
use crate::analysis::shape;
use crate::analysis::subject::{Subject, first_column};
use crate::guard::tree::{Body, Expr, Query, SubqueryKind};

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
            findings.add(CODE, first_column(operand).map(|column| column.at).unwrap_or_default(), || {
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
    let Body::Select(select) = query.body.first() else { return };
    let columns = shape::of_query(subject, query).columns;
    let Some((item, _)) = select.items.iter().zip(columns).find(|(_, column)| column.is_nullable) else { return };
    findings.add(CODE, first_column(&item.expr).map_or(select.at, |column| column.at), || {
        let (operand, value) = (subject.sketch(operand), subject.sketch(&item.expr));
        (
            format!("{value} can be NULL, and one NULL makes {operand} NOT IN (…) true of no row"),
            format!("Add {value} IS NOT NULL to the subquery's WHERE, or use NOT EXISTS."),
        )
    });
}
