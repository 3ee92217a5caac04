//! libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.

use std::path::{Path, PathBuf};

use crate::engine::url::Address;

pub(super) fn find(path: Option<&Path>, address: &Address, database: &str, user: &str) -> Option<String> {
    let path = path.map(Path::to_owned).or_else(default_path)?;
    let text = std::fs::read_to_string(&path).ok()?;
    if is_open_to_others(&path) {
        tracing::warn!("{} is not used, since others may read it; give it mode 0600", path.display());
        return None;
    }
    match address {
        Address::Tcp { host, port } => search(&text, [host, &port.to_string(), database, user]),
        Address::Socket(socket) => {
            let (folder, port) = (socket.parent()?.to_str()?, socket.extension()?.to_str()?);
            [folder, "localhost"].into_iter().find_map(|host| search(&text, [host, port, database, user]))
        }
    }
}

fn default_path() -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(dirs::config_dir()?.join("postgresql").join("pgpass.conf"));
    }
    Some(dirs::home_dir()?.join(".pgpass"))
}

#[cfg(unix)]
fn is_open_to_others(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o077 != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(_path: &Path) -> bool {
    false
}

fn search(text: &str, wanted: [&str; 4]) -> Option<String> {
    let matches = |fields: &Vec<String>| fields.iter().zip(wanted).all(|(field, name)| field == "*" || field == name);
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
    lines.map(fields).filter(matches).find_map(|fields| fields.into_iter().nth(wanted.len()))
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or(character)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::search;

    #[test]
    fn the_first_matching_line_gives_the_password() {
        let text =
            "\u{feff}db:5432:shop:ann:a\\:b\\\\c\r\n#*:*:*:*:comment\r\ndb:*\r\n\\:\\:1:*:*:*:six\n*:*:*:bob:any\n";
        assert_eq!(search(text, ["db", "5432", "shop", "ann"]).as_deref(), Some("a:b\\c"));
        assert_eq!(search(text, ["::1", "5432", "shop", "bob"]).as_deref(), Some("six"));
        assert_eq!(search(text, ["db", "6432", "shop", "bob"]).as_deref(), Some("any"));
        assert_eq!(search(text, ["db", "6432", "shop", "ann"]), None);
    }
}
