//! The masks as SQL. None can fail, and each leaves NULL as NULL.

use super::{Names, Printer};
use crate::catalog::{Column, TypeKind};
use crate::dialect::Dialect;
use crate::guard::tree::{At, ColumnRef, SourceId};
use crate::mask::{HASH_DIGITS, MYSQL_PAD_VARIABLES, Mask, POSTGRES_PAD_SETTINGS, SQLITE_HASH_FUNCTION};

impl Printer<'_> {
    /// `value` is the SQL that reads `column`.
    pub(super) fn masked(&mut self, value: &str, column: &Column, mask: Mask, source: SourceId) {
        self.push(&match self.dialect {
            Dialect::Sqlite => sqlite(value, column, mask),
            Dialect::Postgres => postgres(value, column, mask),
            Dialect::MySql | Dialect::MariaDb
                if mask == Mask::Redact && !matches!(column.kind, TypeKind::Text | TypeKind::Enum) =>
            {
                self.redacted_in_a_fitting_collation(value, source)
            }
            Dialect::MySql | Dialect::MariaDb => mysql(value, column, mask, self.dialect),
        });
    }

    /// Text in the connection's collation may not compare with a table's. A branch that is never taken lends it one.
    /// Failing that it is ASCII, which gives way to any other character set.
    fn redacted_in_a_fitting_collation(&self, value: &str, source: SourceId) -> String {
        let columns = 0..self.bound.source(source).columns.len();
        let lender = columns
            .filter_map(|column| self.bound.table_column(ColumnRef { source, column, at: At::default() }))
            .map(|(table, position)| &self.catalog.table(table).columns[position])
            .filter(|column| column.type_name.starts_with("varchar") && column.generated.is_none())
            .min_by_key(|column| !column.collation.as_ref().is_some_and(|name| name.starts_with("utf8mb4")));
        let Some(lender) = lender else { return format!("CASE WHEN {value} IS NOT NULL THEN _ascii'***' END") };
        let lender = self.dialect.identifier(&lender.name);
        format!("CASE WHEN FALSE THEN {}.{lender} ELSE {} END", Names::SHELTERED, redacted(value))
    }
}

/// `shown` after the stars where `test` holds, and the stars alone where it does not.
fn partly(text: &str, test: &str, shown: &str) -> String {
    format!("CASE WHEN {test} THEN {shown} WHEN {text} IS NOT NULL THEN '***' END")
}

fn redacted(text: &str) -> String {
    format!("CASE WHEN {text} IS NOT NULL THEN '***' END")
}

fn sqlite(value: &str, column: &Column, mask: Mask) -> String {
    let text = format!("CAST({value} AS TEXT)");
    let masked = match mask {
        Mask::Null => return "NULL".to_owned(),
        // `auto` tells Unix times from Julian days. SQLite reads no zone such as `+02`, which PostgreSQL exports.
        Mask::Year => {
            let year = format!("strftime('%Y', {value}, 'auto')");
            let of_date =
                format!("CASE WHEN {text} GLOB '????-??-??[ T]*' THEN strftime('%Y', substr({text}, 1, 10)) END");
            return format!("CAST(coalesce({year}, {of_date}) AS INTEGER)");
        }
        Mask::Redact => redacted(value),
        Mask::Last4 => partly(value, &format!("length({text}) > 4"), &format!("'***' || substr({text}, -4)")),
        Mask::Email => {
            // Trimming every character but `@` from the right leaves all up to the last one.
            let domain = format!("substr({text}, length(rtrim({text}, replace({text}, '@', ''))) + 1)");
            partly(value, &format!("{text} GLOB '*@*'"), &format!("'***@' || {domain}"))
        }
        Mask::Hash => format!("{SQLITE_HASH_FUNCTION}({text})"),
    };
    // The cast gives it the affinity of a text column.
    match column.sqlite_collation() {
        "BINARY" => format!("CAST({masked} AS TEXT)"),
        collation => format!("CAST({masked} AS TEXT) COLLATE {collation}"),
    }
}

fn postgres(value: &str, column: &Column, mask: Mask) -> String {
    // Searching fails under a nondeterministic collation.
    let text = format!("(CAST({value} AS pg_catalog.text) COLLATE pg_catalog.\"default\")");
    let masked = match mask {
        // This keeps the column's type.
        Mask::Null => return format!("CASE WHEN FALSE THEN {value} END"),
        Mask::Year => {
            return format!(
                "CASE WHEN pg_catalog.isfinite({value}) THEN CAST(EXTRACT(YEAR FROM {value}) AS integer) END"
            );
        }
        Mask::Redact => redacted(&text),
        Mask::Last4 => partly(
            &text,
            &format!("pg_catalog.length({text}) > 4"),
            &format!("pg_catalog.concat('***', pg_catalog.right({text}, 4))"),
        ),
        Mask::Email => {
            let domain = format!("pg_catalog.reverse(pg_catalog.split_part(pg_catalog.reverse({text}), '@', 1))");
            partly(
                &text,
                &format!("pg_catalog.strpos({text}, '@') > 0"),
                &format!("pg_catalog.concat('***@', {domain})"),
            )
        }
        Mask::Hash => {
            let digest = |setting: &str, bytes: String| {
                let pad = format!("pg_catalog.decode(pg_catalog.current_setting('{setting}'), 'hex')");
                format!("pg_catalog.sha256(pg_catalog.byteacat({pad}, {bytes}))")
            };
            let [inner, outer] = POSTGRES_PAD_SETTINGS;
            // Text in SQL_ASCII may hold any bytes, and converting those would fail.
            let encoding = "CASE pg_catalog.getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END";
            let code = digest(outer, digest(inner, format!("pg_catalog.convert_to({text}, {encoding})")));
            format!("pg_catalog.left(pg_catalog.encode({code}, 'hex'), {HASH_DIGITS})")
        }
    };
    // The result compares as its column does. The way through a C string drops our collation, and a branch that is never
    // taken lends it the column's.
    let masked = match column.collation {
        Some(_) if column.kind == TypeKind::Text => format!(
            "CASE WHEN FALSE THEN CAST({value} AS pg_catalog.text) ELSE pg_catalog.textin(pg_catalog.textout({masked})) END"
        ),
        _ => masked,
    };
    if column.kind == TypeKind::Text && column.is_citext() { format!("CAST({masked} AS citext)") } else { masked }
}

fn mysql(value: &str, column: &Column, mask: Mask, dialect: Dialect) -> String {
    let text = if column.kind == TypeKind::Text { value.to_owned() } else { format!("CAST({value} AS CHAR)") };
    match mask {
        Mask::Null => format!("CASE WHEN FALSE THEN {value} END"),
        Mask::Year => format!("CAST(YEAR({value}) AS SIGNED)"),
        Mask::Redact => format!("CONCAT('***', LEFT({value}, 0))"),
        Mask::Last4 => partly(value, &format!("CHAR_LENGTH({text}) > 4"), &format!("CONCAT('***', RIGHT({text}, 4))")),
        // The test and the cut must agree on what an `@` is, and only the cut ignores the collation.
        Mask::Email => {
            let domain = format!("SUBSTRING_INDEX({text}, '@', -1)");
            partly(value, &format!("LENGTH({domain}) < LENGTH({text})"), &format!("CONCAT('***@', {domain})"))
        }
        Mask::Hash => {
            let digest = |pad: &str, bytes: String| format!("SHA2(CONCAT(UNHEX({pad}), {bytes}), 256)");
            let [inner, outer] = MYSQL_PAD_VARIABLES;
            let inner = digest(inner, format!("CAST(CONVERT({value} USING utf8mb4) AS BINARY)"));
            let code = format!("LEFT({}, {HASH_DIGITS})", digest(outer, format!("UNHEX({inner})")));
            // The empty piece gives it the column's collation, without which it may not compare with other columns.
            match (column.kind, dialect) {
                // MariaDB does not know that the digits fit any character set.
                (TypeKind::Text, Dialect::MariaDb) => format!("CONCAT(LEFT({value}, 0), CONVERT({code} USING ascii))"),
                (TypeKind::Text, _) => format!("CONCAT(LEFT({value}, 0), {code})"),
                _ => code,
            }
        }
    }
}
