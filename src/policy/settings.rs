//! The parts of a policy that hold secrets and paths, with their variables filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::error::{Mistake, PolicyError};
use super::file::Rules;
use super::variables::Template;
use super::{Access, Policy, Role, names};
use crate::audit;
use crate::engine::url::resolve_path;
use crate::engine::{self, DatabaseUrl, Password};
use crate::limits::SharedUrl;
use crate::mask::{Mask, MaskKey};

const DEFAULT_CONNECTIONS: usize = 8;

/// All that it takes to answer calls.
#[derive(Debug)]
pub struct Settings {
    pub audit: audit::Settings,
    pub shared_limits: Option<SharedUrl>,
    /// By the name of the database.
    pub engines: BTreeMap<String, engine::Settings>,
}

impl Policy {
    /// For answering the calls of these roles. The variables of other roles' databases need not be set.
    pub fn settings<'a>(&self, roles: impl IntoIterator<Item = &'a Role>) -> Result<Settings, PolicyError> {
        self.settings_of(roles.into_iter().flat_map(|role| role.databases.values().map(|access| &**access)))
    }

    /// As [`Self::settings`], for a command that uses only some of a role's databases.
    pub fn settings_of<'a>(&self, accesses: impl IntoIterator<Item = &'a Access>) -> Result<Settings, PolicyError> {
        let mut needs_mask_key = BTreeMap::<&str, bool>::new();
        for access in accesses {
            *needs_mask_key.entry(&access.database).or_default() |= needs_key(access);
        }
        let mut filler = Filler::new(self);
        let audit = filler.audit();
        let shared_limits = filler.shared_limits();
        let engines = needs_mask_key
            .into_iter()
            .filter_map(|(name, needs_mask_key)| Some((name.to_owned(), filler.engine(name, needs_mask_key)?)))
            .collect();
        PolicyError::unless(filler.mistakes, Settings { audit, shared_limits, engines })
    }

    /// For commands that only read the log.
    pub fn audit_settings(&self) -> Result<audit::Settings, PolicyError> {
        let mut filler = Filler::new(self);
        let audit = filler.audit();
        PolicyError::unless(filler.mistakes, audit)
    }

    /// `None` where the rules have no hash mask.
    pub fn mask_key(&self, access: &Access) -> Result<Option<MaskKey>, PolicyError> {
        let mut filler = Filler::new(self);
        let key = filler.mask_key(needs_key(access));
        PolicyError::unless(filler.mistakes, key)
    }

    /// For commands that read the log without checking its chain, and so need no key.
    pub fn audit_folder(&self) -> Result<PathBuf, PolicyError> {
        let mut filler = Filler::new(self);
        let folder = filler.audit_folder();
        PolicyError::unless(filler.mistakes, folder)
    }

    /// For commands that only read a database's schema: there is no mask key.
    pub fn schema_settings(&self, database: &str) -> Result<engine::Settings, PolicyError> {
        let mut filler = Filler::new(self);
        match filler.engine(database, false) {
            Some(settings) => PolicyError::unless(filler.mistakes, settings),
            None => Err(PolicyError(filler.mistakes)),
        }
    }

    /// Patterns for the schemas that any role's rules may name in this database.
    fn named_schemas(&self, database: &str) -> Vec<String> {
        let mut schemas = BTreeSet::new();
        for access in self.roles().filter_map(|role| role.databases.get(database)) {
            for (setting, name) in access.rules.names() {
                let qualifiers = names::qualifiers(name, Rules::names_columns(setting));
                // A wildcard that protects need not reach further than those that allow.
                schemas.extend(qualifiers.into_iter().filter(|schema| setting == "allow" || !schema.contains('*')));
            }
            schemas.extend(access.rules.filter.values().flat_map(|condition| names::qualifiers_in_sql(condition)));
        }
        schemas.into_iter().collect()
    }
}

pub(super) fn needs_key(access: &Access) -> bool {
    access.rules.mask.values().any(|mask| *mask == Mask::Hash)
}

/// Fills in variables, and collects what goes wrong.
pub(super) struct Filler<'a> {
    policy: &'a Policy,
    pub mistakes: Vec<Mistake>,
}

impl<'a> Filler<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        Self { policy, mistakes: Vec::new() }
    }

    fn audit(&mut self) -> audit::Settings {
        let section = &self.policy.file.audit;
        let mut settings = audit::Settings::new(self.audit_folder());
        settings.key = section.key.as_ref().and_then(|key| self.filled(&["audit", "key"], key)).map(audit::Key::from);
        settings.stderr = section.stderr;
        settings.sync = section.sync.unwrap_or(settings.sync);
        settings.max_file_bytes = section.max_file_bytes.map_or(settings.max_file_bytes, Into::into);
        settings
    }

    fn audit_folder(&mut self) -> PathBuf {
        let folder = match &self.policy.file.audit.path {
            Some(path) => self.path(&["audit", "path"], path),
            None => self.state_folder(),
        };
        folder.unwrap_or_default()
    }

    fn shared_limits(&mut self) -> Option<SharedUrl> {
        let keys = ["limits", "shared"];
        let url = SharedUrl::parse(self.filled(&keys, self.policy.file.limits.shared.as_ref()?)?);
        if url.is_none() {
            self.report(&keys, "must be a redis:// or rediss:// URL");
        }
        url
    }

    fn state_folder(&mut self) -> Option<PathBuf> {
        let folder = dirs::state_dir().or_else(dirs::data_local_dir);
        if folder.is_none() {
            let message = "there is no home folder to keep the audit log in: set XDG_STATE_HOME, or path under [audit]";
            self.mistakes.push(Mistake::new(message));
        }
        Some(folder?.join("sqlward"))
    }

    fn engine(&mut self, name: &str, needs_mask_key: bool) -> Option<engine::Settings> {
        let file = &self.policy.file;
        let Some(section) = file.databases.get(name) else {
            let mistake = self.policy.source.mistake(&[], format!("there is no database {name}"));
            self.mistakes.push(mistake.choosing(name, self.policy.databases()));
            return None;
        };
        let url = self.url(&["databases", name, "url"], &section.url);
        let password = match (&section.password, &section.password_file) {
            (Some(password), _) => self.expanded(&["databases", name, "password"], password).map(Password::Given),
            (None, Some(path)) => self.path(&["databases", name, "password_file"], path).map(Password::File),
            (None, None) => None,
        };
        let mask_key = self.mask_key(needs_mask_key);
        Some(engine::Settings {
            url: url?,
            password,
            max_connections: section.max_connections.map_or(DEFAULT_CONNECTIONS, |most| most.get() as usize),
            mask_key,
            other_schemas: self.policy.named_schemas(name),
        })
    }

    fn mask_key(&mut self, is_needed: bool) -> Option<MaskKey> {
        let key = self.policy.file.masks.key.as_ref().filter(|_| is_needed)?;
        self.filled(&["masks", "key"], key).as_deref().map(MaskKey::new)
    }

    fn url(&mut self, keys: &[&str], template: &Template) -> Option<DatabaseUrl> {
        let parsed = DatabaseUrl::parse(&self.filled(keys, template)?, &self.policy.folder);
        parsed.map_err(|error| self.mistakes.push(self.policy.source.mistake(keys, error.to_string()))).ok()
    }

    pub fn path(&mut self, keys: &[&str], template: &Template) -> Option<PathBuf> {
        Some(resolve_path(&self.filled(keys, template)?, &self.policy.folder))
    }

    /// An empty key would protect nothing, and an empty path or URL is never what was meant.
    pub fn filled(&mut self, keys: &[&str], template: &Template) -> Option<String> {
        let text = self.expanded(keys, template)?;
        if text.is_empty() {
            self.report(keys, "is empty");
            return None;
        }
        Some(text)
    }

    fn expanded(&mut self, keys: &[&str], template: &Template) -> Option<String> {
        template.expand().map_err(|mistakes| mistakes.iter().for_each(|mistake| self.report(keys, mistake))).ok()
    }

    pub fn report(&mut self, keys: &[&str], what: &str) {
        self.mistakes.push(self.policy.source.mistake(keys, format!("{} {what}", keys.join("."))));
    }
}
