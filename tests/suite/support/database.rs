//! A scratch database on any of the four engines, reached directly and with full rights.
//!
//! Unit tests and benchmarks include this file too, so it uses nothing else of the suite. Its calls block, and work
//! inside and outside a tokio runtime.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use parking_lot::Mutex;
use rusqlite::types::ValueRef;
use sqlward::dialect::Dialect;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::{NoTls, SimpleQueryMessage};

/// Turns `fn name(dialect: Dialect)` into the tests `name::sqlite`, `name::postgres`, `name::mysql` and
/// `name::mariadb`. `on_engines!(name, other)` makes all four; `on_engines!(name: mysql, mariadb)` makes some.
/// Import it with `use`.
macro_rules! on_engines {
    ($($name:ident),+ $(,)?) => { $(on_engines!($name: sqlite, postgres, mysql, mariadb);)+ };
    ($name:ident: $($engine:ident),+) => { mod $name { $(super::on_engines!(@$engine $name);)+ } };
    (@sqlite $name:ident) => {
        #[test]
        fn sqlite() {
            super::$name(sqlward::dialect::Dialect::Sqlite);
        }
    };
    (@postgres $name:ident) => { super::on_engines!(@server $name postgres Postgres); };
    (@mysql $name:ident) => { super::on_engines!(@server $name mysql MySql); };
    (@mariadb $name:ident) => { super::on_engines!(@server $name mariadb MariaDb); };
    (@server $name:ident $test:ident $dialect:ident) => {
        #[test]
        #[ignore = "needs scripts/test"]
        fn $test() {
            super::$name(sqlward::dialect::Dialect::$dialect);
        }
    };
}
pub(crate) use on_engines;

/// Dropped with its value.
pub struct Database {
    pub dialect: Dialect,
    /// Unique among all test processes, so also a good prefix for accounts.
    pub name: String,
    server: String,
    folder: tempfile::TempDir,
    connection: Mutex<Connection>,
}

/// Values are the engine's own text, and binary ones are `0x…` (on PostgreSQL `\x…`).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    pub labels: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

impl Database {
    pub fn new(dialect: Dialect) -> Self {
        Self::at(dialect, if dialect == Dialect::Sqlite { String::new() } else { server_url(dialect) })
    }

    /// On a server of the test's own.
    pub fn at(dialect: Dialect, server: String) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("t{:08x}_{}", fastrand::u32(..), MADE.fetch_add(1, Ordering::Relaxed));
        let folder = tempfile::tempdir().unwrap();
        let connection = if dialect == Dialect::Sqlite {
            Connection::open(dialect, folder.path().join("test.db").to_str().unwrap())
        } else {
            Connection::administrator(dialect, &server).execute(&format!("CREATE DATABASE {name}")).unwrap();
            Connection::open(dialect, &format!("{server}/{name}"))
        };
        Self { dialect, name, server, folder, connection: Mutex::new(connection) }
    }

    pub fn with(dialect: Dialect, script: &str) -> Self {
        let database = Self::new(dialect);
        database.execute(script);
        database
    }

    /// For the superuser, who has no password.
    pub fn url(&self) -> String {
        match self.dialect {
            Dialect::Sqlite => format!("sqlite://{}", self.path().display()),
            _ => format!("{}/{}", self.server, self.name),
        }
    }

    /// SQLite's file.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("test.db")
    }

    /// Runs any number of statements. All calls share one connection, so a transaction or lock lasts between them.
    #[track_caller]
    pub fn execute(&self, script: &str) {
        if let Err(error) = self.try_execute(script) {
            panic!("{} refused the script: {error}\n{script:.2000}", self.dialect);
        }
    }

    pub fn try_execute(&self, script: &str) -> Result<(), String> {
        self.connection.lock().execute(script)
    }

    #[track_caller]
    pub fn answer(&self, sql: &str) -> Answer {
        match self.try_answer(sql) {
            Ok(answer) => answer,
            Err(error) => panic!("{} refused the query: {error}\n{sql:.2000}", self.dialect),
        }
    }

    pub fn try_answer(&self, sql: &str) -> Result<Answer, String> {
        self.connection.lock().answer(sql)
    }

    /// The first column of each row, with NULL as `NULL`.
    #[track_caller]
    pub fn column(&self, sql: &str) -> Vec<String> {
        self.answer(sql).rows.into_iter().map(|mut row| row.swap_remove(0).unwrap_or_else(|| "NULL".into())).collect()
    }

    /// The first column of the first row, with NULL as `NULL`.
    #[track_caller]
    pub fn value(&self, sql: &str) -> String {
        self.column(sql).into_iter().next().expect("the query gave no row")
    }

    /// The other sessions on this database of MySQL or MariaDB: each one's id, and the statement that it runs.
    ///
    /// MySQL's `information_schema.processlist` fails while any session of the server has an emoji in its statement.
    #[track_caller]
    pub fn mysql_sessions(&self) -> Vec<(String, Option<String>)> {
        let own = self.value("SELECT connection_id()");
        let sessions = self.answer("SHOW FULL PROCESSLIST").rows.into_iter().filter_map(|row| match &row[..] {
            [Some(id), _, _, Some(database), _, _, _, statement, ..] if *database == self.name && *id != own => {
                Some((id.clone(), statement.clone()))
            }
            _ => None,
        });
        sessions.collect()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let force = match self.dialect {
            Dialect::Sqlite => return,
            Dialect::Postgres => " WITH (FORCE)",
            Dialect::MySql | Dialect::MariaDb => "",
        };
        // A failed test may have left a lock or a broken connection, and its own panic is the one to show.
        if self.dialect.is_mysql_family() {
            let _ = self.try_execute("ROLLBACK; UNLOCK TABLES");
        }
        let _ = Connection::administrator(self.dialect, &self.server)
            .execute(&format!("DROP DATABASE {}{force}", self.name));
    }
}

/// The server's URL without a database: `postgres://postgres@127.0.0.1:PORT`.
pub fn server_url(dialect: Dialect) -> String {
    variable(match dialect {
        Dialect::Postgres => "SQLWARD_TEST_POSTGRES",
        Dialect::MySql => "SQLWARD_TEST_MYSQL",
        Dialect::MariaDb => "SQLWARD_TEST_MARIADB",
        Dialect::Sqlite => panic!("SQLite has no server"),
    })
}

/// One of the variables that `scripts/servers start` prints.
pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run this test through scripts/test"))
}

/// To any address, so also as another account.
pub enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(tokio_postgres::Client),
    MySql(mysql_async::Conn),
}

impl Connection {
    fn administrator(dialect: Dialect, server: &str) -> Self {
        let mut connection = Self::open(dialect, server);
        if dialect.is_mysql_family() {
            connection.execute("SET lock_wait_timeout = 5").unwrap();
        }
        connection
    }

    pub fn open(dialect: Dialect, address: &str) -> Self {
        match dialect {
            Dialect::Sqlite => {
                let connection = rusqlite::Connection::open(address).unwrap();
                connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
                rusqlite::vtab::series::load_module(&connection).unwrap();
                Self::Sqlite(connection)
            }
            Dialect::Postgres => wait(async {
                let (client, connection) = tokio_postgres::connect(address, NoTls).await.unwrap();
                tokio::spawn(connection);
                Self::Postgres(client)
            }),
            Dialect::MySql | Dialect::MariaDb => wait(async {
                let options = mysql_async::OptsBuilder::from_opts(mysql_async::Opts::from_url(address).unwrap())
                    .prefer_socket(false)
                    .init(vec!["SET NAMES utf8mb4, group_concat_max_len = 16777216"]);
                Self::MySql(mysql_async::Conn::new(options).await.unwrap())
            }),
        }
    }

    pub fn execute(&mut self, script: &str) -> Result<(), String> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(script).map_err(|error| error.to_string()),
            Self::Postgres(client) => wait(client.batch_execute(script)).map_err(postgres_message),
            Self::MySql(connection) => wait(mysql_script(connection, script)).map_err(|error| error.to_string()),
        }
    }

    pub fn answer(&mut self, sql: &str) -> Result<Answer, String> {
        match self {
            Self::Sqlite(connection) => sqlite_answer(connection, sql).map_err(|error| error.to_string()),
            Self::Postgres(client) => wait(client.simple_query(sql)).map(postgres_answer).map_err(postgres_message),
            Self::MySql(connection) => wait(mysql_answer(connection, sql)).map_err(|error| error.to_string()),
        }
    }
}

fn wait<T: Send>(future: impl Future<Output = T> + Send) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());
    if Handle::try_current().is_err() {
        return RUNTIME.block_on(future);
    }
    // A thread that drives one runtime may not block on another.
    std::thread::scope(|scope| scope.spawn(|| RUNTIME.block_on(future)).join().unwrap())
}

fn sqlite_answer(connection: &rusqlite::Connection, sql: &str) -> rusqlite::Result<Answer> {
    let text = |value: ValueRef<'_>| match value {
        ValueRef::Null => None,
        ValueRef::Integer(integer) => Some(integer.to_string()),
        ValueRef::Real(real) => Some(format!("{real:?}")),
        ValueRef::Text(bytes) => Some(text_or_hex(bytes)),
        ValueRef::Blob(bytes) => Some(in_hex(bytes)),
    };
    let mut statement = connection.prepare(sql)?;
    let labels: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let rows = statement.query_map([], |row| (0..labels.len()).map(|place| row.get_ref(place).map(text)).collect())?;
    let rows = rows.collect::<Result<_, _>>()?;
    Ok(Answer { labels, rows })
}

fn postgres_answer(messages: Vec<SimpleQueryMessage>) -> Answer {
    let mut answer = Answer::default();
    for message in messages {
        if let SimpleQueryMessage::RowDescription(columns) = message {
            answer.labels = columns.iter().map(|column| column.name().to_owned()).collect();
        } else if let SimpleQueryMessage::Row(row) = message {
            answer.rows.push((0..row.len()).map(|place| row.get(place).map(str::to_owned)).collect());
        }
    }
    answer
}

fn postgres_message(error: tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| error.to_string(), |error| error.message().to_owned())
}

/// `query_drop` would lose the error of any statement but the first.
async fn mysql_script(connection: &mut mysql_async::Conn, script: &str) -> mysql_async::Result<()> {
    let mut results = connection.query_iter(script).await?;
    while !results.is_empty() {
        results.collect::<mysql_async::Row>().await?;
    }
    results.drop_result().await?;
    connection.ping().await
}

async fn mysql_answer(connection: &mut mysql_async::Conn, sql: &str) -> mysql_async::Result<Answer> {
    let mut result = connection.query_iter(sql).await?;
    let columns = result.columns().unwrap_or_default();
    let text = |(value, column): (mysql_async::Value, &mysql_async::Column)| match value {
        mysql_async::Value::Bytes(bytes) if is_binary(column) => Some(in_hex(&bytes)),
        mysql_async::Value::Bytes(bytes) => Some(text_or_hex(&bytes)),
        _ => None,
    };
    let rows = result.map(|row| row.unwrap().into_iter().zip(columns.iter()).map(text).collect()).await?;
    result.drop_result().await?;
    Ok(Answer { labels: columns.iter().map(|column| column.name_str().into_owned()).collect(), rows })
}

fn is_binary(column: &mysql_async::Column) -> bool {
    const BINARY_CHARACTER_SET: u16 = 63;
    let kind = column.column_type();
    let holds_bytes =
        kind.is_character_type() || matches!(kind, ColumnType::MYSQL_TYPE_BIT | ColumnType::MYSQL_TYPE_GEOMETRY);
    holds_bytes && column.character_set() == BINARY_CHARACTER_SET
}

fn text_or_hex(bytes: &[u8]) -> String {
    std::str::from_utf8(bytes).map_or_else(|_| in_hex(bytes), str::to_owned)
}

fn in_hex(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}
