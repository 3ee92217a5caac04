//! The operator's log. It goes to standard error, since standard output carries results and the protocol.

use clap::{Args, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Debug, Args)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    /// How much to log: off, error, warn, info, debug or trace
    #[arg(long, global = true, env = "SQLWARD_LOG", default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
    /// The form of each line of the log
    #[arg(long, global = true, env = "SQLWARD_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: Format,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        // Libraries warn of each bad request, which lets a caller fill the log, and at `trace` they print results.
        let libraries = if self.log_level == LevelFilter::TRACE { LevelFilter::DEBUG } else { LevelFilter::OFF };
        let targets = Targets::new().with_default(libraries).with_target(env!("CARGO_CRATE_NAME"), self.log_level);
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(false)
            .with_target(false)
            .log_internal_errors(false);
        let registry = tracing_subscriber::registry().with(targets);
        match self.log_format {
            Format::Text => registry.with(lines).init(),
            Format::Json => registry.with(lines.json().flatten_event(true)).init(),
        }
    }
}
