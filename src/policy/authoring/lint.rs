//! Rules that do nothing, and data that looks as if it should not be open.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Catalogs, Note, accesses};
use crate::catalog::{Catalog, TableId, TableKind};
use crate::grant::Grant;
use crate::guard::Values;
use crate::mask::Mask;
use crate::policy::file::Rules;
use crate::policy::names::{self, Purpose};
use crate::policy::{Access, Mistake, Notice, Policy, Resolution, resolve, sensitive};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// What the rules hide or withhold beyond their letter.
    pub notes: Vec<Note>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub role: String,
    pub database: String,
    #[serde(flatten)]
    pub mistake: Mistake,
}

pub(super) type ColumnId = (TableId, usize);

pub fn lint(policy: &Policy, catalogs: &Catalogs, attributes: &Values) -> Report {
    let mut report = Report::default();
    for (role, access, catalog) in accesses(policy, catalogs) {
        let mut found: Vec<_> = dead_rules(access, catalog).map(|mistake| ("dead_rule", mistake)).collect();
        match access.resolve_for_anyone(catalog, attributes) {
            Err(closed) => found.extend(closed.detail.0.into_iter().map(|mistake| ("policy_error", mistake))),
            Ok(Resolution { grant, notices }) => {
                for notice in notices {
                    match notice {
                        Notice::Unmatched(mistake) => found.push(("dead_rule", mistake)),
                        notice => report.notes.push(Note::new(access, notice.to_string())),
                    }
                }
                report.notes.extend(named_roads(access, &grant));
                found.extend(open_columns(access, &grant));
                let unfit = policy.unfit_principals(access, catalog);
                found.extend(unfit.into_iter().map(|mistake| ("policy_error", mistake)));
                let refused = policy.refused_queries(role, &access.database, &grant);
                found.extend(refused.into_iter().map(|mistake| ("refused_query", mistake)));
            }
        }
        found.sort_by_key(|(_, mistake)| mistake.line);
        report.findings.extend(found.into_iter().map(|(code, mistake)| Finding {
            code,
            role: access.role.clone(),
            database: access.database.clone(),
            mistake,
        }));
    }
    report
}

/// Those that resolution lets pass in silence.
fn dead_rules(access: &Access, catalog: &Catalog) -> impl Iterator<Item = Mistake> {
    let denied: BTreeSet<_> =
        access.rules.deny.iter().flat_map(|name| names::tables(catalog, name, Purpose::Protect)).collect();
    access.rules.names().filter_map(move |(setting, name)| {
        let is_judged_here = names::has_wildcard(name) || setting == "reviewed";
        let fault = if Rules::names_columns(setting) {
            (is_judged_here && names::columns(catalog, name).is_empty()).then_some("matches no column")
        } else {
            let purpose = if setting == "allow" { Purpose::Grant } else { Purpose::Protect };
            match names::tables(catalog, name, purpose).as_slice() {
                [] => is_judged_here.then_some("matches no table"),
                tables => {
                    (setting == "allow" && tables.iter().all(|id| denied.contains(id))).then_some("is undone by deny")
                }
            }
        };
        Some(access.mistake(setting, name, format!("{setting} \"{name}\" {}", fault?)))
    })
}

fn reviewed(access: &Access, catalog: &Catalog) -> BTreeSet<ColumnId> {
    access.rules.reviewed.iter().flat_map(|name| names::columns(catalog, name)).collect()
}

/// No finding, since a name in `allow` is the operator's word.
fn named_roads(access: &Access, grant: &Grant) -> Vec<Note> {
    let (catalog, reviewed) = (grant.catalog(), reviewed(access, grant.catalog()));
    let is_unreviewed = |id: TableId| {
        let mut plain = grant.table(id).into_iter().flat_map(|table| &*table.columns).filter(|own| own.mask.is_none());
        plain.any(|column| !reviewed.contains(&(id, column.position)))
    };
    let note = |(id, road)| {
        let name = names::of_table(catalog, id);
        let remedy = format!("Give it rules of its own, or list \"{name}.*\" under reviewed");
        Note::new(access, format!("allow names {name}, though it {road}. {remedy}"))
    };
    access.named_roads(catalog).into_iter().filter(|(id, _)| is_unreviewed(*id)).map(note).collect()
}

fn open_columns(access: &Access, grant: &Grant) -> Vec<(&'static str, Mistake)> {
    let (catalog, reviewed) = (grant.catalog(), reviewed(access, grant.catalog()));
    let name_of = |(id, position): ColumnId| names::of_column(catalog, id, position);
    let finding = |code, message: String, remedy: String| {
        let hint = format!("{remedy}, or list it under reviewed if it is open on purpose.");
        (code, access.mistake("allow", "", message).hint(hint))
    };
    let sensitive = open_sensitive(grant).filter(|(column, _)| !reviewed.contains(column)).map(|(column, mask)| {
        let name = name_of(column);
        match mask {
            None => {
                finding("open_credential", format!("{name} looks like a credential, and is open"), "Hide it".into())
            }
            Some(mask) => finding(
                "open_personal_data",
                format!("{name} looks like personal data, and is open"),
                format!("Mask it with \"{mask}\""),
            ),
        }
    });
    let partners = open_partners(grant).into_iter().filter(|(_, open)| !reviewed.contains(open)).map(|(key, open)| {
        let message = format!("{} is protected, but its foreign-key partner {} is open", name_of(key), name_of(open));
        finding("open_key_partner", message, "Give both the hash mask, which keeps joins working".into())
    });
    sensitive.chain(partners).collect()
}

/// The plainly visible columns that look sensitive: personal data with the mask that suits it, credentials with none.
pub(super) fn open_sensitive(grant: &Grant) -> impl Iterator<Item = (ColumnId, Option<Mask>)> {
    let catalog = grant.catalog();
    let is_copy = |id| matches!(catalog.table(id).kind, TableKind::Partition | TableKind::Shadow);
    let granted = grant.tables().filter(move |table| !is_copy(table.id) || !has_granted_parent(grant, table.id));
    let plain = granted.flat_map(|table| {
        table.columns.iter().filter(|column| column.mask.is_none()).map(|column| (table.id, column.position))
    });
    plain.filter_map(move |(id, position)| {
        let (table, column) = (catalog.table(id), &catalog.table(id).columns[position]);
        if sensitive::is_credential(table, column) {
            return Some(((id, position), None));
        }
        let mask = sensitive::personal_mask(column).filter(|_| table.kind != TableKind::Virtual || !column.implicit)?;
        Some(((id, position), Some(if resolve::fits(mask, column, catalog.dialect) { mask } else { Mask::Redact })))
    })
}

fn has_granted_parent(grant: &Grant, id: TableId) -> bool {
    grant.catalog().table(id).parents.iter().any(|parent| grant.find(Some(&parent.schema), &parent.name).is_some())
}

/// Each protected key column with a column that holds the same values in the open.
pub(super) fn open_partners(grant: &Grant) -> BTreeSet<(ColumnId, ColumnId)> {
    let catalog = grant.catalog();
    let is_open = |(id, position): ColumnId| grant.table(id).is_some_and(|table| table.shows_plainly(position));
    let is_masked = |(id, position): ColumnId| {
        grant.table(id).and_then(|table| table.column(position)).is_some_and(|column| column.mask.is_some())
    };
    let mut pairs = BTreeSet::new();
    for table in grant.tables() {
        for key in &catalog.table(table.id).foreign_keys {
            let Some(target) = grant.find(Some(&key.target.schema), &key.target.name) else { continue };
            for (&position, name) in key.columns.iter().zip(&key.target_columns) {
                let Some(referred) = catalog.column(target.id, name).map(|found| (target.id, found)) else { continue };
                let referring = (table.id, position);
                if is_open(referring) && !is_open(referred) {
                    pairs.insert((referred, referring));
                } else if is_masked(referring) && is_open(referred) {
                    pairs.insert((referring, referred));
                }
            }
        }
    }
    pairs
}
