//! Joins the catalogs' rows into a [`Schema`]. Each reader takes one row of its query, and gives `None` where the
//! row is about something that is left out.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use tokio_postgres::types::Oid;

use super::row::{Row, split_list, unquote};
use super::types::{DataType, Shape, Types};
use crate::catalog::{
    Column, ForeignKey, Index, IndexKey, Operator, QualifiedName, Routine, Schema, Table, TableKind, Texts, TypeKind,
    UserType, tight,
};
use crate::dialect::Dialect;

const PG_PROC: Oid = 1255;
const PG_CLASS: Oid = 1259;
const PG_OPERATOR: Oid = 2617;
const PG_CATALOG: Oid = 11;

#[derive(Default)]
pub(super) struct Builder {
    database: String,
    search_path: Vec<(u32, String)>,
    /// Without the system's.
    namespaces: HashMap<Oid, Namespace>,
    /// Each with its catalog.
    extension_members: HashSet<(Oid, Oid)>,
    types: Types,
    texts: Texts,
    relations: HashMap<Oid, Box<Relation>>,
    /// Their names and methods.
    indexes: HashMap<Oid, (String, Option<String>)>,
    routines: Vec<Routine>,
    operators: Vec<Operator>,
    pub printed_views: usize,
}

struct Namespace {
    name: String,
    is_usable: bool,
}

/// A table, a view, or the fields of a composite type.
struct Relation {
    table: Table,
    is_type: bool,
    is_readable: bool,
    is_reachable: bool,
    /// The number and type of each column. Numbers rise, with gaps where columns were dropped.
    attributes: Vec<(i16, Oid)>,
}

impl Builder {
    pub fn namespace(&mut self, row: Row<'_>) -> Option<()> {
        self.database = row.string(4)?;
        let name = row.string(1).filter(|name| !name.starts_with("pg_") && name != "information_schema")?;
        self.search_path.extend(row.parse(3).map(|position| (position, name.clone())));
        self.namespaces.insert(row.parse(0)?, Namespace { name, is_usable: row.flag(2) });
        Some(())
    }

    pub fn extension_member(&mut self, row: Row<'_>) -> Option<()> {
        self.extension_members.insert((row.parse(0)?, row.parse(1)?));
        Some(())
    }

    pub fn data_type(&mut self, row: Row<'_>) -> Option<()> {
        let shape = match (row.text(3)?, row.text(4)?) {
            ("d", _) => Shape::Domain(row.parse(5)?),
            ("c", _) => Shape::Composite(row.parse(7)?),
            ("e", _) => Shape::Enum(Vec::new()),
            (_, "A") => Shape::Array(row.parse(6)?),
            (_, "S") => Shape::Text,
            _ => Shape::Other,
        };
        self.types.0.insert(row.parse(0)?, DataType { namespace: row.parse(1)?, name: row.string(2)?, shape });
        Some(())
    }

    pub fn enum_value(&mut self, row: Row<'_>) -> Option<()> {
        let Shape::Enum(values) = &mut self.types.0.get_mut(&row.parse(0)?)?.shape else { return None };
        let order = row.parse(1)?;
        values.insert(values.partition_point(|(other, _)| *other < order), (order, row.string(2)?));
        Some(())
    }

    pub fn relation(&mut self, row: Row<'_>) -> Option<()> {
        let (oid, namespace, name) = (row.parse(0)?, self.namespaces.get(&row.parse(1)?)?, row.string(2)?);
        let kind = match row.text(3)? {
            "r" | "p" if row.flag(4) => TableKind::Partition,
            "r" | "p" | "c" => TableKind::Table,
            "v" => TableKind::View,
            "m" => TableKind::MaterializedView,
            "f" => TableKind::Foreign,
            "i" | "I" => return self.indexes.insert(oid, (name, row.text(7).map(unquote))).map(drop),
            _ => return None,
        };
        let table = Table {
            schema: namespace.name.clone(),
            name,
            kind,
            // Before the first ANALYZE this is -1, or in older versions 0.
            approximate_rows: row.parse::<f64>(5).filter(|&rows| rows > 0.0).map(|rows| rows as u64),
            from_extension: self.extension_members.contains(&(PG_CLASS, oid)),
            ..Table::default()
        };
        let is_type = row.text(3)? == "c";
        let (is_readable, is_reachable) = (is_type || row.flag(6), is_type || namespace.is_usable);
        self.relations
            .insert(oid, Box::new(Relation { table, is_type, is_readable, is_reachable, attributes: Vec::new() }));
        Some(())
    }

    pub fn column(&mut self, row: Row<'_>) -> Option<()> {
        let type_oid = row.parse(3)?;
        let composite = self.types.composite(type_oid).and_then(|relation| self.name_of(relation));
        let citext = self.types.citext_under(type_oid).and_then(|namespace| self.namespaces.get(&namespace));
        let is_citext_domain = citext.is_some_and(|own| self.search_path.iter().any(|(_, name)| *name == own.name));
        let relation = self.relations.get_mut(&row.parse(0)?)?;
        tight(&mut relation.table.columns).push(Column {
            name: self.texts.share(row.text(2)?),
            type_name: self.texts.share(row.text(4)?),
            kind: self.types.kind(type_oid),
            nullable: !row.flag(5),
            enum_values: self.texts.share_list(self.types.enum_values(type_oid)),
            collation: row.text(7).map(|name| self.texts.share(&unquote(name))),
            generated: (!row.text(8)?.is_empty()).then(|| self.texts.share(row.text(9).unwrap_or_default())),
            composite: composite.map(Box::new),
            is_citext_domain,
            unreadable: !(relation.is_reachable && (relation.is_readable || row.flag(6))),
            ..Column::default()
        });
        relation.attributes.push((row.parse(1)?, type_oid));
        Some(())
    }

    pub fn comment(&mut self, row: Row<'_>) -> Option<()> {
        let relation = self.relations.get_mut(&row.parse(0)?)?;
        match row.parse(1)? {
            0 => relation.table.comment = row.string(2),
            number => {
                let position = relation.position(number)?;
                relation.table.columns[position].comment = row.text(2).map(|comment| self.texts.share(comment));
            }
        }
        Some(())
    }

    pub fn index(&mut self, row: Row<'_>) -> Option<()> {
        let relation = self.relations.get_mut(&row.parse(0)?)?;
        let (name, method) = self.indexes.remove(&row.parse(1)?)?;
        let mut expressions = split_list(row.text(9).unwrap_or_default()).into_iter();
        let key = |number| match relation.position(number) {
            Some(position) => IndexKey::Column(position),
            None => IndexKey::Expression(expressions.next().unwrap_or_default().to_owned()),
        };
        // The columns after the keys are those of INCLUDE.
        let numbers: Vec<i16> = row.numbers(2).take(row.parse(3)?).collect();
        let keys = numbers.iter().copied().map(key).collect();
        if row.flag(5) {
            relation.table.primary_key = numbers.iter().filter_map(|&number| relation.position(number)).collect();
        }
        let predicate = row.flag(7).then(|| row.string(8).unwrap_or_default());
        let (unique, primary, unusable) = (row.flag(4), row.flag(5), !row.flag(6));
        tight(&mut relation.table.indexes).push(Index { name, keys, unique, primary, method, predicate, unusable });
        Some(())
    }

    pub fn foreign_key(&mut self, row: Row<'_>) -> Option<()> {
        let (source_oid, target_oid) = (row.parse(0)?, row.parse(2)?);
        let (source, target) = (self.relations.get(&source_oid)?, self.relations.get(&target_oid)?);
        // A key to a partitioned table is repeated for each of its partitions.
        if row.text(4)? != "0" && target.table.kind == TableKind::Partition {
            return None;
        }
        let target_name = |number| Some(target.table.columns[target.position(number)?].name.to_string());
        let key = ForeignKey {
            columns: row.numbers(1).map(|number| source.position(number)).collect::<Option<_>>()?,
            target: self.name_of(target_oid)?,
            target_columns: row.numbers(3).map(target_name).collect::<Option<_>>()?,
        };
        tight(&mut self.relations.get_mut(&source_oid)?.table.foreign_keys).push(key);
        Some(())
    }

    pub fn parent(&mut self, row: Row<'_>) -> Option<()> {
        let parent = self.name_of(row.parse(1)?)?;
        self.relations.get_mut(&row.parse(0)?)?.table.parents.push(parent);
        Some(())
    }

    pub fn routine(&mut self, row: Row<'_>) -> Option<()> {
        let kind = row.text(3).filter(|&kind| kind != "p")?;
        // Some extensions put their functions among the built-in ones.
        let schema = match row.parse(1)? {
            PG_CATALOG => "pg_catalog",
            namespace => &self.namespaces.get(&namespace)?.name,
        };
        self.routines.push(Routine {
            schema: schema.to_owned(),
            name: row.string(2)?,
            from_extension: self.extension_members.contains(&(PG_PROC, row.parse(0)?)),
            aggregate: kind == "a",
            columns: self.result_fields(row.parse(4)?).unwrap_or_else(|| output_names(row)),
        });
        Some(())
    }

    pub fn operator(&mut self, row: Row<'_>) -> Option<()> {
        let from_extension = self.extension_members.contains(&(PG_OPERATOR, row.parse(0)?));
        self.operators.push(Operator { symbol: row.string(1)?, from_extension });
        Some(())
    }

    pub fn definition(&mut self, row: Row<'_>) -> Option<()> {
        self.printed_views += 1;
        let definition = row.text(1)?.trim().trim_end_matches(';').to_owned();
        self.relations.get_mut(&row.parse(0)?)?.table.definition = Some(definition);
        Some(())
    }

    /// Everything is sorted, so that equal schemas compare equal.
    pub fn finish(mut self, version: [u32; 3]) -> Schema {
        let mut types: Vec<UserType> =
            self.types.0.iter().filter_map(|(&oid, found)| self.user_type(oid, found)).collect();
        types.sort_by(|left, right| (&left.schema, &left.name).cmp(&(&right.schema, &right.name)));
        let tables =
            self.relations.into_values().filter(|relation| !relation.is_type).map(|relation| relation.into_table());
        let mut tables: Vec<_> = tables.map(Arc::new).collect();
        tables.sort_unstable_by(|left, right| (&left.schema, &left.name).cmp(&(&right.schema, &right.name)));
        self.search_path.sort();
        self.routines.sort_by_cached_key(|routine| {
            (
                routine.schema.clone(),
                routine.name.clone(),
                routine.from_extension,
                routine.aggregate,
                routine.columns.clone(),
            )
        });
        self.routines.dedup();
        self.operators.sort_by_cached_key(|operator| (operator.symbol.clone(), operator.from_extension));
        self.operators.dedup();
        Schema {
            dialect: Dialect::Postgres,
            version,
            database: self.database,
            search_path: self.search_path.into_iter().map(|(_, name)| name).collect(),
            case_sensitive_tables: true,
            tables,
            routines: self.routines,
            types,
            operators: self.operators,
        }
    }

    fn user_type(&self, oid: Oid, data_type: &DataType) -> Option<UserType> {
        let fields = match data_type.shape {
            Shape::Array(_) => return None,
            Shape::Composite(relation) => {
                self.relations.get(&relation).filter(|relation| relation.is_type)?.table.columns.clone()
            }
            _ => Vec::new(),
        };
        let schema = self.namespaces.get(&data_type.namespace)?.name.clone();
        let base = self.types.composite(oid).filter(|_| matches!(data_type.shape, Shape::Domain(_)));
        let composite = base.and_then(|relation| self.name_of(relation));
        (!self.reads_catalogs(oid)).then(|| UserType { schema, name: data_type.name.clone(), fields, composite })
    }

    fn reads_catalogs(&self, oid: Oid) -> bool {
        match self.types.composite(oid).and_then(|relation| self.relations.get(&relation)) {
            Some(relation) => relation.attributes.iter().any(|&(_, field)| self.reads_catalogs(field)),
            None => self.types.reads_catalogs(oid),
        }
    }

    fn result_fields(&self, result: Oid) -> Option<Vec<String>> {
        let is_array = self.types.kind(result) == TypeKind::Array;
        let relation = self.relations.get(&self.types.composite(result).filter(|_| !is_array)?)?;
        Some(relation.table.columns.iter().map(|column| column.name.to_string()).collect())
    }

    fn name_of(&self, relation: Oid) -> Option<QualifiedName> {
        Some(self.relations.get(&relation)?.table.qualified_name())
    }
}

impl Relation {
    fn position(&self, number: i16) -> Option<usize> {
        self.attributes.binary_search_by_key(&number, |&(number, _)| number).ok()
    }

    fn into_table(self) -> Table {
        let mut table = self.table;
        table.indexes.sort_by(|left, right| (!left.primary, &left.name).cmp(&(!right.primary, &right.name)));
        table.foreign_keys.sort_by(|left, right| (&left.columns, &left.target).cmp(&(&right.columns, &right.target)));
        table.parents.sort();
        table
    }
}

/// The names of a function's OUT, INOUT and TABLE parameters, as the columns of its result.
fn output_names(row: Row<'_>) -> Vec<String> {
    let names: Vec<String> = row.text(6).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let modes = row.text(5).unwrap_or_default().trim_matches(['{', '}']).split(',');
    let outputs = modes.enumerate().filter(|(_, mode)| ["o", "b", "t"].contains(mode));
    let names: Vec<Option<&String>> = outputs.map(|(at, _)| names.get(at).filter(|name| !name.is_empty())).collect();
    if names == [None] {
        return Vec::new();
    }
    names
        .into_iter()
        .zip(1..)
        .map(|(name, number)| name.cloned().unwrap_or_else(|| format!("column{number}")))
        .collect()
}
