//! Which conditions cannot fail, whatever the rows hold: comparisons of columns, constants and small arithmetic of one
//! type, and plain patterns.

use super::arithmetic::Bounded;
use crate::catalog::{Catalog, Column, TypeKind};
use crate::dialect::Dialect;
use crate::guard::tree::{
    Body, Bound, Call, ColumnRef, Definitions, Expr, Literal, Operator, Origin, Part, Query, Spelling, Stored,
    SubqueryKind,
};
use crate::guard::values::is_moment;
use crate::mask::Mask;

/// Longer ones can exhaust a matcher's stack, or SQLite's bound on the work of one match.
const LONGEST_PATTERN: usize = 200;
const CLOCKS: [&str; 5] = ["now", "current_date", "current_timestamp", "localtimestamp", "curdate"];

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub bound: &'a Bound,
    pub catalog: &'a Catalog,
    pub definitions: &'a Definitions<'a>,
}

/// A value whose evaluation cannot fail.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Null,
    Text(&'a str),
    Constant(TypeKind),
    Stored(&'a Column),
    /// A mask, a change of case, small arithmetic, or an aggregate that a subquery has computed. With the collation of
    /// the column that it comes from.
    Computed(TypeKind, Option<&'a str>),
}

impl<'a> Judge<'a> {
    /// Of the condition itself. What is inside its subqueries is judged apart.
    pub fn cannot_fail(self, condition: &'a Expr) -> bool {
        match condition.bare() {
            Expr::And(terms) | Expr::Or(terms) => terms.iter().all(|term| self.cannot_fail(term)),
            Expr::Prefix(Operator::Words("NOT", _), inner) => self.cannot_fail(inner),
            Expr::Binary(text, Operator::Words("LIKE" | "NOT LIKE" | "ILIKE" | "NOT ILIKE", _), pattern) => {
                // A pattern that ends in its escape character fails only once a row has matched up to there.
                let is_plain = |pattern: &str| pattern.len() <= LONGEST_PATTERN && !pattern.contains('\\');
                matches!(self.operand(pattern), Some(Operand::Text(pattern)) if is_plain(pattern))
                    && self.text_collation(text).is_some()
            }
            Expr::Binary(left, operator, right) => {
                !matches!(operator, Operator::Qualified(schema, _) if schema.text != "pg_catalog")
                    && operator.comparison().is_some()
                    && self.compares(left, [&**right])
            }
            Expr::Between { operand, low, high, .. } => {
                // MySQL converts all three to one character set.
                let are_converted =
                    self.catalog.dialect.is_mysql_family() && reads_a_column(low) && reads_a_column(high);
                self.compares(operand, [&**low, high]) && (!are_converted || self.compares(low, [&**high]))
            }
            Expr::InList { operand, list, .. } => self.compares(operand, list) && self.convert_safely(operand, list),
            Expr::InQuery { operand, query, .. } => only_item(query).is_some_and(|item| self.compares(operand, [item])),
            Expr::Subquery(SubqueryKind::Exists, _) => true,
            Expr::Postfix(operand, words) => match words.last() {
                Some(&("NULL" | "ISNULL" | "NOTNULL" | "NOT NULL")) => self.is_plain(operand),
                Some(&("TRUE" | "FALSE")) => self.is_truth(operand),
                _ => false,
            },
            other => self.is_truth(other),
        }
    }

    /// MySQL warns of text that it reads as a number. Its list of warnings can be filled until that one decides whether
    /// another, which we report, has room.
    fn is_truth(self, expr: &'a Expr) -> bool {
        match self.operand(expr) {
            None => false,
            Some(Operand::Null) => true,
            Some(_) if !self.catalog.dialect.is_mysql_family() => true,
            Some(Operand::Text(_)) => false,
            Some(Operand::Constant(kind) | Operand::Computed(kind, _) | Operand::Stored(&Column { kind, .. })) => {
                kind.is_number()
            }
        }
    }

    /// Whether it is a column or a constant.
    pub fn is_plain(self, expr: &'a Expr) -> bool {
        self.operand(expr).is_some()
    }

    /// Whether it is plain, and sorting or grouping by it cannot fail.
    pub fn can_sort(self, expr: &'a Expr) -> bool {
        self.compares(expr, [expr])
    }

    /// PostgreSQL reads `sum(t)` as `t.sum` where `t` is a record with such a field.
    pub fn is_surely_aggregate(self, call: &Call) -> bool {
        let mut may_hold_record = |expr: &Expr| match expr {
            Expr::Column(column) => {
                let stored = self.definitions.traced(*column).ok().and_then(|column| self.bound.table_column(column));
                let kind = stored.map(|(table, position)| self.catalog.table(table).columns[position].kind);
                matches!(kind, None | Some(TypeKind::Other | TypeKind::Array))
            }
            Expr::Call(call) => call.spelling != Spelling::Builtin,
            Expr::Cast(cast) => cast.target.path.first().is_some_and(|schema| schema.text != "pg_catalog"),
            _ => matches!(expr, Expr::WholeRow(_) | Expr::Subquery(..)),
        };
        let may_be_field = self.catalog.dialect == Dialect::Postgres
            && call.name() != "count"
            && matches!(call.parts.as_deref(), Some([Part::Expr(argument)]) if argument.any(&mut may_hold_record));
        call.aggregate && call.name() != "grouping" && !may_be_field
    }

    /// `None` unless it is text that can be searched. PostgreSQL refuses that under a nondeterministic collation, which
    /// the default never is.
    fn text_collation(self, expr: &'a Expr) -> Option<Option<&'a str>> {
        match self.operand(expr)? {
            Operand::Stored(Column { kind: TypeKind::Text, collation, .. }) => {
                (collation.is_none() || self.catalog.dialect != Dialect::Postgres).then_some(collation.as_deref())
            }
            Operand::Computed(TypeKind::Text, collation) => Some(collation),
            _ => None,
        }
    }

    fn compares(self, left: &'a Expr, others: impl IntoIterator<Item = &'a Expr>) -> bool {
        let Some(left) = self.operand(left) else { return false };
        others
            .into_iter()
            .all(|other| self.operand(other).is_some_and(|other| self.fits(left, other) || self.fits(other, left)))
    }

    /// The servers convert a list's items to one type and character set. PostgreSQL leaves out its own query's columns,
    /// but not those of an outer one.
    fn convert_safely(self, operand: &'a Expr, list: &'a [Expr]) -> bool {
        use TypeKind::Integer;
        let is_integer = |expr| {
            matches!(
                self.operand(expr),
                Some(Operand::Stored(Column { kind: Integer, .. }) | Operand::Constant(Integer))
            )
        };
        let stored_type = |item: &Expr| self.stored(item.as_column()?).map(|own| (&own.type_name, &own.collation));
        // PostgreSQL's dates go on for longer than its timestamps.
        let may_be_far = |item: &Expr| {
            matches!(item.bare(), Expr::Cast(cast) if matches!(cast.target.kind, TypeKind::Date | TypeKind::Timestamp)
                && !matches!(&cast.operand, Expr::Literal(Literal::Text(text)) if is_moment(text)))
        };
        self.catalog.dialect == Dialect::Sqlite
            || list.len() == 1
            || !list.iter().any(|item| reads_a_column(item) || may_be_far(item))
            || list.iter().chain([operand]).all(is_integer)
            || (matches!(self.operand(operand), Some(Operand::Text(_)))
                && list.iter().all(|item| stored_type(item).is_some() && stored_type(item) == stored_type(&list[0])))
    }

    fn fits(self, left: Operand, right: Operand) -> bool {
        use TypeKind::{Boolean, Date, Decimal, Enum, Float, Integer, Text, Timestamp, Uuid};
        let postgres = self.catalog.dialect == Dialect::Postgres;
        let kind = match left {
            Operand::Null => return true,
            // SQLite compares any two values.
            _ if self.catalog.dialect == Dialect::Sqlite => return true,
            Operand::Text(_) => Text,
            Operand::Constant(kind) | Operand::Computed(kind, _) => kind,
            Operand::Stored(column) => column.kind,
        };
        match (kind, left, right) {
            (TypeKind::Other | TypeKind::Array | TypeKind::Json, ..) => false,
            // PostgreSQL converts the string as it parses the query.
            (_, _, Operand::Text(_)) if postgres => true,
            (Text | Enum, _, Operand::Text(_)) => true,
            (Date | Timestamp, _, Operand::Text(text)) => is_moment(text),
            (Integer | Decimal, _, Operand::Text(text)) => text.parse::<i64>().is_ok(),
            (Integer | Decimal | Float, _, Operand::Constant(Integer | Decimal)) => true,
            (Integer, _, Operand::Constant(Boolean)) => !postgres,
            (Date | Timestamp, _, Operand::Constant(Date | Timestamp)) => true,
            (Boolean | Text | Uuid, _, Operand::Constant(other)) => kind == other,
            (Integer, _, Operand::Stored(Column { kind: Integer | Decimal, .. })) => true,
            (Integer | Decimal, _, Operand::Computed(Integer | Decimal, _)) => true,
            (Text, Operand::Computed(_, left), Operand::Computed(Text, right)) => left == right,
            (_, Operand::Stored(left), Operand::Stored(right)) => {
                kind == right.kind
                    && left.collation == right.collation
                    && (matches!(kind, Text | Decimal) || left.type_name == right.type_name)
            }
            _ => false,
        }
    }

    fn operand(self, expr: &'a Expr) -> Option<Operand<'a>> {
        match expr.bare() {
            Expr::Column(column) => self.column(*column),
            Expr::Literal(Literal::Null) => Some(Operand::Null),
            Expr::Literal(Literal::Text(text)) => Some(Operand::Text(text)),
            Expr::Call(call) if call.spelling == Spelling::Builtin && matches!(call.name(), "lower" | "upper") => {
                let Some([Part::Expr(text)]) = call.parts.as_deref() else { return None };
                if matches!(text, Expr::Literal(Literal::Text(_))) {
                    return Some(Operand::Constant(TypeKind::Text));
                }
                self.text_collation(text).map(|collation| Operand::Computed(TypeKind::Text, collation))
            }
            other => self
                .constant(other)
                .map(Operand::Constant)
                .or_else(|| Some(Operand::Computed(self.computed(other)?, None))),
        }
    }

    fn computed(self, expr: &'a Expr) -> Option<TypeKind> {
        if self.catalog.dialect != Dialect::Sqlite {
            return self.bounded(expr).map(|number| number.kind);
        }
        // SQLite casts any value, answers NULL to a division by zero, and goes on with floats after an overflow.
        let is_safe = match expr {
            Expr::Binary(left, Operator::Symbol(sign, _), right) => {
                matches!(sign.as_str(), "+" | "-" | "*" | "/" | "%") && self.is_plain(left) && self.is_plain(right)
            }
            Expr::Cast(cast) => self.is_plain(&cast.operand),
            _ => false,
        };
        is_safe.then_some(TypeKind::Other)
    }

    /// A subquery's result that neither fails to be computed nor to be read.
    fn aggregate(self, expr: &'a Expr) -> Option<TypeKind> {
        let Expr::Call(call) = expr.bare() else { return None };
        if !call.aggregate || call.spelling != Spelling::Builtin || call.filter.is_some() {
            return None;
        }
        let is_stored = |argument: &Expr| argument.as_column().and_then(|column| self.stored(column)).is_some();
        let number = || self.bounded(call.arguments().next().filter(|argument| is_stored(argument))?);
        match call.name() {
            "count" if call.arguments().all(|argument| is_stored(argument) && self.can_sort(argument)) => {
                Some(TypeKind::Integer)
            }
            "min" | "max" => number().map(|number| number.kind),
            // SQLite's sum overflows.
            "sum" | "avg" if self.catalog.dialect != Dialect::Sqlite => {
                number().filter(Bounded::can_be_summed).map(|_| TypeKind::Decimal)
            }
            _ => None,
        }
    }

    /// The table's column that is read as it is stored.
    pub fn stored(self, reference: ColumnRef) -> Option<&'a Column> {
        match self.table_column(self.definitions.traced(reference).ok()?)? {
            Operand::Stored(column) => Some(column),
            _ => None,
        }
    }

    fn column(self, reference: ColumnRef) -> Option<Operand<'a>> {
        match self.definitions.traced(reference) {
            Ok(reference) => self.table_column(reference),
            Err(expr) => Some(Operand::Computed(self.aggregate(expr)?, None)),
        }
    }

    fn table_column(self, reference: ColumnRef) -> Option<Operand<'a>> {
        let Origin::Table(id) = self.bound.source(reference.source).origin else { return None };
        let table = self.catalog.table(id);
        let Stored::Table { position, mask } = self.bound.column(reference).stored else { return None };
        let column =
            Some(&table.columns[position]).filter(|column| self.catalog.is_stored(id) && column.generated.is_none())?;
        let collation = column.collation.as_deref();
        Some(match mask {
            None => Operand::Stored(column),
            Some(Mask::Null) => Operand::Computed(column.kind, collation),
            Some(Mask::Year) => Operand::Computed(TypeKind::Integer, None),
            Some(Mask::Redact | Mask::Last4 | Mask::Email | Mask::Hash) => Operand::Computed(TypeKind::Text, collation),
        })
    }

    /// A constant that fails does so only once a row reaches it, which tells that the row exists. So these too are few.
    pub fn constant(self, expr: &Expr) -> Option<TypeKind> {
        let is_text = |expr: &Expr| matches!(expr, Expr::Literal(Literal::Text(_)));
        match expr.bare() {
            Expr::Literal(Literal::Boolean(_)) => Some(TypeKind::Boolean),
            Expr::Literal(Literal::Number(digits)) => {
                let is_plain = digits.len() <= 20 && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
                is_plain.then_some(if digits.contains('.') { TypeKind::Decimal } else { TypeKind::Integer })
            }
            Expr::Prefix(Operator::Symbol(sign, _), inner)
                if sign == "-" && matches!(**inner, Expr::Literal(Literal::Number(_))) =>
            {
                self.constant(inner)
            }
            Expr::Cast(cast) if is_text(&cast.operand) && cast.target.modifiers.is_empty() => {
                let is_date = matches!((&cast.operand, cast.target.kind), (Expr::Literal(Literal::Text(text)), TypeKind::Date | TypeKind::Timestamp) if is_moment(text));
                let is_builtin = cast.target.path.first().is_none_or(|schema| schema.text == "pg_catalog");
                (is_date || (is_builtin && !self.catalog.dialect.is_mysql_family())).then_some(cast.target.kind)
            }
            Expr::Call(call) if call.over.is_some() || call.spelling != Spelling::Builtin => None,
            Expr::Call(call) if CLOCKS.contains(&call.name()) && call.arguments().next().is_none() => {
                Some(TypeKind::Timestamp)
            }
            // These answer NULL to what they cannot read.
            Expr::Call(call)
                if self.catalog.dialect == Dialect::Sqlite && matches!(call.name(), "date" | "datetime") =>
            {
                call.arguments().all(is_text).then_some(TypeKind::Text)
            }
            Expr::Binary(left, Operator::Symbol(sign, _), right) if sign == "+" || sign == "-" => {
                let is_small = |expr: &Expr| expr.as_count().is_some_and(|number| number < 1 << 30);
                if is_small(left) && is_small(right) && sign == "+" {
                    return Some(TypeKind::Integer);
                }
                let is_clock = matches!(left.bare(), Expr::Call(_)) && self.constant(left) == Some(TypeKind::Timestamp);
                (is_clock && is_short_interval(right)).then_some(TypeKind::Timestamp)
            }
            _ => None,
        }
    }
}

/// At most 999 of a unit up to a year, which no date near today overflows by.
fn is_short_interval(expr: &Expr) -> bool {
    const UNITS: [&str; 7] = ["second", "minute", "hour", "day", "week", "month", "year"];
    let is_short = |amount: &str| amount.parse::<u16>().is_ok_and(|amount| amount < 1000);
    match expr.bare() {
        Expr::Interval(amount, _) => amount.as_count().is_some_and(|amount| amount < 1000),
        Expr::Cast(cast) if cast.target.label == "interval" => match &cast.operand {
            Expr::Literal(Literal::Text(text)) => match text.split_once(' ') {
                Some((amount, unit)) => {
                    is_short(amount) && UNITS.contains(&unit.to_ascii_lowercase().trim_end_matches('s'))
                }
                None => is_short(text),
            },
            _ => false,
        },
        _ => false,
    }
}

fn reads_a_column(expr: &Expr) -> bool {
    expr.any(&mut |inner| matches!(inner, Expr::Column(_)))
}

fn only_item(query: &Query) -> Option<&Expr> {
    match &query.body {
        Body::Select(select) if select.items.len() == 1 => Some(&select.items[0].expr),
        _ => None,
    }
}
