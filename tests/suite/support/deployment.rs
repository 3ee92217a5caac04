//! A folder with a policy file, and the real binary run inside it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Client, Database};

/// Deleted with its value. The binary runs in it, and keeps its home and state folders there too.
pub struct Deployment {
    folder: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Deployment {
    /// With no policy file.
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    /// With `policy` as its `sqlward.toml`.
    pub fn new(policy: &str) -> Self {
        let deployment = Self::empty();
        deployment.write("sqlward.toml", policy);
        deployment
    }

    /// With the database `shop`, the audit folder `audit`, a mask key, budgets that no test exhausts, and the role
    /// `tester`. `rules` is the body of `[roles.tester.databases.shop]`, and may go on with more tables, such as
    /// `[roles.tester.limits]`.
    pub fn on(database: &Database, rules: &str) -> Self {
        Self::at(&database.url(), rules)
    }

    /// As [`Self::on`], for any database.
    pub fn at(url: &str, rules: &str) -> Self {
        Self::new(&format!(
            "[audit]\npath = \"audit\"\n\n\
             [limits]\nrequests_per_minute = 10000000\nrows_per_hour = 1000000000\n\n\
             [masks]\nkey = \"{MASK_KEY}\"\n\n\
             [databases.shop]\nurl = '{url}'\n\n\
             [roles.tester.databases.shop]\n{rules}\n"
        ))
    }

    /// Sets a variable for each later command.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The files of the log in the folder `audit`, oldest first.
    pub fn audit_files(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path("audit")).unwrap();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort();
        files
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sqlward"));
        command.args(arguments).current_dir(self.folder()).env_clear();
        command.env("HOME", self.folder()).env("XDG_STATE_HOME", self.path("state"));
        // Coverage tools, and Windows' sockets, need these.
        command
            .envs(["LLVM_PROFILE_FILE", "SYSTEMROOT"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs `sqlward ARGUMENTS` to its end.
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, b"")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).unwrap();
        std::io::Seek::rewind(&mut stdin).unwrap();
        Output::of(self.command(arguments).stdin(Stdio::from(stdin)).output().unwrap())
    }

    /// Starts `sqlward serve --policy sqlward.toml ARGUMENTS`, and shakes hands.
    pub fn serve(&self, arguments: &[&str]) -> Client {
        Client::start(self.command(&[&["serve", "--policy", "sqlward.toml"], arguments].concat()))
    }
}

/// The key of the `hash` mask in [`Deployment::on`].
pub const MASK_KEY: &str = "a mask key that only the tests use";

impl Output {
    pub fn of(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let status = output.status.code().unwrap_or_else(|| panic!("it ended with {}: {stderr}", output.status));
        Self { status, stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON ({error}): {self:#?}"))
    }

    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }
}
