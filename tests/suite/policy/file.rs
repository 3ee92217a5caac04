//! Reading a policy, and what its author is told about mistakes.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use sqlward::policy::Policy;

use crate::support::{Deployment, Dialect, shop};

const SOUND: &str = "[databases.shop]\nurl = 'shop.db'\n[roles.reader.databases.shop]\nallow = ['*']\n";

fn parse(text: &str) -> Policy {
    Policy::parse(text, Path::new("folder/p.toml")).unwrap()
}

fn mistakes(text: &str) -> Vec<String> {
    Policy::parse(text, Path::new("p.toml")).unwrap_err().0.iter().map(ToString::to_string).collect()
}

#[test]
fn all_mistakes_come_together_with_their_lines() {
    let text = r#"
[limits]
timeout = 10
max_rows = 0
[databases.shop]
uri = "shop.db"
[databases.logs]
max_connections = 2
[roles.a.databases.shop]
allow = "users"
denny = ["cards"]
hide = [
  7,
  "ssn",
]
mask = { "users.email" = "emial", users.phone = "last4", "users.id" = "hash" }
[roles.a.databases.shops]
[[tests]]
role = "b"
sql = "SELECT 1"
expect = "allow"
"#;
    let rules = "roles.a.databases.shop";
    assert_eq!(
        mistakes(text),
        [
            "p.toml:3: limits.timeout must be text in quotes. Give a unit, as in \"10s\".".to_owned(),
            "p.toml:4: limits.max_rows must be a whole number from 1 to 4294967295".to_owned(),
            "p.toml:6: databases.shop.uri is not a setting. Did you mean url?".to_owned(),
            "p.toml:7: databases.logs needs url".to_owned(),
            format!("p.toml:10: {rules}.allow must be a list. Put it in brackets: [\"…\"]."),
            format!("p.toml:11: {rules}.denny is not a setting. Did you mean deny?"),
            format!("p.toml:13: each item of {rules}.hide must be text in quotes"),
            "p.toml:14: hide \"ssn\" names no table. Write \"TABLE.ssn\", or \"*.ssn\" for every table.".to_owned(),
            "p.toml:16: the hash mask needs a key. Add [masks] with key = \"${SQLWARD_MASK_KEY}\".".to_owned(),
            "p.toml:16: mask has a table under users. Put a name with a dot in quotes: \"users.email\" = ….".to_owned(),
            format!("p.toml:16: {rules}.mask.users.email cannot be \"emial\". Did you mean email?"),
            "p.toml:17: there is no [databases.shops]".to_owned(),
            "p.toml:18: the policy has no role b. Did you mean a?".to_owned(),
        ]
    );
}

#[test]
fn settings_that_would_be_ignored_are_mistakes() {
    for (more, said) in [
        ("filter.orders = \"tenant = '${TENANT}'\"", "variables are not filled in under filter"),
        ("[roles.idle.limits]\nmax_rows = 1", "role idle has no database"),
        ("[limits]\ntimeout = '-1s'", "must be a time"),
        ("[databases.b]\nurl = 'x'\npassword = 'p'\npassword_file = 'f'", "keep one"),
        ("[[tests]]\nsql = 'SELECT 1'\nexpect = 'timeout'", "cannot be \"timeout\""),
        ("[[limits]]", "limits cannot be a list of tables"),
        ("mask = { users.email = 'email' }", "Put a name with a dot in quotes"),
        ("filter.billing.cards = 'true'", "Put a name with a dot in quotes"),
        ("deny\u{a0}= ['users']", "no-break space"),
        ("deny = [“users”]", "curly quote"),
        ("[limits]\nmax_rows = '5'", "without quotes"),
        ("[tests]", "Write [[tests]]"),
        ("[[tests]]\nsql = 'SELECT 1'\nexpct = 'allow'", "Did you mean expect?"),
        ("[[tests]]\nsql = 'SELECT 1'", "a test needs expect"),
        ("allow = ['again']", "not valid TOML"),
    ] {
        let found = mistakes(&format!("{SOUND}{more}"));
        assert!(found.len() == 1 && found[0].contains(said), "{more}: {found:?}");
    }
    assert!(mistakes(&format!("version = 2\n{SOUND}"))[0].contains("newer sqlward"));
    assert!(mistakes("")[0].contains("no database"));
}

#[test]
fn no_mistake_quotes_a_secret() {
    for text in [
        "[databases.a]\nurl = 'x'\npassword = 31415926",
        "[databases.a]\nurl = 'x'\npassword = s31415926",
        "[databases.a]\nurl = \"postgres://u:31415926@host",
        "[databases]\na = 'postgres://u:31415926@host, expected 31415926'",
        "databases = ['postgres://u:31415926@host']",
        "masks = '31415926'",
        "[audit]\nkey = '${31415926'",
        "[audit]\nkye = '31415926'",
    ] {
        let said = mistakes(text).join("\n");
        assert!(!said.contains("31415926"), "{said}");
    }
    let policy = parse(&format!("audit.key = '31415926'\n{}", SOUND.replace("shop.db", "postgres://u:31415926@h/d")));
    assert!(!format!("{policy:?} {:?}", policy.settings(policy.roles().map(|role| &**role))).contains("31415926"));
}

#[test]
fn a_role_overrides_limits_and_a_database_only_lowers_its_timeout() {
    let policy = parse(
        "limits = { max_rows = 5, timeout = '2s' }\n\
         databases.slow = { url = 'a', timeout = '1m' }\ndatabases.quick = { url = 'b', timeout = '500ms' }\n\
         roles.a = { limits.max_bytes = 999, databases = { slow = {}, quick = {} } }\nroles.b.databases.slow = {}",
    );
    let role = policy.role(Some("a")).unwrap();
    assert_eq!((role.limits.max_rows, role.limits.max_bytes, role.limits.max_concurrent), (5, 999, 4));
    let timeouts = ["slow", "quick"].map(|name| role.access(Some(name)).unwrap().timeout);
    assert_eq!(timeouts, [Duration::from_secs(2), Duration::from_millis(500)]);
    assert_eq!(
        policy.role(None).unwrap_err().to_string(),
        "the policy has several roles, so pick one with --role. Use a or b."
    );
}

#[test]
fn paths_start_at_the_file_and_other_schemas_come_from_the_rules() {
    let rules =
        "deny = ['*.x']\nhide = ['hr.people.ssn', 'users.email']\nfilter.t = 'id IN (SELECT id FROM `a c l`.t)'";
    let policy = parse(&format!("audit.path = 'log'\n{}{rules}", SOUND.replace("'*'", "'*', 'sales_*.*'")));
    let settings = policy.settings([&**policy.role(None).unwrap()]).unwrap();
    assert_eq!(settings.audit.path, std::path::absolute("folder/log").unwrap());
    assert_eq!(settings.engines["shop"].other_schemas, ["a c l", "hr", "sales_*"]);
}

#[test]
fn a_file_saved_on_windows_is_the_same_policy() {
    assert_eq!(parse(&format!("\u{feff}{}", SOUND.replace('\n', "\r\n"))).hash(), parse(SOUND).hash());
    assert_ne!(parse(&SOUND.replace('*', "users")).hash(), parse(SOUND).hash());
}

#[test]
fn a_variable_is_needed_only_by_a_command_that_uses_it() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::new(
        "audit = { path = 'audit', key = '${AUDIT_KEY}' }\nmasks.key = '${MASK_KEY}'\n\
         databases.shop.url = '${SHOP}'\ndatabases.other.url = '${OTHER}'\n\
         roles.a.databases.shop = { allow = ['users'], mask = { 'users.email' = 'hash' } }\n\
         roles.b.databases.other.allow = ['*']",
    )
    .variable("SHOP", &shop.url())
    .variable("MASK_KEY", "");
    deployment.run(&["check", "--role", "a", "SELECT email FROM users"]).expect_status(0);
    assert_eq!(
        deployment.run(&["query", "--role", "a", "SELECT 1"]).expect_status(2).stderr,
        "error: sqlward.toml:1: audit.key needs the variable AUDIT_KEY, which is not set\n\
         error: sqlward.toml:2: masks.key is empty\n"
    );
}

#[test]
fn every_setting_is_documented() {
    fn settings(schema: &Value, found: &mut Vec<String>) {
        let Value::Object(fields) = schema else { return };
        found.extend(
            fields.get("properties").and_then(Value::as_object).into_iter().flat_map(|own| own.keys().cloned()),
        );
        let choices = fields.get("enum").and_then(Value::as_array).into_iter().flatten();
        found.extend(choices.filter_map(Value::as_str).map(str::to_owned));
        fields.values().for_each(|child| settings(child, found));
    }
    let mut names = Vec::new();
    settings(&Policy::json_schema(), &mut names);
    assert!(names.len() > 40, "{names:?}");

    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let manual: String = pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    let forms = |name| [format!("`{name}`"), format!("`{name} ="), format!("[{name}]"), format!("`[{name}.")];
    names.retain(|name| !forms(name.clone()).iter().any(|form| manual.contains(form)));
    assert!(names.is_empty(), "not in docs/: {names:?}");
}
