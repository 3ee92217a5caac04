//! Who gets in, and what is turned away.

use std::io::{Read, Write};
use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{ONE, OWN_TENANT, TWO, edit_policy, team};
use crate::mcp::{EVERYTHING, records};
use crate::support::{
    Deployment, Dialect, HttpConnection, Service, eventually, message, on_engines, query_message, shop,
};

fn each_principal_reads_its_own_rows(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = team(&shop, "");
    let service = &Service::start(&deployment, &[]);
    std::thread::scope(|scope| {
        for (token, tenant) in [(ONE, 1), (TWO, 2)].repeat(8) {
            scope.spawn(move || {
                (0..5).for_each(|_| assert_eq!(service.query(token, OWN_TENANT).rows(), &json!([[tenant]])))
            });
        }
    });
    assert_eq!(records(&deployment, "request").iter().filter(|request| request["principal"] == "two").count(), 40);
}

on_engines!(each_principal_reads_its_own_rows);

#[test]
fn a_token_is_needed_and_a_flood_of_wrong_ones_is_counted_but_barely_logged() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "");
    let service = Service::start(&deployment, &[]);
    let bare = service.ping("", &[]);
    assert_eq!((bare.status, bare.header("www-authenticate")), (401, "Bearer realm=\"sqlward\""));
    assert_eq!(service.ping(&hex::encode(Sha256::digest(ONE)), &[]).status, 401);
    assert_eq!(service.get("/metrics", &[]).status, 401);
    assert_eq!(service.ping("", &[("Authorization", "bearer  token-of-one")]).status, 200);

    (0..200).for_each(|_| assert_eq!(service.ping("token-of-nobody", &[]).status, 401));
    assert_eq!(service.metric(ONE, "sqlward_http_rejections_total{reason=\"bad_token\"}"), 201.0);
    let log = service.log();
    assert!((1..60).contains(&log.matches("turned away").count()) && !log.contains("token-of"), "{log}");
}

#[test]
fn with_no_principal_the_server_makes_a_token_and_no_auth_is_for_loopback() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let service = Service::start(&deployment, &["--log-level", "info"]);
    let token = service.log().split_whitespace().find(|word| word.starts_with("sqlward_")).unwrap().to_owned();
    assert_eq!([service.ping("", &[]).status, service.ping(&token, &[]).status], [401, 200]);
    assert_eq!(Service::start(&deployment, &["--no-auth"]).ping("", &[]).status, 200);

    let open = deployment.run(&["serve", "--policy", "sqlward.toml", "--http", "0.0.0.0:0", "--no-auth"]);
    assert!(open.expect_status(2).stderr.contains("loopback only"));
    team(&shop, "").run(&["serve", "--policy", "sqlward.toml", "--http", "0", "--no-auth"]).expect_status(2);
}

#[test]
fn the_token_command_prints_what_the_policy_needs() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let printed = deployment.run(&["token", "help \"desk\""]).expect_status(0).stdout;
    let (token, lines) = printed.split_once('\n').unwrap();
    deployment.write("sqlward.toml", deployment.read("sqlward.toml") + lines);
    assert_eq!(Service::start(&deployment, &[]).query(token, "SELECT 1").rows(), &json!([[1]]));
    assert_eq!(records(&deployment, "request")[0]["principal"], "help \"desk\"");
}

#[test]
fn mistakes_in_the_service_sections_stop_the_start() {
    let shop = shop(Dialect::Sqlite);
    let oauth = "[oauth]\nissuer = 'i'\naudience = 'a'\nrole_claim = 'r'\njwks_url = 'http://keys.example'";
    for (more, named) in [
        ("[principals.x]\ntoken_sha256 = 'hunter2'\nrole = 'tester'", "64 hex digits"),
        (&crate::support::principal("x", "testr", 1), "Did you mean tester?"),
        (&crate::support::principal("one", "tester", 1).replace("principals.one", "principals.x"), "the same token"),
        ("[http]\ntls_cert = 'cert.pem'", "tls_key"),
        ("[http]\ntls_cert = 'cert.pem'\ntls_key = 'key.pem'", "cert.pem"),
        ("[http]\nallowed_hosts = ['https://db.example']", "not URLs"),
        ("[roles.tester.limits]\nshared = 'redis://:hunter2@localhost'", "under [limits]"),
        (oauth, "https://"),
    ] {
        let output = team(&shop, more).run(&["serve", "--policy", "sqlward.toml", "--http", "0"]).expect_status(2);
        assert!(output.stderr.contains(named) && !output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[test]
fn a_proxys_host_and_a_pages_origin_are_refused_until_listed() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "[http]\n");
    let service = Service::start(&deployment, &[]);
    let (host, origin) = (("Host", "db.example"), ("Origin", "https://app.example"));
    for (header, setting) in [(host, "allowed_hosts"), (origin, "allowed_origins")] {
        let refused = service.ping(ONE, &[header]);
        assert!(refused.status == 403 && refused.body.contains(setting), "{refused:?}");
    }
    assert_eq!(service.get("/healthz", &[host]).status, 200);

    let listed = "[http]\nallowed_hosts = ['db.example']\nallowed_origins = ['https://app.example:443/']";
    edit_policy(&deployment, "[http]", listed);
    eventually("both are accepted", || (service.ping(ONE, &[host, origin]).status == 200).then_some(()));
    let asked = ("Access-Control-Request-Headers", "authorization");
    let preflight = service.connect().request("OPTIONS", "/mcp", &[origin, asked], "");
    assert_eq!(preflight.header("access-control-allow-origin"), origin.1);
    assert_eq!((preflight.status, preflight.header("access-control-allow-headers")), (204, "authorization"));
}

#[test]
fn large_and_slow_requests_are_turned_away() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "");
    let service = Service::start(&deployment, &[]);
    let padded = |bytes: usize| service.post(ONE, &[], &message("ping", json!({"padding": "x".repeat(bytes)}))).status;
    assert_eq!([padded(1_000_000), padded(1 << 20), padded(3 << 20)], [200, 413, 413]);

    let mut half_headers = service.socket();
    half_headers.write_all(b"POST /mcp HTTP/1.1\r\n").unwrap();
    let mut half_bodies: Vec<_> = (0..33).map(|_| service.connect()).collect();
    for connection in &mut half_bodies {
        connection.send_message(ONE, &[("Content-Length", "1048576")], &json!({}));
    }
    assert_eq!(service.ping(TWO, &[]).status, 200);
    let mut statuses: Vec<_> = half_bodies.iter_mut().map(|connection| connection.receive().unwrap().status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [vec![408; 32], vec![429]].concat());
    half_headers.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn the_handshake_free_revision_is_served() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "");
    let service = Service::start(&deployment, &[]);
    let mut call = query_message(OWN_TENANT);
    call["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "modern", "version": "1"},
    });
    let headers = [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", "run_query")];
    assert_eq!(service.post(TWO, &headers, &call).reply().rows(), &json!([[2]]));
    let older = service.post(ONE, &[("User-Agent", "older/1")], &query_message(OWN_TENANT));
    assert_eq!((older.status, older.header("mcp-session-id")), (200, ""));
    let requests = records(&deployment, "request");
    assert_eq!([&requests[0]["client"], &requests[1]["client"]], ["modern", "older/1"]);
}

#[test]
fn tls_serves_and_a_renewed_certificate_needs_no_restart() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "[http]\ntls_cert = 'cert.pem'\ntls_key = 'key.pem'\n");
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        deployment.write("cert.pem", issued.cert.pem());
        deployment.write("key.pem", issued.signing_key.serialize_pem());
        let mut roots = RootCertStore::empty();
        roots.add(issued.cert.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(sqlward::engine::tls::crypto_provider().into());
        Arc::new(
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth(),
        )
    };
    let first = issue();
    let service = Service::start(&deployment, &[]);
    let ask = |trust: &Arc<ClientConfig>| {
        let mut socket = service.socket();
        let mut tls = ClientConnection::new(Arc::clone(trust), "localhost".try_into().unwrap()).unwrap();
        tls.complete_io(&mut socket).ok()?;
        let mut connection = HttpConnection::new(StreamOwned::new(tls, socket), "localhost");
        connection.send_message(ONE, &[], &query_message(OWN_TENANT));
        Some(connection.receive().unwrap().reply().rows().clone())
    };
    assert_eq!(ask(&first), Some(json!([[1]])));
    let mut plain = service.connect();
    plain.send("GET", "/healthz", &[], "");
    assert!(plain.receive().is_err());

    let second = issue();
    eventually("the new certificate is served", || ask(&second));
    assert_eq!(ask(&first), None);
}
