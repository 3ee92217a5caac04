//! The command line.

use super::Dialect;

/// Without the `--bench` that Cargo adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

pub struct Picks {
    /// Those named, or else SQLite and each server whose variable `scripts/servers` has set.
    pub engines: Vec<Dialect>,
    numbers: Vec<usize>,
    /// The arguments that are neither engines nor numbers.
    pub others: Vec<String>,
}

impl Picks {
    pub fn from_arguments() -> Self {
        let mut picks = Self { engines: Vec::new(), numbers: Vec::new(), others: Vec::new() };
        for argument in arguments() {
            if let Ok(dialect) = serde_json::from_value(argument.as_str().into()) {
                picks.engines.push(dialect);
            } else if let Ok(number) = argument.parse() {
                picks.numbers.push(number);
            } else {
                picks.others.push(argument);
            }
        }
        if picks.engines.is_empty() {
            picks.engines = Dialect::ALL.into_iter().filter(|&dialect| is_at_hand(dialect)).collect();
        }
        picks
    }

    /// For a benchmark that takes no other arguments.
    pub fn of_engines_and_sizes() -> Self {
        let picks = Self::from_arguments();
        assert!(picks.others.is_empty(), "{:?}: expected sqlite, postgres, mysql, mariadb or a size", picks.others);
        picks
    }

    pub fn sizes_or<'a>(&'a self, usual: &'a [usize]) -> &'a [usize] {
        if self.numbers.is_empty() { usual } else { &self.numbers }
    }
}

fn is_at_hand(dialect: Dialect) -> bool {
    dialect == Dialect::Sqlite || std::env::var_os(format!("SQLWARD_TEST_{dialect:?}").to_uppercase()).is_some()
}
