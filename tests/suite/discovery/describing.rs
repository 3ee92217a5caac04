//! `list_tables` and `describe_table`.

use serde_json::{Value, json};

use super::{EVERYTHING, names};
use crate::support::{Client, Database, Deployment, Dialect, on_engines, shop};

fn describe(client: &mut Client, table: &str) -> Value {
    client.call("describe_table", json!({"table_name": table})).body
}

fn a_table_shows_its_columns_keys_and_indexes(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&[]);
    let orders = describe(&mut client, "orders");
    assert_eq!([&orders["columns"][0]["primary_key"], &orders["columns"][1]["nullable"]], [true, true]);
    assert_eq!(orders["foreign_keys"], json!([{"columns": ["user_id"], "table": "users", "table_columns": ["id"]}]));
    let referenced_by = json!([{"columns": ["id"], "table": "order_items", "table_columns": ["order_id"]}]);
    assert_eq!(orders["referenced_by"], referenced_by);
    let by_time = json!({"name": "orders_by_time", "columns": ["created_at"]});
    assert!(orders["indexes"].as_array().unwrap().contains(&by_time), "{orders}");
    assert_eq!(describe(&mut client, "categories")["kind"], "view");
    for spelling in ["ORDERS", "\"orders\"", "`orders`"] {
        assert_eq!(describe(&mut client, spelling)["table"], "orders");
    }
    assert_eq!(describe(&mut client, "ordres")["error"]["hint"], "Did you mean orders?");
}

fn nothing_protected_is_named(dialect: Dialect) {
    let shop = shop(dialect);
    shop.execute(
        "CREATE INDEX by_password_hash ON users (name, password_hash); CREATE INDEX by_email ON users (email)",
    );
    if !dialect.is_mysql_family() {
        shop.execute(
            "CREATE INDEX a ON users (lower(password_hash)); CREATE INDEX b ON users (id) WHERE password_hash > ''",
        );
    }
    let rules = "allow = ['users', 'orders']\nhide = ['users.password_hash', 'users.referrer_id']\n\
                 mask = { 'users.email' = 'email', 'users.born' = 'year' }\nfilter = { orders = 'tenant_id = 1' }";
    let deployment = Deployment::on(&shop, rules);
    let mut client = deployment.serve(&[]);
    assert_eq!(names(&client.call("list_tables", json!({})).body["tables"]), ["orders", "users"]);
    assert_eq!(client.call("list_tables", json!({"search": "password"})).body["tables"], json!([]));

    let (users, orders) = (describe(&mut client, "users"), describe(&mut client, "orders"));
    assert_eq!(users["columns"][2], json!({"name": "email", "type": "text", "nullable": true, "mask": "email"}));
    assert_eq!(users["columns"][4], json!({"name": "born", "type": "integer", "nullable": true, "mask": "year"}));
    assert_eq!(users["referenced_by"][0]["table"], "orders");
    for word in ["password", "referrer", "by_email", "order_items", "approximate_rows"] {
        assert!(!format!("{users}{orders}").contains(word), "{word}: {users}{orders}");
    }
    let denied = describe(&mut client, "api_keys").to_string();
    assert_eq!(denied, describe(&mut client, "api_kexs").to_string().replace("api_kexs", "api_keys"));
}

fn comments_and_enum_values_are_shown(dialect: Dialect) {
    let script = match dialect {
        Dialect::Postgres => {
            "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE diary (felt mood, kept mood);
             COMMENT ON TABLE diary IS 'One row a day'; COMMENT ON COLUMN diary.felt IS 'At noon'"
        }
        _ => {
            "CREATE TABLE diary (felt enum('sad', 'glad') COMMENT 'At noon', kept enum('sad')) COMMENT 'One row a day'"
        }
    };
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 'diary.kept' = 'null' }");
    let mut client = deployment.serve(&[]);
    assert_eq!(client.call("list_tables", json!({"search": "day"})).body["tables"][0]["comment"], "One row a day");
    let columns = describe(&mut client, "diary")["columns"].take();
    assert_eq!((&columns[0]["comment"], &columns[0]["enum_values"]), (&json!("At noon"), &json!(["sad", "glad"])));
    assert!(!columns[1].to_string().contains("sad"), "{columns}");
}

fn partitions_fold_into_their_parent_and_a_view_keeps_its_comments(dialect: Dialect) {
    let partitions: String =
        (0..500).map(|n| format!("CREATE TABLE events_{n} PARTITION OF events FOR VALUES IN ({n});")).collect();
    let database = Database::with(
        dialect,
        &format!(
            "CREATE TABLE events (day integer) PARTITION BY LIST (day); {partitions}
             CREATE VIEW days AS SELECT DISTINCT day FROM events;
             COMMENT ON VIEW days IS 'With events'; COMMENT ON COLUMN days.day IS 'From 0'"
        ),
    );
    let deployment = Deployment::on(&database, EVERYTHING);
    let mut client = deployment.serve(&[]);
    let tables =
        json!([{"name": "days", "kind": "view", "comment": "With events"}, {"name": "events", "kind": "table"}]);
    assert_eq!(client.call("list_tables", json!({})).body["tables"], tables);
    assert_eq!(describe(&mut client, "days")["columns"][0]["comment"], "From 0");

    database.execute("INSERT INTO events VALUES (1), (1), (2); ANALYZE events_1, events_2");
    let mut client = deployment.serve(&[]);
    let events = describe(&mut client, "events");
    assert_eq!([&events["partitions"], &events["approximate_rows"]], [500, 3]);
    assert_eq!(describe(&mut client, "events_7")["part_of"], "events");
    assert_eq!(names(&client.call("list_tables", json!({"search": "events_7"})).body["tables"]), ["events", "days"]);
}

fn only_what_the_account_may_read_is_listed(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE closed (id integer PRIMARY KEY); CREATE TABLE emptied (id integer); CREATE TABLE filled (id integer);
         CREATE TABLE whole (id integer, FOREIGN KEY (id) REFERENCES closed (id));
         CREATE TABLE part (id integer, salary integer); CREATE INDEX by_salary ON part (salary);
         INSERT INTO part VALUES (1, 2)",
    );
    let account = format!("{}_reader", database.name);
    let password = if dialect == Dialect::Postgres { "PASSWORD" } else { "IDENTIFIED BY" };
    database.execute(&format!(
        "CREATE USER {account} {password} 'open'; GRANT SELECT ON whole TO {account};
         GRANT SELECT (id) ON part TO {account}; GRANT DELETE ON emptied TO {account}; GRANT INSERT ON filled TO {account}"
    ));
    let deployment = Deployment::on(&database, EVERYTHING);
    let as_account = format!("//{account}:open@");
    let policy = deployment.read("sqlward.toml").replace("//postgres@", &as_account).replace("//root@", &as_account);
    deployment.write("sqlward.toml", policy);
    let mut client = deployment.serve(&[]);
    assert_eq!(names(&client.call("list_tables", json!({})).body["tables"]), ["part", "whole"]);
    assert_eq!(*client.query("SELECT * FROM part").rows(), json!([[1]]));
    let profile = client.call("profile_table", json!({"table_name": "part"})).body;
    assert_eq!(names(&profile["columns"]), ["id"]);
    let described = format!("{}{}", describe(&mut client, "part"), describe(&mut client, "whole"));
    assert!(!described.contains("salary") && !described.contains("closed"), "{described}");
}

on_engines!(only_what_the_account_may_read_is_listed: postgres, mysql, mariadb);
on_engines!(a_table_shows_its_columns_keys_and_indexes, nothing_protected_is_named);
on_engines!(comments_and_enum_values_are_shown: postgres, mysql, mariadb);
on_engines!(partitions_fold_into_their_parent_and_a_view_keeps_its_comments: postgres);

#[test]
fn long_lists_come_in_pages_under_the_byte_cap() {
    let numbered = |stem: &str| (100..220).map(|number| format!("{stem}{number}")).collect::<Vec<_>>();
    let mut script: String = numbered("t").iter().map(|table| format!("CREATE TABLE {table} (id integer);")).collect();
    script += &format!("CREATE TABLE broad ({})", numbered("c").join(", "));
    let database = Database::with(Dialect::Sqlite, &script);
    let deployment = Deployment::on(&database, "allow = ['*']\n[roles.tester.limits]\nmax_bytes = 1000");
    let mut client = deployment.serve(&[]);
    for (tool, mut arguments, field, expected) in [
        ("list_tables", json!({"search": "id"}), "tables", numbered("t")),
        ("describe_table", json!({"table_name": "broad"}), "columns", numbered("c")),
        ("profile_table", json!({"table_name": "broad"}), "columns", numbered("c")),
    ] {
        let mut found = Vec::new();
        loop {
            let page = client.call(tool, arguments.clone());
            assert!(page.text.len() <= 1000);
            found.extend(names(&page.body[field]));
            arguments["offset"] = page.body["next_offset"].clone();
            if page.body["truncated"] != true {
                break;
            }
        }
        assert_eq!(found, expected);
    }
}
