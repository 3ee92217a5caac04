//! Has the linker put the functions that a server runs side by side.
//!
//! Linux maps code in stretches of 64 KiB, so scattered functions make nearly all of the binary resident. Together they
//! take a third less memory and start sooner. A name that no longer matches does no harm.

use std::path::PathBuf;
use std::{env, fs, io};

const LIST: &str = "packaging/used-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    let setting = |name| env::var(name).unwrap_or_default();
    // The usual linkers read such a script. One that the user chose, such as mold, may not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker = !setting("RUSTC_LINKER").is_empty() || flags.contains("-fuse-ld") || flags.contains("linker");
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("PROFILE") != "release" || has_own_linker {
        return Ok(());
    }
    let names = fs::read_to_string(LIST)?;
    let sections: String = names.lines().map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = PathBuf::from(setting("OUT_DIR")).join("layout.ld");
    fs::write(&script, format!("SECTIONS {{ .text.used : {{\n{sections}}} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
