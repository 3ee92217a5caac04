use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::engine::tls::Authority;
use crate::engine::tls::TlsMode::{Allow, Disable, Prefer, Require, VerifyCa, VerifyFull};

fn try_parse(text: &str) -> Result<DatabaseUrl, UrlError> {
    DatabaseUrl::parse_with(text, Path::new("/policies"), &|_| None)
}

#[track_caller]
fn server(text: &str) -> Server {
    try_parse(text).unwrap().server().unwrap().clone()
}

#[track_caller]
fn error(text: &str) -> String {
    try_parse(text).unwrap_err().to_string()
}

fn given(password: &str) -> Option<Password> {
    Some(Password::Given(password.into()))
}

#[test]
fn finds_hosts_users_and_databases() {
    for (text, shown) in [
        ("postgresql://ann:secret@db.example/shop", "postgres://ann@db.example:5432/shop"),
        (" POSTGRES://[::1]:6432/my%20shop\r\n", "postgres://[::1]:6432/my shop"),
        ("postgres://a:1,b,c:3/shop", "postgres://a:1,b:5432,c:3/shop"),
        ("postgres:///shop?host=a,b&port=7", "postgres://a:7,b:7/shop"),
        ("postgres://db/?user=ann@corp&dbname=shop", "postgres://ann@corp@db:5432/shop"),
        ("postgres://ann@azure:secret@db/shop", "postgres://ann@azure@db:5432/shop"),
        ("postgres://%2Frun%2Fmy%20db/shop", "postgres://(/run/my db/.s.PGSQL.5432)/shop"),
        ("postgres://ann@/shop?host=/cloudsql/p:r:i", "postgres://ann@(/cloudsql/p:r:i/.s.PGSQL.5432)/shop"),
        ("postgresql+psycopg2://db/shop", "postgres://db:5432/shop"),
        ("jdbc:mysql://db/shop?user=ann&password=secret", "mysql://ann@db:3306/shop"),
        ("mariadb://ann@localhost/shop?socket=/run/my db/s", "mariadb://ann@(/run/my db/s)/shop"),
        ("mysql://ann@%2Frun%2Fs/shop", "mysql://ann@(/run/s)/shop"),
    ] {
        assert_eq!(try_parse(text).unwrap().to_string(), shown);
    }
}

#[test]
fn takes_what_the_url_leaves_out_from_the_variables_of_psql() {
    let variables = [("PGHOST", "db"), ("PGPORT", "7"), ("PGUSER", "bob"), ("PGPASSWORD", "p"), ("PGDATABASE", "d")];
    let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
    let parse = |text| DatabaseUrl::parse_with(text, Path::new("/"), &variable).unwrap();
    assert_eq!(parse("postgres://").to_string(), "postgres://bob@db:7/d");
    assert_eq!(parse("postgres://").server().unwrap().password, given("p"));
    assert_eq!(parse("postgres://ann@other:8/shop").to_string(), "postgres://ann@other:8/shop");
}

#[test]
fn finds_the_sqlite_file_that_was_meant() {
    for (text, path) in [
        ("sqlite://data/shop.db", "/policies/data/shop.db"),
        ("data/100%25.db", "/policies/data/100%25.db"),
        ("sqlite:///srv/my%20shop.db?mode=ro", "/srv/my shop.db"),
        ("sqlite:shop.db", "/policies/shop.db"),
        ("file:///srv/shop.db", "/srv/shop.db"),
        ("sqlite:///X:/shop.db", "X:/shop.db"),
        (r"sqlite://X:\shop.db", r"X:\shop.db"),
        (r"X:\ann@corp\shop.db", r"X:\ann@corp\shop.db"),
    ] {
        assert_eq!(try_parse(text), Ok(DatabaseUrl::Sqlite(path.into())), "{text}");
    }
    assert!(error("sqlite://shop.db?immutable=1").contains("immutable"));
    assert!(error("sqlite://:memory:").contains("no database"));
}

#[test]
fn reads_passwords_with_punctuation() {
    for (written, password) in
        [("a%40b%23c%2Fd%25", "a@b#c/d%"), ("a@b#c/d%", "a@b#c/d%"), ("x/y?z", "x/y?z"), ("50%+%41:", "50%+%41:")]
    {
        for scheme in ["postgres", "mysql"] {
            let server = server(&format!("{scheme}://ann:{written}@db:1/shop?sslmode=require"));
            assert_eq!((&server.password, server.to_string().as_str()), (&given(password), "ann@db:1/shop"));
        }
    }
    assert_eq!(server("postgres://db:1/shop?password=a@b").password, given("a@b"));
}

#[test]
fn a_url_that_could_be_misread_earns_a_hint_and_is_not_quoted() {
    for text in [
        "postgres://ann:12/hunter@db/shop",
        "postgres://ann:x@hunter/x@db/shop",
        "postgres://ann:hunter@db/shop?note=a@b",
        "postgres://db/shop?password=x&hunter",
        "mysql://ann:hunter/shop",
        "mysql://ann:hunter@tcp(db:3306)/shop",
    ] {
        assert!(error(text).contains("%40") && !error(text).contains("hunter"), "{text}: {}", error(text));
    }
    for text in ["oracle://ann:hunter@db/x", "postgres:/ann:hunter@db", "ann:hunter@db/x", "host=db password=hunter"] {
        assert!(error(text).contains("postgres://") && !error(text).contains("hunter"), "{text}");
    }
}

#[test]
fn names_each_option_that_it_does_not_honour() {
    for (text, named) in [
        ("mysql://u:p@127.0.0.1/shop?useSSL=true&serverTimezone=UTC", "serverTimezone"),
        ("mysql://db/shop?charset=latin1", "charset"),
        ("postgres://db/shop?sslcrl=list.pem&colour=red", "sslcrl, colour"),
        ("postgres://db/shop?sslmode=yes", "sslmode"),
        ("postgres://db/shop?gssencmode=require", "gssencmode"),
        ("postgres://db/shop?connect_timeout=soon", "connect_timeout"),
        ("postgres://db/shop?sslkey=key.pem", "sslcert"),
        ("mysql://db/shop?useSSL=true&sslMode=DISABLED", "TLS"),
    ] {
        assert!(error(text).contains(named), "{text}: {}", error(text));
    }
}

#[test]
fn tls_is_verified_across_a_network_unless_the_url_says_otherwise() {
    for (text, mode) in [
        ("postgres://db/shop", VerifyFull),
        ("postgres://localhost.example/shop", VerifyFull),
        ("postgres://localhost/shop?hostaddr=192.0.2.1", VerifyFull),
        ("postgres://db/shop?ssl=true", VerifyFull),
        ("postgres://127.0.0.1/shop", Prefer),
        ("postgres://[::1]/shop?ssl=true", Require),
        ("postgres://localhost/shop?sslrootcert=ca.pem", VerifyCa),
        ("postgres:///shop?host=/run&sslmode=require", Disable),
        ("postgres://db/shop?sslmode=disable", Disable),
        ("postgres://db/shop?sslmode=require&channel_binding=require&options=endpoint%3Dep-1", Require),
        ("postgres://db:6543/shop?sslmode=require&pgbouncer=true&supa=base-pooler.x", Require),
        ("postgres://db/shop?sslmode=require&sslrootcert=ca.pem", VerifyCa),
        ("mysql://db/shop", VerifyFull),
        ("mysql://db/shop?useSSL=true", VerifyFull),
        ("mysql://127.0.0.1/shop", Allow),
        ("mysql://127.0.0.1/shop?useSSL=true", Require),
        ("mysql://db/shop?useSSL=false&allowPublicKeyRetrieval=true&characterEncoding=UTF-8", Disable),
        ("mysql://db/shop?useSSL=true&verifyServerCertificate=false", Require),
        ("mysql://db/shop?useSSL=true&sslMode=PREFERRED", Require),
        ("mysql://db/shop?ssl-mode=REQUIRED", Require),
        ("mysql://db/shop?ssl-mode=VERIFY_IDENTITY", VerifyFull),
        (r#"mysql://127.0.0.1/shop?ssl={"rejectUnauthorized":true}"#, VerifyFull),
        ("mysql://127.0.0.1/shop?sslaccept=strict", VerifyFull),
    ] {
        assert_eq!(server(text).endpoints[0].tls, mode, "{text}");
    }
    assert_eq!(server("mysql://db/shop?ssl-ca=ca.pem").tls.authority, Some(Authority::File("/policies/ca.pem".into())));
    assert_eq!(server("postgres://db/shop?sslrootcert=system").tls.authority, Some(Authority::System));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn no_part_of_a_raw_password_is_shown(password in "(Zq|[@:/?#&=%,1é\\[\\]]|&x=|\\?sslmode=){1,8}") {
        for text in [format!("postgres://ann:{password}@db/shop"), format!("mysql://ann:{password}@db/shop?ssl=true")] {
            let shown = try_parse(&text).map_or_else(|error| error.to_string(), |url| format!("{url} {url:?}"));
            prop_assert!(!shown.contains("Zq"), "{text}: {shown}");
        }
    }
}
