//! Fills in the `:name` of row filters and saved queries, as literals. A value never becomes SQL.

use std::collections::BTreeMap;

use super::fault::{Fault, until_fault};
use super::tree::{
    Body, Bound, ChildMut, Expr, Literal, Name, Operator, Origin, Query, SourceInfo, Stored, SubqueryKind,
};
use crate::catalog::{Catalog, Column, TypeKind};
use crate::dialect::Dialect;
use crate::refusal::{Code, excerpt};

/// The value of a `:name` in a row filter or a saved query.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Fits any type. It stands in where a policy is checked and nobody has given a value.
    Null,
    Integer(i64),
    Number(f64),
    Boolean(bool),
    Text(String),
    /// From a command line: text, or whichever type it is compared with, if it spells exactly such a value.
    Untyped(String),
}

pub type Values = BTreeMap<String, Value>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// The operator has declared each parameter's type.
    AsGiven,
    /// Each must be of the type that it is compared with: MySQL would read `'acme'` as tenant 0.
    Exact,
}

/// These return one of their arguments.
const TRANSPARENT: [&str; 6] = ["coalesce", "ifnull", "nullif", "least", "greatest", "abs"];
const CHOICES: [&str; 2] = ["if", "iif"];
#[rustfmt::skip]
const TEXTUAL: [&str; 14] = [
    "lower", "upper", "trim", "ltrim", "rtrim", "concat", "concat_ws", "substr", "substring", "substring_index", "left",
    "right", "replace", "json_unquote",
];

/// What a value must be at its place.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Anything,
    Kind(TypeKind),
    Like(&'a Column),
    /// It is compared with something whose type we cannot tell.
    Unknown,
}

const TRUTH: Wanted = Wanted::Kind(TypeKind::Boolean);

impl Wanted<'_> {
    fn kind(self) -> TypeKind {
        match self {
            Self::Kind(kind) | Self::Like(&Column { kind, .. }) => kind,
            Self::Anything | Self::Unknown => TypeKind::Other,
        }
    }
}

struct Filler<'a> {
    catalog: &'a Catalog,
    sources: &'a [SourceInfo],
    values: &'a Values,
    fit: Fit,
}

pub fn fill(bound: &mut Bound, catalog: &Catalog, values: &Values, fit: Fit) -> Result<(), Fault> {
    Filler { catalog, sources: &bound.sources, values, fit }.child(ChildMut::Query(&mut bound.query), Wanted::Anything)
}

impl<'a> Filler<'a> {
    fn child(&self, child: ChildMut, wanted: Wanted<'a>) -> Result<(), Fault> {
        match child {
            ChildMut::Query(query) => until_fault(|visit| query.children_mut(visit), |child| self.child(child, wanted)),
            ChildMut::Expr(expr) => {
                if let Expr::Parameter(name) = expr {
                    *expr = self.literal(name, wanted)?;
                    return Ok(());
                }
                if self.fit != Fit::Exact {
                    return until_fault(|visit| expr.children_mut(visit), |child| self.child(child, Wanted::Anything));
                }
                let inside = self.wanted_inside(expr, wanted);
                if let Expr::Case(case) = expr {
                    let mut tests = case.operand.iter_mut().chain(case.branches.iter_mut().map(|(test, _)| test));
                    tests.try_for_each(|test| self.child(ChildMut::Expr(test), inside))?;
                    let mut results = case.branches.iter_mut().map(|(_, result)| result).chain(&mut case.otherwise);
                    return results.try_for_each(|result| self.child(ChildMut::Expr(result), wanted));
                }
                // The first argument of IF is a condition, and the others are its result.
                let mut condition = matches!(expr, Expr::Call(call) if CHOICES.contains(&call.name())).then_some(TRUTH);
                until_fault(
                    |visit| expr.children_mut(visit),
                    |child| self.child(child, condition.take().unwrap_or(inside)),
                )
            }
        }
    }

    fn wanted_inside(&self, expr: &Expr, outside: Wanted<'a>) -> Wanted<'a> {
        match expr {
            Expr::Binary(left, operator, right) if operator.comparison().is_some() || operator.text() == "<=>" => {
                self.compared([&**left, right])
            }
            Expr::Binary(_, operator, _) | Expr::Prefix(operator, _) if self.is_arithmetic(operator) => {
                Wanted::Kind(TypeKind::Decimal)
            }
            Expr::Between { operand, low, high, .. } => self.compared([&**operand, low, high]),
            Expr::InList { operand, list, .. } => self.compared(std::iter::once(&**operand).chain(list)),
            Expr::InQuery { operand, query, .. } => self.compared(std::iter::once(&**operand).chain(first_item(query))),
            Expr::Case(case) if case.operand.is_some() => {
                self.compared(case.operand.iter().chain(case.branches.iter().map(|(value, _)| value)))
            }
            // MySQL would go on to read the text as a number.
            Expr::Cast(cast) if cast.target.kind == TypeKind::Text && outside.kind().is_number() => outside,
            Expr::Cast(cast) if cast.target.kind != TypeKind::Other => Wanted::Kind(cast.target.kind),
            Expr::And(_) | Expr::Or(_) | Expr::Case(_) | Expr::Prefix(Operator::Words("NOT", _), _) => TRUTH,
            Expr::Binary(_, Operator::Words("XOR", _), _) => TRUTH,
            Expr::Postfix(_, words) if matches!(words.last(), Some(&("TRUE" | "FALSE"))) => TRUTH,
            Expr::Call(call) if call.name() == "nullif" && matches!(outside, Wanted::Anything) => {
                let mut types = call.arguments().filter_map(|argument| self.type_of(argument));
                types.find(|wanted| matches!(wanted, Wanted::Like(_))).unwrap_or(outside)
            }
            Expr::Call(call) if !TRANSPARENT.contains(&call.name()) && !CHOICES.contains(&call.name()) => {
                Wanted::Anything
            }
            Expr::Binary(..) | Expr::Postfix(..) | Expr::Cast(_) | Expr::Quantified(..) => Wanted::Anything,
            _ => outside,
        }
    }

    /// The first operand is compared with each of the others. One that holds a value may take its type from that, so
    /// the rest decide where they can.
    fn compared<'e>(&self, operands: impl IntoIterator<Item = &'e Expr>) -> Wanted<'a> {
        let holds_value = |operand: &Expr| operand.any(&mut |inner| matches!(inner, Expr::Parameter(_)));
        let mut types: Vec<_> =
            operands.into_iter().map(|operand| (holds_value(operand), self.type_of(operand))).collect();
        if let Some(&(false, Some(first))) = types.first() {
            return first;
        }
        if types.iter().any(|(holds_value, wanted)| !holds_value && wanted.is_some()) {
            types.retain(|(holds_value, _)| !holds_value);
        }
        let (numbers, others): (Vec<_>, Vec<_>) =
            types.into_iter().filter_map(|(_, wanted)| wanted).partition(|wanted| wanted.kind().is_number());
        match (numbers.first(), others.iter().min_by_key(|wanted| wanted.kind() == TypeKind::Text)) {
            (Some(only), None) | (None, Some(only)) => *only,
            _ => Wanted::Unknown,
        }
    }

    /// PostgreSQL has these for dates and JSON too, and checks types itself.
    fn is_arithmetic(&self, operator: &Operator) -> bool {
        self.catalog.dialect != Dialect::Postgres
            && matches!(operator.text(), "+" | "-" | "*" | "/" | "%" | "DIV" | "MOD" | "&" | "|")
    }

    fn type_of(&self, expr: &Expr) -> Option<Wanted<'a>> {
        let kind = match expr.bare() {
            Expr::Column(column) => {
                let source = &self.sources[column.source.0];
                let (Origin::Table(table), Stored::Table { position, .. }) =
                    (source.origin, source.columns[column.column].stored)
                else {
                    return None;
                };
                return Some(Wanted::Like(&self.catalog.table(table).columns[position]));
            }
            Expr::Collate(inner, _) | Expr::Prefix(Operator::Words("BINARY", _), inner) => return self.type_of(inner),
            Expr::Subquery(SubqueryKind::Scalar | SubqueryKind::Any | SubqueryKind::All, query) => {
                return self.type_of(first_item(query)?);
            }
            Expr::Call(call) if TRANSPARENT.contains(&call.name()) => {
                return call.arguments().find_map(|inner| self.type_of(inner));
            }
            Expr::Call(call) if TEXTUAL.contains(&call.name()) => TypeKind::Text,
            Expr::Binary(_, operator, _) if self.is_arithmetic(operator) => TypeKind::Decimal,
            Expr::Binary(_, operator, _) if operator.text() == "||" => TypeKind::Text,
            Expr::Binary(_, operator, _) if operator.text() == "->>" && self.catalog.dialect != Dialect::Sqlite => {
                TypeKind::Text
            }
            Expr::Cast(cast) => cast.target.kind,
            Expr::Literal(Literal::Text(_)) => TypeKind::Text,
            Expr::Literal(Literal::Number(_)) => TypeKind::Decimal,
            Expr::Literal(Literal::Boolean(_)) => TypeKind::Boolean,
            _ => return None,
        };
        Some(Wanted::Kind(kind))
    }

    fn literal(&self, name: &Name, wanted: Wanted) -> Result<Expr, Fault> {
        let shown = excerpt(&name.text);
        let Some(value) = self.values.get(&name.text) else {
            return Err(match self.fit {
                Fit::Exact => Fault::new(Code::PolicyError, format!("the attribute {shown} is missing"), name.at.0),
                Fit::AsGiven => {
                    Fault::new(Code::Unsupported, format!("the placeholder :{shown} has no value"), name.at.0)
                        .hint("Write the value into the SQL.")
                }
            });
        };
        let fitted = match wanted {
            _ if *value == Value::Null => Some(value.clone()),
            Wanted::Anything => Some(value.clone()),
            Wanted::Kind(kind) => fitted(value, kind, &[], self.catalog.dialect),
            Wanted::Like(column) => fitted(value, column.kind, &column.enum_values, self.catalog.dialect),
            Wanted::Unknown => fitted(value, TypeKind::Other, &[], self.catalog.dialect),
        };
        fitted.and_then(as_expr).ok_or_else(|| {
            let code = if self.fit == Fit::Exact { Code::PolicyError } else { Code::InvalidArguments };
            let message = match wanted {
                Wanted::Anything => format!(":{shown} holds a NUL character or is not finite"),
                Wanted::Unknown => {
                    format!("the type that :{shown} is compared with is unclear; put a CAST around the other side")
                }
                Wanted::Kind(_) | Wanted::Like(_) => {
                    format!("the attribute {shown} does not fit the type that it is compared with")
                }
            };
            Fault::new(code, message, name.at.0)
        })
    }
}

fn first_item(query: &Query) -> Option<&Expr> {
    match query.body.first() {
        Body::Select(select) if select.items.len() == 1 => Some(&select.items[0].expr),
        _ => None,
    }
}

/// The value as one of `kind`, if it is exactly that.
fn fitted(value: &Value, kind: TypeKind, enum_values: &[String], dialect: Dialect) -> Option<Value> {
    let text = if let Value::Text(text) | Value::Untyped(text) = value { Some(text.as_str()) } else { None };
    let integer = text.and_then(|text| text.parse().ok().filter(|number: &i64| number.to_string() == text));
    let spelt = |holds: &dyn Fn(&str) -> bool| text.filter(|text| holds(text)).map(|text| Value::Text(text.to_owned()));
    match (kind, value) {
        (TypeKind::Integer | TypeKind::Decimal | TypeKind::Float, Value::Integer(_))
        | (TypeKind::Decimal | TypeKind::Float, Value::Number(_))
        | (TypeKind::Boolean, Value::Boolean(_)) => Some(value.clone()),
        // There a boolean column is an integer.
        (TypeKind::Integer, Value::Boolean(_)) | (TypeKind::Boolean, Value::Integer(0 | 1))
            if dialect != Dialect::Postgres =>
        {
            Some(value.clone())
        }
        (TypeKind::Integer, _) => integer.map(Value::Integer),
        (TypeKind::Decimal | TypeKind::Float, _) => integer.map(Value::Integer).or_else(|| {
            // A larger one would be printed with an exponent, and so be compared as a float.
            let is_exact = |number: &f64| number.abs() < 1e15 && Some(number.to_string().as_str()) == text;
            text?.parse().ok().filter(is_exact).map(Value::Number)
        }),
        (TypeKind::Boolean, _) => text?.parse().ok().map(Value::Boolean),
        (TypeKind::Enum, _) => spelt(&|text| enum_values.iter().any(|own| own == text)),
        (TypeKind::Uuid, _) => spelt(&is_uuid),
        (TypeKind::Date | TypeKind::Timestamp, _) => spelt(&is_moment),
        (TypeKind::Time, _) => spelt(&|text| text.parse::<jiff::civil::Time>().is_ok()),
        (TypeKind::Text | TypeKind::Binary | TypeKind::Json | TypeKind::Array, _) => spelt(&|_| true),
        // PostgreSQL refuses a value that does not fit. SQLite converts none, but a command line's `7` may be either.
        (TypeKind::Other, Value::Untyped(text)) if dialect == Dialect::Sqlite && text.parse::<f64>().is_ok() => None,
        (TypeKind::Other, _) => (!dialect.is_mysql_family()).then(|| value.clone()),
    }
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// `2024-01-31`, with a time of day or without.
pub fn is_moment(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && text.parse::<jiff::civil::DateTime>().is_ok()
}

fn as_expr(value: Value) -> Option<Expr> {
    let signed = |is_negative: bool, digits: String| {
        let number = Expr::number(digits);
        if is_negative { Expr::Nested(Box::new(Expr::Prefix(Operator::symbol("-"), Box::new(number)))) } else { number }
    };
    match value {
        Value::Null => Some(Expr::NULL),
        Value::Boolean(truth) => Some(Expr::Literal(Literal::Boolean(truth))),
        Value::Integer(number) => Some(signed(number < 0, number.unsigned_abs().to_string())),
        Value::Number(number) => number.is_finite().then(|| signed(number < 0.0, format!("{:?}", number.abs()))),
        Value::Text(text) | Value::Untyped(text) => {
            (!text.contains('\0')).then_some(Expr::Literal(Literal::Text(text)))
        }
    }
}
