//! The programs that people really connect: SDKs, MCP Inspector, LangGraph, and what `sqlward config` prints.

mod config;
mod langgraph;
mod scripted_model;
mod sdks;

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{Deployment, Output, variable};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PROGRAM: &str = env!("CARGO_BIN_EXE_sqlward");
const RULES: &str = "allow = ['users', 'orders']\nhide = ['users.password_hash']\nmask = { 'users.email' = 'email' }";

/// The interpreter that a variable of `scripts/test` names. It gets no keys, proxies or settings from this shell.
fn interpreter(name: &str, deployment: &Deployment) -> Command {
    let mut command = Command::new(variable(name));
    command.current_dir(deployment.folder()).env_clear().stdin(Stdio::null());
    command.env("HOME", deployment.folder()).env("PATH", Path::new(PROGRAM).parent().unwrap());
    command
}

fn finish(command: &mut Command) -> Output {
    Output::of(command.output().unwrap())
}
