//! What the account could do beyond reading.

use super::names::Scope;
use super::privileges::{ALL, Grant};
use super::session::Session;
use super::values::text;
use crate::engine::pool::{Failure, Job};
use crate::engine::{Account, Call};

const WRITES: [&str; 6] = [ALL, "INSERT", "UPDATE", "DELETE", "DROP", "ALTER"];
const POWERS: [(&[&str], &str); 6] = [
    (&[ALL, "SUPER"], "is a superuser"),
    (&[ALL, "FILE"], "can read and write the server's files"),
    (&["CREATE USER"], "can manage accounts"),
    (&["SYSTEM_VARIABLES_ADMIN"], "can change the server's settings"),
    (&["CONNECTION_ADMIN", "CONNECTION ADMIN"], "can end other sessions"),
    (&["SHUTDOWN"], "can shut the server down"),
];

pub struct ReadAccount<'a> {
    pub other_schemas: &'a [String],
    pub call: &'a Call,
}

impl Job<Session> for ReadAccount<'_> {
    type Output = Account;

    async fn run(&mut self, session: &mut Session) -> Result<Account, Failure> {
        let statements = format!(
            "SELECT CURRENT_USER(); SHOW GRANTS;
             SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE {} AND TABLE_TYPE <> 'VIEW'",
            Scope::new(&session.server, self.other_schemas).condition("TABLE_SCHEMA")
        );
        let mut results = session.read(&statements, self.call).await?.into_iter();
        let [user, grants, tables] = std::array::from_fn(|_| results.next().unwrap_or_default());
        let grants: Vec<_> = grants.iter().filter_map(|row| Grant::parse(&text(row, 0))).collect();
        let scope = Scope::new(&session.server, self.other_schemas);
        let is_writable = |(schema, table): &(String, String)| {
            scope.holds(schema) && grants.iter().any(|grant| grant.has_any(&WRITES) && grant.covers(schema, table))
        };
        let has = |privileges| grants.iter().any(|grant| grant.is_global() && grant.has_any(privileges));
        let powers = POWERS.iter().filter(|(privileges, _)| has(privileges)).map(|(_, words)| (*words).to_owned());
        // The rest goes without saying for a superuser.
        let told = if has(POWERS[0].0) { 2 } else { POWERS.len() };
        Ok(Account {
            tables_with_row_security: None,
            user: user.first().map(|row| text(row, 0)),
            encrypted: session.encrypted,
            powers: powers.take(told).collect(),
            writable_tables: tables.iter().map(|row| (text(row, 0), text(row, 1))).filter(is_writable).count() as u64,
        })
    }
}
