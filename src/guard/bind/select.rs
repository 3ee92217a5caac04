//! One SELECT: its clauses in the order in which names come into view, and `*`.

use super::Binder;
use super::scope::{Aliases, Field, ResultColumn, Scope, Table};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Expr, Item, Name, Output, Select, SourceId};

impl Binder<'_> {
    /// Returns the SELECT's scope, which its ORDER BY still needs.
    pub(super) fn select(&mut self, select: &mut Select) -> Result<Scope, Fault> {
        let (sqlite, mysql) = (self.dialect == Dialect::Sqlite, self.dialect.is_mysql_family());
        self.scopes.push(Scope::default());
        select.from.iter_mut().try_for_each(|relation| self.relation(relation))?;
        self.items(select)?;

        self.scope().aliases = if sqlite { Aliases::AfterColumns } else { Aliases::Hidden };
        if sqlite {
            for (place, relation) in select.from.iter_mut().enumerate() {
                self.late_conditions(relation, place == 0)?;
            }
        }
        select.condition.iter_mut().try_for_each(|condition| self.expr(condition))?;

        self.scope().aliases = if sqlite || mysql { Aliases::AfterColumns } else { Aliases::Hidden };
        select.group_by.iter_mut().try_for_each(|term| self.group_term(term))?;
        select.distinct_on.iter_mut().try_for_each(|term| self.order_term(term))?;
        select.windows.iter_mut().try_for_each(|(_, window)| self.window(window))?;
        if mysql && select.having.is_some() {
            let scope = self.scope();
            let column =
                |term: &Expr| if let Expr::Position(at) = term { scope.results[*at].column } else { term.as_column() };
            scope.grouped = select.group_by.iter().filter_map(column).collect();
            scope.aliases = Aliases::BeforeColumns;
        }
        select.having.iter_mut().try_for_each(|condition| self.expr(condition))?;
        Ok(self.scopes.pop().unwrap_or_default())
    }

    fn items(&mut self, select: &mut Select) -> Result<(), Fault> {
        for item in std::mem::take(&mut select.items) {
            self.expand(item, &mut select.items)?;
        }
        // MySQL's windows may name an alias that comes later.
        for item in &mut select.items {
            let label = item.alias.as_ref().map_or_default(|alias| alias.text.clone());
            item.output = self.output(Output { label, ..Output::default() });
            let result = ResultColumn { output: item.output, is_aliased: item.alias.is_some(), column: None };
            self.scope().results.push(result);
        }
        for (position, item) in select.items.iter_mut().enumerate() {
            if self.dialect.is_mysql_family() {
                self.scope().aliases = Aliases::InSubqueries(position);
                let alias = item.alias.as_ref().filter(|_| matches!(item.expr.bare(), Expr::Name(_)));
                self.item_alias = alias.map(|alias| alias.text.clone());
            }
            let label = item.alias.is_none().then(|| self.label(item));
            self.expr(&mut item.expr)?;
            self.item_alias = None;
            if let Some(label) = label {
                self.outputs[item.output.0].label = label.unwrap_or_else(|| self.subquery_label(&item.expr));
            }
            self.outputs[item.output.0].record = self.record_of(&item.expr);
            if self.is_citext(&item.expr) {
                self.citext_outputs.insert(item.output);
            }
            self.scope().results[position].column = item.expr.as_column();
        }
        Ok(())
    }

    fn expand(&mut self, item: Item, items: &mut Vec<Item>) -> Result<(), Fault> {
        let columns = match item.expr {
            Expr::Star(qualifier, at) => self.star(&qualifier, at)?,
            Expr::AllFields(record) => self.all_fields(*record, item.text.clone())?,
            _ => {
                items.push(item);
                return Ok(());
            }
        };
        items.extend(columns.into_iter().map(|(text, expr)| Item {
            alias: Some(Name { text, ..Name::default() }),
            text: item.text.clone(),
            ..Item::of(expr)
        }));
        Ok(())
    }

    /// The names and values that `*` or `t.*` stands for.
    pub(super) fn star(&mut self, qualifier: &[Name], at: At) -> Result<Vec<(String, Expr)>, Fault> {
        let fields = if qualifier.is_empty() {
            self.scope().fields().cloned().collect()
        } else {
            self.qualified_star(qualifier)?
        };
        if qualifier.is_empty() && self.scope().parts.is_empty() {
            return Err(Fault::syntax("* needs a FROM clause", at.0));
        }
        self.make_named_columns(fields.len(), fields.iter().map(|field| self.field_name(field).len()).sum())?;
        let shown: Vec<Field> = fields.into_iter().filter(|field| !self.column_of(field.column).implicit).collect();
        shown.iter().map(|field| Ok((self.field_name(field).to_owned(), self.read(field, at)?))).collect()
    }

    fn qualified_star(&self, qualifier: &[Name]) -> Result<Vec<Field>, Fault> {
        let table = self.find_table(qualifier)?.ok_or_else(|| self.unknown_qualifier(qualifier))?;
        self.fields_of(table).into_iter().map(|field| self.numbered_in_nested_join(field)).collect()
    }

    /// In a join that SQLite reads as a subquery, only the first column of a name keeps it. The next is `name:1`.
    fn numbered_in_nested_join(&self, field: Field) -> Result<Field, Fault> {
        let Some(scope) = self.scopes.last() else { return Ok(field) };
        let own = field.column.source;
        let Some(join) = scope.nested_joins.iter().rfind(|join| join.contains(&own)) else { return Ok(field) };
        self.compare_names(scope.parts.iter().map(|part| part.fields.len()).sum())?;
        let name = self.field_name(&field);
        let is_named = |other: &str| self.dialect.same_name(other, name);
        let is_rival = |other: &&Field| join.contains(&other.column.source) && is_named(self.field_name(other));
        if scope.fields().find(is_rival).is_none_or(|first| first.column == field.column && first.fallbacks.is_empty())
        {
            return Ok(field);
        }
        let having_name = |before: usize| {
            let is_member = |id: &SourceId| join.contains(id) && id.0 < before;
            let has_name = |id: &SourceId| self.sources[id.0].columns.iter().any(|column| is_named(&column.name));
            scope.tables().filter(|table| matches!(table, Table::Source(id) if is_member(id) && has_name(id))).count()
        };
        // Each USING adds a column of the name.
        let shared = having_name(usize::MAX).saturating_sub(scope.fields().filter(is_rival).count());
        let number = (having_name(own.0) + shared).max(1);
        Ok(Field { renamed: Some(format!("{name}:{number}")), ..field })
    }
}
