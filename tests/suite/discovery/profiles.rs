//! `profile_table`.

use serde_json::{Value, json};

use super::{EVERYTHING, names, numbers, quoted};
use crate::support::{Client, Database, Deployment, Dialect, on_engines, shop};

#[track_caller]
fn profile(client: &mut Client, table: &str) -> Value {
    let reply = client.call("profile_table", json!({"table_name": table}));
    assert!(!reply.is_error, "{}", reply.text);
    reply.body
}

fn a_small_table_is_counted_exactly(dialect: Dialect) {
    let shop = shop(dialect);
    shop.execute(&quoted(dialect, r#"CREATE TABLE s ("c0" integer, "a b" text)"#));
    if dialect.is_mysql_family() {
        shop.execute("ALTER TABLE orders MODIFY tenant_id integer unsigned NOT NULL");
    }
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&[]);
    let orders = profile(&mut client, "orders");
    assert_eq!(orders["columns"][2]["commonest"][0], json!({"value": 1, "count": 5}));
    assert_eq!((&orders["rows"], &orders["sampled"]), (&json!(7), &json!(false)));
    assert_eq!(
        orders["columns"][0],
        json!({"name": "id", "nulls": 0, "null_share": 0.0, "distinct": 7, "min": 1, "max": 7})
    );
    let commonest = [(1, 2), (2, 2), (3, 1), (4, 1)].map(|(value, count)| json!({"value": value, "count": count}));
    let user_id = json!({
        "name": "user_id", "nulls": 1, "null_share": 0.1429, "distinct": 4, "min": 1, "max": 4, "commonest": commonest
    });
    assert_eq!(orders["columns"][1], user_id);
    assert_eq!(orders["columns"][3]["commonest"][0], json!({"value": "paid", "count": 4}));
    assert_eq!(orders["columns"][4]["max"], client.query("SELECT max(amount) FROM orders").rows()[0][0]);
    assert_eq!(orders["columns"][6]["min"], "2025-01-15 09:30:00");
    assert_eq!(profile(&mut client, "categories")["columns"][0]["distinct"], 2);
    let empty = profile(&mut client, "s");
    assert_eq!(empty["columns"][1], json!({"name": "a b", "nulls": 0, "null_share": 0.0, "distinct": 0}));
    assert_eq!(client.call("profile_table", json!({"table_name": "ordres"})).code(), Some("unknown_table"));

    shop.execute("ALTER TABLE orders DROP COLUMN note");
    assert_eq!(names(&profile(&mut client, "orders")["columns"]).len(), 6);
}

fn every_type_can_be_profiled(dialect: Dialect) {
    let (prelude, types) = match dialect {
        Dialect::Postgres => (
            "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN feeling AS mood;
             CREATE TYPE pair AS (a integer, b json); CREATE DOMAIN age AS integer;",
            "boolean=true|uuid=gen_random_uuid()|json='{}'|jsonb='[1]'|bytea='\\x00ff'|point='(1,2)'|integer[]='{1}'|\
             json[]=ARRAY['1'::json]|mood='sad'|feeling='sad'|pair='(1,)'|age=3|citext='A'|interval='1 day'|money=1|\
             inet='::1'|tsvector='a'|int4range='[1,2)'|bit(2)='01'|char(3)='a'|timetz='10:00+01'|float8='NaN'|name='n'|\
             interval[]='{1 day}'|oid=1|text COLLATE \"C\"='x'",
        ),
        Dialect::MySql | Dialect::MariaDb => (
            "",
            "boolean=true|json='{}'|blob=x'00ff'|point=point(1, 2)|enum('sad')='sad'|set('a', 'b')='a,b'|bit(9)=257|\
             year=2020|time='10:00'|bigint unsigned=18446744073709551615|float=0.1|binary(2)=x'01'|longtext='é'|\
             char(3) CHARACTER SET latin1='é'|datetime(3)='2020-01-01'|varchar(9) COLLATE utf8mb4_bin='x'",
        ),
        Dialect::Sqlite => {
            ("", "=1.5|blob=x'00ff'|integer='text'|json='{}'|boolean=1|text COLLATE NOCASE='a'|real=9e999")
        }
    };
    let (types, values): (Vec<_>, Vec<_>) = types.split('|').map(|pair| pair.split_once('=').unwrap()).unzip();
    let columns: Vec<_> = types.iter().enumerate().map(|(place, name)| format!("k{place} {name}")).collect();
    let script = format!(
        "{prelude} CREATE TABLE kinds ({}); INSERT INTO kinds VALUES ({}); INSERT INTO kinds SELECT * FROM kinds;
         INSERT INTO kinds (k0) VALUES (NULL)",
        columns.join(", "),
        values.join(", ")
    );
    let database = Database::with(dialect, &script);
    for (mask, nulls, distinct) in
        [("", 1, 1), ("mask = { 'kinds.*' = 'redact' }", 1, 1), ("mask = { 'kinds.*' = 'null' }", 3, 0)]
    {
        let deployment = Deployment::on(&database, &format!("{EVERYTHING}\n{mask}"));
        let kinds = profile(&mut deployment.serve(&[]), "kinds");
        assert_eq!(names(&kinds["columns"]).len(), types.len());
        for column in kinds["columns"].as_array().unwrap() {
            assert_eq!([&column["nulls"], &column["distinct"]], [nulls, distinct], "{mask}: {column}");
            assert_eq!(column["commonest"][0]["count"].as_u64(), (distinct == 1).then_some(2), "{mask}: {column}");
        }
    }
}

fn a_big_table_is_sampled_and_says_so(dialect: Dialect) {
    let database = Database::with(
        dialect,
        &format!(
            "CREATE TABLE big (id integer PRIMARY KEY, parity integer, body text);
             INSERT INTO big SELECT n, n % 2, NULL FROM {}; UPDATE big SET body = '{}' WHERE id = 0;
             CREATE VIEW keyless AS SELECT parity FROM big; CREATE VIEW exact AS SELECT id FROM big WHERE id < 10000",
            numbers(12_000),
            "long ".repeat(2_000)
        ),
    );
    let deployment = Deployment::on(&database, EVERYTHING);
    let mut client = deployment.serve(&[]);
    for (table, sampled) in [("big", true), ("keyless", true), ("exact", false)] {
        let profile = profile(&mut client, table);
        assert_eq!((&profile["rows"], &profile["sampled"]), (&json!(10_000), &json!(sampled)), "{table}");
        assert_eq!(profile["sample"].is_string(), sampled);
    }
    let columns = profile(&mut client, "big")["columns"].take();
    assert_eq!([&columns[0]["min"], &columns[0]["max"], &columns[1]["commonest"][1]["count"]], [0, 11_999, 5_000]);
    assert_eq!((&columns[2]["max"], &columns[2]["compared_length"]), (&json!("long ".repeat(20) + "…"), &json!(256)));
}

on_engines!(a_small_table_is_counted_exactly, every_type_can_be_profiled, a_big_table_is_sampled_and_says_so);

#[test]
fn a_profile_is_charged_to_the_row_budget_and_audited() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['*']\n[roles.tester.limits]\nrows_per_hour = 10");
    let mut client = deployment.serve(&[]);
    assert_eq!(profile(&mut client, "orders")["columns"][4]["commonest"].as_array().unwrap().len(), 5);
    let short = profile(&mut client, "orders");
    assert_eq!((short["columns"][4]["commonest"].as_array().unwrap().len(), &short["truncated"]), (1, &json!(true)));
    assert_eq!(client.call("profile_table", json!({"table_name": "orders"})).code(), Some("rate_limited"));
    let log = deployment.run(&["audit", "log", "--format", "json", "--column", "orders.note"]).stdout;
    assert_eq!(log.matches("profile_table").count(), 2, "{log}");
}

#[test]
fn a_full_text_table_has_only_its_own_columns() {
    let script = "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hello')";
    let database = Database::with(Dialect::Sqlite, script);
    let deployment = Deployment::on(&database, EVERYTHING);
    assert_eq!(names(&profile(&mut deployment.serve(&[]), "notes")["columns"]), ["body"]);
}
