//! A database account with the name of its database, and the password `pw`.

use super::{Database, Dialect};

/// Accounts outlive a database, so this drops its own.
pub struct Account<'a>(&'a Database);

impl<'a> Account<'a> {
    /// The test creates it.
    pub fn of(database: &'a Database) -> Self {
        Self(database)
    }

    /// `rights` are what stands between GRANT and TO, with `@` for the database.
    pub fn with(database: &'a Database, rights: &[&str]) -> Self {
        let (name, account) = (&database.name, Self(database));
        database.execute(&match database.dialect {
            Dialect::Postgres => format!("CREATE ROLE {name} LOGIN PASSWORD 'pw'"),
            _ => format!("CREATE USER {name} IDENTIFIED BY 'pw'"),
        });
        rights.iter().for_each(|right| database.execute(&format!("GRANT {} TO {name}", right.replace('@', name))));
        account
    }

    pub fn url(&self) -> String {
        let mut url = url::Url::parse(&self.0.url()).unwrap();
        url.set_username(&self.0.name).and_then(|()| url.set_password(Some("pw"))).unwrap();
        url.into()
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        let name = &self.0.name;
        _ = self.0.try_execute(&match self.0.dialect {
            Dialect::Postgres => format!("DROP OWNED BY {name}; DROP ROLE {name}"),
            _ => format!("DROP USER {name}"),
        });
    }
}
