//! Tokio's ways to race, gather, cancel and time out. Sizes follow ../../bench.h.

mod requeue;

use requeue::requeue;
use std::future::Future;
use std::hint::black_box;
use std::pin::pin;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout};

const ROUNDS: u64 = 1_000_000;
const BATCH: u64 = 1000;
const YIELDS: u64 = 5000;
const ROUND_TRIPS: u64 = 100_000;
const LIMIT: Duration = Duration::from_secs(10);

tokio::task_local!(static ONE: u64);

/// Spawns `count` tasks, and adds up what they give.
async fn together<F: Future<Output = u64> + Send + 'static>(count: u64, work: fn() -> F) -> u64 {
    let (jobs, mut sum) = ((0..count).map(|_| tokio::spawn(work())).collect::<Vec<_>>(), 0);
    for job in jobs {
        sum += job.await.unwrap();
    }
    sum
}

async fn requeue_times(times: u64) -> u64 {
    for _ in 0..times {
        requeue().await;
    }
    times
}

async fn first() -> u64 {
    for _ in 0..ROUNDS {
        tokio::select! { biased; _ = requeue() => (), _ = sleep(LIMIT) => panic!("timed out") }
    }
    ROUNDS
}

async fn all() -> u64 {
    for _ in 0..ROUNDS {
        tokio::join!(requeue(), requeue());
    }
    ROUNDS
}

async fn capped() -> u64 {
    let mut count = 0;
    while count < ROUNDS {
        count += together(10, || requeue_times(BATCH / 10)).await;
    }
    count
}

async fn deadline() -> u64 {
    let mut idle = pin!(sleep(LIMIT));
    for _ in 0..ROUNDS {
        tokio::select! { biased; _ = requeue() => (), _ = &mut idle => panic!("timed out") }
        idle.as_mut().reset(tokio::time::Instant::now() + LIMIT);
    }
    ROUNDS
}

async fn locals() -> u64 {
    let mut count = 0;
    while count < ROUNDS {
        count += together(BATCH, || ONE.scope(1, async { ONE.get() })).await;
    }
    count
}

async fn cancel() -> u64 {
    for _ in 0..ROUNDS {
        let job = tokio::spawn(sleep(LIMIT));
        requeue().await;
        job.abort();
        assert!(job.await.unwrap_err().is_cancelled());
    }
    ROUNDS
}

async fn timeouts() -> u64 {
    for _ in 0..ROUNDS / BATCH {
        timeout(LIMIT, requeue()).await.unwrap();
    }
    ROUNDS / BATCH
}

fn runtime(workers: usize) -> Runtime {
    if workers == 0 {
        return Builder::new_current_thread().enable_time().build().unwrap();
    }
    Builder::new_multi_thread().worker_threads(workers).enable_time().build().unwrap()
}

/// Runs `root` as a spawned task: the future given to `block_on` is slower to wake.
fn run(workers: usize, root: impl Future<Output = u64> + Send + 'static) -> u64 {
    let runtime = runtime(workers);
    runtime.block_on(runtime.spawn(root)).unwrap()
}

fn via() -> u64 {
    let other = runtime(1);
    let handle = other.handle().clone();
    run(0, async move {
        for i in 0..ROUND_TRIPS {
            assert_eq!(handle.spawn(async move { i }).await.unwrap(), i);
        }
        ROUND_TRIPS
    })
}

fn wait() -> u64 {
    let runtime = runtime(0);
    (0..ROUNDS).map(|_| runtime.block_on(async { black_box(1) })).sum()
}

fn main() {
    let (workload, start) = (std::env::args().nth(1).unwrap_or_default(), Instant::now());
    let count = match workload.as_str() {
        "first" => run(0, first()),
        "all" => run(0, all()),
        "capped" => run(0, capped()),
        "deadline" => run(0, deadline()),
        "locals" => run(0, locals()),
        "cancel" => run(0, cancel()),
        "wait" => wait(),
        "via" => via(),
        "pool_yield" => run(2, together(BATCH, || requeue_times(YIELDS))),
        "pool_timeout" => run(2, together(BATCH, timeouts)),
        _ => {
            eprintln!("usage: WORKLOAD");
            std::process::exit(2);
        }
    };
    println!("{workload} {:.2} ns", start.elapsed().as_nanos() as f64 / count as f64);
}
