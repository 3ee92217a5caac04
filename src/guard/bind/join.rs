//! Joins. `USING` and `NATURAL` become ON conditions, so that the engine cannot match columns that the role lacks.

use super::Binder;
use super::scope::{Field, Namespace, Table};
use super::source::check_renaming;
use crate::catalog::TypeKind;
use crate::dialect::Dialect;
use crate::guard::fault::{Fault, until_fault};
use crate::guard::tree::{Alias, ChildMut, Expr, Join, JoinKind, Literal, Name, Operator, Relation, Shared};

/// The positions of two fields of one name, in the left and in the right namespace.
type Pair = (usize, usize);

impl Binder<'_> {
    /// Adds one namespace to the scope.
    pub(super) fn relation(&mut self, relation: &mut Relation) -> Result<(), Fault> {
        match relation {
            Relation::Source(source) => self.source(source),
            Relation::Join(join) => self.join(join),
            Relation::Group(inner, alias) => {
                let is_subquery =
                    self.dialect == Dialect::Sqlite && (alias.is_some() || !self.scope().parts.is_empty());
                self.relation(inner)?;
                if is_subquery {
                    self.shared_columns_first(inner);
                }
                if is_subquery && matches!(**inner, Relation::Join(_)) {
                    if let [first, .., last] = inner.sources()[..] {
                        self.scope().nested_joins.push(first.id..=last.id);
                    }
                    let own = self.scope().parts.len() - 1;
                    self.seeing_from(own, |binder| binder.late_conditions(inner, own == 0))?;
                }
                alias.as_ref().map_or(Ok(()), |alias| self.name_join(alias))
            }
        }
    }

    /// On SQLite ON is a part of WHERE, and sees all that WHERE sees. Joins that it reads as subqueries are bound already.
    pub(super) fn late_conditions(&mut self, relation: &mut Relation, is_first: bool) -> Result<(), Fault> {
        match relation {
            Relation::Group(inner, alias) if matches!(**inner, Relation::Join(_)) && (alias.is_some() || !is_first) => {
                Ok(())
            }
            Relation::Group(inner, _) => self.late_conditions(inner, is_first),
            Relation::Join(join) => {
                self.late_conditions(&mut join.left, is_first)?;
                self.late_conditions(&mut join.right, false)?;
                join.on.iter_mut().try_for_each(|condition| self.expr(condition))
            }
            Relation::Source(source) => until_fault(
                |visit| source.children_mut(visit),
                |child| if let ChildMut::Expr(argument) = child { self.expr(argument) } else { Ok(()) },
            ),
        }
    }

    /// SQLite reads a later join in parentheses as a subquery, in which the columns of each USING stand before those
    /// of the table to its left.
    fn shared_columns_first(&mut self, relation: &Relation) {
        let Relation::Join(join) = relation else { return };
        self.shared_columns_first(&join.left);
        let (Some(shared), Some(left)) = (&join.shared, join.left.sources().pop()) else { return };
        let names = match shared {
            Shared::Using(names, _) => names.iter().map(|name| name.text.clone()).collect(),
            Shared::Natural => self.natural_names(join),
        };
        let mut joined = self.scope().parts.pop().unwrap_or_default();
        let mut place = joined.fields.iter().position(|field| field.column.source >= left.id).unwrap_or_default();
        for name in names {
            let is_named = |field: &Field| self.dialect.same_name(self.field_name(field), &name);
            if let Some(found) = joined.fields.iter().position(is_named).filter(|&found| found >= place) {
                joined.fields[place..=found].rotate_right(1);
                place += 1;
            }
        }
        self.scope().parts.push(joined);
    }

    /// The USING that SQLite makes of a bound NATURAL join, in the order of the right side.
    fn natural_names(&self, join: &Join) -> Vec<String> {
        let right = |term: &Expr| if let Expr::Binary(_, _, right) = term { right.as_column() } else { None };
        let mut columns: Vec<_> = join.on.iter().flat_map(Expr::conjuncts).filter_map(right).collect();
        columns.sort_unstable_by_key(|column| (column.source, column.column));
        columns.into_iter().map(|column| self.column_of(column).name.clone()).collect()
    }

    fn name_join(&mut self, alias: &Alias) -> Result<(), Fault> {
        let mut joined = self.scope().parts.pop().unwrap_or_default();
        self.make_columns(joined.fields.len())?;
        check_renaming(&alias.columns, joined.fields.len())?;
        joined.fields.iter_mut().zip(&alias.columns).for_each(|(field, name)| field.renamed = Some(name.text.clone()));
        if self.dialect == Dialect::Postgres {
            (joined.tables, joined.index) = (Vec::new(), None);
        }
        joined.tables.push(Table::Join(alias.name.text.clone(), joined.fields.clone()));
        self.scope().parts.push(joined);
        Ok(())
    }

    fn join(&mut self, join: &mut Join) -> Result<(), Fault> {
        // MySQL turns a RIGHT JOIN round, and under USING or NATURAL its columns too.
        let is_turned = self.dialect == Dialect::MySql && join.kind == JoinKind::Right;
        let is_under_using = self.scope().is_under_using;
        self.scope().is_under_using |= join.shared.is_some();
        self.relation(&mut join.left)?;
        let unseen = self.scope().parts.pop_if(|_| is_turned);
        let place = self.scope().parts.len();
        self.relation(&mut join.right)?;
        self.scope().parts.splice(place..place, unseen);
        self.scope().is_under_using = is_under_using;
        let first = self.scope().parts.len() - 2;
        if let Some(condition) = join.on.as_mut().filter(|_| self.dialect != Dialect::Sqlite) {
            self.seeing_from(first, |binder| binder.expr(condition))?;
        }
        let pairs = join
            .shared
            .as_ref()
            .map(|shared| self.seeing_from(first, |binder| binder.pairs(shared, first)))
            .transpose()?;
        let mut right = self.scope().parts.pop().unwrap_or_default();
        let mut left = self.scope().parts.pop().unwrap_or_default();
        if let Some(pairs) = pairs {
            join.on = Some(self.equalities(&left, &right, &pairs, join)?);
            let merged = self.merge(&mut left, &mut right, pairs, join.kind);
            if let Some(Shared::Using(_, Some(alias))) = &join.shared {
                left.tables.push(Table::Join(alias.text.clone(), merged));
            }
        } else if is_turned && is_under_using {
            std::mem::swap(&mut left.fields, &mut right.fields);
        }
        left.fields.append(&mut right.fields);
        left.tables.append(&mut right.tables);
        self.index_tables(&mut left);
        self.scope().parts.push(left);
        Ok(())
    }

    fn pairs(&self, shared: &Shared, first: usize) -> Result<Vec<Pair>, Fault> {
        let parts = &self.scopes[self.scopes.len() - 1].parts;
        let (left, right) = (&parts[first], &parts[first + 1]);
        match shared {
            Shared::Using(names, _) => {
                let find =
                    |side, name: &Name| self.position_in(side, name, false)?.ok_or_else(|| self.not_shared(name));
                names.iter().map(|name| Ok((find(left, name)?, find(right, name)?))).collect()
            }
            Shared::Natural => {
                let mut pairs = Vec::new();
                for field in right.fields.iter().filter(|field| !self.column_of(field.column).implicit) {
                    let name = Name { text: self.field_name(field).to_owned(), ..Name::default() };
                    if let Some(position) = self.position_in(left, &name, true)? {
                        pairs.extend(self.position_in(right, &name, true)?.map(|own| (position, own)));
                    }
                }
                pairs.sort_unstable();
                Ok(pairs)
            }
        }
    }

    fn not_shared(&self, name: &Name) -> Fault {
        self.unknown_column(&[], name).hint("A column in USING must be in both tables. Otherwise join with ON.")
    }

    fn position_in(&self, side: &Namespace, name: &Name, shown_only: bool) -> Result<Option<usize>, Fault> {
        self.compare_names(side.fields.len())?;
        let mut matching = side.fields.iter().enumerate().filter(|(_, field)| {
            self.dialect.same_name(self.field_name(field), &name.text)
                && !(shown_only && self.column_of(field.column).implicit)
        });
        match (matching.next(), matching.next()) {
            // SQLite takes the leftmost.
            (Some((_, first)), Some((_, second))) if self.dialect != Dialect::Sqlite => {
                Err(self.ambiguous(name, [first.column, second.column]))
            }
            (found, _) => Ok(found.map(|(position, _)| position)),
        }
    }

    fn equalities(&mut self, left: &Namespace, right: &Namespace, pairs: &[Pair], join: &Join) -> Result<Expr, Fault> {
        let at = join.right.sources()[0].at;
        let mut terms = Vec::new();
        for &(in_left, in_right) in pairs {
            let (left, right) = (self.read(&left.fields[in_left], at)?, self.read(&right.fields[in_right], at)?);
            terms.push(Expr::binary(left, Operator::Symbol("=".to_owned(), at), right));
        }
        Ok(if terms.is_empty() { Expr::Literal(Literal::Boolean(true)) } else { Expr::And(terms) })
    }

    /// Makes one field of each pair, and puts the fields in the order of `*`. Returns the merged ones.
    fn merge(&self, left: &mut Namespace, right: &mut Namespace, mut pairs: Vec<Pair>, kind: JoinKind) -> Vec<Field> {
        // MySQL turns a RIGHT JOIN round, and orders the merged columns as its first table does.
        let is_turned = self.dialect.is_mysql_family() && kind == JoinKind::Right;
        if self.dialect.is_mysql_family() {
            pairs.sort_unstable_by_key(|&(in_left, in_right)| if is_turned { in_right } else { in_left });
        }
        let merged: Vec<Field> = pairs
            .iter()
            .map(|&(in_left, in_right)| self.merged(&left.fields[in_left], &right.fields[in_right], kind))
            .collect();
        remove(&mut right.fields, pairs.iter().map(|pair| pair.1));
        if self.dialect == Dialect::Sqlite {
            pairs.iter().zip(&merged).for_each(|(&(in_left, _), field)| left.fields[in_left] = field.clone());
            return merged;
        }
        remove(&mut left.fields, pairs.iter().map(|pair| pair.0));
        if is_turned {
            std::mem::swap(&mut left.fields, &mut right.fields);
        }
        left.fields.splice(..0, merged.iter().cloned());
        merged
    }

    /// On PostgreSQL a merged column has the type that both sides convert to.
    fn is_widened(&self, narrow: &Field, wide: &Field) -> bool {
        use TypeKind::{Date, Decimal, Float, Integer, Timestamp};
        let kind =
            |field: &Field| Some(self.table_column(field.column).filter(|_| self.dialect == Dialect::Postgres)?.kind);
        matches!(kind(narrow).zip(kind(wide)), Some((Integer, Decimal | Float) | (Decimal, Float) | (Date, Timestamp)))
    }

    fn merged(&self, left: &Field, right: &Field, kind: JoinKind) -> Field {
        match kind {
            JoinKind::Inner if self.is_widened(left, right) => {
                Field { renamed: Some(self.field_name(left).to_owned()), ..right.clone() }
            }
            // The other side is NULL wherever this one is, and only lends its type.
            JoinKind::Left if self.is_widened(left, right) => self.merged(left, right, JoinKind::Full),
            JoinKind::Right if self.is_widened(right, left) => self.merged(right, left, JoinKind::Full),
            JoinKind::Right if self.dialect.is_mysql_family() => right.clone(),
            JoinKind::Right => Field { renamed: Some(self.field_name(left).to_owned()), ..right.clone() },
            JoinKind::Full => {
                let fallbacks = left.fallbacks.iter().chain([&right.column]).chain(&right.fallbacks).copied().collect();
                Field { fallbacks, ..left.clone() }
            }
            JoinKind::Inner | JoinKind::Cross | JoinKind::Straight | JoinKind::Left => left.clone(),
        }
    }
}

fn remove(fields: &mut Vec<Field>, positions: impl Iterator<Item = usize>) {
    let mut kept = vec![true; fields.len()];
    positions.for_each(|position| kept[position] = false);
    let mut kept = kept.into_iter();
    fields.retain(|_| kept.next().unwrap_or(true));
}
