//! Every mode, against servers with a private authority. Starting one is slow, so each test checks much.

use std::fs;

use super::servers::Server;
use super::{ITEMS, assert_cancelling_ends_the_work, create_reader, create_slow_view, deploy, url_as};
use crate::support::certificates::{Authority, Identity, named};
use crate::support::{Database, Deployment, Dialect, eventually, on_engines};

const ENCRYPTED: &str = "encrypted with TLS";
const PLAIN: &str = "has no TLS";

/// A server whose certificate is for `localhost` alone, and a folder with the client's files.
struct Site {
    database: Database,
    server: Server,
    authority: Authority,
    files: Deployment,
}

impl Site {
    fn start(dialect: Dialect) -> Self {
        let (authority, files) = (Authority::new("Our authority"), Deployment::empty());
        let Identity { certificate, key } = authority.issue(&named("database", &["localhost"]));
        files.write("tls/server.pem", certificate);
        files.write("tls/server.key", key);
        files.write("tls/ca.pem", authority.identity().certificate);
        files.write("ca.pem", authority.identity().certificate);
        files.write("other.pem", Authority::new("Another authority").identity().certificate);
        let name = if dialect == Dialect::Postgres { "postgres".into() } else { dialect.to_string().to_lowercase() };
        let server = Server::start(&name, &[("SQLWARD_TEST_CERTIFICATES", files.path("tls").to_str().unwrap())]);
        let database = Database::at(dialect, server.url(&name));
        database.execute(ITEMS);
        let site = Self { database, server, authority, files };
        site.create_accounts();
        site
    }

    /// `anyone` may connect in any way, `careful` only with TLS, and `certified` only with a certificate.
    fn create_accounts(&self) {
        ["anyone", "careful", "certified"].iter().for_each(|name| create_reader(&self.database, name, "secret"));
        if self.database.dialect.is_mysql_family() {
            return self.database.execute("ALTER USER careful REQUIRE SSL; ALTER USER certified REQUIRE X509");
        }
        let rules = "host all postgres all trust\nhost all anyone all scram-sha-256\n\
                     hostssl all careful all scram-sha-256\nhostssl all certified all cert\n";
        fs::write(self.server.path("postgres/pg_hba.conf"), rules).unwrap();
        self.reload();
    }

    fn reload(&self) {
        match self.database.dialect {
            Dialect::Postgres => {
                let loaded = || self.database.value("SELECT pg_conf_load_time()");
                let before = loaded();
                self.database.execute("SELECT pg_reload_conf()");
                eventually("the server reloads", || (loaded() != before).then_some(()));
            }
            Dialect::MySql => self.database.execute("ALTER INSTANCE RELOAD TLS"),
            _ => self.database.execute("FLUSH SSL"),
        }
    }

    fn present(&self, identity: &Identity) {
        fs::write(self.server.path("tls/server.pem"), &identity.certificate).unwrap();
        fs::write(self.server.path("tls/server.key"), &identity.key).unwrap();
        self.reload();
    }

    fn hold(&self, identity: &Identity) {
        self.files.write("client.pem", &identity.certificate);
        self.files.write("client.key", &identity.key);
    }

    /// `login` is `USER@HOST`. Options are written as for PostgreSQL, and respelt for MySQL.
    fn url(&self, login: &str, options: &str) -> String {
        let (user, host) = login.split_once('@').unwrap();
        let url = url_as(&self.database, &format!("{user}:secret")).replace("127.0.0.1", host);
        let spellings = [
            ("sslmode=disable", "ssl-mode=DISABLED"),
            ("sslmode=prefer", "ssl-mode=PREFERRED"),
            ("sslmode=require", "ssl-mode=REQUIRED"),
            ("sslmode=verify-ca", "ssl-mode=VERIFY_CA"),
            ("sslmode=verify-full", "ssl-mode=VERIFY_IDENTITY"),
            ("sslrootcert", "ssl-ca"),
        ];
        let spellings = spellings.iter().filter(|_| self.database.dialect.is_mysql_family());
        spellings.fold(format!("{url}?{options}"), |url, (ours, theirs)| url.replace(ours, theirs))
    }

    #[track_caller]
    fn expect(&self, login: &str, options: &str, words: &str) {
        let output = self.files.run(&["doctor", "--url", &self.url(login, options)]);
        let connected = [ENCRYPTED, PLAIN].iter().any(|state| output.stdout.contains(state));
        let as_expected = output.stdout.contains(words) && connected == [ENCRYPTED, PLAIN].contains(&words);
        assert!(as_expected, "{login}?{options}: no {words:?} in {output:#?}");
    }

    fn check_modes(&self) {
        for (login, options, words) in [
            ("anyone@localhost", "sslmode=disable", PLAIN),
            ("anyone@localhost", "sslmode=allow", PLAIN),
            ("anyone@localhost", "sslmode=prefer", ENCRYPTED),
            ("anyone@localhost", "sslmode=require", ENCRYPTED),
            ("careful@localhost", "", ENCRYPTED),
            ("careful@localhost", "sslmode=allow", ENCRYPTED),
            ("careful@localhost", "sslmode=disable", "logging in"),
            ("anyone@localhost", "sslmode=verify-full&sslrootcert=ca.pem", ENCRYPTED),
            ("anyone@127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.pem", ENCRYPTED),
            ("anyone@127.0.0.1", "sslmode=verify-full&sslrootcert=ca.pem", "not valid for name"),
            ("anyone@localhost", "sslmode=verify-full&sslrootcert=other.pem", "authority that is not trusted"),
            ("anyone@127.0.0.1", "sslmode=verify-ca&sslrootcert=other.pem", "authority that is not trusted"),
            ("anyone@localhost", "sslmode=require&sslrootcert=other.pem", "authority that is not trusted"),
            ("anyone@localhost", "sslmode=verify-full", "authority"),
            ("anyone@localhost", "sslmode=verify-full&sslrootcert=absent.pem", "absent.pem"),
            ("anyone@localhost", "sslmode=verify-full&sslrootcert=tls/server.key", "holds no certificate"),
        ] {
            self.expect(login, options, words);
        }
        self.files.write("windows.pem", format!("\u{feff}{}", self.files.read("ca.pem").replace('\n', "\r\n")));
        self.expect("anyone@localhost", "sslmode=verify-full&sslrootcert=windows.pem", ENCRYPTED);
    }

    fn check_client_certificates(&self) {
        let options = "sslmode=verify-full&sslrootcert=ca.pem&sslcert=client.pem&sslkey=client.key";
        self.expect("certified@localhost", "sslmode=require", "logging in");
        self.hold(&Authority::new("A stranger").issue(&named("certified", &[])));
        self.expect("certified@localhost", options, "cannot connect");
        self.hold(&self.authority.issue(&named("certified", &[])));
        self.expect("certified@localhost", options, ENCRYPTED);
        self.expect("certified@localhost", &options.replace("client.key", "tls/server.key"), "cannot connect");
    }

    fn check_cancelling(&self) {
        create_slow_view(&self.database);
        let deployment = deploy(&format!("{}?sslmode=verify-ca&sslrootcert=ca.pem", self.database.url()), "");
        deployment.write("ca.pem", self.files.read("ca.pem"));
        assert_cancelling_ends_the_work(&mut deployment.serve(&[]), &self.database);
    }

    fn check_other_certificates(&self) {
        // What MySQL makes for itself.
        self.present(&self.authority.issue(&named("Generated certificate", &[])));
        self.expect("anyone@localhost", "sslmode=verify-ca&sslrootcert=ca.pem", ENCRYPTED);
        self.expect("anyone@localhost", "sslmode=verify-full&sslrootcert=ca.pem", "not valid for name");

        let mut expired = named("database", &["localhost"]);
        expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
        // MySQL will not load it.
        if self.database.dialect != Dialect::MySql {
            self.present(&self.authority.issue(&expired));
            self.expect("anyone@localhost", "sslmode=verify-ca&sslrootcert=ca.pem", "expired");
        }
    }
}

fn every_mode_checks_what_it_says(dialect: Dialect) {
    let site = Site::start(dialect);
    site.check_modes();
    site.check_client_certificates();
    site.check_cancelling();
    site.check_other_certificates();
}
on_engines!(every_mode_checks_what_it_says: postgres, mysql, mariadb);

#[test]
#[ignore = "needs scripts/test"]
fn postgres_takes_what_psql_takes() {
    let site = Site::start(Dialect::Postgres);
    site.expect("anyone@localhost", "sslmode=require&channel_binding=require", ENCRYPTED);
    site.expect("anyone@localhost", "sslmode=disable&channel_binding=require", "channel binding");
    let speaks_tls_at_once = site.database.value("SELECT current_setting('server_version_num')::int >= 170000") == "t";
    let words = if speaks_tls_at_once { ENCRYPTED } else { "setting up TLS" };
    site.expect("anyone@localhost", "sslmode=require&sslnegotiation=direct", words);
    site.expect("anyone@localhost", "hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=ca.pem", ENCRYPTED);

    site.hold(&site.authority.issue_version_1("certified"));
    site.expect("certified@localhost", "sslcert=client.pem&sslkey=client.key", ENCRYPTED);
    site.present(&site.authority.issue_version_1("localhost"));
    site.expect("anyone@localhost", "sslmode=require", ENCRYPTED);
    site.expect("anyone@localhost", "sslmode=verify-ca&sslrootcert=ca.pem", "version 1");

    site.present(&site.authority.issue(&named("localhost", &["elsewhere.example"])));
    site.expect("anyone@localhost", "sslmode=verify-full&sslrootcert=ca.pem", "not valid for name");

    let mut request = named("localhost", &[]);
    for (year, words) in [(2001, "Expired"), (4000, ENCRYPTED)] {
        request.not_after = rcgen::date_time_ymd(year, 1, 1);
        let self_signed = Authority::from(request.clone()).identity();
        site.present(&self_signed);
        site.files.write("self.pem", &self_signed.certificate);
        site.expect("anyone@localhost", "sslmode=verify-full&sslrootcert=self.pem", words);
    }
    site.expect("anyone@127.0.0.1", "sslmode=verify-full&sslrootcert=self.pem", "not valid for name");
    site.expect("anyone@localhost", "sslmode=verify-full&sslrootcert=ca.pem", "invalid peer certificate");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_server_without_tls_is_refused_where_the_url_asks_for_it() {
    let database = Database::with(Dialect::Postgres, ITEMS);
    for options in ["sslmode=require", "ssl=true", "sslmode=verify-full"] {
        let reply = deploy(&format!("{}?{options}", database.url()), "").serve(&[]).query(super::COUNT);
        super::assert_unavailable(&reply, "does not support TLS");
    }
}
