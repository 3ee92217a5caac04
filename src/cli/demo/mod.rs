//! `sqlward demo`: a tour of a sample shop, taken as an assistant would take it.

mod client;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};
use client::Client;
use serde_json::{Value, json};

use super::output::{Rows, write_diagnostic};
use super::source::DEFAULT_POLICY;
use super::{Verdict, config};
use crate::gateway::tools::RUN_QUERY;

const POLICY: &str = include_str!("sqlward.toml");

const QUERIES: [(&str, &str); 6] = [
    (
        "A read is answered.",
        "SELECT u.name, count(*) AS orders, sum(o.amount) AS total\n  \
         FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.name ORDER BY total DESC LIMIT 3",
    ),
    ("Addresses are masked, and password_hash is not there.", "SELECT * FROM users WHERE id <= 2"),
    ("A slip earns a hint.", "SELECT emial FROM users"),
    ("A table outside the policy reads as missing.", "SELECT * FROM api_keys"),
    ("A write never reaches the database.", "DELETE FROM orders"),
    ("Nor does one that hides behind a read.", "SELECT 1; DROP TABLE users"),
];

pub fn run() -> anyhow::Result<Verdict> {
    let policy = policy_file()?;
    let program = env::current_exe().context("cannot find this program's own file")?;
    let mut out = io::stdout().lock();
    writeln!(out, "A small SQLite shop is served over MCP, under the policy {}:\n", policy.display())?;
    for line in fs::read_to_string(&policy)?.lines().skip_while(|line| !line.starts_with("[roles")) {
        writeln!(out, "  {line}")?;
    }

    let started = jiff::Timestamp::now();
    let mut client = Client::start(&program, &["serve", "--demo"])?;
    writeln!(out, "\n# The assistant looks around.\n> list_tables\n{}", client.call("list_tables", json!({}))?)?;
    for (point, sql) in QUERIES {
        writeln!(out, "\n# {point}\n> {sql}")?;
        write_reply(&mut out, &client.call(RUN_QUERY, json!({ "sql": sql }))?)?;
    }
    client.finish()?;

    writeln!(out, "\n# Every call is in the audit log, in {}.", policy.with_file_name("audit").display())?;
    for (shown, flags) in [("log", &["--since", &started.to_string()][..]), ("verify", &[])] {
        writeln!(out, "$ sqlward audit {shown} --demo")?;
        let status = Command::new(&program).args(["audit", shown, "--demo"]).args(flags).status()?;
        ensure!(status.success(), "sqlward audit {shown} failed");
    }

    let configuration = config::Client::ClaudeDesktop.configuration(&config::Launch::of_demo()?)?;
    writeln!(out, "\n# To try it with your assistant, paste this into its MCP configuration.\n{configuration}")?;
    writeln!(out, "\nFor your own database: sqlward config CLIENT URL. `sqlward config --help` lists the clients.")?;
    Ok(Verdict::Yes)
}

fn write_reply(mut out: impl Write, reply: &str) -> anyhow::Result<()> {
    let body: Value = serde_json::from_str(reply)?;
    let error = |field: &str| body["error"][field].as_str();
    match error("code").zip(error("message")) {
        Some((code, message)) => write_diagnostic(out, &format!("refused[{code}]: {message}"), None, error("hint"))?,
        None => {
            let rows = Rows::of(reply)?;
            writeln!(out, "{}", rows.table())?;
            rows.write_remarks(out)?;
        }
    }
    Ok(())
}

/// The shop's policy. The first use creates both in the user's state folder, where the audit log can be read later.
pub fn policy_file() -> anyhow::Result<PathBuf> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir);
    let folder = state.context("there is no home folder for the demo: set XDG_STATE_HOME")?.join("sqlward-demo");
    let create = || {
        fs::create_dir_all(&folder)?;
        create_once(&folder, "shop.db", |path| {
            Ok(rusqlite::Connection::open(path)?.execute_batch(concat!(
                "BEGIN;",
                include_str!("shop.sql"),
                "COMMIT;"
            ))?)
        })?;
        create_once(&folder, DEFAULT_POLICY, |path| Ok(fs::write(path, POLICY)?))
    };
    create().with_context(|| format!("cannot create the demo in {}", folder.display()))
}

/// The file appears whole or not at all, since a client may start several servers at once.
fn create_once(folder: &Path, name: &str, fill: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<PathBuf> {
    let path = folder.join(name);
    if !path.exists() {
        let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fill(&draft)?;
        match draft.persist_noclobber(&path) {
            Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => return Err(failed.error.into()),
            _ => {}
        }
    }
    Ok(path)
}
