//! Reads the files in `lists/`.
//!
//! A line `[section]` says what the words below it are, and a line that starts with `# ` is a comment. A function's
//! result columns follow it without spaces: `name(shown,shown;implicit)`.

use foldhash::{HashMap, HashSet};

use super::{Builtin, Class};

/// One engine's lists.
#[derive(Default)]
pub struct Lists {
    /// In the files' order, so that a seeded choice among them is repeatable.
    pub function_names: Vec<&'static str>,
    pub functions: HashMap<&'static str, Builtin>,
    pub extension_functions: HashSet<&'static str>,
    pub types: HashSet<&'static str>,
    pub operators: HashSet<&'static str>,
    pub reserved: HashSet<&'static str>,
}

impl Lists {
    pub fn read(files: &[&'static str]) -> Self {
        let mut lists = Self::default();
        let mut section = "";
        let lines = files.iter().flat_map(|file| file.lines()).filter(|line| *line != "#" && !line.starts_with("# "));
        for word in lines.flat_map(str::split_ascii_whitespace) {
            if word.starts_with('[') {
                section = word;
            } else {
                lists.add(section, word);
            }
        }
        lists
    }

    fn add(&mut self, section: &str, word: &'static str) {
        let is_new = match section {
            "[scalar]" => self.add_function(word, Class::Scalar),
            "[aggregate]" => self.add_function(word, Class::Aggregate),
            "[window]" => self.add_function(word, Class::Window),
            "[table]" => self.add_function(word, Class::Table),
            "[extension]" => self.extension_functions.insert(word),
            "[type]" => self.types.insert(word),
            "[operator]" => self.operators.insert(word),
            "[reserved]" => self.reserved.insert(word),
            _ => false,
        };
        debug_assert!(is_new, "{word} is listed twice, or {section} is no section");
    }

    fn add_function(&mut self, entry: &'static str, class: Class) -> bool {
        let (name, columns) = entry.trim_end_matches(')').split_once('(').unwrap_or((entry, ""));
        let (shown, implicit) = columns.split_once(';').unwrap_or((columns, ""));
        // The lists are read once, and last as long as the process.
        let names = |list: &'static str| &*list.split_terminator(',').collect::<Vec<_>>().leak();
        self.function_names.push(name);
        self.functions
            .insert(name, Builtin { class, columns: names(shown), implicit_columns: names(implicit) })
            .is_none()
    }
}
