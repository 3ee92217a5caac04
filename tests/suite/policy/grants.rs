//! The account that `policy grants` describes, created on real servers.

use serde_json::json;

use crate::support::{Account, Connection, Database, Deployment, Dialect, on_engines, shop};

const RULES: &str = "allow = ['*']\ndeny = ['api_keys']\nhide = ['users.password_hash', 'orders.tenant_id']\n\
    mask = { 'users.email' = 'hash' }\nfunctions = ['twice']\n\
    filter = { orders = 'tenant_id = :tenant', users = 'id IN (SELECT user_id FROM api_keys)' }";

fn the_account_reads_what_the_policy_allows_and_no_more(dialect: Dialect) {
    let shop = shop(dialect);
    let (name, login) = (&shop.name, Account::of(&shop));
    shop.execute(match dialect {
        Dialect::Postgres => "CREATE FUNCTION twice(n int) RETURNS int RETURN n * 2",
        _ => "CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN n * 2",
    });
    let as_owner = Deployment::on(&shop, RULES);
    let script = as_owner.run(&["policy", "grants", "--account", name]).expect_status(0).stdout;
    shop.execute(&script);
    shop.execute(&script);
    shop.execute(&match dialect {
        Dialect::Postgres => format!("ALTER ROLE {name} PASSWORD 'pw'"),
        _ => format!("ALTER USER {name} IDENTIFIED BY 'pw' ACCOUNT UNLOCK"),
    });

    let url = login.url();
    let as_account = Deployment::new(&as_owner.read("sqlward.toml").replace(&shop.url(), &url));
    let [mut owner, mut account] =
        [&as_owner, &as_account].map(|deployment| deployment.serve(&["--attribute", "tenant=1"]));
    for table in
        ["users", "orders", "order_items", "products", "categories", "(SELECT twice(2), count(*) FROM users) t"]
    {
        let sql = format!("SELECT * FROM {table} ORDER BY 1, 2");
        assert_eq!(account.query(&sql).rows(), owner.query(&sql).rows(), "{sql}");
    }
    assert_eq!(account.query("SELECT * FROM contacts").code(), Some("unknown_table"));
    assert!(as_account.run(&["doctor"]).expect_status(0).stdout.contains("can only read"));

    let mut direct = Connection::open(dialect, &url);
    if dialect == Dialect::Postgres {
        direct.execute("SET default_transaction_read_only = off").unwrap();
    }
    direct.execute("SELECT user_id FROM api_keys").unwrap();
    for sql in [
        "SELECT password_hash FROM users",
        "SELECT token FROM api_keys",
        "SELECT * FROM contacts",
        "INSERT INTO products VALUES (9, 'x', NULL, 1)",
        "UPDATE products SET price = 0",
        "DELETE FROM order_items",
        "TRUNCATE order_items",
        "ALTER TABLE products ADD COLUMN extra int",
        "DROP TABLE order_items",
    ] {
        let error = direct.execute(sql).unwrap_err();
        assert!(error.contains("denied") || error.contains("must be owner"), "{sql}: {error}");
    }
}

on_engines!(the_account_reads_what_the_policy_allows_and_no_more: postgres, mysql, mariadb);

#[test]
#[ignore = "needs scripts/test"]
fn the_account_reaches_other_schemas_and_doctor_names_what_it_lacks() {
    let database = Database::with(
        Dialect::Postgres,
        "CREATE SCHEMA kinds; CREATE TYPE kinds.plan AS ENUM ('pro');
         CREATE SCHEMA money; CREATE FUNCTION money.cents(n int) RETURNS int RETURN n * 100;
         REVOKE EXECUTE ON FUNCTION money.cents FROM PUBLIC;
         CREATE TABLE orgs (mrr int, plan kinds.plan); INSERT INTO orgs VALUES (2, 'pro');
         CREATE TABLE docs (id int); ALTER TABLE docs ENABLE ROW LEVEL SECURITY",
    );
    let (rules, login) = ("allow = ['*']\nfunctions = ['money.cents']", Account::with(&database, &[]));
    let script = Deployment::on(&database, rules).run(&["policy", "grants", "--account", &database.name]);
    database.execute(&script.expect_status(0).stdout);
    database.execute("CREATE TABLE payroll (id int)");

    let as_account = Deployment::at(&login.url(), rules);
    let sql = "SELECT money.cents(mrr) FROM orgs WHERE plan = 'pro'::kinds.plan";
    assert_eq!(as_account.serve(&[]).query(sql).rows(), &json!([[200]]));
    let said = as_account.run(&["doctor"]).expect_status(0).stdout;
    let warnings: Vec<_> = said.lines().filter(|line| line.starts_with("warn")).collect();
    assert!(warnings.iter().any(|line| line.contains("row-level security") && line.ends_with("in docs")), "{said}");
    assert!(warnings.iter().any(|line| line.contains("the account may not read: payroll.")), "{said}");
    assert!(as_account.run(&["policy", "grants"]).expect_status(0).stdout.contains("may not read: payroll."));
}
