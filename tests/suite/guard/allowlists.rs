//! Holds the lists in `src/guard/dialect` against the engines' own catalogs.

use std::collections::BTreeSet;

use sqlward::guard::dialect::{self, Class};
use wildmatch::WildMatch;

use crate::support::{Database, Dialect, on_engines};

type Names = BTreeSet<String>;

/// The only listed functions that PostgreSQL marks VOLATILE: clocks and chance.
const VOLATILE: &str = "array_sample array_shuffle clock_timestamp gen_random_uuid random random_normal timeofday \
    uuidv4 uuidv7 uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4";

/// The only listed functions with an overload on a type that the lists refuse, of which a query can make no value.
const WITH_INTERNAL_OVERLOAD: &str = "age int8 max min";

/// Patterns for the functions that an engine has, or on PostgreSQL marks as pure, and that are left out on purpose.
fn left_out(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Sqlite => {
            "-> ->> changes total_changes last_insert_rowid load_extension sqlite_compileoption_* sqlite_log subtype \
             fts3_tokenizer fts5 fts5_source_id optimize rtreecheck"
        }
        Dialect::Postgres => {
            "pg_* txid_* has_*_privilege row_security_active current_setting get_current_ts_config inet_client_* \
             inet_server_* getdatabaseencoding getpgusername database_to_xml* schema_to_xml* to_regtypemod ts_parse \
             ts_token_type ts_rewrite xmlvalidate *range_canonical *range_subdiff numeric_* int4inc int*_sum enum_send \
             binary_upgrade_*"
        }
        Dialect::MySql => {
            "asymmetric_* create_* can_access_* get_dd_* internal_* is_visible_dd_object gtid_* *_pos_wait wait_for_* \
             ps_* *_lock release_all_locks benchmark sleep load_file connection_id found_rows row_count last_insert_id \
             roles_graphml statement_digest* validate_password_strength name_const uuid_short default values distance"
        }
        Dialect::MariaDb => {
            "*_lock release_all_locks benchmark sleep load_file connection_id found_rows row_count last_insert_id \
             name_const uuid_short binlog_gtid_pos master_* wsrep_* decode_histogram des_* encrypt password \
             old_password schemas"
        }
    }
}

/// Listed functions that some supported versions lack.
fn not_in_every_version(dialect: Dialect) -> &'static str {
    match dialect {
        // The bundled library lacks these, so sqlward's connections add them. `tests/cases` calls each.
        Dialect::Sqlite => {
            "regexp median percentile* *sin *sinh *cos *cosh *tan *tanh atan2 ceil* floor trunc exp ln log* mod pi pow* \
             sqrt degrees radians"
        }
        Dialect::Postgres => {
            "any_value array_reverse array_sample array_shuffle array_sort bytea casefold crc32* date_add date_subtract \
             erf* *gamma *unicode_* json* random_normal system_user to_bin to_oct uuid* xmltext daitch_mokotoff"
        }
        Dialect::MySql => "md5 sha sha1 *vector*",
        Dialect::MariaDb => {
            "format_* json_array_intersect json_key_value json_object_* json_schema_valid kdf months_between *geohash \
             st_isvalid st_simplify st_validate mbrcoveredby to_date to_number trunc uuid_v? vec_*"
        }
    }
}

#[track_caller]
fn assert_all_match(names: impl IntoIterator<Item = String>, patterns: &str, complaint: &str) {
    let patterns: Vec<_> = patterns.split_whitespace().map(WildMatch::new).collect();
    let others: Names =
        names.into_iter().filter(|name| !patterns.iter().any(|pattern| pattern.matches(name))).collect();
    assert!(others.is_empty(), "{complaint}: {others:?}");
}

fn listed(dialect: Dialect) -> impl Iterator<Item = String> {
    dialect::function_names(dialect).map(str::to_owned)
}

/// PostgreSQL's functions, with what speaks against each.
const POSTGRES_FUNCTIONS: &str = "(
    SELECT p.*,
        EXISTS (SELECT FROM pg_type t WHERE t.oid = ANY (proargtypes::oid[] || prorettype) AND typname ~
            '^_?(reg(?!config|dictionary)|oid|internal|cstring|aclitem|[xct]id(?!r)|pg_(?!lsn)|txid|.*_handler|.*trigger|void|refcursor|int2vector|gtsvector)'
        ) AS internal,
        p.oid IN (SELECT oprcode FROM pg_operator UNION SELECT typsend FROM pg_type UNION SELECT amproc FROM pg_amproc
            UNION SELECT unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn]) FROM pg_aggregate
        ) AS machinery
    FROM pg_proc p WHERE pronamespace::regnamespace::text IN ('pg_catalog', 'public')
) functions";

fn each_listed_function_exists(dialect: Dialect) {
    let database = Database::new(dialect);
    let known = match dialect {
        Dialect::Sqlite => database.column("SELECT name FROM pragma_function_list"),
        Dialect::Postgres => database.column("SELECT proname FROM pg_proc UNION SELECT word FROM pg_get_keywords()"),
        // Neither can be called with one number.
        Dialect::MySql | Dialect::MariaDb => vec!["json_table".to_owned(), "point".to_owned()],
    };
    let answers_to = |name: &String| {
        let lacks = |sql: String, words: &str| database.try_answer(&sql).is_err_and(|error| error.contains(words));
        match dialect {
            Dialect::Postgres => false,
            Dialect::Sqlite => !lacks(format!("SELECT * FROM {name}(1) LIMIT 0"), "no such table"),
            Dialect::MySql | Dialect::MariaDb => !lacks(format!("SELECT {name}(1)"), "does not exist"),
        }
    };
    assert_all_match(
        listed(dialect).filter(|name| !known.contains(name) && !answers_to(name)),
        not_in_every_version(dialect),
        "unknown to the engine",
    );
}

fn each_function_of_the_engine_is_listed_or_left_out_on_purpose(dialect: Dialect) {
    let names = Database::new(dialect).column(&match dialect {
        Dialect::Sqlite => "SELECT name FROM pragma_function_list".to_owned(),
        Dialect::Postgres => {
            format!(
                "SELECT proname FROM {POSTGRES_FUNCTIONS} WHERE provolatile <> 'v' AND NOT internal AND NOT machinery"
            )
        }
        Dialect::MySql => {
            "SELECT lower(t.name) FROM mysql.help_topic t JOIN mysql.help_category c USING (help_category_id)
            WHERE c.name REGEXP 'Functions|GTID|XML' AND t.name REGEXP '^[a-z0-9_]+$' AND t.name NOT IN ('DIV', 'LIKE', 'REGEXP')"
                .to_owned()
        }
        Dialect::MariaDb => "SELECT lower(`function`) FROM information_schema.sql_functions".to_owned(),
    });
    assert!(names.len() > 100);
    let unlisted = names.into_iter().filter(|name| dialect::function(dialect, name).is_none());
    assert_all_match(unlisted, left_out(dialect), "neither listed nor left out on purpose");
}

fn reserved_words_are_those_that_the_engine_refuses(dialect: Dialect) {
    let database = Database::new(dialect);
    let words = match dialect {
        // SQLite shows its keywords only through its C interface, so it is asked about the other engines' too.
        Dialect::Sqlite => ["sqlite", "postgres", "mysql_family"].iter().flat_map(|name| reserved_in(name)).collect(),
        Dialect::Postgres => database.column("SELECT word FROM pg_get_keywords()"),
        _ => database.column("SELECT word FROM information_schema.keywords WHERE word REGEXP '^[A-Z]'"),
    };
    let refuses = |word: &str| match dialect {
        Dialect::Postgres => database.try_answer(&format!("SELECT FROM (SELECT 1) t ({word})")).is_err(),
        _ => database.try_answer(&format!("SELECT 1 AS {word}")).is_err(),
    };
    assert!(words.len() > 100);
    let wrong = words.into_iter().filter(|word| refuses(word) != dialect::is_reserved(dialect, word));
    // Reserved in some versions only.
    assert_all_match(wrong, "LIBRARY MANUAL PARALLEL QUALIFY TABLESAMPLE MASTER_* VECTOR CONVERSION TO_DATE", "wrong");
}

fn reserved_in(file: &str) -> Vec<String> {
    let path = format!("{}/src/guard/dialect/lists/{file}.txt", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.split_once("[reserved]").unwrap().1.split_whitespace().map(str::to_owned).collect()
}

on_engines!(
    each_listed_function_exists,
    each_function_of_the_engine_is_listed_or_left_out_on_purpose,
    reserved_words_are_those_that_the_engine_refuses
);

fn classes_and_columns_are_the_engines(dialect: Dialect) {
    let database = Database::new(dialect);
    let functions = database.answer(if dialect == Dialect::Postgres {
        "SELECT proname, CASE WHEN bool_or(prokind = 'w') THEN 'Window' WHEN bool_or(prokind = 'a') THEN 'Aggregate'
             WHEN bool_or(proretset) THEN 'Table' ELSE 'Scalar' END,
             min(array_to_string(ARRAY(SELECT n FROM unnest(proargnames, proargmodes) a (n, m) WHERE m IN ('o', 't')), ','))
         FROM pg_proc GROUP BY proname"
    } else {
        "SELECT name, iif(max(type) = 's', 'Scalar', 'Aggregate'), '' FROM pragma_function_list GROUP BY name
         UNION ALL
         SELECT f.value, 'Table', group_concat(c.name)
         FROM json_each('[\"json_each\", \"json_tree\", \"jsonb_each\", \"jsonb_tree\", \"generate_series\"]') f,
             pragma_table_xinfo(f.value) c GROUP BY f.value"
    });
    for row in functions.rows {
        let [name, class, columns] = [0, 1, 2].map(|place| row[place].as_deref().unwrap());
        let Some(listed) = dialect::function(dialect, name) else { continue };
        // SQLite reports aggregates and window functions alike.
        let listed_class =
            if dialect == Dialect::Sqlite && listed.class == Class::Window { Class::Aggregate } else { listed.class };
        assert_eq!(format!("{listed_class:?}"), class, "{name}");
        assert_eq!([listed.columns, listed.implicit_columns].concat().join(","), columns, "{name}");
    }
}
on_engines!(classes_and_columns_are_the_engines: sqlite, postgres);

#[test]
#[ignore = "needs scripts/test"]
fn listed_postgres_functions_are_pure_with_pgvector_and_other_extensions() {
    let database = Database::new(Dialect::Postgres);
    let extensions =
        "citext pg_trgm fuzzystrmatch unaccent hstore ltree intarray cube earthdistance vector uuid-ossp pgcrypto";
    for extension in extensions.split(' ') {
        database.execute(&format!("CREATE EXTENSION \"{extension}\""));
    }
    let names_where =
        |condition: &str| database.column(&format!("SELECT proname FROM {POSTGRES_FUNCTIONS} WHERE {condition}"));
    let allowed = |name: &String| {
        dialect::function(Dialect::Postgres, name).is_some() || dialect::is_pure_extension_function(name)
    };
    assert_all_match(names_where("provolatile = 'v'").into_iter().filter(allowed), VOLATILE, "volatile");
    assert_all_match(names_where("internal").into_iter().filter(allowed), WITH_INTERNAL_OVERLOAD, "on internal types");

    let installed = names_where("pronamespace = 'public'::regnamespace");
    let missing = dialect::extension_function_names().map(str::to_owned).filter(|name| !installed.contains(name));
    assert_all_match(missing, not_in_every_version(Dialect::Postgres), "in no extension");
}

#[test]
#[ignore = "needs scripts/test"]
fn postgres_types_and_operators_are_listed() {
    let database = Database::new(Dialect::Postgres);
    let operators = database.column("SELECT oprname FROM pg_operator");
    assert_all_match(operators.into_iter().filter(|symbol| !dialect::is_postgres_operator(symbol)), "", "unlisted");

    let types = database.column("SELECT typname FROM pg_type WHERE typtype IN ('b', 'r', 'm') AND typname !~ '^_'");
    let (allowed, refused): (Vec<_>, Vec<_>) = types.into_iter().partition(|name| dialect::is_postgres_type(name));
    assert_all_match(
        refused,
        "reg* pg_* oid* ?id xid8 txid_snapshot aclitem gtsvector int2vector refcursor",
        "unlisted",
    );
    let special = allowed.into_iter().filter(|name| name.starts_with("reg") || name.starts_with("pg_"));
    assert_all_match(special, "regconfig regdictionary pg_lsn", "looks into the catalogs");
}

#[test]
fn nothing_that_is_left_out_on_purpose_is_listed() {
    for dialect in Dialect::ALL {
        let patterns: Vec<_> = left_out(dialect).split_whitespace().map(WildMatch::new).collect();
        let both = listed(dialect).filter(|name| patterns.iter().any(|pattern| pattern.matches(name)));
        assert_all_match(both, "pg_size_* pg_collation_for pg_column_size pg_lsn pg_wal_lsn_diff", "listed");
    }
}
