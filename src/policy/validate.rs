//! The mistakes that show without a database: settings that are each well formed, and do not fit together.

use super::error::Mistake;
use super::file::{Expectation, PolicyFile, Rules};
use super::read::Reading;
use super::source::Source;
use super::{choose, names, queries};
use crate::mask::Mask;

const FORMAT_VERSION: u32 = 1;
/// How many keys lead to `roles.NAME.databases.NAME`.
const ACCESS_DEPTH: usize = 4;

pub fn validate(reading: &Reading, source: &Source) -> Vec<Mistake> {
    let mut validator = Validator { file: &reading.file, left_out: &reading.left_out, source, mistakes: Vec::new() };
    validator.version();
    validator.templates();
    validator.databases();
    validator.roles();
    if reading.left_out.is_empty() {
        validator.mistakes.extend(super::service_file::mistakes(&reading.file, source));
    }
    validator.queries();
    validator.tests();
    validator.mistakes
}

struct Validator<'a> {
    file: &'a PolicyFile,
    left_out: &'a [Vec<String>],
    source: &'a Source,
    mistakes: Vec<Mistake>,
}

impl Validator<'_> {
    fn version(&mut self) {
        if let Some(version) = self.file.version.filter(|version| version.get() > FORMAT_VERSION) {
            self.report(&["version"], format!("version {version} of the policy format needs a newer sqlward"));
        }
    }

    fn templates(&mut self) {
        let PolicyFile { audit, masks, databases, .. } = self.file;
        let mut templates = vec![
            (vec!["audit", "path"], audit.path.as_ref()),
            (vec!["audit", "key"], audit.key.as_ref()),
            (vec!["masks", "key"], masks.key.as_ref()),
        ];
        for (name, database) in databases {
            templates.push((vec!["databases", name, "url"], Some(&database.url)));
            templates.push((vec!["databases", name, "password"], database.password.as_ref()));
            templates.push((vec!["databases", name, "password_file"], database.password_file.as_ref()));
        }
        for (keys, template) in templates {
            for mistake in template.iter().flat_map(|template| template.mistakes()) {
                self.report(&keys, format!("{} {mistake}", keys.join(".")));
            }
        }
    }

    fn databases(&mut self) {
        if self.file.databases.is_empty() && self.left_out.is_empty() {
            self.report(&[], "the policy has no database: add [databases.NAME] with its url");
        }
        for (name, database) in &self.file.databases {
            if database.password.is_some() && database.password_file.is_some() {
                let message = format!("databases.{name} has both password and password_file: keep one");
                self.report(&["databases", name, "password_file"], message);
            }
        }
    }

    fn roles(&mut self) {
        if self.file.roles.is_empty() && self.left_out.is_empty() {
            self.report(&[], "the policy has no role: add [roles.NAME.databases.NAME] with its allow list");
        }
        for (name, role) in &self.file.roles {
            if role.databases.is_empty() && !self.was_left_out(&["roles", name]) {
                self.report(
                    &["roles", name],
                    format!("role {name} has no database: add [roles.{name}.databases.NAME]"),
                );
            }
            for (database, rules) in &role.databases {
                let keys = ["roles", name, "databases", database];
                self.database_exists(&keys, database);
                self.rules(&keys, rules);
            }
        }
    }

    fn database_exists(&mut self, keys: &[&str], name: &str) {
        if !self.file.databases.contains_key(name) && !self.was_left_out(&["databases", name]) {
            let mistake = self.source.mistake(keys, format!("there is no [databases.{name}]"));
            self.mistakes.push(mistake.choosing(name, self.file.databases.keys().map(String::as_str)));
        }
    }

    fn rules(&mut self, keys: &[&str], rules: &Rules) {
        for (setting, name) in rules.names() {
            let keys = [keys, &[setting, name]].concat();
            if name.is_empty() {
                self.report(&keys, format!("{setting} has an empty name"));
            } else if looks_like_variable(name) || rules.filter.get(name).is_some_and(|sql| sql.contains("${")) {
                let mistake = self.source.mistake(&keys, format!("variables are not filled in under {setting}"));
                self.mistakes.push(mistake.hint("A filter can use an attribute, as in \"tenant_id = :tenant\"."));
            } else if Rules::names_columns(setting) && !name.contains('.') {
                let mistake = self.source.mistake(&keys, format!("{setting} \"{name}\" names no table"));
                self.mistakes.push(mistake.hint(format!("Write \"TABLE.{name}\", or \"*.{name}\" for every table.")));
            }
        }
        let hashed = rules.mask.iter().find(|(_, mask)| **mask == Mask::Hash);
        if let Some((column, _)) = hashed.filter(|_| self.file.masks.key.is_none() && !self.was_left_out(&["masks"])) {
            let mistake = self.source.mistake(&[keys, &["mask", column]].concat(), "the hash mask needs a key");
            self.mistakes.push(mistake.hint("Add [masks] with key = \"${SQLWARD_MASK_KEY}\"."));
        }
    }

    fn queries(&mut self) {
        for (name, query) in &self.file.queries {
            for (setting, fault) in queries::faults(name, query) {
                self.report(&["queries", name, setting], format!("the saved query {name} {fault}"));
            }
            for role in &query.roles {
                self.access_exists(&["queries", name, "roles", role], Some(role), query.database.as_deref());
            }
        }
    }

    fn tests(&mut self) {
        for (position, test) in self.file.tests.iter().enumerate() {
            // Positions are the file's only while no test was taken out.
            let position = if self.was_left_out(&["tests"]) { String::new() } else { position.to_string() };
            let keys = ["tests", &position];
            self.access_exists(&keys, test.role.as_deref(), test.database.as_deref());
            if test.columns.is_some() && test.expect != Expectation::Allow {
                self.report(&keys, "a test with columns must expect \"allow\"");
            }
        }
    }

    fn access_exists(&mut self, keys: &[&str], role: Option<&str>, database: Option<&str>) {
        let found = choose(&self.file.roles, role, "the policy", "role", "")
            .and_then(|role| choose(&role.databases, database, "the role", "database", ""));
        let is_explained = self.left_out.iter().any(|other| other[0] == "roles" && other.len() <= ACCESS_DEPTH);
        if let Some(Mistake { message, hint, .. }) = found.err().filter(|_| !is_explained) {
            self.mistakes.push(Mistake { hint, ..self.source.mistake(keys, message) });
        }
    }

    /// Whether a mistake that is reported already took out this setting, or something in or around it.
    fn was_left_out(&self, keys: &[&str]) -> bool {
        self.left_out.iter().any(|other| other.len() == 1 || other.iter().zip(keys).all(|(left, right)| left == right))
    }

    fn report(&mut self, keys: &[&str], message: impl Into<String>) {
        self.mistakes.push(self.source.mistake(keys, message));
    }
}

/// A name in quotes is taken as it stands. With no wildcard, a rule that then protects nothing closes the database.
fn looks_like_variable(name: &str) -> bool {
    name.contains("${") && (!name.contains('"') || names::has_wildcard(name))
}
