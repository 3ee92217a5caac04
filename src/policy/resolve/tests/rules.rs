//! What the rules name, and what happens where they meet or miss.

use super::*;

fn shop(dialect: Dialect) -> Database {
    let tables = [
        table("users", "id,email,SSN,password_hash"),
        table("orders", "id,tenant_id,note"),
        table("billing/cards", "id,ssn"),
        table("order_archive/old", "id"),
        table("Odd Table", "two words,a.b,x*"),
    ];
    Database::new(dialect, tables)
}

#[test]
fn a_star_reaches_other_schemas_only_on_postgres() {
    assert_eq!(shop(Dialect::Postgres).tables(""), "users orders billing.cards order_archive.old Odd Table");
    assert_eq!(shop(Dialect::MySql).tables(""), "users orders Odd Table");
    assert_eq!(shop(Dialect::MySql).tables("allow = ['billing.*', 'main.users']"), "users billing.cards");
    assert_eq!(shop(Dialect::Postgres).tables("allow = []"), "");
}

#[test]
fn a_wildcard_protects_more_than_it_grants() {
    let shop = shop(Dialect::Postgres);
    assert_eq!(shop.tables("allow = ['order*', 'odd*']"), "orders");
    assert_eq!(shop.tables("deny = ['order*', 'odd*', 'card*']"), "users");
    assert_eq!(shop.columns("users", "hide = ['*.ssn']"), "id,email,password_hash");
    assert_eq!(shop.columns("billing.cards", "hide = ['*.ssn']"), "id");
}

#[test]
fn case_matters_where_it_does_to_the_engine() {
    assert_eq!(shop(Dialect::Sqlite).columns("users", "hide = ['USERS.ssn']"), "id,email,password_hash");
    assert_eq!(shop(Dialect::MySql).columns("users", "hide = ['users.ssn']"), "id,email,password_hash");
    assert!(shop(Dialect::MySql).mistake("hide = ['USERS.ssn']").ends_with("Did you mean users?"));
    assert!(shop(Dialect::Postgres).mistake("hide = ['users.ssn']").ends_with("Did you mean SSN?"));
}

#[test]
fn names_may_hold_spaces_dots_and_stars() {
    let shop = shop(Dialect::Postgres);
    assert_eq!(shop.columns("Odd Table", "hide = ['Odd Table.two words', 'main.Odd Table.a.b']"), "x*");
    assert_eq!(shop.columns("Odd Table", r#"hide = ['"Odd Table"."x*"']"#), "two words,a.b");
    assert!(shop.mistake(r#"hide = ['"Odd Table"."t*"']"#).contains("matches no column"));
}

#[test]
fn an_ambiguous_name_protects_both_tables_and_grants_neither() {
    let database = Database::new(Dialect::Postgres, [table("a.b", "one"), table("a/b", "two"), table("c", "id")]);
    assert_eq!(database.tables("deny = ['a.b']"), "c");
    assert!(database.mistake("allow = ['a.b']").contains("either of two tables"));
    assert_eq!(database.columns("a.b", r#"allow = ['"a"."b"']"#), "two");
    assert_eq!(database.columns("a.b", r#"allow = ['"a.b"']"#), "one");
}

#[test]
fn where_rules_meet_the_strictest_holds() {
    let shop = shop(Dialect::Postgres);
    assert_eq!(shop.tables("allow = ['users', 'orders']\ndeny = ['users']"), "orders");
    assert_eq!(shop.columns("users", "only = { users = ['id', 'email'], 'u*' = ['email', 'SSN'] }"), "email");
    assert_eq!(
        shop.columns("users", "only.users = ['id', 'email']\nhide = ['*.id']\nmask = { '*.id' = 'null' }"),
        "email"
    );
    let masks = |other| format!("only.users = ['email']\nmask = {{ 'users.email' = 'email', '*.email' = '{other}' }}");
    assert_eq!(shop.columns("users", &masks("redact")), "email:redact");
    assert_eq!(shop.columns("users", &masks("email")), "email:email");
    assert!(shop.mistake(&masks("hash")).contains("each show what another hides"));
}

#[test]
fn a_rule_that_misses_closes_the_door_and_tells_only_the_operator() {
    let rules = "deny = ['cards']\nonly.user = ['id']\nhide = ['users.pasword_hash']\nmask = { 'orders.id' = 'email' }";
    let closed = shop(Dialect::Postgres).resolve(rules).unwrap_err();
    assert_eq!(
        closed.detail.to_string(),
        "p.toml:4: deny \"cards\" matches no table. Did you mean billing.cards?\n\
         p.toml:5: only \"user\" matches no table. Did you mean users?\n\
         p.toml:6: hide \"users.pasword_hash\" matches no column. Did you mean password_hash?\n\
         p.toml:7: orders.id is of type int, which the email mask does not fit; null and redact fit all"
    );
    let told = serde_json::to_string(&closed.refusal).unwrap();
    assert!(
        told.contains("policy_error") && !["cards", "user", "hash"].iter().any(|name| told.contains(name)),
        "{told}"
    );
}

#[test]
fn a_miss_that_opens_nothing_is_only_noticed() {
    let rules = "allow = ['users', 'order']\nonly.users = ['id', 'emial']\nhide = ['*.absent']";
    let notices = shop(Dialect::Postgres).resolve(rules).unwrap().notices;
    assert_eq!(
        notices.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "p.toml:4: allow \"order\" matches no table. Did you mean orders?",
            "p.toml:5: users has no column emial. Did you mean email?"
        ]
    );
}

#[test]
fn every_filter_on_a_table_must_stand_alone_and_all_apply() {
    let shop = shop(Dialect::Postgres);
    let grant = shop.resolve("allow = ['orders']\nfilter = { orders = 'id > 0 -- some', '*' = 'tenant_id = :tenant' }");
    let grant = grant.unwrap().grant;
    assert_eq!(grant.tables().next().unwrap().filter.as_ref().unwrap().reads().columns.len(), 2);
    for filters in [
        "{ orders = 'true) OR (true', 'o*s' = 'tenant_id = :tenant' }",
        "{ orders = 'tenant_id = :other' }",
        "{ orders = '' }",
        "{ '*' = 'tenant_id = :tenant' }",
    ] {
        assert!(shop.mistake(&format!("filter = {filters}")).contains("cannot be used"), "{filters}");
    }
}

#[test]
fn what_the_account_cannot_read_is_not_granted() {
    let (mut users, mut keys) = (table("users", "id,email"), table("keys", "id"));
    (users.columns[1].unreadable, keys.columns[0].unreadable) = (true, true);
    let database = Database::new(Dialect::Postgres, [users, keys, view("counts", "n", "SELECT count(id) FROM keys")]);
    assert_eq!(database.tables("hide = ['users.email']"), "users counts");
    assert_eq!(database.columns("users", ""), "id");
}

#[test]
fn a_bare_url_hides_credentials_and_the_views_over_them() {
    let tables = [table("users", "id,api_key,token_count"), view("keys", "k", "SELECT api_key FROM users")];
    let (database, policy) = (Database::new(Dialect::Sqlite, tables), Policy::of_url("shop.db"));
    let resolution = policy.role(None).unwrap().access(None).unwrap().resolve(&database.0, &Values::new()).unwrap();
    let granted: Vec<_> = resolution.grant.tables().map(|table| table.columns.len()).collect();
    assert_eq!(granted, [2]);
    assert_eq!(resolution.notices[0].to_string(), "hidden because they look like credentials: users.api_key");
}
