//! How each record is tied to the one before it.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Key;

pub const VERSION: u32 = 1;

const HASH_FIELD: &[u8] = br#","hash":""#;
const RECORD_END: &[u8] = br#""}"#;

/// SHA-256, as 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hash([u8; 64]);

impl Hash {
    /// What the first record of a log follows.
    pub const NONE: Self = Self([b'0'; 64]);

    pub fn parse(digits: &[u8]) -> Option<Self> {
        let digits: [u8; 64] = digits.try_into().ok()?;
        digits.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')).then_some(Self(digits))
    }

    fn from_digest(digest: &[u8]) -> Self {
        let mut digits = [0; 64];
        hex::encode_to_slice(digest, &mut digits).expect("SHA-256 has 32 bytes");
        Self(digits)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hex digits are ASCII")
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Request,
    Outcome,
    /// The last record of a file.
    Closed,
    /// A half-written record was taken off the end of the file, and is quoted here.
    Recovered,
    /// Old files were removed on purpose.
    Pruned,
    /// Added by a later release, and chained like any other.
    #[serde(other)]
    Other,
}

/// The fields that every record has, and those that the chain needs.
#[derive(Debug, Deserialize)]
pub struct Envelope<'line> {
    pub v: u32,
    pub seq: u64,
    pub time: &'line str,
    pub event: Event,
    pub key: Option<&'line str>,
    /// In the first record of a file: the hash that it follows.
    pub prev: Option<&'line str>,
    /// In a `pruned` record: the last `seq` that was removed.
    pub through: Option<u64>,
    /// In a `pruned` record: whether the log verified at the time.
    pub verified: Option<bool>,
}

/// One line of the log, taken apart.
#[derive(Debug)]
pub struct Link<'line> {
    pub envelope: Envelope<'line>,
    /// All that comes before the `hash` field.
    pub covered: &'line [u8],
    pub hash: Hash,
}

impl<'line> Link<'line> {
    /// `None` where the line is not a whole record.
    pub fn parse(line: &'line [u8]) -> Option<Self> {
        let line = line.trim_ascii_end();
        let (front, digits) = line.strip_suffix(RECORD_END)?.split_last_chunk::<64>()?;
        let covered = front.strip_suffix(HASH_FIELD)?;
        Some(Self { envelope: serde_json::from_slice(line).ok()?, covered, hash: Hash::parse(digits)? })
    }
}

/// Computes the hashes of one chain.
#[derive(Default)]
pub enum Sealer {
    #[default]
    Plain,
    Keyed {
        mac: Box<Hmac<Sha256>>,
        id: String,
    },
}

impl Sealer {
    pub fn new(key: Option<&Key>) -> Self {
        let Some(Key(secret)) = key else { return Self::Plain };
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
        let id = hex::encode(&mac.clone().chain_update("sqlward audit key").finalize().into_bytes()[..4]);
        Self::Keyed { mac: Box::new(mac), id }
    }

    /// Names the key in each record, so that a wrong key is told apart from a changed record.
    pub fn key_id(&self) -> Option<&str> {
        match self {
            Self::Plain => None,
            Self::Keyed { id, .. } => Some(id),
        }
    }

    pub fn hash(&self, previous: &Hash, covered: &[u8]) -> Hash {
        match self {
            Self::Plain => Hash::from_digest(&Sha256::new().chain_update(previous.0).chain_update(covered).finalize()),
            Self::Keyed { mac, .. } => {
                let mac = Hmac::clone(mac).chain_update(previous.0).chain_update(covered);
                Hash::from_digest(&mac.finalize().into_bytes())
            }
        }
    }

    /// Ends the record that begins at `start` and lacks only its closing brace.
    pub fn seal(&self, previous: &Hash, lines: &mut Vec<u8>, start: usize) -> Hash {
        if let Some(id) = self.key_id() {
            push_all(lines, &[br#","key":""#, id.as_bytes(), b"\""]);
        }
        let hash = self.hash(previous, &lines[start..]);
        push_all(lines, &[HASH_FIELD, &hash.0, RECORD_END, b"\n"]);
        hash
    }
}

pub fn push_all(line: &mut Vec<u8>, parts: &[&[u8]]) {
    for part in parts {
        line.extend_from_slice(part);
    }
}
