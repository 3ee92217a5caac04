//! The reply to a query, written while its rows stream in.

use std::ops::{ControlFlow, Range};

use super::cell::{Cell, Written, write_json};
use super::{Reply, to_json, too_large};
use crate::analysis::Finding;
use crate::limits::Limits;
use crate::refusal::Refusal;

/// A row that is too long by itself has its values cut no shorter than this, which spares dates, UUIDs and decimals.
const SHORTEST_CUT: usize = 96;
/// A result with so many rows is taken to go on until a cap.
const MANY_ROWS: usize = 256;
const MOST_BYTES_RESERVED: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caps {
    pub rows: u64,
    /// The whole text of the reply.
    pub bytes: usize,
    pub value_bytes: usize,
}

impl From<&Limits> for Caps {
    fn from(limits: &Limits) -> Self {
        Self { rows: limits.max_rows, bytes: limits.max_bytes, value_bytes: limits.max_value_bytes }
    }
}

/// What a reply says beside its rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Envelope<'a> {
    /// Where the role has several.
    pub database: Option<&'a str>,
    /// Of the first row, in the query's whole result.
    pub offset: u64,
    /// Whether the query has an ORDER BY.
    pub ordered: bool,
    /// Whether the row cap is what was left of `rows_per_hour`.
    pub budget_is_short: bool,
    pub warnings: &'a [Finding],
}

/// Takes a result's rows as they stream in. It is `Send + 'static`, so that it can move to the thread that reads them.
#[derive(Debug, Clone)]
pub struct RowWriter {
    caps: Caps,
    labels: Vec<String>,
    types: Vec<String>,
    /// The insides of the `rows` and `cut` arrays.
    rows: Vec<u8>,
    cut: Vec<u8>,
    /// Their lengths after each row, so that rows can be taken back.
    ends: Vec<(usize, usize)>,
    /// Where the first row's values lie in `rows`, so that they can be cut further.
    first_row: Vec<(Range<usize>, Written)>,
    reached: Option<Cap>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Cap {
    Rows,
    Bytes,
}

impl RowWriter {
    pub fn new(labels: &[String], caps: Caps) -> Self {
        Self {
            caps,
            labels: labels.to_vec(),
            types: Vec::new(),
            rows: Vec::with_capacity(512),
            cut: Vec::new(),
            ends: Vec::new(),
            first_row: Vec::with_capacity(labels.len()),
            reached: None,
        }
    }

    /// The engine's name for each column's type, in lower case. May be called before or after the rows.
    pub fn set_types(&mut self, types: Vec<String>) {
        self.types = types;
    }

    /// `Break` means that a cap was reached: the row was left out, and the engine should stop reading.
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Cell<'a>>) -> ControlFlow<()> {
        let count = self.ends.len();
        if count as u64 >= self.caps.rows {
            self.reached.get_or_insert(Cap::Rows);
        }
        if self.reached.is_some() {
            return ControlFlow::Break(());
        }
        if count == MANY_ROWS {
            self.reserve_for_the_rest();
        }
        let longest = self.caps.value_bytes.min(self.caps.bytes);
        if count > 0 {
            self.rows.push(b',');
        }
        self.rows.push(b'[');
        for (column, cell) in row.into_iter().enumerate() {
            let start = self.start_value(column);
            let written = cell.write(&mut self.rows, longest);
            self.list_if_cut(column, written, longest);
            if count == 0 {
                self.first_row.push((start..self.rows.len(), written));
            } else if self.rows.len() + self.cut.len() > self.caps.bytes {
                self.keep(count);
                return ControlFlow::Break(());
            }
        }
        self.end_row();
        ControlFlow::Continue(())
    }

    /// Forgets the rows so far, before a retry.
    pub fn clear(&mut self) {
        self.keep(0);
        self.first_row.clear();
        self.reached = None;
    }

    /// The whole reply, with as many rows as fit. It has at least one, so that paging always moves on.
    pub fn finish(mut self, envelope: &Envelope<'_>) -> Result<Reply, Refusal> {
        let head = self.head(envelope);
        let warnings = match envelope.warnings {
            [] => String::new(),
            warnings => format!(r#","warnings":{}"#, to_json(warnings)),
        };
        loop {
            let tail = [&self.summary(envelope)[..], &self.cut_field(), warnings.as_bytes(), b"}"].concat();
            let excess = (head.len() + self.rows.len() + tail.len()).saturating_sub(self.caps.bytes);
            if excess == 0 {
                self.rows.splice(..0, head);
                self.rows.extend(tail);
                let text = String::from_utf8(self.rows).expect("JSON is UTF-8");
                return Ok(Reply { text, rows: self.ends.len() as u64, truncated: self.reached.is_some() });
            }
            if self.ends.len() > 1 {
                self.drop_rows(excess);
            } else if !self.shorten_first_row() {
                return Err(too_large(self.caps.bytes).hint("Select fewer columns."));
            }
        }
    }

    /// Memory costs time only when it is first touched, and growing by steps would touch twice as much.
    #[cold]
    fn reserve_for_the_rest(&mut self) {
        let row_bytes = self.rows.len().div_ceil(MANY_ROWS);
        let rows = (self.caps.bytes.min(MOST_BYTES_RESERVED) / row_bytes).min(self.caps.rows as usize);
        self.rows.reserve(rows * row_bytes * 5 / 4);
        self.ends.reserve(rows.min(MOST_BYTES_RESERVED / size_of::<(usize, usize)>()));
    }

    fn start_value(&mut self, column: usize) -> usize {
        if column > 0 {
            self.rows.push(b',');
        }
        self.rows.len()
    }

    fn list_if_cut(&mut self, column: usize, written: Written, longest: usize) {
        if written.bytes() > longest {
            self.list_as_cut(column, written.bytes());
        }
    }

    #[cold]
    fn list_as_cut(&mut self, column: usize, bytes: usize) {
        let comma = if self.cut.is_empty() { "" } else { "," };
        let (row, label) = (self.ends.len(), to_json(self.labels.get(column).map_or("", String::as_str)));
        self.cut.extend(format!(r#"{comma}{{"row":{row},"column":{label},"bytes":{bytes}}}"#).bytes());
    }

    fn end_row(&mut self) {
        self.rows.push(b']');
        self.ends.push((self.rows.len(), self.cut.len()));
    }

    /// Leaves out all but the first `count` rows, for want of room.
    fn keep(&mut self, count: usize) {
        self.ends.truncate(count);
        let (rows, cut) = self.ends.last().copied().unwrap_or_default();
        self.rows.truncate(rows);
        self.cut.truncate(cut);
        self.reached = Some(Cap::Bytes);
    }

    fn drop_rows(&mut self, excess: usize) {
        let room = (self.rows.len() + self.cut.len()).saturating_sub(excess);
        self.keep(self.ends.partition_point(|(rows, cut)| rows + cut <= room).max(1));
    }

    /// Cuts the longest values of the only row by a quarter. False where nothing is left to cut.
    fn shorten_first_row(&mut self) -> bool {
        let largest = self.first_row.iter().map(|(_, written)| written.bytes()).max().unwrap_or(0);
        let before = largest.min(self.caps.value_bytes).min(self.caps.bytes);
        if before <= SHORTEST_CUT {
            return false;
        }
        let longest = (before - before / 4).max(SHORTEST_CUT);
        self.caps.value_bytes = longest;
        let json = std::mem::replace(&mut self.rows, b"[".to_vec());
        self.cut.clear();
        self.ends.clear();
        for (column, (place, written)) in std::mem::take(&mut self.first_row).into_iter().enumerate() {
            let start = self.start_value(column);
            let value = &json[place];
            let text = serde_json::from_slice::<String>(value).unwrap_or_default();
            match written {
                Written::Scalar => self.rows.extend_from_slice(value),
                Written::Text(_) => _ = Cell::Text(text.as_bytes()).write(&mut self.rows, longest),
                Written::Binary(_) => _ = Cell::Hex(&text.as_bytes()["0x".len()..]).write(&mut self.rows, longest),
            }
            self.list_if_cut(column, written, longest);
            self.first_row.push((start..self.rows.len(), written));
        }
        self.end_row();
        true
    }

    fn head(&self, envelope: &Envelope<'_>) -> Vec<u8> {
        let mut json = Vec::with_capacity(256);
        json.push(b'{');
        if let Some(database) = envelope.database {
            json.extend_from_slice(br#""database":"#);
            write_json(&mut json, database);
            json.push(b',');
        }
        json.extend_from_slice(br#""columns":"#);
        write_json(&mut json, &self.labels);
        json.extend_from_slice(br#","types":"#);
        write_json(&mut json, &self.types);
        json.extend_from_slice(br#","rows":["#);
        json
    }

    fn summary(&self, envelope: &Envelope<'_>) -> Vec<u8> {
        let count = self.ends.len();
        let Some(cap) = self.reached else { return format!(r#"],"count":{count},"truncated":false"#).into_bytes() };
        let next = envelope.offset.saturating_add(count as u64);
        let (limit, remedy) = match cap {
            Cap::Rows if envelope.budget_is_short => ("hourly row", "aggregate"),
            Cap::Rows => ("row", "filter or aggregate"),
            Cap::Bytes => ("size", "select less"),
        };
        let unstable = if envelope.ordered { "" } else { " Pages are unstable without an ORDER BY." };
        let note = format!("The {limit} limit left rows out. Pass offset={next} for more, or {remedy}.{unstable}");
        format!(r#"],"count":{count},"truncated":true,"next_offset":{next},"note":"{note}""#).into_bytes()
    }

    fn cut_field(&self) -> Vec<u8> {
        if self.cut.is_empty() { Vec::new() } else { [&br#","cut":["#[..], &self.cut, b"]"].concat() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;
    use crate::refusal::Code;

    const ROOMY: Caps = Caps { rows: 200, bytes: 65_536, value_bytes: 8_192 };

    fn written(rows: &[Vec<Cell<'_>>], caps: Caps, envelope: &Envelope<'_>) -> Result<Reply, Refusal> {
        let labels: Vec<_> = (0..rows.first().map_or(1, Vec::len)).map(|column| format!("c{column}")).collect();
        let mut writer = RowWriter::new(&labels, caps);
        let _ = rows.iter().try_for_each(|row| writer.push(row.iter().copied()));
        writer.set_types(vec!["text".to_owned(); labels.len()]);
        writer.finish(envelope)
    }

    fn body(rows: &[Vec<Cell<'_>>], caps: Caps) -> Value {
        serde_json::from_str(&written(rows, caps, &Envelope::default()).unwrap().text).unwrap()
    }

    #[test]
    fn a_whole_result_has_no_optional_field() {
        let reply = written(&[vec![Cell::Text(b"Bob"), Cell::Null]], ROOMY, &Envelope::default()).unwrap();
        let expected =
            r#"{"columns":["c0","c1"],"types":["text","text"],"rows":[["Bob",null]],"count":1,"truncated":false}"#;
        assert_eq!((reply.text.as_str(), reply.rows), (expected, 1));
    }

    #[test]
    fn is_truncated_only_when_a_row_was_left_out() {
        let rows = vec![vec![Cell::Integer(1)]; 3];
        assert_eq!(body(&rows, Caps { rows: 3, ..ROOMY })["truncated"], false);
        let exact = written(&rows, ROOMY, &Envelope::default()).unwrap().text.len();
        assert_eq!(body(&rows, Caps { bytes: exact, ..ROOMY })["count"], 3);

        for ordered in [false, true] {
            let envelope = Envelope { offset: 10, ordered, ..Envelope::default() };
            let text = written(&rows, Caps { rows: 2, ..ROOMY }, &envelope).unwrap().text;
            assert!(text.contains(r#""count":2,"truncated":true,"next_offset":12,"note":"#), "{text}");
            assert_eq!(text.contains("ORDER BY"), !ordered);
        }
    }

    #[test]
    fn a_first_row_over_the_cap_is_cut_to_fit() {
        let long = "é".repeat(5_000);
        let row = vec![Cell::Integer(7), Cell::Text(long.as_bytes()), Cell::Binary(&[1; 700]), Cell::Text(b"short")];
        let body = body(&[row], Caps { bytes: 1_000, ..ROOMY });
        let cut = json!([{"row": 0, "column": "c1", "bytes": 10_000}, {"row": 0, "column": "c2", "bytes": 700}]);
        assert_eq!((&body["cut"], &body["truncated"]), (&cut, &json!(false)));
        assert_eq!((&body["rows"][0][0], &body["rows"][0][3]), (&json!(7), &json!("short")));
        assert!(body["rows"][0][2].as_str().unwrap().starts_with("0x0101"));
    }

    #[test]
    fn a_row_that_cannot_fit_is_refused() {
        let refusal = written(&[vec![Cell::Integer(1); 500]], Caps { bytes: 1_000, ..ROOMY }, &Envelope::default());
        assert_eq!(refusal.unwrap_err().code, Code::TooLarge);
    }

    #[test]
    fn a_retry_starts_afresh() {
        let mut writer = RowWriter::new(&["a".to_owned()], Caps { rows: 1, value_bytes: 1, ..ROOMY });
        assert!(writer.push([Cell::Text(b"long")]).is_continue() && writer.push([Cell::Null]).is_break());
        writer.clear();
        assert!(writer.push([Cell::Integer(2)]).is_continue());
        let text = writer.finish(&Envelope::default()).unwrap().text;
        assert!(text.ends_with(r#""rows":[[2]],"count":1,"truncated":false}"#), "{text}");
    }

    proptest! {
            #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

            #[test]
            fn the_whole_text_fits_and_every_loss_is_declared(
                texts in prop::collection::vec(prop::array::uniform2("[a\"é山\n]{0,300}"), 0..12),
                rows in 1..14u64,
                bytes in 900..4_000usize,
                value_bytes in 1..900usize,
            ) {
                let cells: Vec<Vec<_>> =
                    texts.iter().map(|row| row.iter().map(|text| Cell::Text(text.as_bytes())).collect()).collect();
                let at = crate::guard::position("", 0);
    let warnings = [Finding { code: "fan_out", message: "m".to_owned(), hint: "h".to_owned(), at }];
                let envelope = Envelope { database: Some("shop"), warnings: &warnings, ..Envelope::default() };
                let reply = written(&cells, Caps { rows, bytes, value_bytes }, &envelope).unwrap();
                prop_assert!(reply.text.len() <= bytes);

                let body: Value = serde_json::from_str(&reply.text).unwrap();
                let shown: Vec<Vec<String>> = serde_json::from_value(body["rows"].clone()).unwrap();
                prop_assert_eq!(shown.is_empty(), texts.is_empty());
                prop_assert_eq!(&body["truncated"], shown.len() < texts.len());
                let mut cut = Vec::new();
                for (row, (shown, whole)) in shown.iter().zip(&texts).enumerate() {
                    for (column, (shown, whole)) in shown.iter().zip(whole).enumerate() {
                        prop_assert!(whole.starts_with(shown) && shown.len() <= value_bytes);
                        if shown != whole {
                            cut.push(json!({"row": row, "column": format!("c{column}"), "bytes": whole.len()}));
                        }
                    }
                }
                prop_assert_eq!(body["cut"].as_array().cloned().unwrap_or_default(), cut);
            }
        }
}
