//! What `sqlward config` prints starts the server from another folder, with an empty environment.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{RULES, finish};
use crate::support::{Client, Deployment, Dialect, on_engines, shop};

const CLIENTS: [&str; 5] = ["claude-desktop", "claude-code", "cursor", "vscode", "codex"];

/// The command that `client` would run, once its user has supplied `secrets` in that client's way.
fn command(client: &str, printed: &str, secrets: &[(&str, &str)], folder: &Path) -> Command {
    let file: Value = if client == "codex" { toml::from_str(printed).unwrap() } else { printed.parse().unwrap() };
    let section = match client {
        "codex" => "mcp_servers",
        "vscode" => "servers",
        _ => "mcpServers",
    };
    let server = &file[section]["sqlward"];
    let program = Path::new(server["command"].as_str().unwrap());
    assert!(program.is_absolute(), "{printed}");
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear();
    command.args(server["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()));
    command.envs(server["env"].as_object().into_iter().flatten().map(|(name, value)| (name, value.as_str().unwrap())));
    for &(name, secret) in secrets {
        let has = |list: &Value, wanted: &dyn Fn(&Value) -> bool| list.as_array().unwrap().iter().any(wanted);
        let written = &server["env"][name];
        let is_asked_for = match client {
            "claude-desktop" => written == "",
            "claude-code" => *written == format!("${{{name}:-}}"),
            "cursor" => *written == format!("${{env:{name}}}"),
            "vscode" => has(&file["inputs"], &|input| {
                input["password"] == true && *written == format!("${{input:{}}}", input["id"].as_str().unwrap())
            }),
            _ => has(&server["env_vars"], &|forwarded| forwarded == name),
        };
        assert!(is_asked_for, "{name}: {printed}");
        command.env(name, secret);
    }
    command
}

/// Every client gets `rows` for `sql`, and nothing printed holds "hunter2".
#[track_caller]
fn serves(deployment: &Deployment, flags: &[&str], secrets: &[(&str, &str)], sql: &str, rows: Value) {
    let elsewhere = Deployment::new("not a policy");
    for client in CLIENTS {
        let printed = deployment.run(&[&["config", client], flags].concat()).expect_status(0);
        assert!(!format!("{printed:?}").contains("hunter2"), "{printed:?}");
        assert!(secrets.iter().all(|(name, _)| printed.stderr.contains(name)), "{printed:?}");
        let mut server = Client::start(command(client, &printed.stdout, secrets, elsewhere.folder()));
        assert_eq!(server.query(sql).rows(), &rows, "{client}");
    }
}

#[test]
fn relative_paths_become_absolute() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::new(&format!("[databases.shop]\nurl = '${{DB}}'\n[roles.a.databases.shop]\n{RULES}"));
    let name = "the shop's 100% café.db";
    std::fs::copy(shop.path(), deployment.path(name)).unwrap();
    let deployment = deployment.variable("DB", name);
    let sql = "SELECT email FROM users WHERE id = 1";
    serves(&deployment, &[], &[], sql, json!([["***@example.com"]]));
    serves(&deployment, &[name], &[], sql, json!([["secret.ada@example.com"]]));
    serves(&deployment, &["--demo"], &[], "SELECT count(*) FROM products", json!([[5]]));
    // The calls went to the log that this shell reads.
    assert_eq!(deployment.run(&["audit", "summary", "--format", "json"]).json()["calls"], 10);
}

#[test]
fn the_caller_is_kept_and_keys_are_left_out() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::new(&format!(
        "audit = {{ path = '${{KEY}}${{FOLDER}}', key = '${{KEY}}' }}\n\
         databases = {{ shop.url = '{}', other.url = '${{UNUSED}}' }}\n\
         roles.b.databases.other.allow = ['*']\n\
         roles.a.databases.shop = {{ allow = ['orders'], filter.orders = 'tenant_id = :tenant' }}",
        shop.url()
    ));
    let deployment = deployment.variable("KEY", "hunter2").variable("FOLDER", "-log");
    let flags = ["--role", "a", "--attribute", "tenant=2"];
    serves(&deployment, &flags, &[("KEY", "hunter2")], "SELECT count(*) FROM orders", json!([[2]]));

    let printed = deployment.run(&[&["config", "claude-desktop"][..], &flags].concat()).stdout;
    assert!(!printed.contains("UNUSED"), "{printed}");
    let unfilled = finish(&mut command("claude-desktop", &printed, &[], deployment.folder())).expect_status(2);
    assert!(unfilled.stderr.contains("audit.key is empty"), "{unfilled:?}");
}

/// The test server's own account takes any password.
fn passwords_are_left_out(dialect: Dialect) {
    let shop = shop(dialect);
    let count = |deployment: Deployment, flags: &[&str], secrets: &[(&str, &str)]| {
        serves(&deployment, flags, secrets, "SELECT count(*) FROM users", json!([[5]]));
    };
    for url in [shop.url().replace('@', ":hunter2@"), format!("{}?password=hunter2", shop.url())] {
        count(Deployment::empty(), &[&url], &[("SQLWARD_URL", &url)]);
        let deployment = Deployment::empty().variable("SQLWARD_URL", &url);
        deployment.run(&["init"]).expect_status(0);
        count(deployment, &[], &[("SQLWARD_URL", &url)]);
    }
    let deployment = Deployment::empty().variable("PGUSER", "postgres").variable("PGPASSWORD", "hunter2");
    count(deployment, &[&shop.url().replace("postgres@", "")], &[("PGPASSWORD", "hunter2")]);
}

on_engines!(passwords_are_left_out: postgres);

#[test]
fn what_could_not_start_is_not_printed() {
    for (source, cause) in [
        (&[][..], "there is no sqlward.toml"),
        (&["absent.db"], "there is no SQLite file"),
        (&["--demo", "--role", "nobody"], "no role nobody"),
        (&["postgres://reader:hunter2@localhost/shop?sslrootcert=ca.pem"], "relative path"),
    ] {
        let output = Deployment::empty().run(&[&["config", "cursor"], source].concat()).expect_status(2);
        assert!(output.stdout.is_empty() && output.stderr.contains(cause), "{output:?}");
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[test]
fn the_demo_prints_the_same_configuration() {
    let deployment = Deployment::empty();
    let printed = deployment.run(&["config", "claude-desktop", "--demo"]).expect_status(0).stdout;
    assert!(deployment.run(&["demo"]).stdout.contains(&printed));
}
