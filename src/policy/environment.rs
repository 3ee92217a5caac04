//! What a server needs from this process's environment, for a client that will start it with another one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::path::{self, Path};

use super::settings::needs_key;
use super::variables::Template;
use super::{Access, Policy};
use crate::engine::DatabaseUrl;

/// By name. A value is `None` where it may be a secret, or is not set here.
#[derive(Debug, Default)]
pub struct Environment(pub BTreeMap<String, Option<String>>);

impl Policy {
    /// The variables that [`Self::settings_of`] reads.
    pub fn environment<'a>(&self, accesses: impl IntoIterator<Item = &'a Access>) -> Environment {
        let file = &self.file;
        let mut environment = Environment::default();
        environment.add_plain(&file.audit.path);
        environment.add_secret(&file.audit.key);
        environment.add_secret(&file.limits.shared);
        for access in accesses {
            environment.add_secret(file.masks.key.iter().filter(|_| needs_key(access)));
            if let Some(database) = file.databases.get(&access.database) {
                environment.add_url(&database.url);
                environment.add_secret(&database.password);
                environment.add_plain(&database.password_file);
            }
        }
        environment
    }
}

impl Environment {
    /// Once withheld, a value stays so, whatever else it is used for.
    pub fn withhold(&mut self, name: &str) {
        self.0.insert(name.to_owned(), None);
    }

    /// The names whose values the user must supply.
    pub fn withheld(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name.as_str())
    }

    pub fn pass(&mut self, name: &str, value: Option<String>) {
        self.0.entry(name.to_owned()).or_insert(value);
    }

    fn add_plain<'a>(&mut self, templates: impl IntoIterator<Item = &'a Template>) {
        templates.into_iter().flat_map(Template::variables).for_each(|name| self.pass(&name, env::var(&name).ok()));
    }

    fn add_secret<'a>(&mut self, templates: impl IntoIterator<Item = &'a Template>) {
        templates.into_iter().flat_map(Template::variables).for_each(|name| self.withhold(&name));
    }

    fn add_url(&mut self, template: &Template) {
        let url = template.expand().unwrap_or_default();
        if may_hold_password(&url) {
            self.add_secret([template]);
        } else {
            self.add_plain([template]);
        }
        for (name, value) in defaults_of(&url) {
            match name.as_str() {
                "PGPASSWORD" => self.withhold(&name),
                "PGPASSFILE" | "PGSSLROOTCERT" | "PGSSLCERT" | "PGSSLKEY" if Path::new(&value).exists() => {
                    self.pass(&name, path::absolute(value).ok().and_then(|path| path.to_str().map(str::to_owned)));
                }
                _ => self.pass(&name, Some(value)),
            }
        }
    }
}

/// Text that is not understood may hold anything.
pub fn may_hold_password(url: &str) -> bool {
    DatabaseUrl::parse_with(url, Path::new(""), &|_| None)
        .map_or(true, |url| url.server().is_some_and(|server| server.password.is_some()))
}

/// The variables, such as `PGUSER`, that fill in what the URL leaves out.
fn defaults_of(url: &str) -> Vec<(String, String)> {
    let used = RefCell::new(Vec::new());
    _ = DatabaseUrl::parse_with(url, Path::new(""), &|name| {
        let value = env::var(name).ok().filter(|value| !value.is_empty())?;
        used.borrow_mut().push((name.to_owned(), value.clone()));
        Some(value)
    });
    used.into_inner()
}
