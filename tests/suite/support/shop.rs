//! A small shop with the same tables and rows on every engine.

use sqlward::dialect::Dialect;

use super::Database;

/// The database of `shop.sql`.
pub fn shop(dialect: Dialect) -> Database {
    let script = include_str!("shop.sql");
    if dialect.is_mysql_family() {
        Database::with(dialect, &script.replace(" timestamp", " datetime"))
    } else {
        Database::with(dialect, script)
    }
}
