//! The names of types, in casts, column definitions and typed literals.

use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, expected};
use super::grammar::Grammar;
use super::tokens::TokenExt;
use crate::catalog::TypeKind::{
    self, Binary, Boolean, Date, Decimal, Float, Integer, Json, Other, Text, Time, Timestamp,
};
use crate::dialect::Dialect;
use crate::guard::dialect::is_reserved;
use crate::guard::fault::Fault;
use crate::guard::tree::{Cast, CastStyle, Expr, Literal, Part, TypeName};

/// The types of PostgreSQL's grammar, with their names in its catalog. A phrase stands before those it begins with.
#[rustfmt::skip]
const POSTGRES: &[(&str, &str)] = &[
    ("INTEGER", "int4"), ("INT", "int4"), ("SMALLINT", "int2"), ("BIGINT", "int8"), ("REAL", "float4"),
    ("FLOAT", "float8"), ("DOUBLE PRECISION", "float8"), ("DECIMAL", "numeric"), ("DEC", "numeric"),
    ("NUMERIC", "numeric"), ("BOOLEAN", "bool"), ("BIT VARYING", "varbit"), ("BIT", "bit"),
    ("CHARACTER VARYING", "varchar"), ("CHAR VARYING", "varchar"), ("VARCHAR", "varchar"),
    ("NATIONAL CHARACTER VARYING", "varchar"), ("NATIONAL CHAR VARYING", "varchar"), ("NCHAR VARYING", "varchar"),
    ("CHARACTER", "bpchar"), ("CHAR", "bpchar"), ("NATIONAL CHARACTER", "bpchar"), ("NATIONAL CHAR", "bpchar"),
    ("NCHAR", "bpchar"), ("TIMESTAMP", "timestamp"), ("TIME", "time"), ("INTERVAL", "interval"),
];

#[rustfmt::skip]
const INTERVAL_FIELDS: &[&str] = &[
    "YEAR TO MONTH", "DAY TO HOUR", "DAY TO MINUTE", "DAY TO SECOND", "HOUR TO MINUTE", "HOUR TO SECOND",
    "MINUTE TO SECOND", "YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND",
];

/// Those of CAST, and of the columns of JSON_TABLE.
#[rustfmt::skip]
const MYSQL: &[(TypeKind, &[&str])] = &[
    (Integer, &[
        "SIGNED INTEGER", "SIGNED INT", "SIGNED", "UNSIGNED INTEGER", "UNSIGNED INT", "UNSIGNED", "INTEGER", "INT",
        "TINYINT", "SMALLINT", "MEDIUMINT", "BIGINT", "YEAR", "BOOLEAN", "BOOL", "BIT",
    ]),
    (Decimal, &["DECIMAL", "DEC", "NUMERIC", "FIXED"]),
    (Float, &["DOUBLE PRECISION", "DOUBLE", "FLOAT", "FLOAT4", "FLOAT8", "REAL"]),
    (Text, &[
        "CHARACTER VARYING", "CHARACTER", "CHAR", "NATIONAL CHARACTER", "NATIONAL CHAR", "NCHAR", "VARCHAR", "NVARCHAR",
        "TEXT", "TINYTEXT", "MEDIUMTEXT", "LONGTEXT",
    ]),
    (Binary, &["BINARY", "VARBINARY", "BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB"]),
    (Date, &["DATE"]),
    (Timestamp, &["DATETIME", "TIMESTAMP"]),
    (Time, &["TIME", "INTERVAL DAY_SECOND"]),
    (Json, &["JSON"]),
    (Other, &[
        "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION",
        "GEOMCOLLECTION", "GEOMETRY", "INET4", "INET6", "UUID", "ENUM", "SET",
    ]),
];

/// "Determination Of Column Affinity" in SQLite's manual: the first rule that a part of the name meets.
const SQLITE: &[(&[&str], &str, TypeKind)] = &[
    (&["INT"], "INTEGER", Integer),
    (&["CHAR", "CLOB", "TEXT"], "TEXT", Text),
    (&["BLOB"], "BLOB", Binary),
    (&["REAL", "FLOA", "DOUB"], "REAL", Float),
];

impl Grammar {
    pub fn type_name(&self, parser: &mut Parser) -> Result<TypeName, Fault> {
        match self.dialect {
            Dialect::Sqlite => sqlite_type(parser),
            Dialect::Postgres => postgres_type(parser),
            Dialect::MySql | Dialect::MariaDb => mysql_type(parser),
        }
    }

    /// `DATE '2024-01-01'`, `INTERVAL '1' DAY`, if one comes next.
    pub fn typed_literal(&self, parser: &mut Parser) -> Result<Option<Expr>, Fault> {
        let is_string =
            |parser: &Parser, distance| matches!(parser.ahead(distance).token, Token::SingleQuotedString(_));
        let first = parser.ahead(0);
        let may_be_one = match self.dialect {
            Dialect::Sqlite => false,
            Dialect::MySql | Dialect::MariaDb => {
                is_string(parser, 1) && first.one_of(&["DATE", "TIME", "TIMESTAMP"]).is_some()
            }
            Dialect::Postgres => {
                let starts_phrase = |word: &str| {
                    POSTGRES
                        .iter()
                        .any(|(words, _)| words.split(' ').next().is_some_and(|own| own.eq_ignore_ascii_case(word)))
                };
                let may_go_on = matches!(parser.ahead(1).token, Token::Word(_) | Token::LParen);
                let follows = if parser.sees(1, &Token::Period) { 3 } else { 1 };
                (is_string(parser, follows) && !first.plain_word().is_some_and(|word| is_reserved(self.dialect, word)))
                    || (may_go_on && first.plain_word().is_some_and(starts_phrase))
            }
        };
        if !may_be_one {
            return Ok(None);
        }
        let start = parser.index();
        let Some(mut target) = self.type_name(parser).ok().filter(|_| is_string(parser, 0)) else {
            (start..parser.index()).for_each(|_| parser.prev_token());
            return Ok(None);
        };
        let operand = Expr::Literal(Literal::Text(parser.name()?.text));
        if target.words == ["INTERVAL"] {
            interval_fields(parser, &mut target)?;
        }
        Ok(Some(Expr::Cast(Box::new(Cast { operand, target, style: CastStyle::Literal }))))
    }
}

fn sqlite_type(parser: &mut Parser) -> Result<TypeName, Fault> {
    let mut declared = String::new();
    while matches!(parser.ahead(0).token, Token::Word(_) | Token::SingleQuotedString(_)) {
        declared = declared + " " + &parser.name()?.text.to_ascii_uppercase();
    }
    modifiers(parser)?;
    let rule = SQLITE.iter().find(|(parts, _, _)| parts.iter().any(|part| declared.contains(part)));
    let (word, kind) = rule.map_or(("NUMERIC", Decimal), |&(_, word, kind)| (word, kind));
    Ok(TypeName { words: vec![word], kind, ..TypeName::default() })
}

fn mysql_type(parser: &mut Parser) -> Result<TypeName, Fault> {
    let found = MYSQL.iter().find_map(|&(kind, phrases)| Some((parser.eat_any(phrases)?, kind)));
    let (words, kind) =
        found.ok_or_else(|| expected("a type such as CHAR, SIGNED, DECIMAL or DATE", parser.ahead(0)))?;
    let mut name = TypeName { words: vec![words], modifiers: modifiers(parser)?, kind, ..TypeName::default() };
    loop {
        if let Some(words) = parser.eat_any(&["CHARACTER SET", "CHAR SET", "CHARSET", "COLLATE"]) {
            name.suffix.extend([Part::Words(words), Part::Label(parser.name()?)]);
        } else if let Some(words) = parser.eat_any(&["UNSIGNED", "SIGNED", "ASCII", "UNICODE", "BINARY", "BYTE"]) {
            name.suffix.push(Part::Words(words));
        } else {
            return Ok(name);
        }
    }
}

fn postgres_type(parser: &mut Parser) -> Result<TypeName, Fault> {
    let mut name = TypeName::default();
    let is_qualified = parser.sees(1, &Token::Period);
    if let Some(&(words, label)) = POSTGRES.iter().find(|(words, _)| !is_qualified && parser.eat(words)) {
        (name.words, name.label) = (vec![words], label.to_owned());
    } else if matches!(parser.ahead(0).token, Token::Word(_)) && parser.ahead(0).keyword() != Keyword::FROM {
        name.path = parser.path()?;
        name.label = name.path.last().map_or_default(|last| last.text.clone());
    } else {
        return Err(expected("a type", parser.ahead(0)));
    }
    name.modifiers = modifiers(parser)?;
    match (name.words.as_slice(), name.modifiers.as_slice()) {
        (["TIMESTAMP" | "TIME"], _) => {
            let zone = parser.eat_any(&["WITH TIME ZONE", "WITHOUT TIME ZONE"]);
            name.suffix.extend(zone.map(Part::Words));
            name.label += if zone == Some("WITH TIME ZONE") { "tz" } else { "" };
        }
        (["INTERVAL"], _) => interval_fields(parser, &mut name)?,
        (["FLOAT"], [Part::Expr(bits)]) if bits.as_count().is_some_and(|bits| bits <= 24) => {
            name.label = "float4".to_owned()
        }
        _ => {}
    }
    // PostgreSQL ignores the number and the sizes of dimensions.
    name.array = parser.eat("ARRAY");
    while parser.eat_token(&Token::LBracket) {
        name.array = true;
        parser.skip(usize::from(matches!(parser.ahead(0).token, Token::Number(..))));
        parser.demand_token(&Token::RBracket)?;
    }
    name.kind = if name.array { TypeKind::Array } else { postgres_kind(&name.label) };
    Ok(name)
}

fn postgres_kind(name: &str) -> TypeKind {
    match name {
        "int2" | "int4" | "int8" => Integer,
        "numeric" => Decimal,
        "float4" | "float8" => Float,
        "bool" => Boolean,
        "text" | "varchar" | "bpchar" | "citext" => Text,
        "uuid" => TypeKind::Uuid,
        "date" => Date,
        "timestamp" | "timestamptz" => Timestamp,
        "time" | "timetz" => Time,
        "bytea" => Binary,
        "json" | "jsonb" => Json,
        _ => Other,
    }
}

fn interval_fields(parser: &mut Parser, name: &mut TypeName) -> Result<(), Fault> {
    let Some(fields) = parser.eat_any(INTERVAL_FIELDS) else { return Ok(()) };
    name.suffix.push(Part::Words(fields));
    let precision = modifiers(parser)?;
    if !precision.is_empty() {
        name.suffix.extend([Part::Words("(")].into_iter().chain(precision).chain([Part::Words(")")]));
    }
    Ok(())
}

/// `(10, 2)`, `(Point, 4326)`, `('a', 'b')`, if parentheses come next.
fn modifiers(parser: &mut Parser) -> Result<Vec<Part>, Fault> {
    let mut parts = Vec::new();
    if !parser.eat_token(&Token::LParen) {
        return Ok(parts);
    }
    while !parser.eat_token(&Token::RParen) {
        if let Token::Word(_) = parser.ahead(0).token {
            parts.push(Part::Label(parser.name()?));
            continue;
        }
        parts.push(match &parser.ahead(0).token {
            Token::Comma => Part::Words(","),
            Token::CustomBinaryOperator(sign) if sign == "-" => Part::Words("-"),
            Token::Number(digits, _) => Part::Expr(Expr::number(digits)),
            Token::SingleQuotedString(text) => Part::Expr(Expr::Literal(Literal::Text(text.clone()))),
            _ => return Err(expected("a size", parser.ahead(0))),
        });
        parser.skip(1);
    }
    Ok(parts)
}
