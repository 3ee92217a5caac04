//! The manual stays true and whole. `policy/file.rs` checks that it has every setting of the policy.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use regex::Regex;
use sqlward::cli::Cli;
use sqlward::policy::Policy;
use sqlward::refusal::Code;

use crate::support::{Deployment, Dialect, shop};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// What a page's policy takes for granted when it shows only some lines.
const SURROUNDINGS: &str = "databases.shop.url = 'shop.db'\nroles.support.databases.shop.allow = ['*']";

fn pages() -> Vec<(PathBuf, String)> {
    let folders =
        ["", "docs", "examples", "policies"].map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = files.filter(|file| file.extension().is_some_and(|extension| extension == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap().replace("\r\n", "\n"))).collect()
}

fn manual() -> String {
    pages().into_iter().filter(|(page, _)| page.parent().unwrap().ends_with("docs")).map(|(_, text)| text).collect()
}

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy_owned(fs::read(path).unwrap()),
    }
}

/// The first group of each match.
fn matches<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

fn blocks<'a>(languages: &str, text: &'a str) -> Vec<&'a str> {
    matches(&format!("(?ms)^```(?:{languages})\n(.*?)^```"), text)
}

/// The words of each `sqlward` command in a page's blocks, up to any pipe or redirection.
fn command_lines(text: &str) -> Vec<Vec<String>> {
    let blocks = blocks("sh|bash|console|text", text).concat().replace("\\\n", " ");
    let blocks = Regex::new(r"<\(.*?\)").unwrap().replace_all(&blocks, "old.toml");
    let words =
        |line| shlex::Shlex::new(line).take_while(|word| !["|", ">", ">>", "<", "&", "&&"].contains(&word.as_str()));
    matches(r"(?m)^(?:\$ )?(sqlward .*)", &blocks).into_iter().map(|line| words(line).collect()).collect()
}

/// `command` and all under it, each with its words after `sqlward`.
fn commands(command: &clap::Command, name: &str) -> Vec<(String, clap::Command)> {
    let children = command.get_subcommands();
    let below = children.flat_map(|child| commands(child, format!("{name} {}", child.get_name()).trim()));
    below.chain([(name.to_owned(), command.clone())]).collect()
}

#[test]
fn every_command_option_and_variable_is_documented() {
    let manual = manual();
    let mut patterns = Vec::new();
    for (name, command) in commands(&Cli::command(), "") {
        patterns.push(format!(r"(sqlward |`){name}\b"));
        for argument in command.get_arguments() {
            patterns.extend(argument.get_long().map(|option| format!(r"--{option}[^\w-]")));
            patterns.extend(argument.get_env().map(|variable| format!(r"{}\b", variable.display())));
        }
    }
    assert!(patterns.len() > 50);
    patterns.sort();
    patterns.dedup();
    patterns.retain(|pattern| !Regex::new(pattern).unwrap().is_match(&manual));
    assert!(patterns.is_empty(), "not in docs/: {patterns:?}");
}

#[test]
fn every_tool_refusal_and_finding_is_documented() {
    let shop = shop(Dialect::Sqlite);
    let listing = Deployment::on(&shop, "allow = ['*']").serve(&[]).request("tools/list", serde_json::json!({}));
    let tools = listing["result"]["tools"].as_array().unwrap().iter();
    let mut names: Vec<_> = tools.map(|tool| tool["name"].as_str().unwrap().to_owned()).collect();
    names.extend(Code::ALL.map(|code| code.to_string()));
    let source = source(&Path::new(ROOT).join("src"));
    // Each rule of the analysis and of `policy lint` spells its own code.
    for rule in [r#"(?:\bfinding\(|\bfindings\s*\.add\(|const CODE: &str =)\s*"(\w+)""#, r#"\("(\w+)", mistake\)"#] {
        let codes = matches(rule, &source);
        assert!(codes.len() >= 3, "{rule} no longer finds the codes");
        names.extend(codes.into_iter().map(str::to_owned));
    }
    let manual = manual();
    names.retain(|name| !manual.contains(&format!("`{name}`")));
    assert!(names.is_empty(), "not in docs/: {names:?}");
}

/// A command that would serve until it is stopped, or that names a file of the machine, is only parsed.
#[test]
fn the_commands_run() {
    let shop = shop(Dialect::Sqlite);
    let mut count = 0;
    for (page, text) in pages() {
        let deployment = Deployment::empty().variable("SQLWARD_URL", &shop.url()).variable("SHOP_URL", &shop.url());
        fs::copy(shop.path(), deployment.path("shop.db")).unwrap();
        for example in fs::read_dir(Path::new(ROOT).join("policies")).unwrap().map(Result::unwrap) {
            deployment.write(&format!("policies/{}", example.file_name().display()), fs::read(example.path()).unwrap());
        }
        let lines = command_lines(&text);
        if lines.iter().all(|words| words[1] != "init") {
            deployment.run(&["init"]).expect_status(0);
        }
        for words in lines {
            if words.iter().any(|word| word == "--http" || word.starts_with(['/', '~'])) {
                Cli::try_parse_from(&words).unwrap_or_else(|error| panic!("{}: {words:?}: {error}", page.display()));
            } else {
                run(&deployment, &words[1..], &shop.url());
                count += 1;
            }
        }
    }
    assert!(count >= 15, "{count}");
}

/// Puts the shop in place of any other database, and makes the files that the reader is taken to have.
fn run(deployment: &Deployment, words: &[String], url: &str) {
    let words: Vec<_> =
        words.iter().map(|word| if word.contains("://") || word == "$SQLWARD_URL" { url } else { word }).collect();
    if words.contains(&"old.toml") || words.contains(&"new.toml") {
        ["old.toml", "new.toml"].iter().for_each(|name| deployment.write(name, deployment.read("sqlward.toml")));
    }
    if words.contains(&"schema.json") {
        deployment.write("schema.json", deployment.run(&["policy", "snapshot"]).stdout);
    }
    let output = deployment.run(&words);
    // Pages show refusals too, so 1 is an answer.
    assert!(output.status < 2, "{words:?}: {output:#?}");
}

#[test]
fn the_policies_load() {
    let mut count = 0;
    for (page, text) in pages() {
        for block in blocks("toml", &text).into_iter().filter(|block| !block.contains("[mcp_servers.")) {
            let mut policy: toml::Table = block.parse().unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            for (section, usual) in SURROUNDINGS.parse::<toml::Table>().unwrap() {
                policy.entry(section).or_insert(usual);
            }
            Policy::parse(&policy.to_string(), &page).unwrap_or_else(|error| panic!("{error}\n{block}"));
            count += 1;
        }
    }
    assert!(count >= 8, "{count}");
}

#[test]
fn the_links_lead_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for link in matches(r"\]\(([^):\s]+)\)", &text) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                matches("(?m)^#+ (.*)", &fs::read_to_string(&file).unwrap())
                    .iter()
                    .any(|found| anchor(found) == section)
            };
            if !file.exists() || !(section.is_empty() || has_section()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let deployment = Deployment::empty().variable("SQLWARD_URL", "postgres://reader:hunter2@localhost/shop");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = deployment.run(&["completions", shell]).expect_status(0).stdout;
        assert!(script.contains("replay") && script.contains("no-auth"), "{shell}");
    }
    deployment.run(&["man", "--out", "man1"]).expect_status(0);
    assert!(deployment.run(&["man"]).expect_status(0).stdout.contains(".TH sqlward 1"));
    for (name, _) in commands(&Cli::command(), "sqlward") {
        let page = deployment.read(&format!("man1/{}.1", name.replace(' ', "-")));
        assert!(page.contains(".SH SYNOPSIS") && !page.contains("hunter2"), "{name}");
    }
}
