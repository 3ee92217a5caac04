//! A port forward, such as `ssh -L` makes, that a test can break.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::spawn;

use parking_lot::Mutex;

pub struct Forward {
    pub address: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_down: bool,
    streams: Vec<TcpStream>,
    /// The streams before this position pass nothing on.
    silenced: usize,
}

impl Forward {
    pub fn to(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let forward = Self { address: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let (target, state) = (target.to_owned(), forward.state.clone());
        spawn(move || {
            for near in listener.incoming().flatten().filter(|_| !state.lock().is_down) {
                let far = TcpStream::connect(&target).unwrap();
                relay(&near, &far, &state);
                relay(&far, &near, &state);
            }
        });
        forward
    }

    /// Closes every connection, and each new one until [`Self::restore`].
    pub fn cut(&self) {
        let mut state = self.state.lock();
        state.is_down = true;
        for stream in &state.streams {
            // Fails where it is closed already.
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub fn restore(&self) {
        self.state.lock().is_down = false;
    }

    /// The present connections stay open and carry nothing more, as after a change of network.
    pub fn silence(&self) {
        let mut state = self.state.lock();
        state.silenced = state.streams.len();
    }
}

impl Drop for Forward {
    fn drop(&mut self) {
        self.cut();
    }
}

fn relay(source: &TcpStream, sink: &TcpStream, state: &Arc<Mutex<State>>) {
    let (mut source, mut sink, state) = (source.try_clone().unwrap(), sink.try_clone().unwrap(), state.clone());
    let position = state.lock().streams.len();
    state.lock().streams.push(source.try_clone().unwrap());
    spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            if position >= state.lock().silenced && sink.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        sink.shutdown(Shutdown::Write)
    });
}
