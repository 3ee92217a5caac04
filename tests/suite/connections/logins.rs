//! Passwords, and sockets.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{COUNT, ITEMS, address, assert_answers, assert_unavailable, create_reader, deploy, kill_sessions, url_as};
use crate::support::{Database, Dialect, on_engines, variable};

fn with_reader(dialect: Dialect, password: &str) -> Database {
    let database = Database::with(dialect, ITEMS);
    create_reader(&database, &database.name, password);
    database
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn a_password_may_hold_punctuation(dialect: Dialect) {
    let password = "Zq@Xw#Vk/Jy%";
    let database = with_reader(dialect, password);
    let url = |password: &str| url_as(&database, &format!("{}:{password}", database.name));
    for written in [password, &encoded(password)] {
        assert_answers(&mut deploy(&url(written), "").serve(&[]));
    }

    let deployment = deploy(&url(&format!("{password}!")), "");
    let mut client = deployment.serve(&["--log-level", "trace"]);
    let reply = client.query(COUNT);
    assert_unavailable(&reply, "logging in");
    let said = format!("{} {} {:?}", reply.text, client.stderr(), deployment.run(&["doctor"]).stdout);
    let said = said.replace(deployment.folder().to_str().unwrap(), "");
    assert!(["Zq", "Xw", "Vk", "Jy"].iter().all(|part| !said.contains(part)), "{said}");
}
on_engines!(a_password_may_hold_punctuation: postgres, mysql, mariadb);

fn a_password_file_is_read_for_each_connection(dialect: Dialect) {
    let database = with_reader(dialect, "first");
    let user = &database.name;
    let deployment = deploy(&url_as(&database, &format!("{user}:outranked")), "password_file = 'password'");
    deployment.write("password", "first\n");
    let mut client = deployment.serve(&[]);
    assert_answers(&mut client);

    let clause = if dialect == Dialect::Postgres { "PASSWORD" } else { "IDENTIFIED BY" };
    database.execute(&format!("ALTER USER {user} {clause} ' sécond '"));
    kill_sessions(&database);
    assert_unavailable(&client.query(COUNT), "logging in");
    std::fs::remove_file(deployment.path("password")).unwrap();
    assert_unavailable(&client.query(COUNT), "password file");
    deployment.write("password", "\u{feff} sécond \r\n");
    assert_answers(&mut client);
}
on_engines!(a_password_file_is_read_for_each_connection: postgres, mysql, mariadb);

#[test]
#[cfg(unix)]
#[ignore = "needs scripts/test"]
fn postgres_finds_a_password_as_psql_does() {
    use std::os::unix::fs::PermissionsExt;

    let database = with_reader(Dialect::Postgres, "a:b");
    let url = url_as(&database, &database.name);
    assert_answers(&mut deploy(&url, "").variable("PGPASSWORD", "a:b").serve(&[]));

    let deployment = deploy(&url, "");
    deployment.write(".pgpass", format!("other:*:*:*:wrong\n{}:*:{}:a\\:b\n", address(&url), database.name));
    let set_mode =
        |mode| std::fs::set_permissions(deployment.path(".pgpass"), PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o644);
    let mut client = deployment.serve(&[]);
    assert_unavailable(&client.query(COUNT), "password missing");
    assert!(client.stderr().contains("0600"));
    set_mode(0o600);
    assert_answers(&mut client);
}

fn a_socket_may_lie_in_a_folder_with_a_space(dialect: Dialect) {
    let database = Database::with(dialect, ITEMS);
    let (name, url) = (&database.name, database.url());
    let urls = if dialect == Dialect::Postgres {
        let (folder, port) = (variable("SQLWARD_TEST_POSTGRES_SOCKET"), address(&url).rsplit(':').next().unwrap());
        [
            format!("postgres://postgres@/{name}?host={folder}&port={port}"),
            format!("postgres://postgres@{}:{port}/{name}", encoded(&folder)),
        ]
    } else {
        let socket = variable(&format!("SQLWARD_TEST_{}_SOCKET", dialect.to_string().to_uppercase()));
        [format!("mysql://root@localhost/{name}?socket={socket}"), format!("mysql://root@{}/{name}", encoded(&socket))]
    };
    assert!(urls[0].contains(' '));
    for url in urls {
        let deployment = deploy(&url, "");
        assert_answers(&mut deployment.serve(&[]));
        assert!(deployment.run(&["doctor"]).stdout.contains("no network is crossed"));
    }
}
on_engines!(a_socket_may_lie_in_a_folder_with_a_space: postgres, mysql, mariadb);

#[test]
#[ignore = "needs scripts/test"]
fn postgres_honours_the_options_of_a_url() {
    let script = "CREATE SCHEMA \"Sales\"; SET search_path = \"Sales\";";
    let database = Database::with(Dialect::Postgres, &format!("{script} {ITEMS}"));
    for options in ["schema=Sales", "options=-c%20search_path%3D%22Sales%22"] {
        let url = format!("{}?{options}&application_name=help%20desk&keepalives_idle=30", database.url());
        let deployment = deploy(&url, "");
        let mut client = deployment.serve(&[]);
        assert_answers(&mut client);
        let names = database.column("SELECT application_name FROM pg_stat_activity WHERE datname = current_database()");
        assert!(names.contains(&"help desk".to_owned()));
    }
}
