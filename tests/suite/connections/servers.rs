//! Servers of one test's own, from `scripts/servers`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Stopped with its value.
pub struct Server(HashMap<String, String>);

impl Server {
    pub fn start(name: &str, variables: &[(&str, &str)]) -> Self {
        let output = script().args(["start", name]).envs(variables.iter().copied()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        let pairs = printed.lines().filter_map(|line| line.strip_prefix("export SQLWARD_TEST_")?.split_once('='));
        Self(pairs.map(|(name, value)| (name.to_lowercase(), value.replace('\\', ""))).collect())
    }

    pub fn url(&self, name: &str) -> String {
        self.0[name].clone()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        Path::new(&self.0["servers"]).join(name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A failed test's own panic is the one to show.
        let _ = script().arg("stop").env("SQLWARD_TEST_SERVERS", &self.0["servers"]).status();
    }
}

fn script() -> Command {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/servers"))
}
