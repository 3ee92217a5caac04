//! Async work for a command.

use std::io;

use tokio::runtime::Builder;

/// Runs `work` on this thread alone, which starts sooner and answers sooner than a pool.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    run(Builder::new_current_thread(), work)
}

/// Runs `work` with a thread for each core.
pub fn block_on_pool<T>(work: impl Future<Output = T>) -> io::Result<T> {
    run(Builder::new_multi_thread(), work)
}

fn run<T>(mut builder: Builder, work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of standard input cannot be interrupted, and must not keep the process alive.
    runtime.shutdown_background();
    Ok(result)
}

/// Completes on Ctrl-C or, on Unix, when the process is told to terminate.
pub async fn interrupted() {
    #[cfg(unix)]
    let terminated = async {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).ok()?.recv().await
    };
    #[cfg(not(unix))]
    let terminated = std::future::ready(None::<()>);
    tokio::select! {
        Some(()) = terminated => {}
        Ok(()) = tokio::signal::ctrl_c() => {}
        else => std::future::pending().await,
    }
}
