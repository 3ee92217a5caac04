//! The output stream. The start of a long message goes out while the rest is serialised, so that the client reads it
//! meanwhile.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::AsyncWrite;
use tokio_util::task::TaskTracker;

/// What a client takes in one read.
const CHUNK: usize = 64 << 10;

pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Takes whole lines at once, so they never mingle. What the stream has no room for follows in the background.
#[derive(Clone)]
pub struct Outbox {
    backlog: Arc<Mutex<Backlog>>,
    senders: TaskTracker,
}

struct Backlog {
    output: Output,
    bytes: Vec<u8>,
    sent: usize,
    /// The length of `bytes` at which to offer them again.
    next_offer: usize,
    /// A task waits for room in the stream, and nobody else may poll that.
    has_sender: bool,
}

impl Outbox {
    pub fn new(output: Output) -> Self {
        let backlog = Backlog { output, bytes: Vec::new(), sent: 0, next_offer: CHUNK, has_sender: false };
        Self { backlog: Arc::new(Mutex::new(backlog)), senders: TaskTracker::new() }
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut backlog = self.backlog.lock();
        serde_json::to_writer(&mut *backlog, message)?;
        self.end_with(&mut backlog, b"\n")
    }

    /// Waits until the stream has taken everything, or has failed.
    pub async fn emptied(&self) {
        self.senders.close();
        self.senders.wait().await;
    }

    fn end_with(&self, backlog: &mut Backlog, bytes: &[u8]) -> io::Result<()> {
        backlog.bytes.extend_from_slice(bytes);
        if backlog.offer()?.is_pending() && !std::mem::replace(&mut backlog.has_sender, true) {
            self.senders.spawn(send_rest(Arc::clone(&self.backlog)));
        }
        Ok(())
    }
}

async fn send_rest(backlog: Arc<Mutex<Backlog>>) {
    let sent = poll_fn(|context| {
        let mut backlog = backlog.lock();
        let sent = backlog.poll_send(context);
        backlog.has_sender = sent.is_pending();
        sent
    });
    if let Err(error) = sent.await {
        tracing::error!(%error, "cannot write to the client");
    }
}

impl Backlog {
    /// Sends what the stream takes without waiting.
    fn offer(&mut self) -> Poll<io::Result<()>> {
        let sent =
            if self.has_sender { Poll::Pending } else { self.poll_send(&mut Context::from_waker(Waker::noop())) };
        if self.sent > self.bytes.len() / 2 {
            self.bytes.drain(..std::mem::take(&mut self.sent));
        }
        self.next_offer = self.bytes.len() + CHUNK;
        sent
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let sent = ready!(self.poll_write_all(context));
        self.bytes.clear();
        self.bytes.shrink_to(2 * CHUNK);
        (self.sent, self.next_offer) = (0, CHUNK);
        Poll::Ready(sent)
    }

    fn poll_write_all(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.sent < self.bytes.len() {
            match ready!(Pin::new(&mut self.output).poll_write(context, &self.bytes[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.sent += count,
            }
        }
        Pin::new(&mut self.output).poll_flush(context)
    }
}

impl io::Write for Backlog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() < self.next_offer { Ok(()) } else { self.flush() }
    }

    #[cold]
    fn flush(&mut self) -> io::Result<()> {
        _ = self.offer()?;
        Ok(())
    }
}

/// For the lines with which rmcp itself answers what it cannot read.
impl AsyncWrite for Outbox {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, lines: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.end_with(&mut self.backlog.lock(), lines).map(|()| lines.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn lines_arrive_whole_and_in_order_however_little_room_there_is() {
        for room in [7, CHUNK, 100 * CHUNK] {
            let (output, mut client) = duplex(room);
            let mut outbox = Outbox::new(Box::new(output));
            let reader = tokio::spawn(async move {
                let mut text = String::new();
                client.read_to_string(&mut text).await.map(|_| text)
            });
            let mut expected = String::new();
            for length in [0, 3 * CHUNK, 5, CHUNK / 2, CHUNK] {
                let message = "a \"b\" é\n".repeat(length / 9);
                outbox.send(&message).unwrap();
                outbox.write_all(b"null\n").await.unwrap();
                expected += &format!("{}\nnull\n", serde_json::json!(message));
                tokio::task::yield_now().await;
            }
            outbox.emptied().await;
            drop(outbox);
            assert!(reader.await.unwrap().unwrap() == expected, "with room for {room} bytes");
        }
    }

    #[tokio::test]
    async fn nothing_is_kept_for_a_client_that_has_left() {
        let (output, client) = duplex(8);
        let outbox = Outbox::new(Box::new(output));
        outbox.send(&"more than there is room for").unwrap();
        drop(client);
        outbox.emptied().await;
        assert_eq!(outbox.send(&"late").unwrap_err().kind(), io::ErrorKind::BrokenPipe);
        assert_eq!(outbox.backlog.lock().bytes, b"");
    }
}
