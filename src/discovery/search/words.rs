//! The words in a name, and how alike two words are.

/// Those that neither start their word nor are its consonants.
const ABBREVIATIONS: [(&str, &str); 20] = [
    ("cd", "code"),
    ("dept", "department"),
    ("dob", "birth"),
    ("dob", "birthday"),
    ("dt", "date"),
    ("id", "identifier"),
    ("ln", "line"),
    ("nm", "name"),
    ("no", "number"),
    ("pct", "percent"),
    ("po", "purchase"),
    ("recv", "receive"),
    ("tel", "phone"),
    ("trx", "transaction"),
    ("ts", "timestamp"),
    ("tx", "transaction"),
    ("txn", "transaction"),
    ("wh", "warehouse"),
    ("xfer", "transfer"),
    ("yr", "year"),
];

const IRREGULAR_PLURALS: [(&str, &str); 7] = [
    ("analyses", "analysis"),
    ("children", "child"),
    ("criteria", "criterion"),
    ("diagnoses", "diagnosis"),
    ("indices", "index"),
    ("people", "person"),
    ("shelves", "shelf"),
];

const SHORTEST_ABBREVIATION: usize = 3;
const SHORTEST_INNER_WORD: usize = 4;
const SHORTEST_MISSPELT_WORD: usize = 6;

/// Splits `snake_case`, `camelCase`, `HTTPServer`, `top10` and prose alike.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| !character.is_alphanumeric());
        let (word, after) = rest.split_at(end_of_word(rest)?);
        rest = after;
        Some(word)
    })
}

fn end_of_word(text: &str) -> Option<usize> {
    let mut characters = text.char_indices();
    let (_, mut previous) = characters.next()?;
    for (at, character) in characters {
        let starts_word = || {
            let after = &text[at + character.len_utf8()..];
            // The last capital of `HTTPServer` does, but not that of `URLs`.
            let lower_case = after.chars().take_while(|next| next.is_lowercase()).take(2).count();
            !previous.is_uppercase() || lower_case > usize::from(after.starts_with('s'))
        };
        if !character.is_alphanumeric()
            || character.is_ascii_digit() != previous.is_ascii_digit()
            || (character.is_uppercase() && starts_word())
        {
            return Some(at);
        }
        previous = character;
    }
    Some(text.len())
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// In lower case.
    pub text: String,
    stem: String,
}

impl Word {
    pub fn new(text: &str) -> Self {
        let text = text.to_lowercase();
        Self { stem: stem(&text), text }
    }

    /// How surely `found` means this word, from 0 to 100.
    pub fn likeness(&self, found: &Self) -> u8 {
        let (sought, stem) = (self.stem.as_str(), found.stem.as_str());
        if self.text == found.text {
            100
        } else if self.text.starts_with(|first: char| first.is_ascii_digit()) {
            0
        } else if self.is_same(found) {
            90
        } else if self.is_short_for(found) || found.is_short_for(self) {
            70
        } else if starts(stem, sought) {
            55
        } else if starts(sought, stem) {
            45
        } else if has_consonants(stem, sought) || has_consonants(sought, stem) {
            40
        } else if holds(stem, sought) || holds(sought, stem) {
            35
        } else if is_slip(sought, stem) {
            30
        } else {
            0
        }
    }

    /// Whether the two differ in number at most.
    pub fn is_same(&self, other: &Self) -> bool {
        // `es` is the ending of `statuses`, but not of `cases`.
        let has_long_ending = |plural: &Self, singular: &Self| plural.text.strip_suffix("es") == Some(&singular.text);
        let takes_long_ending = |singular: &Self| singular.text.ends_with(['s', 'x', 'z', 'h', 'o']);
        let is_plural_of = |plural: &Self, singular: &Self| {
            plural.text.strip_suffix('s') == Some(&singular.text)
                || (has_long_ending(plural, singular) && takes_long_ending(singular))
        };
        self.stem == other.stem || is_plural_of(self, other) || is_plural_of(other, self)
    }

    fn is_short_for(&self, long: &Self) -> bool {
        self.stem.len() < long.stem.len() && ABBREVIATIONS.contains(&(&self.stem, &long.stem))
    }
}

/// The singular, where its ending tells it.
fn stem(word: &str) -> String {
    if let Some((_, singular)) = IRREGULAR_PLURALS.iter().find(|(plural, _)| *plural == word) {
        return (*singular).to_owned();
    }
    let has_ending = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix('s') {
        Some(_) if word.len() > 4 && word.ends_with("ies") => format!("{}y", &word[..word.len() - "ies".len()]),
        Some(_) if has_ending(&["sses", "xes", "ches", "shes"]) => word[..word.len() - "es".len()].to_owned(),
        Some(singular) if word.len() > 3 && !has_ending(&["ss", "us", "is"]) => singular.to_owned(),
        _ => word.to_owned(),
    }
}

/// `cust` starts `customer`.
fn starts(long: &str, short: &str) -> bool {
    short.len() >= SHORTEST_ABBREVIATION && long.starts_with(short)
}

/// `qty` has the first letter of `quantity`, and then only consonants of it, in their order.
fn has_consonants(long: &str, short: &str) -> bool {
    let (mut letters, mut kept) = (long.chars(), short.chars());
    short.len() >= SHORTEST_ABBREVIATION
        && short.is_ascii()
        && letters.next() == kept.next()
        && kept.all(|letter| !"aeiou".contains(letter) && letters.any(|other| other == letter))
}

/// `lineitem` holds `item`. Some scripts never put a space between words.
fn holds(long: &str, short: &str) -> bool {
    let is_unspaced = || short.chars().all(|letter| !letter.is_ascii() && !letter.is_lowercase());
    long.len() > short.len() && (short.len() >= SHORTEST_INNER_WORD || is_unspaced()) && long.contains(short)
}

fn is_slip(left: &str, right: &str) -> bool {
    left.len().min(right.len()) >= SHORTEST_MISSPELT_WORD
        && left.len().abs_diff(right.len()) <= 1
        && left.chars().next() == right.chars().next()
        && strsim::osa_distance(left, right) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness(sought: &str, found: &str) -> u8 {
        Word::new(sought).likeness(&Word::new(found))
    }

    #[test]
    fn splits_names_of_any_style() {
        for (name, words) in [
            ("order_items", "order items"),
            ("billing.OrderItems", "billing Order Items"),
            ("HTTPServerURLs", "HTTP Server URLs"),
            ("userID", "user ID"),
            ("__TOP10-list 2024", "TOP 10 list 2024"),
            ("ÉtatCivil_顧客", "État Civil 顧客"),
            ("%*", ""),
        ] {
            assert_eq!(split(name).collect::<Vec<_>>().join(" "), words);
        }
    }

    #[test]
    fn plurals_are_their_singulars() {
        let pairs = "invoices invoice, categories category, movies movie, statuses status, addresses address, \
                     boxes box, caches cache, people person, skus sku, IDs id";
        for (plural, singular) in pairs.split(", ").filter_map(|pair| pair.split_once(' ')) {
            assert_eq!([likeness(plural, singular), likeness(singular, plural)], [90, 90], "{plural}");
        }
    }

    #[test]
    fn abbreviations_compounds_and_slips_match_both_ways() {
        let pairs = "cust customers, inv invoices, qty quantity, acct accounts, txns transactions, dept departments, \
                     items lineitem, custmoer customer, 顧客 顧客一覧";
        for (short, long) in pairs.split(", ").filter_map(|pair| pair.split_once(' ')) {
            assert!(likeness(short, long) > 0 && likeness(long, short) > 0, "{short}");
        }
        for (sought, found) in [("due", "date"), ("id", "paid"), ("123", "1234"), ("notes", "no"), ("cat", "contact")] {
            assert_eq!(likeness(sought, found), 0, "{sought}");
        }
    }
}
