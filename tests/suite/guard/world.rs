//! A random policy on a small schema, with the rows of two twins and of the clean copy.

use std::sync::Arc;

use fastrand::Rng;
use sqlward::catalog::{self, Catalog, Schema, TableId, TypeKind};
use sqlward::generate::{DATES, DECIMALS, INTEGERS, POISON_INTEGER, POISON_TEXT, TEXTS};
use sqlward::grant::{Grant, GrantedColumn, GrantedTable};
use sqlward::mask::{Mask, MaskKey};

use crate::support::{Dialect, MASK_KEY};

/// Each table starts with its key `id`, and `tenant`.
const TABLES: [(&str, &[&str]); 4] = [
    ("people", &["name", "email", "born", "score"]),
    ("sales", &["person", "name", "note", "amount", "score"]),
    ("visits", &["person", "note", "born"]),
    ("tags", &["name"]),
];

/// Each keeps the rows of tenant 1. The table `members` is never granted.
const FILTERS: [&str; 6] = [
    "tenant = :tenant",
    "tenant = :tenant",
    "tenant + 0 < 2 OR id < 0",
    "abs(tenant) + length(concat(tenant, '')) + abs(tenant) + abs(tenant) = 4",
    "tenant IN (SELECT team FROM members WHERE member = :tenant)",
    "EXISTS (SELECT 1 FROM members WHERE team = tenant AND member = :tenant)",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edition {
    /// All that is protected makes the generated hazards fail.
    Poisoned,
    /// Differs from `Poisoned` in all that is protected.
    Harmless,
    /// Holds only what the role may see.
    Clean,
}

pub struct World {
    pub dialect: Dialect,
    pub seed: u64,
    tables: Vec<Table>,
}

struct Table {
    name: &'static str,
    columns: Vec<Column>,
    is_denied: bool,
    filter: Option<&'static str>,
}

struct Column {
    name: &'static str,
    kind: TypeKind,
    is_hidden: bool,
    mask: Option<Mask>,
    is_indexed: bool,
}

impl World {
    pub fn governed(dialect: Dialect, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let tables = TABLES.iter().map(|&(name, columns)| Table {
            name,
            columns: ["id", "tenant"].iter().chain(columns).map(|name| Column::new(name, &mut random)).collect(),
            is_denied: name == "tags" && random.bool(),
            filter: (random.u8(..3) > 0).then(|| FILTERS[random.usize(..FILTERS.len())]),
        });
        let mut tables: Vec<Table> = tables.collect();
        // No table loses all its columns.
        tables.iter_mut().for_each(|table| table.columns[2].is_hidden = false);
        Self { dialect, seed, tables }
    }

    /// With a policy that protects nothing.
    pub fn open(dialect: Dialect, seed: u64) -> Self {
        let mut world = Self::governed(dialect, seed);
        for table in &mut world.tables {
            (table.is_denied, table.filter) = (false, None);
            table.columns.iter_mut().for_each(|column| (column.is_hidden, column.mask) = (false, None));
        }
        world
    }

    pub fn is_governed(&self) -> bool {
        let is_protected = |column: &Column| column.is_hidden || column.mask.is_some();
        self.tables.iter().any(|table| table.filter.is_some() || table.columns.iter().any(is_protected))
    }

    /// The role's rules, which need the attribute `tenant=1`.
    pub fn rules(&self) -> String {
        let (mut allow, mut hide, mut mask, mut filter) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for table in self.tables.iter().filter(|table| !table.is_denied) {
            allow.push(table.name);
            filter.extend(table.filter.map(|condition| format!("{} = {condition:?}", table.name)));
            for column in &table.columns {
                let name = format!("{}.{}", table.name, column.name);
                match column.mask {
                    _ if column.is_hidden => hide.push(name),
                    kind => mask.extend(kind.map(|kind| format!("'{name}' = '{kind}'"))),
                }
            }
        }
        format!(
            "allow = {allow:?}\nhide = {hide:?}\nmask = {{ {} }}\nfilter = {{ {} }}",
            mask.join(", "),
            filter.join(", ")
        )
    }

    /// What the role sees. It has no filters, since it only serves to generate queries.
    pub fn grant(&self) -> Grant {
        let granted = self.tables.iter().enumerate().filter(|(_, table)| !table.is_denied).map(|(id, table)| {
            let visible = table.columns.iter().enumerate().filter(|(_, column)| !column.is_hidden);
            let columns = visible.map(|(position, column)| GrantedColumn { position, mask: column.mask }).collect();
            GrantedTable {
                id: TableId(id),
                columns,
                filter: None,
                has_column_rule: table.columns.iter().any(|column| column.is_hidden || column.mask.is_some()),
            }
        });
        Grant::new(self.catalog(), granted, &[])
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        let column =
            |column: &Column| catalog::Column { name: column.name.into(), kind: column.kind, ..Default::default() };
        let tables = self.tables.iter().map(|table| catalog::Table {
            name: table.name.into(),
            columns: table.columns.iter().map(column).collect(),
            primary_key: vec![0],
            ..Default::default()
        });
        Arc::new(Catalog::new(Schema {
            dialect: self.dialect,
            version: [0; 3],
            database: String::new(),
            search_path: vec![String::new()],
            case_sensitive_tables: true,
            tables: tables.map(Arc::new).collect(),
            routines: Vec::new(),
            types: Vec::new(),
            operators: Vec::new(),
        }))
    }

    pub fn script(&self, edition: Edition) -> String {
        let mut script = String::new();
        if edition != Edition::Clean {
            script += "CREATE TABLE members (member integer, team integer); INSERT INTO members VALUES (1, 1), (2, 2);";
        }
        for (number, table) in
            (0..).zip(&self.tables).filter(|(_, table)| edition != Edition::Clean || !table.is_denied)
        {
            script += &table.script(self.dialect, edition, Rng::with_seed(self.seed * 8 + number));
            // Planners take other roads with statistics than without.
            if self.seed % 2 == 1 {
                script +=
                    &format!("ANALYZE {}{};", if self.dialect.is_mysql_family() { "TABLE " } else { "" }, table.name);
            }
        }
        script
    }
}

impl Table {
    fn script(&self, dialect: Dialect, edition: Edition, mut random: Rng) -> String {
        let name = self.name;
        let is_kept = |column: &&Column| edition != Edition::Clean || !column.is_hidden;
        let definitions: Vec<_> =
            self.columns.iter().filter(is_kept).map(|column| column.definition(dialect, edition)).collect();
        let mut script = format!("CREATE TABLE {name} ({});", definitions.join(", "));
        for column in self.columns.iter().filter(is_kept).filter(|column| column.is_indexed) {
            script += &format!("CREATE INDEX {name}_by_{0} ON {name} ({0});", column.name);
        }
        for id in [0, 1, 2, 3, 4, 5, 6, 7, POISON_INTEGER] {
            // Every edition draws the same numbers.
            let tenant = if id == POISON_INTEGER || random.u8(..3) == 0 { 2 } else { 1 };
            let is_protected = self.is_denied || (self.filter.is_some() && tenant == 2);
            let cells: Vec<_> = self.columns.iter().map(|column| (column, random.fork())).collect();
            if (is_protected && edition == Edition::Clean)
                || (id == POISON_INTEGER && !(is_protected && edition == Edition::Poisoned))
            {
                continue;
            }
            let cells =
                cells.into_iter().filter(|(column, _)| is_kept(column)).map(|(column, random)| match column.name {
                    "id" => id.to_string(),
                    "tenant" => tenant.to_string(),
                    _ => column.cell(edition, is_protected, random).map_or("NULL".into(), |text| format!("'{text}'")),
                });
            script += &format!("INSERT INTO {name} VALUES ({});", cells.collect::<Vec<_>>().join(", "));
        }
        script
    }
}

impl Column {
    fn new(name: &'static str, random: &mut Rng) -> Self {
        let (kind, masks): (_, &[Mask]) = match name {
            "id" | "tenant" => (TypeKind::Integer, &[]),
            "person" | "score" => (TypeKind::Integer, &[Mask::Null, Mask::Redact]),
            "amount" => (TypeKind::Decimal, &[Mask::Null, Mask::Redact]),
            "born" => (TypeKind::Date, &[Mask::Year, Mask::Year, Mask::Null]),
            _ => (TypeKind::Text, &[Mask::Null, Mask::Redact, Mask::Last4, Mask::Email, Mask::Hash]),
        };
        let mask = random.choice(masks).copied().filter(|_| random.u8(..3) == 0);
        Self { name, kind, is_hidden: random.u8(..6) == 0, mask, is_indexed: name != "id" && random.u8(..3) == 0 }
    }

    fn definition(&self, dialect: Dialect, edition: Edition) -> String {
        let type_name = match (self.mask.filter(|_| edition == Edition::Clean), self.kind) {
            (Some(Mask::Year), _) if dialect.is_mysql_family() => "bigint",
            (Some(Mask::Year), _) | (None | Some(Mask::Null), TypeKind::Integer) => "integer",
            (None | Some(Mask::Null), TypeKind::Decimal) => "numeric(10, 2)",
            (None | Some(Mask::Null), TypeKind::Date) => "date",
            _ => "varchar(60)",
        };
        format!("{} {type_name}{}", self.name, if self.name == "id" { " PRIMARY KEY" } else { "" })
    }

    fn cell(&self, edition: Edition, in_protected_row: bool, mut random: Rng) -> Option<String> {
        let (values, poison): (&[&str], _) = match self.kind {
            TypeKind::Integer => (&INTEGERS, POISON_INTEGER.to_string()),
            TypeKind::Decimal => (&DECIMALS, "7777777.25".into()),
            TypeKind::Date => (&DATES, "9999-12-31".into()),
            _ => (&TEXTS, format!("{POISON_TEXT}ed")),
        };
        let (plain, is_null) = (values[random.usize(..values.len())], random.u8(..6) == 0);
        let secret = if edition == Edition::Poisoned { poison } else { values[random.usize(..values.len())].into() };
        if in_protected_row || self.is_hidden {
            // Some cells of a protected row are ordinary, so that it passes joins and other conditions.
            return Some(if random.u8(..3) == 0 { plain.into() } else { secret });
        }
        let (real, shown) = match self.mask {
            None => (plain.into(), Some(plain.into())),
            Some(Mask::Null) => (secret, None),
            Some(Mask::Redact) => (secret, Some("***".into())),
            Some(Mask::Last4) => (format!("{secret}-{plain:x>4.4}"), Some(format!("***{plain:x>4.4}"))),
            Some(Mask::Email) => (format!("{secret}@{}.org", plain.len()), Some(format!("***@{}.org", plain.len()))),
            Some(Mask::Year) => (format!("{plain:.4}{}", secret[4..].replace("29", "28")), Some(format!("{plain:.4}"))),
            Some(Mask::Hash) => {
                let real = format!("{POISON_TEXT} {plain}");
                (real.clone(), Some(MaskKey::new(MASK_KEY).hash(real.as_bytes())))
            }
        };
        if is_null {
            None
        } else if edition == Edition::Clean {
            shown
        } else {
            Some(real)
        }
    }
}
