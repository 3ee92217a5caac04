//! What the account could do beyond reading.

use super::connection::{Connection, Transaction};
use crate::engine::pool::{Failure, Job};
use crate::engine::{Account, Call};

const SUPERUSER: &str = "is a superuser";
/// Each with its test. A superuser has them all.
const POWERS: [(&str, &str); 6] = [
    (SUPERUSER, "rolsuper"),
    ("can read the server's files", "pg_has_role('pg_read_server_files', 'USAGE')"),
    ("can write the server's files", "pg_has_role('pg_write_server_files', 'USAGE')"),
    ("can run programs on the server", "pg_has_role('pg_execute_server_program', 'USAGE')"),
    ("can end other sessions", "pg_has_role('pg_signal_backend', 'USAGE')"),
    ("can manage replication", "rolreplication"),
];

const WRITABLE_TABLES: &str = "SELECT count(*) FROM pg_catalog.pg_class
    WHERE oid >= '16384' AND relkind IN ('r', 'p', 'f') AND relpersistence <> 't' AND NOT relispartition
    AND has_schema_privilege(relnamespace, 'USAGE')
    AND (has_table_privilege(oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(oid, 'INSERT, UPDATE'))";

const WITH_ROW_SECURITY: &str = "SELECT concat_ws(' and ', array_to_string(names[:20], ', '),
        nullif(greatest(cardinality(names) - 20, 0), 0) || ' more')
    FROM (SELECT array_agg(oid::regclass::text ORDER BY relname) AS names FROM pg_catalog.pg_class
        WHERE relrowsecurity AND row_security_active(oid) AND has_any_column_privilege(oid, 'SELECT')) found";

pub(super) struct ReadAccount<'a> {
    pub call: &'a Call,
}

impl Job<Connection> for ReadAccount<'_> {
    type Output = Account;

    async fn run(&mut self, connection: &mut Connection) -> Result<Account, Failure> {
        let tests = POWERS.map(|(_, test)| test).join(", ");
        let sql = format!(
            "SELECT current_user, ({WRITABLE_TABLES}), ({WITH_ROW_SECURITY}), {tests}
            FROM pg_catalog.pg_roles WHERE rolname = current_user"
        );
        let mut rows: Vec<Vec<String>> = Vec::new();
        let transaction = Transaction { settings: &["jit=off"], sql: &sql, ..Transaction::default() };
        let outcome = connection.transact(&transaction, self.call, &mut rows).await;
        outcome.map_err(|fault| fault.into_failure(self.call, None))?;

        let mut values = rows.into_iter().flatten();
        let (user, writable_tables) = (values.next(), values.next().and_then(|count| count.parse().ok()));
        let tables_with_row_security = values.next().filter(|names| !names.is_empty());
        let held = POWERS.iter().zip(values).filter(|(_, answer)| answer == "t");
        let mut powers: Vec<String> = held.map(|((power, _), _)| (*power).to_owned()).collect();
        if powers.first().is_some_and(|power| power == SUPERUSER) {
            powers.truncate(1);
        }
        let encrypted = (!connection.route.is_socket()).then(|| connection.seen.lock().encrypted);
        Ok(Account { user, encrypted, powers, writable_tables: writable_tables.unwrap_or(0), tables_with_row_security })
    }
}
