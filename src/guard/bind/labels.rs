//! The labels that the engine would give the caller's own text. Subqueries need them as their columns' names.

use foldhash::HashSet;

use super::Binder;
use super::query::plain_name;
use crate::dialect::Dialect;
use crate::guard::tree::{
    Body, ColumnRef, Expr, Item, Literal, Operator, Origin, OutputId, Query, Stored, SubqueryKind,
};

const NO_NAME: &str = "?column?";
/// MySQL cuts a label that it makes up, and SQLite's would be as long as the SQL.
const LONGEST_LABEL: usize = 256;

/// PostgreSQL's `FigureColname`: a weak name gives way to the type of a cast around it.
enum Figured<'a> {
    None,
    Weak(&'a str),
    Strong(&'a str),
    Subquery(&'a Query),
}

impl Binder<'_> {
    /// Of an item with no alias that is not yet bound. `None` where it takes a subquery's, which is not known yet.
    pub(super) fn label(&self, item: &Item) -> Option<String> {
        let text = self.sql.get(item.text.clone()).unwrap_or_default();
        let label = match (self.dialect, plain_name(&item.expr)) {
            (Dialect::Postgres, _) => match figure(&item.expr) {
                Figured::None => NO_NAME,
                Figured::Weak(name) | Figured::Strong(name) => name,
                Figured::Subquery(_) => return None,
            },
            (_, Some(name)) => return Some(name.text.clone()),
            (Dialect::Sqlite, None) => match item.expr.bare() {
                Expr::Collate(inner, _) if self.scopes.len() > 1 || !self.withs.is_empty() => {
                    plain_name(inner).map_or(text, |name| &name.text)
                }
                _ => text,
            },
            (Dialect::MySql | Dialect::MariaDb, None) => mysql_literal_label(item.expr.bare()).unwrap_or(text),
        };
        Some(label[..label.floor_char_boundary(LONGEST_LABEL)].to_owned())
    }

    pub(super) fn subquery_label(&self, expr: &Expr) -> String {
        let Figured::Subquery(query) = figure(expr) else { return NO_NAME.to_owned() };
        match query.body.first() {
            Body::Select(select) => select.items.first().map_or(NO_NAME, |item| &self.outputs[item.output.0].label),
            _ => "column1",
        }
        .to_owned()
    }

    pub(super) fn values_label(&self, position: usize, value: &Expr) -> String {
        match (self.dialect, mysql_literal_label(value)) {
            (Dialect::MariaDb, Some(text)) => text.to_owned(),
            (Dialect::MySql, _) => format!("column_{position}"),
            _ => format!("column{}", position + 1),
        }
    }

    /// The names of a subquery's columns. SQLite tells namesakes apart: `id`, `id:1`.
    pub(super) fn distinct_labels(&self, outputs: &[OutputId]) -> Vec<String> {
        let labels = outputs.iter().map(|output| self.outputs[output.0].label.clone());
        if self.dialect != Dialect::Sqlite {
            return labels.collect();
        }
        let mut taken = HashSet::default();
        let mut next_suffix = foldhash::HashMap::<String, usize>::default();
        let distinct = |mut label: String| {
            while !taken.insert(label.to_ascii_lowercase()) {
                let numbered =
                    label.rsplit_once(':').filter(|(_, digits)| digits.bytes().all(|byte| byte.is_ascii_digit()));
                let stem = numbered.map_or(label.as_str(), |(stem, _)| stem);
                let suffix = next_suffix.entry(stem.to_ascii_lowercase()).or_default();
                *suffix += 1;
                label = format!("{stem}:{suffix}");
            }
            label
        };
        labels.map(distinct).collect()
    }

    /// In the outermost select list, SQLite spells a plain column as its table does, and MySQL one of a subquery.
    pub(super) fn relabel_results(&mut self, query: &Query) {
        let Body::Select(select) = query.body.first() else { return };
        for item in select.items.iter().filter(|item| item.alias.is_none()) {
            let is_respelt = |column: &ColumnRef| match self.dialect {
                Dialect::Sqlite => true,
                Dialect::Postgres => false,
                Dialect::MySql | Dialect::MariaDb => self.sources[column.source.0].origin == Origin::Derived,
            };
            if let Some(column) = item.expr.as_column().filter(is_respelt).map(|column| self.column_of(column)) {
                let label =
                    if matches!(column.stored, Stored::System(_)) { "rowid".to_owned() } else { column.name.clone() };
                self.outputs[item.output.0].label = label;
            }
        }
    }
}

fn mysql_literal_label(expr: &Expr) -> Option<&str> {
    let Expr::Literal(literal) = expr else { return None };
    let literal = if let Literal::Introduced(_, inner) = literal { inner } else { literal };
    match literal {
        Literal::Text(text) => Some(text.trim_start()),
        Literal::Number(digits) => Some(digits),
        Literal::Null => Some("NULL"),
        _ => None,
    }
}

fn figure(expr: &Expr) -> Figured<'_> {
    let or_weak = |inner, name| match inner {
        Figured::None | Figured::Weak(_) => Figured::Weak(name),
        strong => strong,
    };
    match expr {
        Expr::Name(path) | Expr::Star(path, _) => path.last().map_or(Figured::None, |name| Figured::Strong(&name.text)),
        Expr::Field(_, name) => Figured::Strong(&name.text),
        Expr::Nested(inner) | Expr::Collate(inner, _) | Expr::Element(inner, _) | Expr::Slice(inner, ..) => {
            figure(inner)
        }
        Expr::Cast(cast) => or_weak(figure(&cast.operand), &cast.target.label),
        Expr::Case(case) => or_weak(case.otherwise.as_ref().map_or(Figured::None, figure), "case"),
        Expr::Call(call) => Figured::Strong(match call.name() {
            "trim" if call.has_words("LEADING") => "ltrim",
            "trim" if call.has_words("TRAILING") => "rtrim",
            "trim" => "btrim",
            name => name,
        }),
        Expr::Literal(Literal::Introduced(..)) => Figured::Weak("bpchar"),
        Expr::Array(_) | Expr::Subquery(SubqueryKind::Array, _) => Figured::Strong("array"),
        Expr::Row(..) => Figured::Strong("row"),
        Expr::Subquery(SubqueryKind::Exists, _) => Figured::Strong("exists"),
        Expr::Subquery(SubqueryKind::Scalar, query) => Figured::Subquery(query),
        Expr::Binary(_, Operator::Words("AT TIME ZONE", _), _) => Figured::Strong("timezone"),
        Expr::Binary(_, Operator::Words("OVERLAPS", _), _) => Figured::Strong("overlaps"),
        Expr::Postfix(_, words) => match words.as_slice() {
            ["AT LOCAL"] => Figured::Strong("timezone"),
            ["IS", test] if test.ends_with("NORMALIZED") => Figured::Strong("is_normalized"),
            _ => Figured::None,
        },
        _ => Figured::None,
    }
}
