//! Watches the bytes on their way to the driver, for two things that it does not offer.
//!
//! The driver buffers a message of any size, so a cap has to come before it. And it drops the column types of a
//! result in text form; noting them here saves having the server parse each query a second time.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use parking_lot::Mutex;
use postgres_protocol::message::backend::{Header, Message, ROW_DESCRIPTION_TAG};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::tls::{ChannelBinding, TlsStream};
use tokio_postgres::types::Oid;

use crate::engine::pool::MAX_ROW_BYTES;

const HEADER_BYTES: usize = 5;

/// What has passed so far.
#[derive(Debug, Default)]
pub(super) struct Seen {
    pub phase: Phase,
    pub encrypted: bool,
    /// Of the latest result.
    pub column_types: Vec<Oid>,
    pub largest_message: usize,
    /// The driver hangs up as soon as it has sent a cancel request, on which PgBouncer 1.18 exits. So, as libpq does,
    /// we wait for the other side to close.
    pub server_closes_first: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// The server owes one byte: whether it speaks TLS.
    AskingForTls,
    Handshake,
    #[default]
    Messages,
}

impl Seen {
    pub fn is_oversized(&self) -> bool {
        self.largest_message > MAX_ROW_BYTES
    }
}

pub(super) struct Wire<Stream> {
    stream: Stream,
    seen: Arc<Mutex<Seen>>,
    /// The present message's header, and all the rest of it if it describes a result.
    kept: BytesMut,
    /// Of the present message's body.
    unread: usize,
}

impl<Stream> Wire<Stream> {
    pub fn new(stream: Stream, seen: Arc<Mutex<Seen>>) -> Self {
        Self { stream, seen, kept: BytesMut::new(), unread: 0 }
    }

    pub fn into_parts(self) -> (Stream, Arc<Mutex<Seen>>) {
        (self.stream, self.seen)
    }

    fn watch(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let mut seen = self.seen.lock();
        if seen.phase == Phase::AskingForTls && !bytes.is_empty() {
            seen.phase = Phase::Messages;
            bytes = &bytes[1..];
        }
        while !bytes.is_empty() {
            let (part, rest);
            if self.kept.len() < HEADER_BYTES {
                (part, rest) = bytes.split_at(bytes.len().min(HEADER_BYTES - self.kept.len()));
                self.kept.extend_from_slice(part);
                let Some(header) = Header::parse(&self.kept)? else { break };
                self.unread = header.len() as usize + 1 - HEADER_BYTES;
                seen.largest_message = seen.largest_message.max(self.unread);
            } else {
                (part, rest) = bytes.split_at(bytes.len().min(self.unread));
                self.unread -= part.len();
                if self.kept[0] == ROW_DESCRIPTION_TAG {
                    self.kept.extend_from_slice(part);
                }
            }
            bytes = rest;
            if self.unread == 0 {
                if self.kept[0] == ROW_DESCRIPTION_TAG
                    && let Some(Message::RowDescription(description)) = Message::parse(&mut self.kept)?
                {
                    seen.column_types = description.fields().map(|field| Ok(field.type_oid())).collect()?;
                }
                self.kept.clear();
            }
        }
        Ok(())
    }
}

impl<Stream: AsyncRead + Unpin> AsyncRead for Wire<Stream> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // One read late, so that the rows before the large one still arrive.
        if self.seen.lock().is_oversized() {
            return Poll::Ready(Err(io::Error::other("the answer is too large, or is not PostgreSQL's")));
        }
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        Poll::Ready(self.watch(&buffer.filled()[start..]))
    }
}

impl<Stream: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Wire<Stream> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.seen.lock().server_closes_first {
            // The server sends nothing, and may close without TLS's farewell, so any outcome is the end.
            return Pin::new(&mut self.stream).poll_read(context, &mut ReadBuf::new(&mut [0])).map(|_| Ok(()));
        }
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl<Stream: TlsStream + Unpin> TlsStream for Wire<Stream> {
    fn channel_binding(&self) -> ChannelBinding {
        self.stream.channel_binding()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(tag: u8, body: &[u8]) -> Vec<u8> {
        [&[tag][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
    }

    #[test]
    fn sees_the_same_however_the_bytes_are_split() {
        let field = |oid: u32| [&b"name\0"[..], &[0; 6], &oid.to_be_bytes(), &[0; 8]].concat();
        let description = message(b'T', &[&[0, 2][..], &field(23), &field(25)].concat());
        let bytes = [&b"N"[..], &message(b'1', b""), &description, &message(b'D', &[b'T'; 300])].concat();
        for size in 1..=bytes.len() {
            let mut wire = Wire::new((), Arc::new(Mutex::new(Seen { phase: Phase::AskingForTls, ..Seen::default() })));
            bytes.chunks(size).for_each(|chunk| wire.watch(chunk).unwrap());
            let seen = wire.seen.lock();
            assert_eq!((seen.column_types.as_slice(), seen.largest_message), (&[23, 25][..], 300), "by {size}");
        }
    }
}
