//! Columns whose names suggest credentials or personal data. A guess, for a bare URL, `init` and `policy lint`.

use crate::catalog::{Column, Table, TableKind, TypeKind};
use crate::mask::Mask;

/// A credential wherever it stands in a name, and at either end of a longer word: `userpassword`, `passwordhash`.
const SECRET_STEMS: &[&str] = &["password", "passwd", "passphrase", "passcode", "apikey", "privatekey", "secretkey"];
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "pwd", "pw", "secret", "secrets", "token", "credential", "credentials", "salt", "otp", "totp", "jwt", "cvv", "cvc",
    "accesstoken", "refreshtoken", "authtoken", "resettoken", "clientsecret", "accesskey", "privkey", "pwhash",
    "pwdhash", "passhash", "bcrypt",
];
/// Two words that are a credential together.
const SECRET_PAIRS: &[(&[&str], &[&str])] = &[
    (
        &[
            "api",
            "access",
            "private",
            "auth",
            "session",
            "signing",
            "encryption",
            "ssh",
            "license",
            "activation",
            "reset",
        ],
        &["key", "keys"],
    ),
    (&["recovery", "backup", "reset", "verification", "confirmation", "auth", "mfa", "2fa"], &["code", "codes"]),
    (&["access", "refresh", "auth", "api", "oauth"], &["tokens"]),
    (&["pass", "pin", "key"], &["hash", "digest"]),
    (&["user", "db", "smtp", "ftp", "admin", "hashed", "encrypted"], &["pass", "pin"]),
    (&["remember", "reset", "activation"], &["digest"]),
    (&["security"], &["answer", "stamp"]),
    (&["connection"], &["string"]),
    (&["database", "db", "jdbc", "connection", "webhook"], &["url", "uri"]),
];
/// After a sensitive word, these make the column a fact about the thing, and not the thing: `token_count`.
#[rustfmt::skip]
const ABOUT_WORDS: &[&str] = &[
    "count", "at", "on", "date", "time", "id", "type", "kind", "name", "length", "expires", "expiry", "expiration",
    "ttl", "changed", "updated", "created", "used", "usage", "required", "enabled", "verified", "confirmed", "status",
    "policy", "attempts", "limit", "version", "algorithm", "method", "symbol", "price", "cost", "amount", "balance",
    "subject", "template", "format", "frequency", "preference", "preferences", "provider", "domain", "promotion",
    "model",
];
const FLAG_WORDS: &[&str] = &["is", "has", "must", "needs", "num", "total", "max", "min"];

pub fn is_credential(table: &Table, column: &Column) -> bool {
    use TypeKind::{Boolean, Date, Float, Time, Timestamp};
    if (column.implicit && table.kind == TableKind::Virtual)
        || matches!(column.kind, Boolean | Date | Timestamp | Time | Float)
    {
        return false;
    }
    let own = words(&column.name);
    // In a table of credentials, the column with the credential often has a plain name: `api_keys.key`.
    let is_plain =
        matches!(own.as_slice(), [word] if ["key", "value", "hash", "digest", "code"].contains(&word.as_str()));
    let table_says_so = || {
        let singular = table.name.trim_suffix(['s', 'S']);
        is_the_thing(&words(singular), is_secret_at)
    };
    is_the_thing(&own, is_secret_at) || (is_plain && table_says_so())
}

/// The mask that suits a column of personal data, as far as its name tells.
pub fn personal_mask(column: &Column) -> Option<Mask> {
    const KINDS: &[(Mask, &[&str])] = &[
        (Mask::Email, &["email", "emails", "emailaddress", "e mail", "mail address"]),
        (Mask::Last4, &["phone", "telephone", "mobile", "fax", "phonenumber", "iban", "card number", "cardnumber"]),
        (Mask::Last4, &["credit card", "account number", "cc number"]),
        (Mask::Year, &["dob", "born", "birthday", "birthdate", "birth date", "of birth"]),
        (Mask::Redact, &["ssn", "social security", "passport", "tax number", "national number", "drivers license"]),
        (Mask::Redact, &["nhs number", "national insurance", "medicare number", "mrn", "medical record number"]),
        (Mask::Redact, &["routing number", "emergency contact"]),
        (Mask::Redact, &["address", "address1", "address2", "street", "ip", "salary"]),
    ];
    const WHOLE_NAMES: &[&str] = &["tax id", "national id"];
    let words = words(&column.name);
    if column.kind == TypeKind::Boolean {
        return None;
    }
    if WHOLE_NAMES.contains(&words.join(" ").as_str()) {
        return Some(Mask::Redact);
    }
    let ends_phrase = |words: &[String], end: usize, phrase: &str| {
        let mut before = words[..=end].iter().rev();
        phrase.rsplit(' ').all(|part| before.next().is_some_and(|word| word == part))
    };
    let is_kind = |phrases: &[&str]| {
        is_the_thing(&words, |words, end| phrases.iter().any(|phrase| ends_phrase(words, end, phrase)))
    };
    // `send_email` as a number is a flag, and `last_phone_call` as a time is no phone number.
    let could_hold = |mask| match column.kind {
        TypeKind::Date | TypeKind::Timestamp | TypeKind::Time => mask == Mask::Year,
        TypeKind::Integer | TypeKind::Decimal | TypeKind::Float => mask != Mask::Email,
        _ => true,
    };
    KINDS.iter().find(|(_, phrases)| is_kind(phrases)).map(|(mask, _)| *mask).filter(|&mask| could_hold(mask))
}

/// Whether some word is sensitive, and those around it do not make the name a mere fact about it.
fn is_the_thing(words: &[String], is_sensitive_at: impl Fn(&[String], usize) -> bool) -> bool {
    let Some(last) = (0..words.len()).rfind(|&position| is_sensitive_at(words, position)) else { return false };
    let is_flag = last > 0 && FLAG_WORDS.contains(&words[0].as_str());
    !is_flag && !words[last + 1..].iter().any(|word| ABOUT_WORDS.contains(&word.as_str()))
}

fn is_secret_at(words: &[String], position: usize) -> bool {
    let word = words[position].trim_end_matches(|last: char| last.is_ascii_digit());
    let before = position.checked_sub(1).map_or("", |before| words[before].as_str());
    SECRET_WORDS.contains(&word)
        || SECRET_STEMS.iter().any(|stem| word.starts_with(stem) || word.ends_with(stem))
        || SECRET_PAIRS.iter().any(|(firsts, seconds)| seconds.contains(&word) && firsts.contains(&before))
        || (words.len() == 1 && ["pass", "pin"].contains(&word))
}

/// The words of a name in `snake_case`, `camelCase` or with spaces, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = '_';
    let mut characters = name.chars().peekable();
    while let Some(character) = characters.next() {
        let ends_capitals = characters.peek().is_some_and(|next| next.is_lowercase());
        let starts_word =
            !previous.is_alphanumeric() || (character.is_uppercase() && (previous.is_lowercase() || ends_capitals));
        match words.last_mut() {
            _ if !character.is_alphanumeric() => {}
            Some(word) if !starts_word => word.extend(character.to_lowercase()),
            _ => words.push(character.to_lowercase().collect()),
        }
        previous = character;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(name: &str) -> Column {
        Column { name: name.into(), kind: TypeKind::Text, ..Column::default() }
    }

    fn credential(table: &str, column: &Column) -> bool {
        is_credential(&Table { name: table.to_owned(), ..Table::default() }, column)
    }

    #[test]
    fn knows_credentials_in_any_spelling() {
        let names = "password password_hash PasswordHash PASSWORD_SALT encrypted_password userpassword passwd pwd pass \
            api_key APIKey apiKey reset_token reset_password_token accessToken token token_hash client_secret \
            otp_secret private_key user_pass recovery_codes password2 aws_secret_access_key id_token \
            database_url webhook_url";
        for name in names.split_whitespace() {
            assert!(credential("users", &text(name)), "{name}");
        }
        assert!(credential("api_keys", &text("key")) && credential("tokens", &text("value")));
    }

    #[test]
    fn leaves_facts_about_credentials() {
        let names = "token_count total_tokens prompt_tokens token_type token_id password_changed_at has_password \
            api_key_id secretary passenger passport_country pass_rate sort_key primary_key key value hash keyword \
            tokenizer salty compass pin_count country_code";
        for name in names.split_whitespace() {
            assert!(!credential("users", &text(name)), "{name}");
        }
        assert!(!credential("users", &Column { kind: TypeKind::Timestamp, ..text("last_password") }));
    }

    #[test]
    fn suggests_a_mask_for_personal_data() {
        for (name, mask) in [
            ("email", Some(Mask::Email)),
            ("EmailAddress", Some(Mask::Email)),
            ("home_phone", Some(Mask::Last4)),
            ("date_of_birth", Some(Mask::Year)),
            ("birth_date", Some(Mask::Year)),
            ("ip_address", Some(Mask::Redact)),
            ("tax_id", Some(Mask::Redact)),
            ("nhs_number", Some(Mask::Redact)),
            ("emails", Some(Mask::Email)),
            ("address_id", None),
            ("email_verified_at", None),
            ("description", None),
        ] {
            assert_eq!(personal_mask(&text(name)), mask, "{name}");
        }
    }
}
