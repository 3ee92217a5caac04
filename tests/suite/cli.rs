//! `demo`, `serve`, `query` and `check`, as a person at a terminal uses them.

use serde_json::json;

use crate::support::{Client, Deployment, Dialect, shop};

const EVERYTHING: &str = "allow = ['*']";

#[test]
fn the_demo_needs_no_set_up_and_can_be_run_again() {
    let deployment = Deployment::empty();
    deployment.run(&["demo"]).expect_status(0);
    let tour = deployment.run(&["demo"]).expect_status(0).stdout;
    for shown in ["Bob Smith", "***@example.com", "Did you mean email?", "not_a_query", "denied api_keys", "mcpServers"]
    {
        assert!(tour.contains(shown), "{shown}: {tour}");
    }
    assert!(!tour.contains("not-a-real") && tour.matches("denied api_keys").count() == 1, "{tour}");
    let counted = deployment.run(&["query", "--demo", "--format", "json", "SELECT count(*) FROM orders"]);
    assert_eq!(counted.json()["rows"], json!([[7]]));
}

#[test]
fn query_prints_a_table_csv_or_the_reply() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let sql = "-- Two users\nSELECT id, '=' || name AS name, char(27) AS odd FROM users ORDER BY id";
    let run = |format| deployment.run(&["query", "--format", format, "--max-rows", "1", "--offset", "1", sql]);
    let (table, csv) = (run("table").expect_status(0), run("csv").expect_status(0));
    assert!(table.stdout.contains("=Bruno D'Souza") && !table.stdout.contains('\x1b'), "{table:?}");
    assert_eq!(csv.stdout, "id,name,odd\n2,'=Bruno D'Souza,\x1b\n");
    assert!(csv.stderr.contains("--offset 2"), "{csv:?}");
    assert_eq!(run("json").json()["next_offset"], 2);
}

#[test]
fn a_refusal_exits_with_1_and_bad_usage_with_2() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let refused = deployment.run(&["query", "SELECT emial FROM users"]).expect_status(1);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("unknown_column") && refused.stderr.contains('^'));
    let refused = deployment.run(&["query", "--format", "json", "DELETE FROM users"]).expect_status(1);
    assert_eq!(refused.json()["error"]["code"], "not_a_query");
    for flags in [
        &["--role", "nobody"][..],
        &["--database", "none"],
        &["--attribute", "tenant"],
        &["--attribute", "a=1", "--attribute", "a=2"],
        &["--demo", "--url", "x.db"],
        &["--policy", "absent.toml"],
    ] {
        assert!(deployment.run(&[&["query"], flags, &["SELECT 1"]].concat()).expect_status(2).stdout.is_empty());
    }
}

#[test]
fn sql_on_standard_input_may_come_from_a_windows_editor() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let run = |input| deployment.run_with_input(&["query", "--format", "csv", "-"], input);
    assert_eq!(run(b"\xef\xbb\xbfSELECT 1 AS n\r\n;\r\n").stdout, "n\n1\n");
    assert!(run(b"\xff\xfeS\0").expect_status(2).stderr.contains("UTF-8"));
}

#[test]
fn check_says_what_would_be_read_and_runs_nothing() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['users']");
    let overflows = "SELECT name, abs(-9223372036854775807 - 1) FROM users";
    let analysis = deployment.run(&["check", "--format", "json", overflows]).expect_status(0).json();
    assert_eq!((&analysis["tables"], &analysis["columns"]), (&json!(["users"]), &json!(["users.name"])));
    assert!(analysis["sql"].as_str().unwrap().contains("LIMIT 201"), "{analysis}");
    assert!(deployment.run(&["check", "SELECT * FROM orders"]).expect_status(1).stdout.contains("unknown_table"));
}

#[test]
fn the_source_is_a_flag_then_the_variable_then_the_folders_policy_but_never_that_for_serve() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['users']");
    assert!(deployment.run(&["serve"]).expect_status(2).stderr.contains("--policy"));
    deployment.run(&["query", "SELECT 1 FROM orders"]).expect_status(1);
    let deployment = deployment.variable("SQLWARD_URL", &shop.url());
    for command in [&["query", "SELECT 1 FROM orders"][..], &["serve"]] {
        assert!(deployment.run(command).expect_status(0).stderr.contains("./sqlward.toml is not in force"));
    }
    deployment.run(&["query", "--policy", "sqlward.toml", "SELECT 1 FROM orders"]).expect_status(1);
    assert!(Deployment::empty().run(&["query", "SELECT 1"]).expect_status(2).stderr.contains("sqlward.toml"));
}

#[test]
fn slips_on_the_command_line_are_named() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    for (command, said) in [
        (&["serve", "sqlward.toml"][..], "--policy"),
        (&["config", "cursor", "sqlward.toml"], "--policy"),
        (&["doctor", "sqlward.toml"], "--policy"),
        (&["serve", "--demo", "--http", ":8080"], "HOST:PORT"),
        (&["serve", "--demo", "--http", "http://localhost:8080"], "HOST:PORT"),
        (&["serve", "--demo", "--http", "localhost"], "HOST:PORT"),
        (&["query", "--verbose"], "no such option"),
        (&["check", "--formt", "json", "SELECT 1"], "'--formt'"),
        (&["check", "SELECT", "1"], "in quotes"),
        (&["token", "desk", "--policy", "absent.toml"], "absent.toml"),
    ] {
        let output = deployment.run(command).expect_status(2);
        assert!(output.stdout.is_empty() && output.stderr.contains(said), "{command:?}: {output:?}");
    }
    assert!(deployment.run(&["doctor", &shop.url()]).expect_status(0).stdout.contains("role default"));
}

#[test]
fn token_and_config_name_the_attributes_that_a_role_needs() {
    let shop = shop(Dialect::Sqlite);
    let rules = "allow = ['orders']\nfilter.orders = \"tenant_id = :tenant::int AND status <> 'a:b'\"";
    let deployment = Deployment::on(&shop, rules);
    let token = deployment.run(&["token", "desk"]).expect_status(0).stdout;
    assert!(token.contains("role = \"tester\"") && token.ends_with("# attributes = { tenant = … }\n"), "{token}");
    assert!(deployment.run(&["token", "desk", "--role", "testr"]).stderr.contains("Did you mean tester?"));
    assert!(deployment.run(&["config", "cursor"]).stderr.contains("--attribute tenant=VALUE"));
    assert!(!deployment.run(&["config", "cursor", "--attribute", "tenant=1"]).stderr.contains("--attribute"));
}

#[test]
fn a_bare_url_hides_credentials_says_so_and_is_audited() {
    let (shop, deployment) = (shop(Dialect::Sqlite), Deployment::empty());
    let mut client = Client::start(deployment.command(&["serve", &shop.url()]));
    let reply = client.query("SELECT * FROM users");
    assert!(reply.text.contains("Ada") && !reply.text.contains("hash"), "{reply:?}");
    assert!(client.stderr().contains("password_hash"));
    assert!(deployment.run(&["audit", "log", "--url", &shop.url()]).stdout.contains("SELECT * FROM users"));
}

#[test]
fn relative_paths_start_at_the_policy_and_on_the_command_line_at_the_folder() {
    let (shop, deployment) = (shop(Dialect::Sqlite), Deployment::empty());
    let policy =
        "[audit]\npath = 'log'\n[databases.a]\nurl = 'sqlite://data/shop.db'\n[roles.r.databases.a]\nallow = ['*']";
    deployment.write("my project/sqlward.toml", policy);
    deployment.write("my project/data/shop.db", std::fs::read(shop.path()).unwrap());
    for source in [["--policy", "my project/sqlward.toml"], ["--url", "my project/data/shop.db"]] {
        let output =
            deployment.run(&[&["query", "--format", "csv"], &source[..], &["SELECT count(*) n FROM users"]].concat());
        assert_eq!(output.expect_status(0).stdout, "n\n5\n");
    }
    assert!(deployment.path("my project/log").is_dir());
    let absent = deployment.run(&["query", "--url", "shop.db", "SELECT 1"]).expect_status(1);
    assert!(absent.stderr.contains("shop.db") && !deployment.path("shop.db").exists(), "{absent:?}");
}
