//! An engine with no guard before it, for tests.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Call, DatabaseUrl, Engine, Settings};
use crate::catalog::{Schema, Table};
use crate::guard::ApprovedQuery;
use crate::limits::Limits;
use crate::mask::MaskKey;
use crate::refusal::Refusal;
use crate::reply::{Caps, Envelope, RowWriter};

pub struct Unguarded(pub Arc<dyn Engine>);

pub fn mask_key() -> MaskKey {
    MaskKey::new("a key for tests")
}

pub fn settings(url: &str) -> Settings {
    let url = DatabaseUrl::parse(url, Path::new("/")).unwrap();
    Settings { url, password: None, max_connections: 4, mask_key: Some(mask_key()), other_schemas: Vec::new() }
}

pub fn call(seconds: f64) -> Call {
    Call::new(Duration::from_secs_f64(seconds), CancellationToken::new())
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let output = runtime.block_on(future);
    runtime.shutdown_background();
    output
}

#[track_caller]
pub fn table<'a>(schema: &'a Schema, name: &str) -> &'a Table {
    schema.tables.iter().find(|table| table.name == name).unwrap()
}

impl Unguarded {
    pub fn open(url: &str) -> Self {
        Self(super::open(settings(url)))
    }

    pub async fn schema(&self) -> Schema {
        self.0.schema(&call(120.0)).await.unwrap()
    }

    pub async fn run(&self, query: ApprovedQuery, call: &Call) -> Result<Value, Refusal> {
        let rows = RowWriter::new(&vec![String::new(); 64], Caps::from(&Limits::default()));
        let rows = self.0.run(&Arc::new(query), rows, call).await?;
        Ok(serde_json::from_str(&rows.finish(&Envelope::default())?.text).unwrap())
    }

    pub async fn reply_within(&self, sql: &str, call: &Call) -> Result<Value, Refusal> {
        self.run(ApprovedQuery::unchecked(sql, &[]), call).await
    }

    pub async fn reply(&self, sql: &str) -> Result<Value, Refusal> {
        self.reply_within(sql, &call(60.0)).await
    }

    pub async fn rows(&self, sql: &str) -> Value {
        self.reply(sql).await.unwrap_or_else(|refusal| panic!("{sql}: {refusal}"))["rows"].take()
    }

    pub async fn refusal(&self, sql: &str) -> Refusal {
        self.reply(sql).await.err().unwrap_or_else(|| panic!("{sql} was answered"))
    }
}
