//! WITH clauses: which CTE can see which, and the columns of recursive ones.

use std::borrow::Cow;

use foldhash::HashMap;

use super::Binder;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{Cte, CteId, CteInfo, Name, Output, OutputId, SourceColumn, With};
use crate::guard::with_stack;
use crate::refusal::{Code, excerpt};

pub struct WithScope {
    slots: Vec<Slot>,
    /// Each slot's position, by its folded name.
    positions: HashMap<String, usize>,
    recursive: bool,
    /// How many of the slots can be named just now.
    visible: usize,
    /// How many scopes enclose the clause.
    scopes: usize,
}

struct Slot {
    id: CteId,
    /// Taken out while it is being bound.
    cte: Option<Cte>,
    is_bound: bool,
    has_columns: bool,
}

/// A CTE's columns are those of its first arm, so that later arms can read from it.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    with: usize,
    slot: usize,
    declared: &'a [Name],
}

impl Binder<'_> {
    pub(super) fn enter_with(&mut self, with: &mut With) -> Result<(), Fault> {
        let (mut slots, mut positions) = (Vec::new(), HashMap::default());
        for mut cte in with.ctes.drain(..) {
            self.compare_names(slots.len())?;
            if positions.insert(self.fold_cte_name(&cte.name.text).into_owned(), slots.len()).is_some() {
                return Err(Fault::syntax(format!("WITH defines {} twice", excerpt(&cte.name.text)), cte.name.at.0));
            }
            let added = cte.traversals.iter().flat_map(|traversal| [Some(&traversal.set), traversal.using.as_ref()]);
            let added = added
                .flatten()
                .map(|name| self.output(Output { label: name.text.clone(), named: true, record: None }))
                .collect();
            cte.id = CteId(self.ctes.len());
            self.ctes.push(CteInfo { name: cte.name.text.clone(), columns: Vec::new(), added });
            slots.push(Slot { id: cte.id, cte: Some(cte), is_bound: false, has_columns: false });
        }
        let count = slots.len();
        let scopes = self.scopes.len();
        self.withs.push(WithScope { slots, positions, recursive: with.recursive, visible: count, scopes });
        (0..count).try_for_each(|slot| self.bind_cte(self.withs.len() - 1, slot))
    }

    pub(super) fn leave_with(&mut self, with: &mut With) {
        with.ctes = self.withs.pop().into_iter().flat_map(|scope| scope.slots).filter_map(|slot| slot.cte).collect();
    }

    /// A CTE that is named before its turn is bound at once, in the scope of its own WITH.
    fn bind_cte(&mut self, with: usize, slot: usize) -> Result<(), Fault> {
        let entry = &mut self.withs[with].slots[slot];
        let Some(mut cte) = entry.cte.take_if(|_| !entry.is_bound) else { return Ok(()) };
        let inner_scopes = self.scopes.split_off(self.withs[with].scopes);
        let inner_withs = self.withs.split_off(with + 1);
        let scope = &mut self.withs[with];
        let in_sight = match (self.dialect, scope.recursive) {
            (Dialect::Sqlite, _) | (Dialect::Postgres | Dialect::MariaDb, true) => scope.slots.len(),
            (Dialect::MySql, true) => slot + 1,
            (_, false) => slot,
        };
        let visible = std::mem::replace(&mut scope.visible, in_sight);
        let head = Head { with, slot, declared: &cte.columns };
        // Only PostgreSQL lets the list be shorter than the result.
        if !cte.columns.is_empty() && self.dialect != Dialect::Postgres {
            self.publish(head, &[]);
        }
        let outputs = with_stack(self.depth, || self.query(&mut cte.query, Some(head)))?;
        self.publish(head, &outputs);
        self.check_traversals(&cte)?;
        let scope = &mut self.withs[with];
        (scope.visible, scope.slots[slot].is_bound, scope.slots[slot].cte) = (visible, true, Some(cte));
        self.withs.extend(inner_withs);
        self.scopes.extend(inner_scopes);
        Ok(())
    }

    pub(super) fn publish(&mut self, head: Head, outputs: &[OutputId]) {
        let slot = &mut self.withs[head.with].slots[head.slot];
        if std::mem::replace(&mut slot.has_columns, true) {
            return;
        }
        let id = slot.id;
        let mut labels = self.distinct_labels(outputs);
        labels.resize(labels.len().max(head.declared.len()), String::new());
        for (position, label) in labels.into_iter().enumerate() {
            let label = head.declared.get(position).map_or(label, |name| name.text.clone());
            let record = outputs.get(position).and_then(|output| self.outputs[output.0].record.clone());
            let output = self.output(Output { label, named: true, record });
            if outputs.get(position).is_some_and(|own| self.citext_outputs.contains(own)) {
                self.citext_outputs.insert(output);
            }
            self.ctes[id.0].columns.push(output);
        }
    }

    fn check_traversals(&self, cte: &Cte) -> Result<(), Fault> {
        let columns = &self.ctes[cte.id.0].columns;
        for name in cte.traversals.iter().flat_map(|traversal| &traversal.columns) {
            self.compare_names(columns.len())?;
            if !columns.iter().any(|output| self.outputs[output.0].label == name.text) {
                let message = format!("{} has no column {}", excerpt(&cte.name.text), excerpt(&name.text));
                return Err(Fault::new(Code::UnknownColumn, message, name.at.0));
            }
        }
        Ok(())
    }

    /// The innermost CTE of this name, and its columns.
    pub(super) fn find_cte(&mut self, name: &Name) -> Result<Option<(CteId, Vec<SourceColumn>)>, Fault> {
        self.compare_names(self.withs.iter().map(|scope| scope.visible).sum())?;
        let Some((with, slot)) = self.place_of_cte(&name.text) else { return Ok(None) };
        self.bind_cte(with, slot)?;
        let Slot { id, is_bound, has_columns, cte: _ } = self.withs[with].slots[slot];
        if !has_columns {
            let message = format!("the CTE {} is defined by itself", excerpt(&name.text));
            let hint = "Only what follows UNION may refer to the CTE. To read a table of that name, rename the CTE.";
            return Err(Fault::new(Code::UnknownTable, message, name.at.0).hint(hint));
        }
        let info = &self.ctes[id.0];
        let column = |output: &OutputId| self.column_from(*output, self.outputs[output.0].label.clone());
        let added = info.added.iter().map(|output| SourceColumn { implicit: !is_bound, ..column(output) });
        Ok(Some((id, info.columns.iter().map(column).chain(added).collect())))
    }

    /// The positions of the innermost WITH that shows a CTE of this name, and of its slot.
    pub(super) fn place_of_cte(&self, name: &str) -> Option<(usize, usize)> {
        self.withs.iter().enumerate().rev().find_map(|(with, scope)| {
            let slot = *scope.positions.get(&*self.fold_cte_name(name))?;
            (slot < scope.visible).then_some((with, slot))
        })
    }

    /// Equal for exactly the names that [`Self::same_cte_name`] holds to be the same.
    fn fold_cte_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.cte_names_keep_case() { name.into() } else { self.dialect.fold(name).into() }
    }

    pub(super) fn cte_names(&self) -> impl Iterator<Item = &str> {
        self.withs.iter().flat_map(|scope| &scope.slots[..scope.visible]).map(|slot| self.ctes[slot.id.0].name.as_str())
    }

    pub(super) fn same_cte_name(&self, left: &str, right: &str) -> bool {
        if self.cte_names_keep_case() { left == right } else { self.dialect.same_name(left, right) }
    }

    fn cte_names_keep_case(&self) -> bool {
        self.catalog.case_sensitive_tables && self.dialect != Dialect::MariaDb
    }
}
