//! Budgets and turns. Two limiters on one folder stand for two processes.

use std::fs;
use std::time::{Duration, Instant};

use sqlward::limits::{Limiter, Limits, Permit};
use sqlward::refusal::{Code, Refusal};

async fn admit(limiter: &Limiter, principal: &str, limits: &Limits, rows: u64) -> Result<Permit, Refusal> {
    limiter.count(principal, limits, rows).await?.permit(rows, Instant::now() + limits.timeout).await
}

#[tokio::test]
async fn a_budget_outlives_its_process_and_is_one_principals() {
    let (folder, limits) = (tempfile::tempdir().unwrap(), Limits { requests_per_minute: 2, ..Limits::default() });
    for _ in 0..2 {
        Limiter::in_folder(folder.path()).count("ann", &limits, 0).await.unwrap();
    }
    let limiter = Limiter::in_folder(folder.path());
    let refusal = limiter.count("ann", &limits, 0).await.unwrap_err();
    assert_eq!(refusal.code, Code::RateLimited);
    assert!((1..=30).contains(&refusal.retry_after_seconds.unwrap()));
    for number in 0..300 {
        limiter.count(&format!("../other {number}"), &limits, 0).await.unwrap();
    }
    limiter.count("ann", &limits, 0).await.unwrap_err();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_processes_never_overshoot_the_rows() {
    let folder = tempfile::tempdir().unwrap();
    let fetch_all = |_| {
        let limiter = Limiter::in_folder(folder.path());
        tokio::spawn(async move {
            let (limits, mut fetched) = (Limits { rows_per_hour: 60, ..Limits::default() }, 0);
            while let Ok(permit) = admit(&limiter, "ann", &limits, 7).await {
                let rows = permit.rows().min(3);
                permit.spend(rows);
                fetched += rows;
            }
            fetched
        })
    };
    let fetched = futures_util::future::try_join_all((0..4).map(fetch_all)).await.unwrap();
    assert_eq!(fetched.iter().sum::<u64>(), 60);
}

#[tokio::test]
async fn quick_calls_under_ample_budgets_are_all_charged_and_no_more() {
    let folder = tempfile::tempdir().unwrap();
    // One row comes back in 3.6 s.
    let limits = Limits { requests_per_minute: 1_000_000, rows_per_hour: 1_000, ..Limits::default() };
    let limiter = Limiter::in_folder(folder.path());
    let started = Instant::now();
    for call in 0..50 {
        admit(&limiter, "ann", &limits, 1).await.unwrap().spend(u64::from(call % 5 == 4));
        tokio::task::yield_now().await;
    }
    limiter.settle().await;
    let left = admit(&Limiter::in_folder(folder.path()), "ann", &limits, 1_000).await.unwrap().rows();
    assert!((990..=990 + started.elapsed().as_secs() / 3).contains(&left), "{left}");
}

#[tokio::test]
async fn rows_that_are_only_set_aside_make_a_call_wait_and_not_fail() {
    let (folder, limits) = (tempfile::tempdir().unwrap(), Limits { rows_per_hour: 50, ..Limits::default() });
    let limiter = Limiter::in_folder(folder.path());
    let first = admit(&limiter, "ann", &limits, 200).await.unwrap();
    assert!(first.is_short() && first.rows() == 50);
    let (second, ()) = tokio::join!(biased; admit(&limiter, "ann", &limits, 200), async { first.spend(20) });
    assert_eq!(second.as_ref().unwrap().rows(), 30);
    second.unwrap().spend(30);
    assert_eq!(admit(&limiter, "ann", &limits, 1).await.unwrap_err().code, Code::RateLimited);
    admit(&limiter, "ann", &limits, 0).await.unwrap();
}

#[tokio::test]
async fn calls_past_max_concurrent_wait_their_turn_until_the_timeout() {
    let folder = tempfile::tempdir().unwrap();
    let (limiter, limits) = (Limiter::in_folder(folder.path()), Limits { max_concurrent: 1, ..Limits::default() });
    let running = admit(&limiter, "ann", &limits, 1).await.unwrap();
    let hasty = Limits { timeout: Duration::from_millis(20), ..limits.clone() };
    assert_eq!(admit(&limiter, "ann", &hasty, 1).await.unwrap_err().code, Code::Timeout);
    admit(&limiter, "bob", &limits, 1).await.unwrap();
    let (next, ()) = tokio::join!(biased; admit(&limiter, "ann", &limits, 1), async { drop(running) });
    assert_eq!(next.unwrap().rows(), 1);
}

#[tokio::test]
async fn a_damaged_file_starts_afresh_and_counts_again() {
    let (folder, limits) = (tempfile::tempdir().unwrap(), Limits { requests_per_minute: 1, ..Limits::default() });
    let limiter = Limiter::in_folder(folder.path());
    limiter.count("ann", &limits, 0).await.unwrap();
    let path = fs::read_dir(folder.path().join("budgets")).unwrap().next().unwrap().unwrap().path();
    for damage in [&b"junk"[..], &[0xff; 56], &[0; 4096]] {
        fs::write(&path, damage).unwrap();
        limiter.count("ann", &limits, 0).await.unwrap();
        assert_eq!(limiter.count("ann", &limits, 0).await.unwrap_err().code, Code::RateLimited);
    }
}

#[tokio::test]
async fn rows_that_are_only_set_aside_cut_no_reply() {
    let (folder, limits) = (tempfile::tempdir().unwrap(), Limits { rows_per_hour: 210, ..Limits::default() });
    let limiter = Limiter::in_folder(folder.path());
    let first = admit(&limiter, "ann", &limits, 200).await.unwrap();
    let (second, ()) = tokio::join!(biased; admit(&limiter, "ann", &limits, 200), async { first.spend(1) });
    assert_eq!(second.unwrap().rows(), 200);
}
