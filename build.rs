//! Has the linker put the functions that a server runs side by side.
//!
//! Linux maps code in stretches of 64 KiB, so scattered functions make most of the binary resident. Together they take
//! a third less memory. A name that no longer matches does no harm.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const LIST: &str = "packaging/used-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("PROFILE") != "release" {
        return Ok(());
    }
    let names = fs::read_to_string(LIST)?;
    let sections: String = names.lines().map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = Path::new(&setting("OUT_DIR")).join("layout.ld");
    fs::write(&script, format!("SECTIONS {{ .text.used : {{\n{sections}}} }} INSERT BEFORE .text;\n"))?;
    if linker_reads(&script)? {
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// lld and GNU ld do, and gold and mold do not.
fn linker_reads(script: &Path) -> io::Result<bool> {
    let source = script.with_file_name("probe.rs");
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.arg(source).args(["--target", &setting("TARGET"), "--out-dir", &setting("OUT_DIR")]);
    rustc.args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg=-T{}", script.display())).output()?.status.success())
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
