//! `doctor` and the `policy` commands, as an operator runs them.

use serde_json::{Value, json};

use crate::support::{Deployment, Dialect, on_engines, shop};

fn field(list: &Value, name: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[name].as_str().unwrap().to_owned()).collect()
}

fn a_snapshot_stands_in_for_the_database(dialect: Dialect) {
    let shop = shop(dialect);
    let live = Deployment::on(&shop, "allow = ['*']\nhide = ['users.email']");
    let offline = Deployment::new(&live.read("sqlward.toml").replace(&shop.url(), "${NOT_SET}"));
    offline.write("schema.json", live.run(&["policy", "snapshot"]).expect_status(0).stdout);
    for command in [
        &["check", "SELECT * FROM users, categories"][..],
        &["check", "SELECT * FROM contacts"],
        &["policy", "lint"],
        &["policy", "grants"],
        &["policy", "snapshot"],
    ] {
        let (expected, actual) = (live.run(command), offline.run(&[command, &["--schema", "schema.json"]].concat()));
        assert_eq!((actual.status, actual.stdout), (expected.status, expected.stdout), "{command:?}");
    }
}

fn doctor_says_what_the_account_could_do(dialect: Dialect) {
    let shop = shop(dialect);
    let said = Deployment::on(&shop, "allow = ['*']\nhide = ['users.email']").run(&["doctor"]).expect_status(0).stdout;
    let rights = if dialect == Dialect::Sqlite { "opened read-only" } else { "can write to" };
    for part in [rights, "role tester: reads 6 tables in shop, 1 only in part", "contacts (reads", "can be written"] {
        assert!(said.contains(part), "{part}: {said}");
    }
}

on_engines!(a_snapshot_stands_in_for_the_database, doctor_says_what_the_account_could_do);

#[test]
fn doctor_reports_every_failure() {
    let shop = shop(Dialect::Sqlite);
    let more = "[databases.gone]\nurl = 'gone.db'\n[roles.tester.databases.gone]\nallow = ['*']";
    let deployment = Deployment::on(&shop, &format!("allow = ['*']\ndeny = ['absent']\n{more}"));
    deployment.write("audit", "a file in the folder's place");
    let mut report = deployment.run(&["doctor", "--format", "json"]).expect_status(1).json();
    report["checks"].as_array_mut().unwrap().retain(|check| check["status"] == "failed");
    assert_eq!(field(&report["checks"], "subject"), ["database gone", "role tester", "audit log"]);
}

#[test]
fn a_failing_test_says_where_and_why() {
    let shop = shop(Dialect::Sqlite);
    let tests = "[[tests]]\nsql = 'SELECT * FROM orders'\nexpect = 'allow'\n\
        [[tests]]\nname = 'keys'\nsql = 'SELECT id FROM api_keys'\nexpect = 'unknown_table'\n\
        [[tests]]\nsql = 'SELECT * FROM categories'\nexpect = 'allow'\ncolumns = ['category']";
    let deployment = Deployment::on(&shop, &format!("allow = ['*']\nfilter.orders = 'created_at > :since'\n{tests}"));
    assert_eq!(
        deployment.run(&["policy", "test"]).expect_status(1).stdout,
        "ok   tester: SELECT * FROM orders\n\
         FAIL tester: keys\n     sqlward.toml:20: expected unknown_table, got allow\n     SELECT id FROM api_keys\n\
         FAIL tester: SELECT * FROM categories\n     \
         sqlward.toml:24: expected allow, got allow: the columns are category, products, not category\n\
         1 passed, 2 failed\n"
    );
    let untested = Deployment::on(&shop, "allow = ['*']\nhide = ['users.absent']");
    assert!(untested.run(&["policy", "test"]).expect_status(1).stdout.contains("users.absent"));
}

#[test]
fn lint_names_dead_rules_and_open_data() {
    let shop = shop(Dialect::Sqlite);
    let rules = "allow = ['users', 'orders', 'invoices', 'api_keys']\ndeny = ['api_*', 'tmp_*']\n\
        mask = { 'users.id' = 'hash', 'users.referrer_id' = 'hash', 'users.born' = 'year' }\nreviewed = ['users.phone']";
    let report = Deployment::on(&shop, rules).run(&["policy", "lint", "--format", "json"]).expect_status(1).json();
    let mut found = field(&report["findings"], "message");
    found.sort();
    assert_eq!(
        found,
        [
            "allow \"api_keys\" is undone by deny",
            "allow \"invoices\" matches no table",
            "deny \"tmp_*\" matches no table",
            "users.email looks like personal data, and is open",
            "users.id is protected, but its foreign-key partner orders.user_id is open",
            "users.password_hash looks like a credential, and is open",
        ]
    );
}

#[test]
fn diff_compares_what_can_be_read_and_not_how_it_is_written() {
    let shop = shop(Dialect::Sqlite);
    let old = "allow = ['users', 'orders']\nhide = ['users.phone']\nmask = { 'users.email' = 'email' }\n\
        filter.orders = 'tenant_id = :tenant'";
    let deployment = Deployment::on(&shop, old);
    let diff = |new: &str| {
        deployment.write("new.toml", deployment.read("sqlward.toml").replace(old, new));
        let output = deployment.run(&["policy", "diff", "sqlward.toml", "new.toml", "--format", "json"]);
        let [gains, losses] = ["gains", "losses"].map(|side| field(&output.json()[side], "what").join("; "));
        assert_eq!(output.status, i32::from(!gains.is_empty()));
        format!("+{gains} -{losses}")
    };
    assert_eq!(diff(&old.replace("users.phone", "*.PHONE")), "+ -");
    assert_eq!(diff(&old.replace("'orders'", "'products'")), "+the table products -the table orders, with a filter");
    assert_eq!(diff(&old.replace("phone", "born")), "+the column users.phone -the column users.born");
    assert_eq!(diff(&old.replace("mask =", "#")), "+what the email mask hides of users.email -");
    assert_eq!(
        diff(&old.replace("= 'email'", "= 'null'")),
        "+ -what the email mask shows of users.email, and the null mask does not"
    );
    assert_eq!(diff(&old.replace("filter.", "#")), "+rows of orders outside tenant_id = :tenant -");
    assert_eq!(diff(&format!("{old}\nfunctions = ['st_*']")), "+the function st_* -");
    assert_eq!(diff(&format!("{old}\n[roles.tester.limits]\nmax_rows = 900")), "+max_rows between 200 and 900 -");
    assert_eq!(diff(&format!("{old}\n[roles.new.databases.shop]\nallow = ['users']")), "+the table users -");
}

#[test]
fn principals_are_compared_and_their_attributes_checked() {
    let shop = shop(Dialect::Sqlite);
    let principal = format!("[principals.desk]\ntoken_sha256 = '{}'\nrole = 'tester'", "ab".repeat(32));
    let rules = "allow = ['orders']\nfilter.orders = 'tenant_id = :tenant'";
    let deployment = Deployment::on(&shop, &format!("{rules}\n{principal}\nattributes.tenant = 1"));
    deployment.run(&["policy", "lint"]).expect_status(0);

    deployment.write("new.toml", deployment.read("sqlward.toml").replace("tenant = 1", "tenant = 'two'"));
    assert_eq!(
        deployment.run(&["policy", "diff", "sqlward.toml", "new.toml"]).expect_status(1).stdout,
        "+ principal desk gains the role tester with tenant = \"two\"\n\
         - principal desk loses the role tester with tenant = 1\n1 gained, 1 lost\n"
    );
    for command in ["lint", "test"] {
        let said = deployment.run(&["policy", command, "--policy", "new.toml"]).expect_status(1).stdout;
        assert!(said.contains("principal desk can read nothing in shop"), "{said}");
    }
}

const FIRST_SNAPSHOT: &str = include_str!("snapshot-v1.json");

fn check_against(snapshot: &str, sql: &str) -> crate::support::Output {
    let deployment =
        Deployment::new("databases.a.url = '${A}'\nroles.r.databases.a = { allow = ['*'], hide = ['events.card'] }");
    deployment.write("schema.json", snapshot);
    deployment.run(&["check", "--schema", "schema.json", sql])
}

#[test]
fn the_first_snapshot_format_still_opens() {
    for snapshot in [FIRST_SNAPSHOT.to_owned(), format!("\u{feff}{}", FIRST_SNAPSHOT.replace('\n', "\r\n"))] {
        check_against(&snapshot, "SELECT id FROM events").expect_status(0);
        for closed in ["SELECT loud FROM events", "SELECT 1 FROM early", "SELECT 1 FROM cards"] {
            check_against(&snapshot, closed).expect_status(1);
        }
    }
}

#[test]
fn a_damaged_snapshot_is_refused_with_its_cause() {
    let mut out_of_range: Value = serde_json::from_str(FIRST_SNAPSHOT).unwrap();
    out_of_range["databases"]["shop"]["tables"][0]["primary_key"] = json!([99]);
    for (snapshot, said) in [
        (FIRST_SNAPSHOT[..200].to_owned(), "not a snapshot"),
        ("{\"sqlward_schema\": 2}".to_owned(), "newer sqlward"),
        (out_of_range.to_string(), "a column that it does not have"),
    ] {
        assert!(check_against(&snapshot, "SELECT 1").expect_status(2).stderr.contains(said), "{said}");
    }
}

#[test]
fn a_test_can_ask_for_a_mask_and_a_filter() {
    let shop = shop(Dialect::Sqlite);
    let test =
        "[[tests]]\nsql = 'SELECT email FROM users'\nexpect = 'allow'\nmasked = ['users.email']\nfiltered = ['users']";
    let (mask, filter) = ("mask.'users.email' = 'email'", "filter.users = 'id > 1'");
    let run = |rules: &str| Deployment::on(&shop, &format!("allow = ['*']\n{rules}\n{test}")).run(&["policy", "test"]);
    run(&format!("{mask}\n{filter}")).expect_status(0);
    assert!(run(filter).expect_status(1).stdout.contains("does not read users.email through a mask"));
    assert!(run(mask).expect_status(1).stdout.contains("does not read users through a filter"));
}

#[test]
fn lint_notes_a_named_view_that_undoes_a_rule() {
    let shop = shop(Dialect::Sqlite);
    let notes = |rules: &str| {
        let deployment = Deployment::on(&shop, &format!("allow = ['contacts']\n{rules}"));
        deployment.run(&["policy", "lint", "--format", "json"]).json()["notes"].to_string()
    };
    let mask = "mask.'users.email' = 'email'";
    assert!(notes(mask).contains("allow names contacts, though it reads users.email"), "{}", notes(mask));
    assert_eq!([notes(""), notes(&format!("{mask}\nreviewed = ['contacts.*']"))], ["[]", "[]"]);
}

#[cfg(unix)]
#[test]
fn diff_takes_the_old_policy_from_a_pipe() {
    let deployment = Deployment::at("shop.db", "allow = ['*']");
    let shop = shop(Dialect::Sqlite);
    std::fs::copy(shop.path(), deployment.path("shop.db")).unwrap();
    let old = deployment.read("sqlward.toml");
    deployment.run_with_input(&["policy", "diff", "/dev/stdin", "sqlward.toml"], old.as_bytes()).expect_status(0);
}

#[test]
fn hints_fit_an_unquoted_name_and_an_undeclared_parameter() {
    let database = crate::support::Database::with(Dialect::Sqlite, r#"CREATE TABLE "Lab Results" (id integer)"#);
    let query = "[queries.one]\ndescription = 'One'\nroles = ['tester']\nsql = 'SELECT :status'";
    let deployment = Deployment::on(&database, &format!("allow = ['*']\n{query}"));
    assert!(deployment.run(&["policy", "lint"]).expect_status(1).stdout.contains("Add status to parameters."));
    let reply = Deployment::on(&database, "allow = ['*']").serve(&[]).query("SELECT * FROM Lab Results");
    assert_eq!(reply.body["error"]["hint"], "Did you mean `Lab Results`?");
}
