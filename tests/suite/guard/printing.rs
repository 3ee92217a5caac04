//! Any literal, name or keyword reaches the engine as the caller meant it.

use fastrand::Rng;
use serde_json::json;
use sqlparser::keywords::ALL_KEYWORDS;
use sqlward::guard::dialect::is_reserved;

use crate::support::{Database, Deployment, Dialect, assert_no_faults, difference, on_engines, rounds};

/// What quoting, escaping, comments and placeholders are made of, and what looks like it.
const PIECES: &[&str] = &[
    "'", "''", "\"", "`", "\\", "\\\\", "\\'", "[", "]", "$$", "$1", "?", ":a", "@a", "%", "_", ";", "--", "-- ", "#",
    "/*", "*/", "/*!", "\n", "\r", "\t", "\u{1a}", "\u{7f}", " ", "a", "Z", "n", "0", "x41", "u0041", ".", ",", "(",
    ")", "{", "}", "é", "ß", "İ", "ʼ", "＇", "¿", "縺", "\u{a0}", "\u{2028}", "\u{feff}", "NULL", "t1", "c1",
];

fn text(random: &mut Rng) -> String {
    (0..random.usize(1..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn doubled(text: &str, quote: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}

fn backslashed(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
}

/// The ways in which a caller can write `text`, made without the printer's own quoting.
fn spellings(dialect: Dialect, text: &str) -> Vec<String> {
    match dialect {
        Dialect::Sqlite => vec![doubled(text, "'"), format!("CAST(x'{}' AS text)", hex::encode(text))],
        Dialect::Postgres => {
            let points: String = text.chars().map(|character| format!("\\+{:06x}", u32::from(character))).collect();
            vec![
                doubled(text, "'"),
                format!("E{}", backslashed(text, '\'')),
                format!("$q${text}$q$"),
                format!("U&'{points}'"),
            ]
        }
        Dialect::MySql | Dialect::MariaDb => vec![
            backslashed(text, '\''),
            backslashed(text, '"'),
            doubled(&text.replace('\\', "\\\\"), "'"),
            format!("_utf8mb4 x'{}'", hex::encode(text)),
        ],
    }
}

fn any_string_survives(dialect: Dialect) {
    let database = Database::with(dialect, "CREATE TABLE t (n integer)");
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    for seed in rounds(200) {
        let mut random = Rng::with_seed(seed);
        let text = text(&mut random) + ["", "😀"][random.usize(..2)];
        let spellings = spellings(dialect, &text);
        let sql = format!("SELECT {}", spellings.join(", "));
        assert_eq!(client.query(&sql).body["rows"], json!([vec![&text; spellings.len()]]), "seed {seed}: {sql:?}");
    }
}

/// Here the text goes between the quotes as it is, so each engine's own escapes decide where the literal ends.
fn any_quoted_text_is_read_as_the_engine_reads_it(dialect: Dialect) {
    let database = Database::with(dialect, "CREATE TABLE t (n integer)");
    let queries = rounds(400).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let prefix = if dialect == Dialect::Postgres { ["", "E", "U&"][random.usize(..3)] } else { "" };
        format!("SELECT ({prefix}'{}') AS v", text(&mut random).replace([';', '!'], ""))
    });
    assert_agreement(&database, queries);
}

fn any_name_survives(dialect: Dialect) {
    let database = Database::new(dialect);
    let quote = if dialect.is_mysql_family() { "`" } else { "\"" };
    let mut queries = Vec::new();
    for seed in rounds(25) {
        let mut random = Rng::with_seed(seed);
        // MySQL takes no space at either end of a name.
        let [table, column, alias] = [(); 3].map(|()| doubled(&format!("n{}{seed}", text(&mut random)), quote));
        database.execute(&format!("CREATE TABLE {table} ({column} integer); INSERT INTO {table} VALUES (7)"));
        queries.extend([
            format!("SELECT *, {table}.{column} FROM {table}"),
            format!("SELECT {alias}.{column} AS {alias} FROM {table} AS {alias} GROUP BY {column}"),
            format!("WITH {alias} ({table}) AS (SELECT {column} FROM {table}) SELECT * FROM {alias}"),
            format!("SELECT sum({column}) OVER {alias} AS n FROM {table} WINDOW {alias} AS ()"),
        ]);
    }
    assert_agreement(&database, queries);
}

/// sqlparser knows the keywords of many engines, and each engine takes most of them as plain names.
fn any_unreserved_keyword_is_a_name(dialect: Dialect) {
    let database = Database::with(dialect, "CREATE TABLE t (n integer); INSERT INTO t VALUES (1)");
    let is_name =
        |word: &&&str| !is_reserved(dialect, word) && !word.contains('-') && !word.starts_with("CURRENT_TIME");
    // The step is prime, so a long run visits every keyword.
    let words = rounds(150).map(|seed| &ALL_KEYWORDS[seed as usize * 7919 % ALL_KEYWORDS.len()]);
    let queries = words.filter(is_name).flat_map(|word| {
        [
            format!("SELECT {word}, {word} - 1 AS m FROM (SELECT n AS {word} FROM t) d WHERE {word} = 1 GROUP BY {word} ORDER BY {word}"),
            format!("SELECT n {word} FROM t"),
            format!("WITH {word} AS (SELECT n FROM t) SELECT {word}.n, (SELECT n FROM t {word}) AS m FROM {word}"),
        ]
    });
    assert_agreement(&database, queries);
}

/// Whatever the engine answers, sqlward answers alike.
fn assert_agreement(database: &Database, queries: impl IntoIterator<Item = String>) {
    let deployment = Deployment::on(database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    assert_no_faults(queries.into_iter().filter_map(|sql| {
        let answer = database.try_answer(&sql).ok()?;
        Some(
            difference(database.dialect, &sql, &client.query(&sql), &answer)
                .map(|fault| format!("{sql:?}\n    {fault}")),
        )
    }));
}

on_engines!(
    any_string_survives,
    any_quoted_text_is_read_as_the_engine_reads_it,
    any_name_survives,
    any_unreserved_keyword_is_a_name
);
