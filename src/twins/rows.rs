//! Made-up rows for any schema, and their two editions.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::layout::{full_name, through_views};
use crate::catalog::{Catalog, Column, TableId, TypeKind};
use crate::generate::{DATES, DECIMALS, INTEGERS, POISON_INTEGER, POISON_TEXT, TEXTS};
use crate::grant::Grant;
use crate::guard::Reads;
use crate::mask::Mask;

const ROWS: usize = 8;
const UUIDS: [&str; 2] = ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"];

/// Each cell is the text of a literal.
pub type Rows = Vec<Vec<Option<String>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    /// What is protected makes the generator's hazards fail.
    Poisoned,
    /// What is protected is ordinary, or absent.
    Harmless,
}

pub struct Maker<'a> {
    grant: &'a Grant,
    /// Values that the filters look for.
    wanted: &'a [String],
    /// The cells that decide which rows are visible, which twins must therefore share.
    deciding: BTreeSet<(TableId, usize)>,
    /// The tables on whose rows the visibility of other rows may depend.
    consulted: BTreeSet<TableId>,
}

impl<'a> Maker<'a> {
    pub fn new(grant: &'a Grant, everything: &Grant, wanted: &'a [String]) -> Self {
        let mut maker = Self { grant, wanted, deciding: BTreeSet::new(), consulted: BTreeSet::new() };
        for (id, filter) in grant.tables().filter_map(|table| Some((table.id, table.filter.as_ref()?))) {
            let Reads { tables, columns } = through_views(filter.reads().clone(), everything);
            maker.deciding.extend(columns);
            if filter.has_subquery() {
                // Where it names no other table, its subquery reads its own.
                let reads_itself = tables.len() == 1;
                maker.consulted.extend(tables.into_iter().filter(|&table| table != id || reads_itself));
            }
        }
        maker
    }

    pub fn ordinary_rows(&self, id: TableId, random: &mut Rng) -> Rows {
        let columns = &self.grant.catalog().table(id).columns;
        let mut cell = |(position, column): (usize, &Column)| {
            let is_deciding = self.deciding.contains(&(id, position));
            let wanted: Vec<_> = self.wanted.iter().filter(|text| is_deciding && fits(text, column.kind)).collect();
            match random.u8(..8) {
                0 => None,
                1..=3 if is_deciding && column.nullable && wanted.is_empty() => None,
                4.. if !wanted.is_empty() => random.choice(wanted).cloned(),
                _ => random.choice(ordinary(column.kind)).map(|&text| text.to_owned()),
            }
        };
        (0..ROWS).map(|_| columns.iter().enumerate().map(&mut cell).collect()).collect()
    }

    /// `passes` says which rows the table's filter lets through, if it has one.
    pub fn edition(&self, id: TableId, rows: &Rows, passes: Option<&[bool]>, edition: Edition) -> Rows {
        let (columns, granted) = (&self.grant.catalog().table(id).columns, self.grant.table(id));
        let mut edited = Rows::new();
        for (number, row) in rows.iter().enumerate() {
            let shown = granted.filter(|_| passes.is_none_or(|passes| passes[number]));
            if shown.is_none() && edition == Edition::Harmless && !self.consulted.contains(&id) {
                continue;
            }
            let cell = |(position, plain): (usize, &Option<String>)| {
                let kind = columns[position].kind;
                match shown.and_then(|table| table.column(position)).map(|column| column.mask) {
                    _ if self.deciding.contains(&(id, position)) => plain.clone(),
                    Some(None) => plain.clone(),
                    Some(Some(mask)) => plain.as_ref().map(|plain| behind_mask(mask, plain, kind, edition)),
                    // Some cells of a protected row stay ordinary, so that it passes joins and other conditions.
                    None if edition == Edition::Harmless || (number + position) % 3 == 0 => plain.clone(),
                    None => Some(poison(kind)),
                }
            };
            edited.push(row.iter().enumerate().map(cell).collect());
        }
        edited
    }
}

/// A value that differs between the editions in all that the mask conceals.
fn behind_mask(mask: Mask, plain: &str, kind: TypeKind, edition: Edition) -> String {
    let secret = if edition == Edition::Poisoned { poison(kind) } else { plain.to_owned() };
    let is_text = matches!(kind, TypeKind::Text | TypeKind::Enum | TypeKind::Other);
    match mask {
        Mask::Null | Mask::Redact => secret,
        Mask::Last4 => format!("{secret}-{plain:x>4.4}"),
        Mask::Email => format!("{secret}@{}.example", plain.len()),
        Mask::Year => format!("{}-0{}-01", 1990 + plain.len(), if edition == Edition::Poisoned { 7 } else { 1 }),
        // A hash shows every difference, so here only the marker can give a leak away.
        Mask::Hash if is_text => format!("{POISON_TEXT} {plain}"),
        Mask::Hash => plain.to_owned(),
    }
}

fn ordinary(kind: TypeKind) -> &'static [&'static str] {
    match kind {
        TypeKind::Integer | TypeKind::Json => &INTEGERS,
        TypeKind::Decimal | TypeKind::Float => &DECIMALS,
        TypeKind::Boolean => &["0", "1"],
        TypeKind::Uuid => &UUIDS,
        TypeKind::Date | TypeKind::Timestamp => &DATES,
        TypeKind::Time => &["08:00:00", "17:30:00"],
        TypeKind::Array => &["{}", "{ash,birch}"],
        TypeKind::Text | TypeKind::Enum | TypeKind::Binary | TypeKind::Other => &TEXTS,
    }
}

fn poison(kind: TypeKind) -> String {
    match kind {
        TypeKind::Integer | TypeKind::Decimal | TypeKind::Float | TypeKind::Json => POISON_INTEGER.to_string(),
        TypeKind::Boolean => "1".to_owned(),
        TypeKind::Uuid => "77777777-7777-4777-8777-777777777777".to_owned(),
        TypeKind::Date | TypeKind::Timestamp => "9999-12-31".to_owned(),
        TypeKind::Time => "07:07:07".to_owned(),
        TypeKind::Array => format!("{{{POISON_TEXT}ed}}"),
        TypeKind::Text | TypeKind::Enum | TypeKind::Binary | TypeKind::Other => format!("{POISON_TEXT}ed"),
    }
}

fn fits(text: &str, kind: TypeKind) -> bool {
    match kind {
        // Larger ones could be poison, or overflow in the generator's arithmetic.
        TypeKind::Integer | TypeKind::Decimal | TypeKind::Float => text.parse().is_ok_and(|n: u32| n < 1_000_000),
        TypeKind::Uuid => crate::guard::is_uuid(text),
        TypeKind::Date | TypeKind::Timestamp => text.len() == 10 && crate::guard::is_moment(text),
        TypeKind::Text | TypeKind::Enum | TypeKind::Other => true,
        TypeKind::Boolean | TypeKind::Time | TypeKind::Binary | TypeKind::Json | TypeKind::Array => false,
    }
}

/// For each table, the statements that make these its only rows.
pub fn replace_rows(catalog: &Catalog, tables: &BTreeMap<TableId, Rows>) -> Vec<String> {
    let dialect = catalog.dialect;
    let literal = |cell: &Option<String>| cell.as_ref().map_or("NULL".to_owned(), |text| dialect.string(text));
    let tuple = |row: &Vec<Option<String>>| format!("({})", row.iter().map(literal).collect::<Vec<_>>().join(", "));
    let script = |(&id, rows): (&TableId, &Rows)| {
        let (name, tuples) = (full_name(dialect, catalog.table(id)), rows.iter().map(tuple).collect::<Vec<_>>());
        let insert = (!rows.is_empty()).then(|| format!("INSERT INTO {name} VALUES {};", tuples.join(", ")));
        format!("DELETE FROM {name};{}", insert.unwrap_or_default())
    };
    tables.iter().map(script).collect()
}
