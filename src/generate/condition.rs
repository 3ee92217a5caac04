//! Conditions.

use super::query::Shape;
use super::scope::{Kind, Scope};
use super::{POISON_INTEGER, POISON_TEXT, Writer};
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
                2 if kind == Kind::Integer && !writer.is_gentle => writer.sum_beside_a_limit(scope),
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
                    let last = match writer.choices.below(4) {
                        0 => "NULL".to_owned(),
                        1 => writer.column(scope, kind),
                        _ => writer.constant(kind),
                    };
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
                _ if writer.is_gentle => format!("EXISTS ({})", writer.query(scope, Shape::Kinds(&[kind])).sql),
                _ => format!("{} {} 0", writer.hazard(scope), writer.comparison()),
            }
        })
    }

    /// A planner may compute with the constant in the column's place, and then overflows on poison, or in a filter.
    fn sum_beside_a_limit(&mut self, scope: &Scope) -> String {
        // The remainder keeps poison as it is, and makes 0 of this, which may stand in for the other column too.
        const MODULUS: i64 = 10_000_000;
        const NEAR_THE_LIMIT: i64 = i64::MAX - i64::MAX % MODULUS;
        // MySQL and MariaDB read the row that a key names before any filter runs.
        let keys = scope.own.iter().filter(|term| term.column.is_key && term.column.kind == Kind::Integer);
        let key = self
            .choices
            .pick_any(keys.filter(|term| term.source.is_some() && self.dialect.is_mysql_family()))
            .filter(|_| !self.choices.one_in(4));
        let mut row = Scope { own: scope.own.clone(), ..Scope::default() };
        row.own.retain(|term| key.is_none_or(|key| term.source == key.source && !term.column.is_key));
        let equated = self.column(&row, Kind::Integer);
        row.own.retain(|term| term.sql() != equated);
        let other = self.column(&row, Kind::Integer);
        let (limit, sign) = self.choices.pick(&[(NEAR_THE_LIMIT, "+"), (-NEAR_THE_LIMIT, "-")]);
        let mut terms = vec![format!("{equated} = {limit}")];
        if !self.choices.one_in(4) {
            terms.insert(self.choices.below(2), format!("{equated} {sign} {other} % {MODULUS} <> 0"));
        }
        terms.extend(key.map(|key| format!("{} = {POISON_INTEGER}", key.sql())));
        format!("({})", terms.join(" AND "))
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
