//! What each fuzz target checks. A check panics on a fault. `docs/testing.md` says how to run them.

pub mod any_text;
pub mod audit_log;
pub mod policy_file;
pub mod postgres_parser;
mod shop;
pub mod sqlite_properties;
mod support;
#[allow(dead_code, reason = "the property tests use the rest")]
#[path = "../../tests/suite/guard/world.rs"]
mod world;

/// Each file in `seeds/TARGET` is a plain test too. An input that once failed is kept there, under its fault's name.
#[cfg(test)]
mod seeds {
    use std::fs;
    use std::path::Path;

    fn replay(target: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
        let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!files.is_empty());
        for file in files {
            println!("{}", file.display());
            check(&fs::read(file).unwrap());
        }
    }

    macro_rules! targets {
        ($($target:ident),+) => {$(
            #[test]
            fn $target() {
                replay(stringify!($target), crate::$target::check);
            }
        )+};
    }

    targets!(any_text, audit_log, policy_file, postgres_parser, sqlite_properties);
}
