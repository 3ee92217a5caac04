use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use sqlward::cli::{Cli, Verdict};
use sqlward::printable::printable;

/// The system's allocator keeps what each thread has freed, so a few large values would add up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match Cli::parse().run() {
        Ok(Verdict::Yes) => ExitCode::SUCCESS,
        Ok(Verdict::No) => ExitCode::from(1),
        // The reader has what it wanted, as `head` does.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::from(1)
        }
        Err(error) => {
            for line in format!("{error:#}").lines() {
                _ = writeln!(io::stderr(), "error: {}", printable(line));
            }
            ExitCode::from(2)
        }
    }
}
