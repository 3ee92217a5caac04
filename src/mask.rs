//! The kinds of mask, and the key behind `hash`.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mask {
    Null,
    Redact,
    Last4,
    Email,
    Year,
    Hash,
}

impl fmt::Display for Mask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// How many hex digits of the HMAC the `hash` mask keeps.
pub const HASH_DIGITS: usize = 32;
/// The SQLite function that computes [`MaskKey::hash`] of a text or blob, and NULL of NULL.
pub const SQLITE_HASH_FUNCTION: &str = "sqlward_hash";
/// The PostgreSQL settings that hold [`MaskKey::pads`] during a transaction.
pub const POSTGRES_PAD_SETTINGS: [&str; 2] = ["sqlward.mask_inner", "sqlward.mask_outer"];
/// The MySQL user variables that hold [`MaskKey::pads`].
pub const MYSQL_PAD_VARIABLES: [&str; 2] = ["@sqlward_mask_inner", "@sqlward_mask_outer"];

const BLOCK_BYTES: usize = 64;

/// The key of the `hash` mask, which is HMAC-SHA-256 of a value's UTF-8 text on every engine.
#[derive(Clone, PartialEq, Eq)]
pub struct MaskKey([u8; BLOCK_BYTES]);

impl MaskKey {
    pub fn new(secret: &str) -> Self {
        let digest = Sha256::digest(secret);
        let mut block = [0; BLOCK_BYTES];
        block[..digest.len()].copy_from_slice(&digest);
        Self(block)
    }

    pub fn hash(&self, text: &[u8]) -> String {
        let code = Hmac::<Sha256>::new(&self.0.into()).chain_update(text).finalize().into_bytes();
        hex::encode(&code[..HASH_DIGITS / 2])
    }

    /// HMAC's inner and outer pad in hex, for engines that have SHA-256 and no HMAC.
    pub fn pads(&self) -> [String; 2] {
        [0x36, 0x5c].map(|pad: u8| hex::encode(self.0.map(|byte| byte ^ pad)))
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("MaskKey(..)")
    }
}
