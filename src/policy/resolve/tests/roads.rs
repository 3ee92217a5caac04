//! Second roads: each is closed, beside a neighbour that stays open.

use super::*;
use crate::catalog::TableKind::{Foreign, Partition, Shadow, Virtual};
use crate::catalog::{Index, IndexKey};

#[test]
fn a_view_is_judged_by_the_columns_that_it_reads() {
    let database = Database::new(
        Dialect::Postgres,
        [
            view("third", "name", "SELECT name FROM second"),
            view("second", "name", "SELECT name FROM probing"),
            view("probing", "name", "SELECT name FROM users WHERE secret > 'm'"),
            view("whole", "u", "SELECT u FROM users u"),
            view("names", "name", "SELECT name FROM users"),
            view("counted", "n", "SELECT count(*) FROM names"),
            table("users", "id,name,secret"),
        ],
    );
    assert_eq!(database.tables("hide = ['users.secret']"), "names counted users");
    assert_eq!(database.tables("mask = { 'users.secret' = 'null' }"), "names counted users");
    assert_eq!(database.tables("filter.users = 'id = :tenant'"), "users");
    assert_eq!(database.tables("deny = ['users']"), "");
    assert_eq!(database.tables("allow = ['nam*']"), "");
    assert_eq!(database.tables("allow = ['probing', '*']\ndeny = ['users']"), "third second probing");
}

#[test]
fn a_view_falls_with_an_index_on_a_protected_column() {
    let index = Index { name: "by_secret".into(), keys: vec![IndexKey::Column(2)], ..Index::default() };
    let users = Table { indexes: vec![index], ..table("users", "id,name,secret,note") };
    let database = Database::new(Dialect::Sqlite, [view("ids", "id", "SELECT id FROM users"), users]);
    assert_eq!(database.tables("hide = ['users.secret']"), "users");
    assert_eq!(database.tables("hide = ['users.note']"), "ids users");
}

#[test]
fn views_in_a_cycle_fall_together() {
    let tables = [view("a", "x", "SELECT x FROM b"), view("b", "x", "SELECT x FROM a, t WHERE y"), table("t", "id,y")];
    let database = Database::new(Dialect::Sqlite, tables);
    assert_eq!(database.tables("hide = ['t.y']"), "t");
    assert_eq!(database.tables("hide = ['t.id']"), "a b t");
}

#[test]
fn a_view_that_cannot_be_followed_is_granted_only_where_nothing_is_governed() {
    let database = Database::new(
        Dialect::Postgres,
        [
            table("t", "id,x"),
            view("unreadable", "x", ""),
            view("calls", "x", "SELECT peek(x), pg_size_pretty(1) FROM t"),
            view("logins", "x", "SELECT passwd FROM pg_shadow"),
            view("over_logins", "x", "SELECT peek(x) FROM logins"),
            view("tables", "x", "SELECT table_name FROM information_schema.tables"),
            Table { kind: Foreign, ..table("remote", "x") },
            view("over_remote", "x", "SELECT x FROM remote"),
            Table { from_extension: true, ..table("spatial", "x") },
        ],
    );
    assert_eq!(database.tables(""), "t unreadable calls");
    assert_eq!(database.tables("hide = ['t.id']"), "t");
    assert_eq!(database.tables("hide = ['t.id']\nfunctions = ['peek']"), "t calls");
    assert_eq!(database.tables("allow = ['remote', 'spatial', 'over_r*']"), "remote over_remote spatial");
}

#[test]
fn a_mysql_view_does_not_open_another_database() {
    let tables = [
        view("ours", "x", "select `peek`() AS `x` from `main`.`unlisted`"),
        view("theirs", "x", "select `s`.`x` AS `x` from (`main`.`ours` join `payroll`.`salaries` `s`)"),
    ];
    assert_eq!(Database::new(Dialect::MySql, tables).tables(""), "ours");
}

fn partitioned() -> Database {
    let partition = |name, parent| child(Partition, name, "id,card", &[parent]);
    let tables = [table("events", "id,card"), partition("a", "events"), partition("a1", "a"), partition("b", "events")];
    Database::new(Dialect::Postgres, tables)
}

#[test]
fn a_parents_rules_reach_its_partitions_at_any_depth() {
    for rules in ["hide = ['events.card']", "mask = { 'events.card' = 'last4' }", "filter.events = 'id = :tenant'"] {
        assert_eq!(partitioned().tables(rules), "events", "{rules}");
    }
    assert_eq!(partitioned().tables("deny = ['events']"), "");
    assert_eq!(partitioned().tables("allow = ['a*']"), "");
    assert_eq!(partitioned().tables("allow = ['ev*']"), "events");
}

#[test]
fn a_partitions_rules_reach_its_ancestors_and_spare_their_other_rows() {
    assert_eq!(partitioned().tables("deny = ['a1']"), "b");
    assert_eq!(partitioned().tables("hide = ['a1.card']"), "a1 b");
}

#[test]
fn relatives_under_equal_rules_are_granted_unless_a_part_could_tell_a_value() {
    assert_eq!(partitioned().tables("filter = { '*' = 'id = :tenant' }"), "events a a1 b");
    for rules in ["hide = ['*.card']", "mask = { '*.card' = 'last4' }"] {
        assert_eq!(partitioned().tables(rules), "events", "{rules}");
    }
    assert_eq!(partitioned().tables("mask = { '*.card' = 'last4', 'b.card' = 'null' }"), "");
}

#[test]
fn a_child_carries_one_parents_rules_to_the_other() {
    let both = child(TableKind::Table, "both", "id,card,extra", &["left", "right"]);
    let database = Database::new(Dialect::Postgres, [table("left", "id,card"), table("right", "id"), both]);
    assert_eq!(database.tables("filter.left = 'id = :tenant'"), "left");
    assert_eq!(database.tables("hide = ['left.card']"), "left right");
    assert_eq!(database.tables("hide = ['both.extra']"), "left right both");
    assert_eq!(database.tables("allow = ['lef*']"), "");
}

#[test]
fn a_merge_table_shares_its_members_columns_by_position() {
    let merged = child(TableKind::Table, "merged", "id,renamed", &["one", "two"]);
    let database = Database::new(Dialect::MySql, [table("one", "id,card"), table("two", "id,card"), merged]);
    assert_eq!(database.tables("hide = ['one.card']"), "one two");
    assert_eq!(database.tables("hide = ['merged.renamed']"), "merged");
}

#[test]
fn full_text_tables_follow_their_content() {
    let mut search = child(Virtual, "search", "title,body,search", &["posts"]);
    search.columns[2].implicit = true;
    let shadow = child(Shadow, "search_data", "id,block", &["search"]);
    let database = Database::new(Dialect::Sqlite, [shadow, search, table("posts", "id,title,body,editor")]);
    assert_eq!(database.tables("hide = ['posts.editor']"), "search_data search posts");
    for rules in ["hide = ['posts.body']", "hide = ['posts.id']", "filter.posts = 'id = :tenant'"] {
        assert_eq!(database.tables(rules), "posts", "{rules}");
    }
    assert_eq!(database.tables("hide = ['search.body']"), "search posts");
    assert_eq!(database.columns("search", "hide = ['search.body']"), "title");
    assert_eq!(database.columns("search", "filter.search = \"title > ''\""), "title,body");
}

#[test]
fn generated_columns_follow_their_inputs() {
    let mut users = table("users", "third,second,email,name,initial,opaque");
    for (position, expression) in
        [(0, "length(`Second`)"), (1, "upper(email)"), (4, "left(name, 1) || 'email'"), (5, "")]
    {
        users.columns[position].generated = Some(expression.into());
    }
    let database = Database::new(Dialect::MySql, [users, view("lengths", "n", "SELECT third FROM users")]);
    let rules = "mask = { 'users.email' = 'email', 'users.second' = 'last4' }";
    assert_eq!(database.columns("users", rules), "email:email,name,initial");
    assert_eq!(database.tables(rules), "users");
    assert_eq!(database.columns("users", "filter.users = \"name > ''\""), "third,second,email,name,initial,opaque");
}

#[test]
fn a_column_that_only_a_partition_computes_from_a_hidden_one_is_hidden() {
    let mut part = child(Partition, "part", "label,card,id", &["events"]);
    part.columns[0].generated = Some("('n' || card)".into());
    let mut events = table("events", "id,card,label,part");
    events.columns[3].generated = Some("tableoid".into());
    let database = Database::new(Dialect::Postgres, [events, part]);
    assert_eq!(database.columns("events", "allow = ['events']\nhide = ['events.card']"), "id");
}

#[test]
fn long_chains_and_wide_families_resolve() {
    const COUNT: usize = 5_000;
    let views = (0..COUNT).map(|n| view(&format!("v{n}"), "card", &format!("SELECT card FROM v{}", n + 1)));
    let partitions = (0..COUNT).map(|n| child(Partition, &format!("p{n}"), "id,card", &[&format!("v{COUNT}")]));
    let tables: Vec<_> = views.chain(partitions).chain([table(&format!("v{COUNT}"), "id,card")]).collect();
    let resolution = Database::new(Dialect::Postgres, tables).resolve(&format!("hide = ['v{COUNT}.card']")).unwrap();
    assert_eq!(resolution.grant.tables().count(), 1);
}
