//! PostgreSQL's records: whole rows, their fields, and what a function in FROM returns.
//!
//! PostgreSQL reads `(x).name` as the call `name(x)` where `x` has no such field. So a field is accepted only of a
//! value that is taken to be a record that has it. That guess can be misled, as by `unnest(t)` where `t` has a column
//! `unnest`, so the printer has the engine make sure that it is a record.

use std::ops::Range;
use std::sync::Arc;

use super::Binder;
use super::missing::did_you_mean;
use super::scope::Table;
use crate::catalog::{Column, QualifiedName, Routine};
use crate::guard::dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Body, Call, Expr, Name, Origin, Record, SourceColumn, SourceId, Stored, SubqueryKind};
use crate::refusal::{Code, excerpt};
use crate::suggest::closest;

type Fields = Arc<[(String, Option<Record>)]>;

/// These return the type of their first argument, of its elements, or an array of it.
#[rustfmt::skip]
const POLYMORPHIC: &[&str] = &[
    "unnest", "array_agg", "nullif", "json_populate_record", "jsonb_populate_record",
    "json_populate_recordset", "jsonb_populate_recordset", "populate_record", "first_value", "last_value", "nth_value",
    "lag", "lead", "any_value", "min", "max", "trim_array", "array_reverse", "array_sort", "array_fill",
];
/// These return the type that all of their arguments have, or an array of it.
#[rustfmt::skip]
const UNIFYING: &[&str] = &[
    "coalesce", "greatest", "least", "array_append", "array_prepend", "array_cat", "array_remove", "array_replace",
];

impl Binder<'_> {
    pub(super) fn whole_row(&mut self, qualifier: &[Name]) -> Result<Expr, Fault> {
        match self.find_table(qualifier)? {
            Some(&Table::Source(id)) => {
                // The printer looks for namesakes among its columns.
                if !std::mem::replace(&mut self.sources[id.0].whole_row, true) {
                    self.compare_names(self.sources[id.0].columns.len().saturating_pow(2))?;
                }
                Ok(Expr::WholeRow(id))
            }
            Some(Table::Join(..)) => Err(Fault::unsupported("the whole row of a join's alias", qualifier[0].at.0)),
            None => Err(self.unknown_qualifier(qualifier)),
        }
    }

    /// Binds an [`Expr::Field`].
    pub(super) fn field(&mut self, expr: &mut Expr) -> Result<(), Fault> {
        let Expr::Field(base, name) = expr else { return Ok(()) };
        if let Some(mut path) = self.table_behind(base)? {
            path.push(name.clone());
            *expr = self.resolve(&path)?;
            return Ok(());
        }
        self.expr(base)?;
        let fields = self.known_fields(base, name.at)?;
        // Were the guess of the record's type wrong, the engine would look for a function that takes any record.
        let may_be_function = name.text.starts_with("pg_") || self.catalog.routines_named(&name.text).next().is_some();
        let is_certain = base.as_column().is_some_and(|column| self.table_column(column).is_some());
        if fields.iter().any(|(own, _)| *own == name.text) && (is_certain || !may_be_function) {
            return Ok(());
        }
        let fault =
            Fault::new(Code::UnknownColumn, format!("the record has no field {}", excerpt(&name.text)), name.at.0);
        Err(match closest(&name.text, fields.iter().map(|(own, _)| own.as_str())) {
            Some(similar) if similar != name.text => fault.hint(did_you_mean(similar.to_owned())),
            _ => fault,
        })
    }

    /// The `t` of `(t)` or `(t.*)`, where it names a table and no column.
    fn table_behind(&mut self, base: &Expr) -> Result<Option<Vec<Name>>, Fault> {
        match base.bare() {
            Expr::Star(path, _) => Ok(Some(path.clone())),
            Expr::Name(path) if path.len() == 1 && self.find_table(path)?.is_some() => {
                for level in 0..self.scopes.len() {
                    if self.input_column(level, &path[0])?.is_some() {
                        return Ok(None);
                    }
                }
                Ok(Some(path.clone()))
            }
            _ => Ok(None),
        }
    }

    /// The names and values that `(record).*` stands for.
    pub(super) fn all_fields(&mut self, mut record: Expr, text: Range<usize>) -> Result<Vec<(String, Expr)>, Fault> {
        let at = At(text.start);
        if let Some(path) = self.table_behind(&record)? {
            return self.star(&path, at);
        }
        // Each field gets a copy that is bound by itself. This one only tells the fields.
        let unbound = record.clone();
        if record.has_subquery() {
            return Err(Fault::unsupported(".* after a subquery", at.0).hint("Put the subquery in FROM."));
        }
        self.expr(&mut record)?;
        let fields = self.known_fields(&record, at)?;
        self.make_columns(fields.len() * (1 + text.len() / 8))?;
        let select =
            |name: &String| Expr::Field(Box::new(unbound.clone()), Name { text: name.clone(), quote: None, at });
        Ok(fields.iter().map(|(name, _)| (name.clone(), select(name))).collect())
    }

    fn known_fields(&self, record: &Expr, at: At) -> Result<Fields, Fault> {
        let fields = self.record_of(record).and_then(|record| self.fields_in(record)).ok_or_else(|| {
            Fault::unsupported("a field of a value that is not known to be a record", at.0)
                .hint("Call functions as name(value), and read JSON with -> and ->>.")
        })?;
        self.compare_names(fields.len())?;
        Ok(fields)
    }

    fn fields_in(&self, record: Record) -> Option<Fields> {
        let columns: &[Column] = match record {
            Record::Fields(fields) => return Some(fields),
            Record::Row(source) => {
                let shown = self.sources[source.0].columns.iter().filter(|column| !column.implicit);
                return Some(shown.map(|column| (column.name.clone(), column.record.clone())).collect());
            }
            Record::Type(QualifiedName { schema, name }) => {
                match self.catalog.types.iter().find(|own| own.schema == schema && own.name == name) {
                    Some(own) => &own.fields,
                    None => &self.catalog.table(self.catalog.find(Some(&schema), &name)?).columns,
                }
            }
        };
        let field = |column: &Column| (column.name.to_string(), column.composite.as_deref().cloned().map(Record::Type));
        (!columns.is_empty()).then(|| columns.iter().map(field).collect())
    }

    /// Of a bound expression. Arrays are not told apart from their elements.
    pub(super) fn record_of(&self, expr: &Expr) -> Option<Record> {
        let named =
            |names: &mut dyn Iterator<Item = String>| Some(Record::Fields(names.map(|name| (name, None)).collect()));
        match expr {
            Expr::Column(column) => self.column_of(*column).record.clone(),
            Expr::WholeRow(source) => self.is_record(*source).then_some(Record::Row(*source)),
            Expr::Nested(inner) | Expr::Element(inner, _) | Expr::Slice(inner, ..) => self.record_of(inner),
            Expr::Array(items) => items.iter().find_map(|item| self.record_of(item)),
            Expr::Case(case) => {
                let mut results = case.branches.iter().map(|(_, result)| result).chain(&case.otherwise);
                results.find_map(|result| self.record_of(result))
            }
            Expr::Binary(left, operator, right) if operator.text() == "||" => {
                self.record_of(left).or_else(|| self.record_of(right))
            }
            Expr::Row(items, _) => named(&mut (1..=items.len()).map(|position| format!("f{position}"))),
            Expr::Field(base, name) => {
                self.fields_in(self.record_of(base)?)?.iter().find(|(own, _)| *own == name.text)?.1.clone()
            }
            Expr::Cast(cast) => match cast.target.path.as_slice() {
                [schema, name] if schema.text != "pg_catalog" => {
                    Some(Record::Type(QualifiedName { schema: schema.text.clone(), name: name.text.clone() }))
                }
                [_, name] if name.text == "record" => self.record_of(&cast.operand),
                _ => None,
            },
            Expr::Subquery(SubqueryKind::Scalar | SubqueryKind::Array, query) => match query.body.first() {
                Body::Select(select) => self.outputs[select.items.first()?.output.0].record.clone(),
                _ => None,
            },
            Expr::Call(call) => self.record_from(call),
            _ => None,
        }
    }

    /// The whole row of a function that returns plain values is such a value.
    fn is_record(&self, source: SourceId) -> bool {
        let source = &self.sources[source.0];
        source.origin != Origin::Function || source.columns.len() > 1
    }

    fn record_from(&self, call: &Call) -> Option<Record> {
        if POLYMORPHIC.contains(&call.name()) {
            return self.record_of(call.arguments().next()?);
        }
        if UNIFYING.contains(&call.name()) {
            return call.arguments().find_map(|argument| self.record_of(argument));
        }
        let names = self.result_names(call);
        (names.len() > 1).then(|| Record::Fields(names.into_iter().map(|name| (name, None)).collect()))
    }

    /// The names that a function gives its own result columns.
    fn result_names(&self, call: &Call) -> Vec<String> {
        match dialect::function(self.dialect, call.name()) {
            Some(builtin) => builtin.columns.iter().map(|&name| name.to_owned()).collect(),
            None => self.overloads(call).next().map_or_default(|routine| routine.columns.clone()),
        }
    }

    fn overloads<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a Routine> {
        let in_schema = |schema: &str| call.path.len() < 2 || call.path[call.path.len() - 2].text == schema;
        self.catalog.routines_named(call.name()).filter(move |routine| in_schema(&routine.schema))
    }

    /// Which overload the engine takes depends on types that we do not know, and a wrong guess would lose columns.
    pub(super) fn check_overloads(&self, call: &Call) -> Result<(), Fault> {
        let names = self.result_names(call);
        if dialect::function(self.dialect, call.name()).is_some()
            || self.overloads(call).all(|own| own.columns == names)
        {
            return Ok(());
        }
        Err(Fault::unsupported("a function in FROM whose overloads return different columns", call.at().0))
    }

    /// The columns of one call in FROM. `is_bare`: nothing else in this entry names or adds columns.
    pub(super) fn function_columns(&self, call: &Call, alias: Option<&Name>, is_bare: bool) -> Vec<SourceColumn> {
        let expanded = |record: Option<Record>| {
            let fields = self.fields_in(record?)?;
            let column = |(name, record): &(String, Option<Record>)| SourceColumn {
                record: record.clone(),
                ..SourceColumn::new(name, Stored::Fixed)
            };
            Some(fields.iter().map(column).collect::<Vec<_>>())
        };
        let is_unnest = call.name() == "unnest";
        if is_unnest && call.arguments().count() > 1 {
            let plain = || vec![SourceColumn::new("unnest", Stored::Fixed)];
            return call.arguments().flat_map(|array| expanded(self.record_of(array)).unwrap_or_else(plain)).collect();
        }
        if is_unnest && call.arguments().any(|argument| self.is_text_vector(argument)) {
            return ["lexeme", "positions", "weights"].map(|name| SourceColumn::new(name, Stored::Fixed)).into();
        }
        expanded(self.record_from(call)).unwrap_or_else(|| {
            let name = self
                .result_names(call)
                .pop()
                .unwrap_or_else(|| alias.map_or(call.name(), |alias| &alias.text).to_owned());
            vec![SourceColumn::new(name, if is_unnest && is_bare { Stored::Whole } else { Stored::Fixed })]
        })
    }

    fn is_text_vector(&self, expr: &Expr) -> bool {
        match expr.bare() {
            Expr::Call(call) => call.name().ends_with("to_tsvector") || matches!(call.name(), "setweight" | "strip"),
            Expr::Cast(cast) => cast.target.label == "tsvector" && !cast.target.array,
            Expr::Column(column) => self.table_column(*column).is_some_and(|column| column.type_name == "tsvector"),
            _ => false,
        }
    }
}
