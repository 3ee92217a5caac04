//! Expressions that have a value.

use super::query::Shape;
use super::scope::{Kind, Scope};
use super::{DATES, DECIMALS, INTEGERS, POISON_INTEGER, POISON_TEXT, TEXTS, Writer};
use crate::dialect::Dialect;

impl Writer {
    pub(super) fn value(&mut self, scope: &Scope, kind: Kind) -> String {
        self.nested("value", 16, |writer, form| match (form, kind) {
            (4, _) => writer.constant(kind),
            (5 | 6 | 13.., Kind::Integer) if writer.is_gentle => writer.truth(&scope.without_windows()),
            (5 | 6 | 13.., _) if writer.is_gentle => writer.column(scope, kind),
            (5, _) => format!("coalesce({}, {})", writer.value(scope, kind), writer.value(scope, kind)),
            (6, _) => {
                let (condition, value) = (writer.condition(&scope.without_windows()), writer.value(scope, kind));
                let otherwise = writer.sometimes(2, |writer| format!(" ELSE {}", writer.value(scope, kind)));
                format!("CASE WHEN {condition} THEN {value}{} END", otherwise.unwrap_or_default())
            }
            (7 | 8, _) => format!("({})", writer.query(scope, Shape::Scalar(kind)).sql),
            (9..=12, _) if scope.allows_windows => writer.window(&scope.without_windows(), kind),
            (1..=3 | 9..=12, _) if scope.ungrouped.is_some() => writer.aggregate(scope, kind),
            (12, Kind::Integer) if !writer.is_gentle => writer.hazard(scope),
            (13.., Kind::Integer) => writer.arithmetic(scope),
            (13.., Kind::Text) => writer.text(scope),
            _ => writer.column(scope, kind),
        })
    }

    /// A constant where the scope has no such column.
    pub(super) fn column(&mut self, scope: &Scope, kind: Kind) -> String {
        let terms = if self.choices.one_in(3) && !scope.outer.is_empty() { &scope.outer } else { &scope.own };
        let term = self.choices.pick_any(terms.iter().filter(|term| term.column.kind == kind));
        let constant = self.constant(kind);
        term.map_or(constant, |term| term.sql())
    }

    pub(super) fn constant(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Integer | Kind::Other => self.choices.pick(&INTEGERS).to_owned(),
            Kind::Decimal => self.choices.pick(&DECIMALS).to_owned(),
            Kind::Text => format!("'{}'", self.choices.pick(&TEXTS)),
            Kind::Date if self.dialect == Dialect::Sqlite => format!("'{}'", self.choices.pick(&DATES)),
            Kind::Date => format!("DATE '{}'", self.choices.pick(&DATES)),
        }
    }

    /// A condition as a number.
    fn truth(&mut self, scope: &Scope) -> String {
        let condition = format!("({})", self.condition(scope));
        if self.dialect == Dialect::Postgres { self.integer(&condition) } else { condition }
    }

    fn arithmetic(&mut self, scope: &Scope) -> String {
        match self.choices.pick(&["+", "-", "% 3", "* 2", "negated", "length", "nullif"]) {
            "negated" => format!("-({})", self.value(scope, Kind::Integer)),
            "length" => format!("length({})", self.value(scope, Kind::Text)),
            "nullif" => format!("nullif({}, {})", self.value(scope, Kind::Integer), self.constant(Kind::Integer)),
            sign @ ("+" | "-") => {
                format!("{} {sign} {}", self.value(scope, Kind::Integer), self.value(scope, Kind::Integer))
            }
            operation => format!("({}) {operation}", self.value(scope, Kind::Integer)),
        }
    }

    fn text(&mut self, scope: &Scope) -> String {
        let sources = scope.own.iter().filter_map(|term| term.source.as_ref()).filter(|_| scope.ungrouped.is_none());
        match (self.choices.below(5), self.choices.pick_any(sources)) {
            (1, _) => format!("substr({}, 1, 4)", self.value(scope, Kind::Text)),
            (2, _) => format!("concat({}, {})", self.value(scope, Kind::Text), self.value(scope, Kind::Text)),
            (3, Some(source)) if self.dialect == Dialect::Postgres => format!("to_jsonb({source}.*)::text"),
            (4, Some(source)) if self.dialect == Dialect::Postgres => format!("ROW({source}.*)::text"),
            _ => format!("lower({})", self.value(scope, Kind::Text)),
        }
    }

    /// An integer expression that fails on poison, and on nothing else.
    pub(super) fn hazard(&mut self, scope: &Scope) -> String {
        let (number, text) = (self.column(scope, Kind::Integer), self.column(scope, Kind::Text));
        let poisoned = format!("CASE WHEN {text} LIKE '{POISON_TEXT}%' THEN {text} ELSE '1' END");
        let second_row = format!("(SELECT 1 UNION ALL SELECT 2 FROM (SELECT 1) one WHERE {number} = {POISON_INTEGER})");
        self.choices.pick(&match self.dialect {
            Dialect::Sqlite => [
                format!("sign(abs(-9223372036854775807 - ({number} = {POISON_INTEGER})))"),
                format!("length(json({poisoned}))"),
                format!("length(zeroblob(({number} = {POISON_INTEGER}) * 4000000000))"),
            ],
            Dialect::Postgres => {
                [format!("1 / ({number} - {POISON_INTEGER})"), format!("CAST({poisoned} AS integer)"), second_row]
            }
            Dialect::MySql | Dialect::MariaDb => [
                format!("sign(cot({number} - {POISON_INTEGER}))"),
                format!("({poisoned} = '1') + sign(exp(800 * ({poisoned} <> '1')))"),
                second_row,
            ],
        })
    }

    /// An aggregate that read only outer columns would belong to the outer query.
    pub(super) fn aggregate(&mut self, scope: &Scope, kind: Kind) -> String {
        let rows = Scope { own: scope.ungrouped.clone().unwrap_or_default(), ..Scope::default() };
        match (self.choices.below(6), kind) {
            (0 | 1, Kind::Integer) => "count(*)".to_owned(),
            (2, Kind::Integer) => {
                let counted = self.choices.pick(&Kind::COMPARABLE);
                format!("count({}{})", self.choices.pick(&["", "DISTINCT "]), self.value(&rows, counted))
            }
            (3, Kind::Integer) => {
                let sum = format!("sum({})", self.value(&rows, kind));
                self.integer(&sum)
            }
            (4, _) if !self.dialect.is_mysql_family() => {
                format!("max({}) FILTER (WHERE {})", self.value(&rows, kind), self.condition(&rows))
            }
            _ => format!("{}({})", self.choices.pick(&["min", "max"]), self.value(&rows, kind)),
        }
    }

    /// Only those that give the same for rows that tie.
    fn window(&mut self, scope: &Scope, kind: Kind) -> String {
        let call = match (self.choices.pick(&["min", "max", "rank", "dense_rank", "count", "sum"]), kind) {
            (name @ ("rank" | "dense_rank"), Kind::Integer) => format!("{name}()"),
            (name, Kind::Integer) | (name @ "min", _) => format!("{name}({})", self.value(scope, kind)),
            _ => format!("max({})", self.value(scope, kind)),
        };
        let clauses = ["PARTITION BY", "ORDER BY"].into_iter().filter_map(|words| {
            let terms = scope.own.iter().filter(|term| term.column.kind != Kind::Other);
            let term = self.sometimes(2, |writer| writer.choices.pick_any(terms))??;
            let factor = (term.column.kind == Kind::Integer)
                .then(|| self.sometimes(2, |writer| format!(" * ({})", writer.value(scope, Kind::Integer))));
            Some(format!("{words} {}{}", term.sql(), factor.flatten().unwrap_or_default()))
        });
        let mut clauses = clauses.collect::<Vec<_>>().join(" ");
        if self.dialect == Dialect::MariaDb && !clauses.contains("ORDER BY") {
            clauses += " ORDER BY NULL";
        }
        // Where one SELECT's windows sort differently, MariaDB's own rows can be wrong, and change from run to run.
        if let (Dialect::MariaDb, Some((first, _))) = (self.dialect, self.windows.first()) {
            clauses.clone_from(first);
        }
        let name = self.choices.one_in(3).then(|| format!("o{}", self.windows.len()));
        let window = format!("{call} OVER {}", name.clone().unwrap_or_else(|| format!("({clauses})")));
        self.windows.push((clauses, name));
        if kind == Kind::Integer { self.integer(&window) } else { window }
    }

    /// Sums are decimals on the servers, and MySQL's ranks are unsigned.
    fn integer(&self, number: &str) -> String {
        format!("CAST({number} AS {})", if self.dialect.is_mysql_family() { "signed" } else { "integer" })
    }
}
