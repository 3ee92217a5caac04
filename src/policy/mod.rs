//! The policy file, and its resolution against a [`Catalog`](crate::catalog::Catalog) into a
//! [`Grant`](crate::grant::Grant).

pub mod authoring;
pub mod environment;
mod error;
mod file;
pub mod names;
mod placeholders;
mod queries;
mod read;
mod resolve;
pub mod sensitive;
pub mod service;
mod service_file;
mod settings;
mod source;
mod validate;
mod variables;

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use error::{Mistake, PolicyError};
pub use file::ParameterType;
use file::{DatabaseSection, PolicyFile, RoleSection, Rules};
pub use placeholders::attribute_names;
pub use queries::SavedQuery;
pub use resolve::{Closed, Notice, Resolution, Road};
use schemars::generate::SchemaSettings;
pub use settings::Settings;
use source::Source;
use variables::Template;

use crate::limits::Limits;

/// The name of the one role, and of the one database, in the policy of a bare URL.
pub const DEFAULT_NAME: &str = "default";

/// A policy that is sound as far as its text can tell. No variable has been read yet, and no database.
#[derive(Debug)]
pub struct Policy {
    source: Arc<Source>,
    /// Where relative paths start.
    folder: PathBuf,
    hash: String,
    file: PolicyFile,
    roles: BTreeMap<String, Arc<Role>>,
}

#[derive(Debug)]
pub struct Role {
    pub name: String,
    pub limits: Limits,
    /// By the name of the database. Never empty.
    pub databases: BTreeMap<String, Arc<Access>>,
    pub queries: Vec<SavedQuery>,
}

/// What one role may read in one database. [`Access::resolve`] makes a grant of it.
#[derive(Debug)]
pub struct Access {
    pub role: String,
    pub database: String,
    /// The role's, or the database's where that is lower.
    pub timeout: Duration,
    rules: Rules,
    hides_credentials: bool,
    source: Arc<Source>,
}

impl Policy {
    pub fn load(file: &Path) -> Result<Self, PolicyError> {
        let text = std::fs::read_to_string(file).map_err(|error| Mistake {
            file: Some(file.to_owned()),
            ..Mistake::new(format!("cannot read the policy: {error}"))
        })?;
        Self::parse(&text, file)
    }

    /// `file` is named in mistakes, and relative paths start at its folder.
    pub fn parse(text: &str, file: &Path) -> Result<Self, PolicyError> {
        let source = Source::new(file, text);
        let reading = read::read(&source)?;
        let mistakes = [validate::validate(&reading, &source), reading.mistakes].concat();
        PolicyError::unless(mistakes, reading.file).map(|file| Self::new(file, source))
    }

    /// Every table under the default limits, without the columns that look like credentials.
    pub fn of_url(url: &str) -> Self {
        let database = DatabaseSection { url: Template::literal(url), ..DatabaseSection::default() };
        let rules = Rules { allow: vec!["*".to_owned()], ..Rules::default() };
        let role = RoleSection { databases: [(DEFAULT_NAME.to_owned(), rules)].into(), ..RoleSection::default() };
        let file = PolicyFile {
            databases: [(DEFAULT_NAME.to_owned(), database)].into(),
            roles: [(DEFAULT_NAME.to_owned(), role)].into(),
            ..PolicyFile::default()
        };
        Self::new(file, Source::default())
    }

    fn new(mut file: PolicyFile, source: Source) -> Self {
        let source = Arc::new(source);
        let sections = std::mem::take(&mut file.roles).into_iter();
        let roles = sections.map(|(name, role)| (name.clone(), Arc::new(Role::new(name, role, &file, &source))));
        let folder = match source.file().and_then(|file| path::absolute(file).ok()) {
            Some(file) => file.parent().unwrap_or(&file).to_owned(),
            None => std::env::current_dir().unwrap_or_default(),
        };
        Self { roles: roles.collect(), hash: source.hash(), folder, file, source }
    }

    /// Its relative paths start where those of `other` do.
    pub fn placed_beside(self, other: &Self) -> Self {
        Self { folder: other.folder.clone(), ..self }
    }

    /// `None` for the policy of a bare URL.
    pub fn file(&self) -> Option<&Path> {
        self.source.file()
    }

    /// SHA-256 of the file in hex, without a byte order mark and with Unix line ends. A bare URL has an empty file.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn databases(&self) -> impl Iterator<Item = &str> {
        self.file.databases.keys().map(String::as_str)
    }

    pub fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.roles.values()
    }

    /// For editors, which then complete and check a policy as it is typed.
    pub fn json_schema() -> serde_json::Value {
        SchemaSettings::draft07().into_generator().into_root_schema_for::<PolicyFile>().into()
    }

    /// The role of this name, or with no name the only one.
    pub fn role(&self, name: Option<&str>) -> Result<&Arc<Role>, PolicyError> {
        Ok(choose(&self.roles, name, "the policy", "role", "--")?)
    }
}

impl Role {
    fn new(name: String, section: RoleSection, file: &PolicyFile, source: &Arc<Source>) -> Self {
        let limits = section.limits.over(&file.limits.over(&Limits::default()));
        let databases = section.databases.into_iter().map(|(database, rules)| {
            let lower = file.databases.get(&database).and_then(|database| database.timeout);
            let access = Access {
                role: name.clone(),
                database: database.clone(),
                timeout: lower.map_or(limits.timeout, |lower| lower.0.min(limits.timeout)),
                rules,
                hides_credentials: source.file().is_none(),
                source: Arc::clone(source),
            };
            (database, Arc::new(access))
        });
        let databases: BTreeMap<_, _> = databases.collect();
        let own_queries = file.queries.iter().filter(|(_, query)| query.roles.contains(&name));
        let queries = own_queries.filter_map(|(name, query)| {
            let database = query.database.as_ref().or_else(|| databases.keys().next())?;
            Some(SavedQuery::new(name, database, query))
        });
        Self { queries: queries.collect(), databases, name, limits }
    }

    /// The database of this name, or with no name the only one. The error is worded for a command line.
    pub fn access(&self, database: Option<&str>) -> Result<&Arc<Access>, PolicyError> {
        Ok(choose(&self.databases, database, &format!("role {}", self.name), "database", "--")?)
    }
}

impl Access {
    /// A mistake in the rule for `name` under `setting`.
    fn mistake(&self, setting: &str, name: &str, message: impl Into<String>) -> Mistake {
        self.source.mistake(&["roles", &self.role, "databases", &self.database, setting, name], message)
    }
}

/// `dashes` makes the setting that would settle it an option of a command line.
fn choose<'a, T>(
    choices: &'a BTreeMap<String, T>,
    name: Option<&str>,
    owner: &str,
    kind: &str,
    dashes: &str,
) -> Result<&'a T, Mistake> {
    let chosen = match name {
        Some(name) => choices.get(name).ok_or_else(|| format!("{owner} has no {kind} {name}")),
        None => (choices.values().next().filter(|_| choices.len() == 1)).ok_or_else(|| {
            let remedy = if dashes.is_empty() {
                format!("add {kind} = \"NAME\" here")
            } else {
                format!("pick one with {dashes}{kind}")
            };
            format!("{owner} has several {kind}s, so {remedy}")
        }),
    };
    let names = choices.keys().map(String::as_str);
    chosen.map_err(|message| Mistake::new(message).choosing(name.unwrap_or_default(), names))
}
