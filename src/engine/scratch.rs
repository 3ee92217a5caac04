//! A database of our own making, for made-up rows. It is the only one that sqlward ever writes to.

use std::time::Duration;

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Call, DatabaseUrl, Settings, mysql, postgres};
use crate::mask::MaskKey;
use crate::refusal::{Code, Refusal};

const PATIENCE: Duration = Duration::from_secs(120);

/// End it with [`Self::remove`].
pub struct Scratch {
    name: String,
    url: DatabaseUrl,
    place: Place,
}

enum Place {
    Folder(TempDir),
    Server(DatabaseUrl),
}

impl Scratch {
    /// A new database beside the one that `server` names or, with no server, a temporary SQLite file.
    pub async fn create(server: Option<&DatabaseUrl>) -> Result<Self, Refusal> {
        let name = format!("sqlward_scratch_{:016x}", fastrand::u64(..));
        let mut url = server.cloned();
        match &mut url {
            Some(DatabaseUrl::Postgres(url)) => url.server.database = Some(name.clone()),
            Some(DatabaseUrl::MySql(url)) => url.server.database = Some(name.clone()),
            Some(DatabaseUrl::Sqlite(_)) | None => url = None,
        }
        let Some((server, url)) = server.zip(url) else {
            let folder = tempfile::tempdir().map_err(failure)?;
            return Ok(Self {
                url: DatabaseUrl::Sqlite(folder.path().join(&name)),
                name,
                place: Place::Folder(folder),
            });
        };
        write(server, &format!("CREATE DATABASE {name}")).await?;
        Ok(Self { name, url, place: Place::Server(server.clone()) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn url(&self) -> &DatabaseUrl {
        &self.url
    }

    /// Runs any number of statements.
    pub async fn execute(&self, script: &str) -> Result<(), Refusal> {
        write(&self.url, script).await
    }

    pub async fn remove(self) -> Result<(), Refusal> {
        match self.place {
            Place::Folder(folder) => folder.close().map_err(failure),
            Place::Server(server) => {
                let force = if matches!(server, DatabaseUrl::Postgres(_)) { " WITH (FORCE)" } else { "" };
                write(&server, &format!("DROP DATABASE {}{force}", self.name)).await
            }
        }
    }
}

/// For one connection, with a mask key that protects nothing.
pub fn settings(url: &DatabaseUrl, mask_key: &str) -> Settings {
    let mask_key = Some(MaskKey::new(mask_key));
    Settings { url: url.clone(), password: None, max_connections: 1, mask_key, other_schemas: Vec::new() }
}

async fn write(url: &DatabaseUrl, script: &str) -> Result<(), Refusal> {
    let (settings, call) = (settings(url, ""), Call::new(PATIENCE, CancellationToken::new()));
    match url {
        DatabaseUrl::Sqlite(path) => rusqlite::Connection::open(path)
            .and_then(|file| file.execute_batch(&format!("PRAGMA synchronous = OFF; {script}")))
            .map_err(failure),
        DatabaseUrl::Postgres(url) => postgres::Postgres::new(url, &settings).write(script, &call).await,
        DatabaseUrl::MySql(url) => mysql::MySql::new(url, &settings).write(script, &call).await,
    }
}

pub(super) fn failure(cause: impl ToString) -> Refusal {
    Refusal::new(Code::DatabaseError, cause.to_string())
}
