//! Conditions.

use super::query::Shape;
use super::scope::{Kind, Scope};
use super::{POISON_TEXT, Writer};
use crate::dialect::Dialect;

impl Writer {
    pub(super) fn conjunction(&mut self, scope: &Scope) -> String {
        let first = self.condition(scope);
        first + &self.sometimes(3, |writer| format!(" AND {}", writer.condition(scope))).unwrap_or_default()
    }

    pub(super) fn condition(&mut self, scope: &Scope) -> String {
        self.nested("condition", 16, |writer, form| {
            let kind = writer.choices.pick(&Kind::COMPARABLE);
            let not = writer.choices.pick(&["", "", "NOT "]);
            match form {
                0 => format!("{} {} {}", writer.column(scope, kind), writer.comparison(), writer.constant(kind)),
                1 | 2 => format!("{} {} {}", writer.value(scope, kind), writer.comparison(), writer.value(scope, kind)),
                3 => {
                    let term = writer.choices.pick_any(&scope.own);
                    format!("{} IS {not}NULL", term.map_or("NULL".to_owned(), |term| term.sql()))
                }
                4 => format!("({} OR {})", writer.condition(scope), writer.condition(scope)),
                5 => format!("{not}({} AND {})", writer.condition(scope), writer.condition(scope)),
                6 => {
                    let (value, low) = (writer.value(scope, kind), writer.constant(kind));
                    format!("{value} {not}BETWEEN {low} AND {}", writer.column(scope, kind))
                }
                7 => {
                    let (value, first) = (writer.value(scope, kind), writer.constant(kind));
                    let last = if writer.choices.one_in(4) { "NULL".to_owned() } else { writer.constant(kind) };
                    format!("{value} {not}IN ({first}, {last})")
                }
                8 => format!("{} {not}LIKE {}", writer.value(scope, Kind::Text), writer.pattern()),
                9 => format!(
                    "{} {} {}",
                    writer.column(scope, kind),
                    writer.null_safe_equality(),
                    writer.column(scope, kind)
                ),
                10 | 11 => format!("{not}EXISTS ({})", writer.query(scope, Shape::Kinds(&[kind])).sql),
                12 | 13 => {
                    let (value, operator) = (writer.value(scope, kind), writer.membership());
                    format!("{value} {operator} ({})", writer.query(scope, Shape::List(kind)).sql)
                }
                _ => format!("{} {} 0", writer.hazard(scope), writer.comparison()),
            }
        })
    }

    fn comparison(&mut self) -> &'static str {
        self.choices.pick(&["=", "<>", ">", "<=", ">=", "<", "="])
    }

    fn null_safe_equality(&self) -> &'static str {
        if self.dialect.is_mysql_family() { "<=>" } else { "IS NOT DISTINCT FROM" }
    }

    fn membership(&mut self) -> &'static str {
        let operator = self.choices.pick(&["IN", "NOT IN", "IN", "= ANY", "> ALL", "<= ANY"]);
        if self.dialect == Dialect::Sqlite && !operator.ends_with("IN") { "IN" } else { operator }
    }

    fn pattern(&mut self) -> String {
        match self.choices.pick(&["'%'", "'b%'", "'%@%'", "'_s%'", "'***%'", ""]) {
            // PostgreSQL minds the last backslash only in a text that matches up to it.
            "" if self.dialect == Dialect::Postgres => format!("'{POISON_TEXT}\\'"),
            "" => format!("'{POISON_TEXT}%'"),
            pattern => pattern.to_owned(),
        }
    }
}
