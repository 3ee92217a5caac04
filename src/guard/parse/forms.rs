//! The keywords that may stand in an argument list, and other fixed vocabulary, from the engines' manuals.

use crate::dialect::Dialect;

/// What must follow a phrase.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Then {
    Nothing,
    /// An expression, or a further phrase that may lead one.
    Operand,
    Type,
    Label,
    Columns,
}

/// Keywords that follow an operand.
pub type Phrase = (&'static str, Then);

#[derive(Debug, Clone, Copy, Default)]
pub struct Form {
    /// Words of which one is the first argument.
    pub units: &'static [&'static str],
    /// Keywords that stand where an operand could.
    pub leading: &'static [Phrase],
    pub phrases: &'static [Phrase],
}

use Then::{Columns, Label, Nothing, Operand, Type};

#[rustfmt::skip]
pub const INTERVAL_UNITS: &[&str] = &[
    "MICROSECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR", "SECOND_MICROSECOND",
    "MINUTE_MICROSECOND", "MINUTE_SECOND", "HOUR_MICROSECOND", "HOUR_SECOND", "HOUR_MINUTE", "DAY_MICROSECOND",
    "DAY_SECOND", "DAY_MINUTE", "DAY_HOUR", "YEAR_MONTH", "SQL_TSI_SECOND", "SQL_TSI_MINUTE", "SQL_TSI_HOUR",
    "SQL_TSI_DAY", "SQL_TSI_WEEK", "SQL_TSI_MONTH", "SQL_TSI_QUARTER", "SQL_TSI_YEAR",
];

#[rustfmt::skip]
pub const CHARACTER_SETS: &[&str] = &[
    "_armscii8", "_ascii", "_big5", "_binary", "_cp1250", "_cp1251", "_cp1256", "_cp1257", "_cp850", "_cp852", "_cp866",
    "_cp932", "_dec8", "_eucjpms", "_euckr", "_gb18030", "_gb2312", "_gbk", "_geostd8", "_greek", "_hebrew", "_hp8",
    "_keybcs2", "_koi8r", "_koi8u", "_latin1", "_latin2", "_latin5", "_latin7", "_macce", "_macroman", "_sjis", "_swe7",
    "_tis620", "_ucs2", "_ujis", "_utf16", "_utf16le", "_utf32", "_utf8", "_utf8mb3", "_utf8mb4",
];

/// SQL/JSON. A phrase stands before those that it begins with.
#[rustfmt::skip]
pub const JSON: &[Phrase] = &[
    ("VALUE", Operand), ("PASSING", Operand), ("AS", Label), ("RETURNING", Type), ("COLUMNS", Columns), ("PATH", Operand),
    ("EXISTS", Nothing), ("FORMAT JSON", Nothing), ("ENCODING", Label), ("NULL ON NULL", Nothing),
    ("ABSENT ON NULL", Nothing), ("WITH UNIQUE KEYS", Nothing), ("WITH UNIQUE", Nothing),
    ("WITHOUT UNIQUE KEYS", Nothing), ("WITHOUT UNIQUE", Nothing), ("WITHOUT", Nothing), ("WITH", Nothing),
    ("CONDITIONAL", Nothing), ("UNCONDITIONAL", Nothing), ("ARRAY", Nothing), ("WRAPPER", Nothing),
    ("KEEP QUOTES", Nothing), ("OMIT QUOTES", Nothing), ("ON SCALAR STRING", Nothing), ("DEFAULT", Operand),
    ("ERROR", Nothing), ("NULL", Nothing), ("TRUE", Nothing), ("FALSE", Nothing), ("UNKNOWN", Nothing),
    ("EMPTY", Nothing), ("OBJECT", Nothing), ("ON EMPTY", Nothing), ("ON ERROR", Nothing), ("LIMIT", Operand),
];

#[rustfmt::skip]
const XML: &[Phrase] = &[
    ("PASSING BY REF", Operand), ("PASSING BY VALUE", Operand), ("PASSING", Operand), ("BY REF", Nothing),
    ("BY VALUE", Nothing), ("AS", Label), ("COLUMNS", Columns), ("PATH", Operand), ("DEFAULT", Operand),
    ("NOT NULL", Nothing), ("NULL", Nothing), ("PRESERVE WHITESPACE", Nothing), ("STRIP WHITESPACE", Nothing),
];

/// A function that takes no keywords has the default form.
pub fn form(name: &str, dialect: Dialect) -> Form {
    let form = |leading, phrases| Form { units: &[], leading, phrases };
    let with_unit = |units, phrases| Form { units, leading: &[], phrases };
    let (postgres, mysql) = (dialect == Dialect::Postgres, dialect.is_mysql_family());
    match name {
        _ if dialect == Dialect::Sqlite => Form::default(),
        "substring" | "substr" | "mid" => {
            form(&[], &[("FROM", Operand), ("FOR", Operand), ("SIMILAR", Operand), ("ESCAPE", Operand)])
        }
        "trim" => form(
            &[("BOTH", Operand), ("LEADING", Operand), ("TRAILING", Operand), ("FROM", Operand)],
            &[("FROM", Operand)],
        ),
        "position" => form(&[], &[("IN", Operand)]),
        "extract" if postgres => form(&[], &[("FROM", Operand)]),
        "overlay" => form(&[], &[("PLACING", Operand), ("FROM", Operand), ("FOR", Operand)]),
        "normalize" => form(&[("NFC", Nothing), ("NFD", Nothing), ("NFKC", Nothing), ("NFKD", Nothing)], &[]),
        "json_value" | "json_table" | "json_arrayagg" => form(&[], JSON),
        "json" | "json_query" | "json_exists" | "json_serialize" | "json_objectagg" if postgres => form(&[], JSON),
        "json_object" | "json_array" if postgres => form(&[("RETURNING", Type)], JSON),
        "xmlelement" | "xmlpi" => form(&[("NAME", Label)], &[]),
        "xmlforest" | "xmlattributes" | "xmlexists" | "xmltable" => form(&[], XML),
        "xmlnamespaces" => form(&[("DEFAULT", Operand)], XML),
        "xmlparse" => form(&[("DOCUMENT", Operand), ("CONTENT", Operand)], XML),
        "xmlserialize" => form(
            &[("DOCUMENT", Operand), ("CONTENT", Operand)],
            &[("AS", Type), ("NO INDENT", Nothing), ("INDENT", Nothing)],
        ),
        #[rustfmt::skip]
        "xmlroot" => form(&[
            ("VERSION NO VALUE", Nothing), ("VERSION", Operand), ("STANDALONE NO VALUE", Nothing),
            ("STANDALONE YES", Nothing), ("STANDALONE NO", Nothing),
        ], &[]),
        "extract" => with_unit(INTERVAL_UNITS, &[("FROM", Operand)]),
        "timestampadd" | "timestampdiff" if mysql => with_unit(INTERVAL_UNITS, &[]),
        "get_format" if mysql => with_unit(&["DATE", "TIME", "DATETIME", "TIMESTAMP"], &[]),
        "convert" | "char" if mysql => form(&[], &[("USING", Label)]),
        "group_concat" if mysql => form(&[], &[("SEPARATOR", Operand), ("LIMIT", Operand), ("OFFSET", Operand)]),
        "weight_string" | "column_get" if mysql => form(&[], &[("AS", Type)]),
        #[rustfmt::skip]
        "against" if mysql => form(&[], &[
            ("IN NATURAL LANGUAGE MODE", Nothing), ("IN BOOLEAN MODE", Nothing), ("WITH QUERY EXPANSION", Nothing),
        ]),
        _ => Form::default(),
    }
}

/// The functions that are written without parentheses.
#[rustfmt::skip]
pub fn niladic_functions(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Sqlite => &["current_date", "current_time", "current_timestamp"],
        Dialect::Postgres => &[
            "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user",
            "session_user", "system_user", "user", "current_role", "current_catalog", "current_schema",
        ],
        Dialect::MySql | Dialect::MariaDb => &[
            "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user",
            "utc_date", "utc_time", "utc_timestamp",
        ],
    }
}

/// Whether this is syntax that looks like a call. No function of a user's can stand in for it, and it takes no schema.
pub fn is_grammar_function(name: &str, dialect: Dialect) -> bool {
    #[rustfmt::skip]
    const POSTGRES: &[&str] = &[
        "coalesce", "nullif", "greatest", "least", "grouping", "extract", "position", "trim", "normalize", "json",
        "json_array", "json_arrayagg", "json_objectagg", "json_exists", "json_query", "json_value", "json_scalar",
        "json_serialize", "json_table", "xmlattributes", "xmlconcat", "xmlelement", "xmlexists", "xmlforest",
        "xmlnamespaces", "xmlparse", "xmlpi", "xmlroot", "xmlserialize", "xmltable",
    ];
    let own = match dialect {
        Dialect::Sqlite => &[],
        Dialect::Postgres => POSTGRES,
        Dialect::MySql | Dialect::MariaDb => &["match", "convert", "interval", "json_table"],
    };
    own.contains(&name) || niladic_functions(dialect).contains(&name)
}
