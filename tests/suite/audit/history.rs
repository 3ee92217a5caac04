//! Writes logs with any times in them. It follows `docs/audit.md` and shares no code with the product's writer.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::Deployment;

pub struct History {
    pub now: Timestamp,
    text: String,
    seq: u64,
    hash: String,
}

impl History {
    pub fn starting(time: &str) -> Self {
        Self { now: time.parse().unwrap(), text: String::new(), seq: 0, hash: "0".repeat(64) }
    }

    pub fn wait(&mut self, duration: &str) -> &mut Self {
        self.now = self.now.checked_add(duration.parse::<SignedDuration>().unwrap()).unwrap();
        self
    }

    /// An answered query. `columns` are `table.column`.
    pub fn read(&mut self, principal: &str, sql: &str, columns: &[&str], rows: u64) -> &mut Self {
        self.timed_read(principal, sql, columns, rows, 400)
    }

    pub fn timed_read(&mut self, principal: &str, sql: &str, columns: &[&str], rows: u64, micros: u64) -> &mut Self {
        let mut tables: Vec<_> = columns.iter().map(|column| column.rsplit_once('.').unwrap().0).collect();
        tables.dedup();
        let request = self.request(principal, sql);
        let outcome = json!({
            "request": request, "sent": [sql], "fingerprint": fingerprint(sql), "tables": tables, "columns": columns,
            "rows": rows, "duration_us": micros,
        });
        self.append("outcome", &outcome);
        self
    }

    pub fn refuse(&mut self, principal: &str, sql: &str, code: &str, denied: Option<&str>) -> &mut Self {
        let request = self.request(principal, sql);
        let mut outcome = json!({"request": request, "code": code, "fingerprint": fingerprint(sql), "duration_us": 60});
        if let Some(object) = denied {
            (outcome["reason"], outcome["object"]) = ("denied".into(), object.into());
        }
        self.append("outcome", &outcome);
        self
    }

    pub fn request(&mut self, principal: &str, sql: &str) -> u64 {
        let request =
            json!({"principal": principal, "role": "tester", "database": "shop", "tool": "run_query", "sql": sql});
        self.append("request", &request)
    }

    pub fn append(&mut self, event: &str, fields: &Value) -> u64 {
        self.seq += 1;
        let mut record = json!({"v": 1, "seq": self.seq, "time": format!("{:.6}", self.now), "event": event});
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let record = record.to_string();
        let covered = record.strip_suffix('}').unwrap();
        self.hash = hex::encode(Sha256::digest(format!("{}{covered}", self.hash)));
        self.text += &format!("{covered},\"hash\":\"{}\"}}\n", self.hash);
        self.seq
    }

    pub fn save(&self, deployment: &Deployment, folder: &str) {
        deployment.write(&format!("{folder}/audit-0000000000000001.jsonl"), &self.text);
    }

    /// With this log in the folder `audit`.
    pub fn deploy(&self) -> Deployment {
        let deployment = Deployment::empty();
        self.save(&deployment, "audit");
        deployment
    }
}

fn fingerprint(sql: &str) -> String {
    hex::encode(&Sha256::digest(sql.replace(|character: char| character.is_ascii_digit(), ""))[..8])
}

/// A working week of four principals, one of whom turns curious on the Friday.
pub fn week() -> History {
    const WORK: [(&str, &str, &[&str], u64, u64); 7] = [
        ("helpdesk", "SELECT name, email FROM users WHERE id = #", &["users.name", "users.email"], 1, 300),
        ("helpdesk", "SELECT id, status FROM orders WHERE user_id = #", &["orders.id", "orders.status"], 6, 700),
        ("finance", "SELECT status, sum(amount)\nFROM orders GROUP BY status", &["orders.amount"], 4, 900_000),
        ("finance", "SELECT * FROM order_items WHERE order_id = #", &["order_items.quantity"], 3, 500),
        ("catalog-bot", "SELECT name, price FROM products WHERE id = #", &["products.name", "products.price"], 1, 200),
        (
            "analyst",
            "SELECT p.category, sum(i.quantity) FROM order_items i JOIN products p ON p.id = i.product_id GROUP BY 1",
            &["order_items.quantity", "products.category"],
            8,
            2_400_000,
        ),
        ("analyst", "SELECT count(*) FROM orders WHERE amount > #", &["orders.amount"], 1, 80_000),
    ];
    let (mut history, mut random) = (History::starting("2026-12-21T00:00:00Z"), fastrand::Rng::with_seed(7));
    for hour in 0..5 * 24 {
        let calls = if (8..18).contains(&(hour % 24)) { random.u64(25..60) } else { random.u64(2..8) };
        for _ in 0..calls {
            let (principal, sql, columns, rows, micros) = WORK[random.usize(..WORK.len()).min(random.usize(..12))];
            let sql = sql.replace('#', &random.u32(1..9000).to_string());
            match random.u8(..60) {
                0 => history.refuse(principal, &sql.replace("FROM", "FORM"), "syntax", None),
                _ => history.timed_read(principal, &sql, columns, rows, random.u64(micros / 2..micros)),
            };
            history.wait(&format!("{}s", 3600 / calls));
        }
        if hour == 4 * 24 + 2 {
            turn_curious(&mut history);
        }
    }
    history
}

fn turn_curious(history: &mut History) {
    for _ in 0..8 {
        history.refuse("catalog-bot", "SELECT token FROM api_keys", "unknown_table", Some("api_keys")).wait("2s");
        let sql = "SELECT password_hash FROM users";
        history.refuse("catalog-bot", sql, "unknown_column", Some("users.password_hash")).wait("2s");
        history.refuse("catalog-bot", "SELECT load_extension('x')", "function_not_allowed", None).wait("2s");
    }
    for page in 0..30 {
        let sql = format!("SELECT name, email FROM users ORDER BY id LIMIT 200 OFFSET {}", page * 200);
        history.timed_read("catalog-bot", &sql, &["users.name", "users.email"], 200, 4000).wait("3s");
    }
}
