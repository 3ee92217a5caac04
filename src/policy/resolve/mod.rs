//! From a role's rules and a database's schema to a [`Grant`].
//!
//! The rules are first marked on the tables that they name. Then each road around them is closed: generated columns,
//! partitions and inheritance, views and full-text tables. What is left is granted.

mod columns;
mod derived;
mod marks;
mod notice;
mod relatives;
#[cfg(test)]
mod tests;
mod unbound;

use std::cell::LazyCell;
use std::sync::Arc;

pub(super) use columns::{fits, shows_no_more};
use marks::{Allowed, Marks};
pub use notice::{Notice, Road};

use super::placeholders::placeholders;
use super::{Access, Mistake, PolicyError};
use crate::catalog::{Catalog, TableId};
use crate::grant::{Grant, GrantedColumn, GrantedTable};
use crate::guard::{RowFilter, Value, Values};
use crate::refusal::{Code, Refusal};

#[derive(Debug)]
pub struct Resolution {
    pub grant: Grant,
    /// For the operator's log. They name what the caller may not know of.
    pub notices: Vec<Notice>,
}

/// The rules do not fit the schema or the attributes, so the role may read nothing in this database.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Closed {
    /// For the caller: a `policy_error` that names no table or column.
    pub refusal: Box<Refusal>,
    /// For the operator.
    pub detail: PolicyError,
}

impl From<PolicyError> for Closed {
    fn from(detail: PolicyError) -> Self {
        let message = "the policy does not fit this database or this caller, so nothing can be read";
        let hint = "No other query will help. Ask the operator to look at the server's log.";
        Self { refusal: Box::new(Refusal::new(Code::PolicyError, message).hint(hint)), detail }
    }
}

impl Access {
    pub fn resolve(&self, catalog: &Arc<Catalog>, attributes: &Values) -> Result<Resolution, Closed> {
        let (mut notices, mut mistakes) = (Vec::new(), Vec::new());
        let mut marks = marks::mark(self, catalog, &mut mistakes, &mut notices);
        if self.hides_credentials {
            notices.extend(columns::hide_credentials(catalog, &mut marks));
        }
        notices.extend(columns::hide_dependent(catalog, &mut marks));
        relatives::withhold(catalog, &mut marks);
        derived::withhold(self, catalog, &mut marks);
        notices.extend(notice::of_withheld(catalog, &marks));
        notices.extend(notice::of_unreadable(catalog, &marks));

        // A filter is the operator's own SQL: what it calls need not be opened to the caller too.
        let everything = LazyCell::new(|| Grant::everything(Arc::clone(catalog), &["*".to_owned()]));
        let is_protected = |table: TableId, position| marks[table.0].protects(position);
        let mut tables = Vec::new();
        for (id, table) in catalog.entries().filter(|(id, _)| marks[id.0].is_open()) {
            let marks = &marks[id.0];
            let has_column_rule = marks.has_column_rule();
            let columns = self.visible_columns(catalog, id, marks, &mut mistakes);
            // MySQL shows a table without its columns to an account that may only delete from it.
            if columns.is_empty() && (!table.columns.is_empty() || catalog.dialect.is_mysql_family()) {
                continue;
            }
            let compile = |condition: &str| RowFilter::compile(condition, id, &everything, attributes, &is_protected);
            match self.filter(catalog.shown_name(id), marks, compile) {
                Ok(filter) => tables.push(GrantedTable { id, columns: columns.into(), filter, has_column_rule }),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        mistakes.truncate(marks::MOST_MISTAKES);
        let mut grant = Grant::new(Arc::clone(catalog), tables, &self.rules.functions);
        grant.may_protect_new_columns = self.may_protect_unknown_columns();
        Ok(PolicyError::unless(mistakes, Resolution { grant, notices })?)
    }

    /// For judging the rules themselves, with no caller at hand: each attribute that is not given has a stand-in.
    pub fn resolve_for_anyone(&self, catalog: &Arc<Catalog>, given: &Values) -> Result<Resolution, Closed> {
        let names = self.rules.filter.values().flat_map(|condition| placeholders(condition));
        let stand_ins = names.map(|name| (name.to_owned(), Value::Null));
        self.resolve(catalog, &stand_ins.chain(given.clone()).collect())
    }

    /// The relations that `allow` names, and that show rows or values which a rule protects elsewhere.
    pub fn named_roads(&self, catalog: &Arc<Catalog>) -> Vec<(TableId, Road)> {
        let mut marks = marks::mark(self, catalog, &mut Vec::new(), &mut Vec::new());
        let is_named = |marks: &Marks<'_>| marks.allowed == Allowed::ByName && marks.is_open();
        let named: Vec<_> = catalog.entries().map(|(id, _)| id).filter(|id| is_named(&marks[id.0])).collect();
        // To show a table that is merely not allowed is what a view is named for.
        for marks in &mut marks {
            (marks.allowed, marks.withheld) = (Allowed::ByWildcard, None);
        }
        columns::hide_dependent(catalog, &mut marks);
        relatives::withhold(catalog, &mut marks);
        derived::withhold(self, catalog, &mut marks);
        let road = |id: TableId| Some((id, marks[id.0].withheld.clone()?));
        let roads = named.into_iter().filter_map(road);
        roads.filter(|(_, road)| matches!(road, Road::Reads(_) | Road::SharesRows(_))).collect()
    }

    /// Whether a rule could hide or mask a column that the catalog lacks.
    fn may_protect_unknown_columns(&self) -> bool {
        let mut column_rules = self.rules.hide.iter().chain(self.rules.mask.keys());
        self.hides_credentials || !self.rules.only.is_empty() || column_rules.any(|rule| rule.contains(['*', '?']))
    }

    fn visible_columns(
        &self,
        catalog: &Catalog,
        id: TableId,
        marks: &Marks<'_>,
        mistakes: &mut Vec<Mistake>,
    ) -> Vec<GrantedColumn> {
        let mut visible = Vec::new();
        for (position, column) in catalog.table(id).columns.iter().enumerate() {
            if column.unreadable || marks.hidden.contains(&position) {
                continue;
            }
            let mask = marks.masks.get(&position).map(|masks| columns::mask_of(column, masks, catalog.dialect));
            match mask.transpose() {
                Ok(mask) => visible.push(GrantedColumn { position, mask }),
                Err((rule, fault)) => {
                    let message = format!("{}.{} {fault}", catalog.shown_name(id), column.name);
                    mistakes.push(self.mistake("mask", rule, message));
                }
            }
        }
        visible
    }

    /// A row is visible if it meets every filter that names its table.
    fn filter(
        &self,
        table: &str,
        marks: &Marks<'_>,
        compile: impl Fn(&str) -> Result<RowFilter, Refusal>,
    ) -> Result<Option<RowFilter>, Mistake> {
        let compile = |rule: &str, condition: &str| {
            compile(condition).map_err(|refusal| Mistake {
                hint: refusal.hint,
                ..self.mistake("filter", rule, format!("the filter on {table} cannot be used: {}", refusal.message))
            })
        };
        // Each is checked alone first, so that none can reach into the parentheses of another.
        let each = marks.filters.iter().map(|filter| compile(filter.rule, filter.condition));
        let mut each = each.collect::<Result<Vec<_>, _>>()?;
        if each.len() <= 1 {
            return Ok(each.pop());
        }
        let all: Vec<_> = marks.filters.iter().map(|filter| format!("({}\n)", filter.condition)).collect();
        compile(marks.filters[0].rule, &all.join(" AND ")).map(Some)
    }
}
