//! One edition of a world behind the real server.

use serde_json::Value;

use super::world::{Edition, World};
use crate::support::{Client, Database, Deployment, Reply};

const LIMITS: &str = "[roles.tester.limits]\nmax_rows = 100000\nmax_bytes = 50000000";

/// The fields are dropped in this order.
pub struct Served {
    client: Client,
    _deployment: Deployment,
    database: Database,
}

impl Served {
    pub fn new(world: &World, edition: Edition) -> Self {
        let database = Database::with(world.dialect, &world.script(edition));
        let deployment = Deployment::on(&database, &format!("{}\n{LIMITS}", world.rules()));
        Self { client: deployment.serve(&["--attribute", "tenant=1"]), _deployment: deployment, database }
    }

    pub fn reply(&mut self, sql: &str) -> Reply {
        self.client.query(sql)
    }

    pub fn reply_without_its_name(&mut self, sql: &str) -> Value {
        serde_json::from_str(&self.reply(sql).text.replace(&self.database.name, "shop")).unwrap()
    }
}
