//! The policy file, its resolution against real schemas, and the commands for its authors.

mod commands;
mod examples;
mod file;
mod fuzz;
mod grants;
mod init;
mod saved_queries;
mod second_roads;
