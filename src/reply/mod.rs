//! Rows to JSON, under the caps.

use std::ops::ControlFlow;

/// One value, borrowed from the driver's buffer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// An integer of any size, as the engine prints it.
    IntegerText(&'a [u8]),
    /// A float as the engine prints it, `NaN` and `-Infinity` too.
    FloatText(&'a [u8]),
    /// Decimals, dates and all else. Bytes that are not UTF-8 are shown as binary.
    Text(&'a [u8]),
    Binary(&'a [u8]),
    /// Binary that is in lower-case hex already, without a prefix.
    Hex(&'a [u8]),
}

/// Takes a result's rows as they stream in. It is `Send + 'static`, so that it can move to the thread that reads them.
#[derive(Debug, Clone)]
pub struct RowWriter {}

impl RowWriter {
    /// The engine's name for each column's type, in lower case. May be called before or after the rows.
    pub fn set_types(&mut self, _types: Vec<String>) {}

    /// `Break` means that a cap was reached: the row was left out, and the engine should stop reading.
    pub fn push<'a>(&mut self, _row: impl IntoIterator<Item = Cell<'a>>) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    /// Forgets the rows so far, before a retry.
    pub fn clear(&mut self) {}
}
