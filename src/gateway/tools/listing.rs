//! Lists that must fit in a reply.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::refusal::Refusal;
use crate::reply::{to_json, too_large};

/// As many of a list's first items as fit in some room.
#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Listing {
    items: Vec<Box<RawValue>>,
    #[serde(skip)]
    pub partial: bool,
}

/// The fields that say whether a list goes on.
#[derive(Debug, Default, Serialize)]
pub struct Continuation {
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

impl Continuation {
    /// The list is whole, and there is something to say about it.
    pub fn remark(note: &'static str) -> Self {
        Self { truncated: false, next_offset: None, note: Some(note) }
    }

    /// Something was left out that no offset leads to.
    pub fn shortened(note: &'static str) -> Self {
        Self { truncated: true, next_offset: None, note: Some(note) }
    }
}

impl Listing {
    pub fn within(bytes: usize, items: impl IntoIterator<Item = impl Serialize>) -> Self {
        let mut listing = Self::default();
        let mut used = 0;
        for item in items {
            let json = to_raw_value(&item).expect("replies hold only what JSON can express");
            used += json.get().len() + ",".len();
            if used > bytes {
                listing.partial = true;
                break;
            }
            listing.items.push(json);
        }
        listing
    }

    /// One page, for a reply that is `rest` with this list still empty. `items` start at `offset`, and are some or all
    /// of the `remaining` ones. `note` says how to get the next page.
    pub fn page(
        items: impl Iterator<Item = impl Serialize>,
        remaining: usize,
        offset: usize,
        note: &'static str,
        rest: &impl Serialize,
        max_bytes: usize,
    ) -> Result<(Self, Option<Continuation>), Refusal> {
        let continuation = |next| Continuation { truncated: true, next_offset: Some(next), note: Some(note) };
        let taken = to_json(rest).len() + to_json(&continuation(usize::MAX)).len();
        let listing = Self::within(max_bytes.checked_sub(taken).ok_or_else(|| too_large(max_bytes))?, items);
        if listing.partial && listing.is_empty() {
            return Err(too_large(max_bytes));
        }
        let continuation = (listing.len() < remaining).then(|| continuation(offset + listing.len()));
        Ok((listing, continuation))
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

/// A schema comment of at most `longest` bytes, and an ellipsis where it was longer.
pub fn comment(text: Option<&str>, longest: usize) -> Option<Cow<'_, str>> {
    let text = text.filter(|text| !text.is_empty())?;
    let kept = &text[..text.floor_char_boundary(longest)];
    Some(if kept.len() == text.len() { Cow::Borrowed(text) } else { Cow::Owned(format!("{kept}…")) })
}
