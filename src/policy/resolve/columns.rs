//! Columns that are hidden though no rule names them, and the mask that a column ends up with.

use foldhash::HashMap;

use super::marks::Marks;
use super::notice::Notice;
use crate::catalog::{Catalog, Column, TableId, TableKind, TypeKind};
use crate::dialect::Dialect;
use crate::guard;
use crate::mask::Mask;
use crate::policy::sensitive;

pub fn hide_credentials(catalog: &Catalog, marks: &mut [Marks<'_>]) -> Option<Notice> {
    let mut hidden = Vec::new();
    for (id, table) in catalog.entries() {
        for (position, column) in table.columns.iter().enumerate() {
            if sensitive::is_credential(table, column) {
                marks[id.0].hidden.insert(position);
                hidden.push(format!("{}.{}", catalog.shown_name(id), column.name));
            }
        }
    }
    (!hidden.is_empty()).then_some(Notice::Credentials(hidden))
}

/// Hides the columns that would show what a protected column or a filtered row holds.
pub fn hide_dependent(catalog: &Catalog, marks: &mut [Marks<'_>]) -> Option<Notice> {
    let mut hidden = Vec::new();
    for ((id, table), marks) in catalog.entries().zip(marks).filter(|(_, marks)| marks.is_governed()) {
        for position in generated_from_protected(catalog, id, marks) {
            if marks.hidden.insert(position) && marks.is_open() {
                hidden.push(format!("{}.{}", catalog.shown_name(id), table.columns[position].name));
            }
        }
        if table.kind == TableKind::Virtual {
            // These search every column, and rank by every row.
            marks.hidden.extend((0..table.columns.len()).filter(|&position| table.columns[position].implicit));
        }
    }
    (!hidden.is_empty()).then_some(Notice::Generated(hidden))
}

/// A partition or an inheritance child may compute a column in a way of its own.
fn generated_from_protected(catalog: &Catalog, id: TableId, marks: &Marks<'_>) -> Vec<usize> {
    let table = catalog.table(id);
    let mut pending: Vec<_> = marks.protected_columns().collect();
    if !marks.has_column_rule() {
        return Vec::new();
    }
    let mut found = Vec::new();
    // Case is ignored on every engine: a false match only hides more.
    let mut users_by_name: HashMap<String, Vec<usize>> = HashMap::default();
    let inherited = catalog.descendants(id).iter().flat_map(|&descendant| &catalog.table(descendant).columns);
    let inherited = inherited.filter(|column| column.generated.is_some());
    let inherited = inherited.filter_map(|column| Some((catalog.column(id, &column.name)?, column)));
    for (position, column) in table.columns.iter().enumerate().chain(inherited) {
        let Some(expression) = &column.generated else { continue };
        // A row's partition may follow from any column.
        let is_traceable =
            |names: &Vec<String>| !expression.trim().is_empty() && !names.iter().any(|name| name == "tableoid");
        match guard::names_in(expression, catalog.dialect).filter(is_traceable) {
            Some(names) => {
                names.iter().for_each(|name| users_by_name.entry(name.to_lowercase()).or_default().push(position));
            }
            None => found.push(position),
        }
    }
    pending.extend(&found);
    while let Some(input) = pending.pop() {
        let users = users_by_name.remove(&table.columns[input].name.to_lowercase()).unwrap_or_default();
        pending.extend(&users);
        found.extend(users.into_iter().filter(|&user| user != input));
    }
    found
}

/// The one mask that meets all of a column's rules, or a rule at fault and what is wrong.
pub fn mask_of<'rules>(
    column: &Column,
    masks: &[(Mask, &'rules str)],
    dialect: Dialect,
) -> Result<Mask, (&'rules str, String)> {
    let meets_all = |(mask, _): &&(Mask, &str)| masks.iter().all(|(other, _)| shows_no_more(*mask, *other));
    let Some(&(mask, rule)) = masks.iter().find(meets_all) else {
        let rules: Vec<_> = masks.iter().map(|(mask, rule)| format!("\"{rule}\" = \"{mask}\"")).collect();
        return Err((masks[0].1, format!("has masks that each show what another hides: {}", rules.join(", "))));
    };
    if fits(mask, column, dialect) {
        Ok(mask)
    } else {
        Err((
            rule,
            format!("is of type {}, which the {mask} mask does not fit; null and redact fit all", column.type_name),
        ))
    }
}

pub fn shows_no_more(mask: Mask, other: Mask) -> bool {
    mask == other || mask == Mask::Null || (mask == Mask::Redact && other != Mask::Null)
}

pub fn fits(mask: Mask, column: &Column, dialect: Dialect) -> bool {
    let sqlite_declares = |name: &str| dialect == Dialect::Sqlite && column.type_name.eq_ignore_ascii_case(name);
    let is_text = matches!(column.kind, TypeKind::Text | TypeKind::Enum);
    let fits_kind = match mask {
        Mask::Null | Mask::Redact => true,
        Mask::Last4 | Mask::Email => is_text,
        Mask::Hash => is_text || matches!(column.kind, TypeKind::Integer | TypeKind::Uuid),
        // SQLite has no date type, and its manual advises TEXT.
        Mask::Year => matches!(column.kind, TypeKind::Date | TypeKind::Timestamp) || sqlite_declares("text"),
    };
    fits_kind || sqlite_declares("") || sqlite_declares("any")
}
