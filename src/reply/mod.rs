//! Rows to JSON, under the caps.

mod cell;
mod rows;

pub use cell::{Cell, LARGEST_EXACT_INTEGER};
pub use rows::{Caps, Envelope, RowWriter};
use serde::Serialize;

use crate::refusal::{Code, Refusal};

/// A tool's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    /// Compact JSON.
    pub text: String,
    /// How many rows of a query's result it holds.
    pub rows: u64,
    /// Whether a cap left some of them out.
    pub truncated: bool,
}

impl Reply {
    /// An answer that holds no rows of a result.
    pub fn of(body: &impl Serialize) -> Self {
        Self { text: to_json(body), rows: 0, truncated: false }
    }
}

/// The text of a refused call: `{"error":{…}}`.
pub fn refusal_text(refusal: &Refusal) -> String {
    format!(r#"{{"error":{}}}"#, to_json(refusal))
}

/// For a reply that cannot be made to fit.
pub fn too_large(max_bytes: usize) -> Refusal {
    Refusal::new(Code::TooLarge, format!("the reply would be longer than max_bytes ({max_bytes})"))
}

pub fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("replies hold only what JSON can express")
}
