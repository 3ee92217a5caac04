//! `sqlward completions` and `sqlward man`, both made from the definitions behind `--help`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Verdict};

#[derive(Debug, Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

#[derive(Debug, Args)]
pub struct Man {
    /// Write a page for every command into this folder, in place of printing the main one
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<Verdict> {
        // Not straight to standard output: the generator panics where a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
        io::stdout().write_all(&script)?;
        Ok(Verdict::Yes)
    }
}

impl Man {
    pub fn run(self) -> anyhow::Result<Verdict> {
        match self.out {
            Some(folder) => fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .with_context(|| format!("cannot write the pages into {}", folder.display()))?,
            None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
        }
        Ok(Verdict::Yes)
    }
}
