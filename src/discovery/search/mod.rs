//! Ranks the granted tables by how well their names, columns and comments match some words.
//!
//! There is no index to build, hold or keep free of what a role may not see. A schema repeats few words many times,
//! so a search reads all of it and compares each distinct word once.

pub(crate) mod words;

use foldhash::HashMap;
use words::{Word, split};

use super::partitions::is_folded;
use crate::catalog::{Column, TableId};
use crate::grant::{Grant, GrantedColumn, GrantedTable};
use crate::refusal::{Code, Refusal};

const MOST_TERMS: usize = 32;
const LONGEST_SEARCH: usize = 1024;
/// The common names are among the first, and remembering all the rare ones would cost more than it saves.
const REMEMBERED_TEXTS: usize = 4096;
const FILLER_WORDS: [&str; 22] = [
    "a", "all", "an", "and", "are", "by", "for", "from", "how", "in", "is", "many", "of", "on", "or", "per", "that",
    "the", "to", "what", "which", "with",
];

/// What a match counts for in each place.
const TABLE_NAME: f32 = 8.0;
const COLUMN_NAME: f32 = 3.0;
const TABLE_COMMENT: f32 = 3.0;
const COLUMN_DETAIL: f32 = 1.5;
/// For a name that has no other words, so that `users` comes before `user_roles`.
const WHOLE_NAME: f32 = 0.5;

/// For each term, from 0 to 100.
type Likeness = [u8; MOST_TERMS];
const UNLIKE: Likeness = [0; MOST_TERMS];

pub struct Search<'a> {
    grant: &'a Grant,
    text: &'a str,
    terms: Vec<Word>,
    words: HashMap<&'a str, Likeness>,
    /// Whole names and comments.
    texts: HashMap<&'a str, Likeness>,
}

struct Match {
    table: TableId,
    /// For each term.
    strengths: Vec<f32>,
    /// How much of the table's own name the terms account for, from 0 to 1.
    share_of_name: f32,
}

impl<'a> Search<'a> {
    pub fn new(grant: &'a Grant, text: &'a str) -> Result<Self, Refusal> {
        let terms = (text.len() <= LONGEST_SEARCH).then(|| terms(text)).filter(|terms| terms.len() <= MOST_TERMS);
        let terms = terms.ok_or_else(|| {
            let message = format!("search takes at most {MOST_TERMS} words and {LONGEST_SEARCH} bytes");
            Refusal::new(Code::InvalidArguments, message)
        })?;
        Ok(Self { grant, text: text.trim(), terms, words: HashMap::default(), texts: HashMap::default() })
    }

    /// Whether there is no word to look for, as in `*`.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// The tables that match any term, best first. With no terms, all of them by name.
    pub fn tables(&mut self) -> Vec<TableId> {
        let (grant, catalog) = (self.grant, self.grant.catalog());
        let listed: Vec<_> = grant.tables().filter(|table| !is_folded(grant, table.id)).collect();
        let mut scored: Vec<_> = if self.is_empty() {
            listed.iter().map(|table| (0.0, table.id)).collect()
        } else {
            let matches: Vec<_> = listed.iter().filter_map(|table| self.match_table(table)).collect();
            let rarities = self.rarities(&matches, listed.len());
            matches.iter().map(|found| (self.score(found, &rarities), found.table)).collect()
        };
        scored.sort_by(|(left_score, left), (right_score, right)| {
            right_score.total_cmp(left_score).then_with(|| catalog.shown_name(*left).cmp(catalog.shown_name(*right)))
        });
        scored.into_iter().map(|(_, table)| table).collect()
    }

    /// The names of a table's columns that match, best first.
    pub fn columns(&mut self, table: TableId) -> Vec<&'a str> {
        let Some(granted) = self.grant.table(table).filter(|_| !self.is_empty()) else { return Vec::new() };
        let mut scored = Vec::new();
        for visible in granted.columns.iter() {
            let column = &self.grant.catalog().table(table).columns[visible.position];
            let mut strengths = vec![0.0; self.terms.len()];
            self.match_column(column, *visible, &mut strengths);
            scored.extend(Some((strengths.iter().sum::<f32>(), column.name.as_str())).filter(|found| found.0 > 0.0));
        }
        scored.sort_by(|left, right| right.0.total_cmp(&left.0));
        scored.into_iter().map(|(_, name)| name).collect()
    }

    fn match_table(&mut self, granted: &GrantedTable) -> Option<Match> {
        let catalog = self.grant.catalog();
        let table = catalog.table(granted.id);
        let mut strengths = vec![0.0; self.terms.len()];
        for visible in granted.columns.iter() {
            self.match_column(&table.columns[visible.position], *visible, &mut strengths);
        }
        self.match_text(table.comment.as_deref().unwrap_or_default(), TABLE_COMMENT, &mut strengths);
        let mut in_name = vec![0.0; self.terms.len()];
        self.match_text(catalog.shown_name(granted.id), TABLE_NAME, &mut in_name);
        // A column that says the same as an abbreviated name bears it out.
        for (strength, in_name) in strengths.iter_mut().zip(in_name) {
            *strength = strength.max(in_name) + strength.min(in_name) / 8.0;
        }
        let is_match = strengths.iter().any(|&strength| strength > 0.0);
        is_match.then(|| Match { table: granted.id, strengths, share_of_name: self.share_matched(&table.name) })
    }

    fn match_column(&mut self, column: &'a Column, visible: GrantedColumn, strengths: &mut [f32]) {
        self.match_text(&column.name, COLUMN_NAME, strengths);
        let values = column.enum_values.iter().map(String::as_str).filter(|_| visible.mask.is_none());
        for detail in column.comment.as_deref().into_iter().chain(values) {
            self.match_text(detail, COLUMN_DETAIL, strengths);
        }
    }

    fn match_text(&mut self, text: &'a str, weight: f32, strengths: &mut [f32]) {
        let likeness = self.likeness_of_text(text);
        if likeness != UNLIKE {
            for (strength, likeness) in strengths.iter_mut().zip(likeness) {
                *strength = strength.max(weight * f32::from(likeness));
            }
        }
    }

    fn share_matched(&mut self, name: &'a str) -> f32 {
        let (mut matched, mut all) = (0, 0);
        for word in split(name) {
            (matched, all) = (matched + usize::from(self.likeness_of_word(word) != UNLIKE), all + 1);
        }
        matched as f32 / all.max(1) as f32
    }

    /// That of its likest word.
    fn likeness_of_text(&mut self, text: &'a str) -> Likeness {
        if let Some(known) = self.texts.get(text) {
            return *known;
        }
        let mut likest = UNLIKE;
        for word in split(text) {
            let likeness = self.likeness_of_word(word);
            likest.iter_mut().zip(likeness).take(self.terms.len()).for_each(|(best, own)| *best = own.max(*best));
        }
        if self.texts.len() < REMEMBERED_TEXTS {
            self.texts.insert(text, likest);
        }
        likest
    }

    fn likeness_of_word(&mut self, word: &'a str) -> Likeness {
        // Numbered tables bring thousands of these, and a number is like nothing but itself.
        if word.starts_with(|first: char| first.is_ascii_digit()) && self.terms.iter().all(|term| term.text != word) {
            return UNLIKE;
        }
        *self.words.entry(word).or_insert_with(|| {
            let word = Word::new(word);
            std::array::from_fn(|term| self.terms.get(term).map_or(0, |term| term.likeness(&word)))
        })
    }

    /// A term that few tables have says more than one that most have.
    fn rarities(&self, matches: &[Match], tables: usize) -> Vec<f32> {
        let rarity = |term: usize| {
            let having = matches.iter().filter(|found| found.strengths[term] > 0.0).count();
            1.0 + (tables as f32 / having.max(1) as f32).ln()
        };
        (0..self.terms.len()).map(rarity).collect()
    }

    fn score(&self, found: &Match, rarities: &[f32]) -> f32 {
        if self.grant.catalog().shown_name(found.table).eq_ignore_ascii_case(self.text) {
            return f32::INFINITY;
        }
        let sum: f32 = found.strengths.iter().zip(rarities).map(|(strength, rarity)| strength * rarity).sum();
        let terms_matched = found.strengths.iter().filter(|&&strength| strength > 0.0).count() as f32;
        sum * terms_matched.powi(2) * (1.0 + WHOLE_NAME * found.share_of_name)
    }
}

fn terms(text: &str) -> Vec<Word> {
    let mut terms: Vec<Word> = Vec::new();
    for word in split(text).map(Word::new) {
        if !terms.iter().any(|term| term.is_same(&word)) {
            terms.push(word);
        }
    }
    let is_filler = |term: &Word| FILLER_WORDS.contains(&term.text.as_str());
    if !terms.iter().all(is_filler) {
        terms.retain(|term| !is_filler(term));
    }
    terms
}
