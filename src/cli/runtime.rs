//! Async work for a command.

use std::io;

use tokio::runtime::Builder;

/// Runs `work` on this thread alone, which starts sooner and answers sooner than a pool.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    run(Builder::new_current_thread(), work)
}

/// Runs `work` on a pool of threads: one for each core where they run queries themselves, and else half as many.
///
/// Threads that only wait for database servers wake each other for every answer. Two of them on two cores answer half
/// as many calls as one.
pub fn block_on_pool<T>(runs_queries: bool, work: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = Builder::new_multi_thread();
    if !runs_queries && std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)));
    }
    run(builder, work)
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
