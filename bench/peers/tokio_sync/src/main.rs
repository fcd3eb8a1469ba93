//! Tokio's channels and locks. Workloads and sizes follow ../../../channel.c, locks.c and wake.c.

mod requeue;

use requeue::requeue;
use std::future::Future;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::time::{Duration, Instant};
use tokio::runtime::Builder;
use tokio::sync::{mpsc, oneshot, Mutex, Notify, RwLock, Semaphore};

const ROUNDS: u64 = 1_000_000;
const ITEMS: u64 = 5_000_000;
const CAPACITY: usize = 1024;
const CROWD: u64 = 100;
const RIVALS: u64 = 8;

fn sum_below(n: u64) -> u64 {
    n * (n - 1) / 2
}

fn shared<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

async fn together<F: Future<Output = ()> + Send + 'static>(jobs: u64, job: impl Fn() -> F) {
    let jobs: Vec<_> = (0..jobs).map(|_| tokio::spawn(job())).collect();
    for job in jobs {
        job.await.unwrap();
    }
}

fn producers(jobs: u64, count: u64, capacity: usize) -> mpsc::Receiver<u64> {
    let (sender, receiver) = mpsc::channel(capacity);
    for _ in 0..jobs {
        let sender = sender.clone();
        tokio::spawn(async move {
            for i in 0..count {
                sender.send(i).await.unwrap();
            }
        });
    }
    receiver
}

async fn ping_pong() -> u64 {
    let (ping, mut pinged) = mpsc::channel(1);
    let (pong, mut ponged) = mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(item) = pinged.recv().await {
            pong.send(item).await.unwrap();
        }
    });
    let mut sum = 0;
    for i in 0..ROUNDS {
        ping.send(i).await.unwrap();
        sum += ponged.recv().await.unwrap();
    }
    assert_eq!(sum, sum_below(ROUNDS));
    2 * ROUNDS
}

async fn bulk(jobs: u64) -> u64 {
    let (mut numbers, mut sum) = (producers(jobs, ITEMS / jobs, CAPACITY), 0);
    while let Some(item) = numbers.recv().await {
        sum += item;
    }
    assert_eq!(sum, jobs * sum_below(ITEMS / jobs));
    ITEMS
}

async fn unbounded() -> u64 {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let mut sum = 0;
    for _ in 0..ITEMS / 1000 {
        (0..1000).for_each(|i| sender.send(i).unwrap());
        for _ in 0..1000 {
            sum += receiver.recv().await.unwrap();
        }
    }
    assert_eq!(sum, ITEMS / 1000 * sum_below(1000));
    ITEMS
}

async fn large() -> u64 {
    let (sender, mut receiver) = mpsc::channel(CAPACITY);
    tokio::spawn(async move {
        let mut record = [0; 32];
        for i in 0..ITEMS {
            record[31] = i;
            sender.send(record).await.unwrap();
        }
    });
    let mut sum = 0;
    while let Some(record) = receiver.recv().await {
        sum += record[31];
    }
    assert_eq!(sum, sum_below(ITEMS));
    ITEMS
}

async fn select_two() -> u64 {
    let (mut left, mut right, mut sum) = (producers(1, ROUNDS, 1), producers(1, ROUNDS, 1), 0);
    for _ in 0..2 * ROUNDS {
        tokio::select! {
            Some(item) = left.recv() => sum += item,
            Some(item) = right.recv() => sum += item,
        }
    }
    assert_eq!(sum, 2 * sum_below(ROUNDS));
    2 * ROUNDS
}

async fn select_timer() -> u64 {
    let (mut numbers, mut sum) = (producers(1, ROUNDS, 1), 0);
    for _ in 0..ROUNDS {
        sum += tokio::time::timeout(Duration::from_secs(10), numbers.recv()).await.unwrap().unwrap();
    }
    assert_eq!(sum, sum_below(ROUNDS));
    ROUNDS
}

async fn future() -> u64 {
    let (sender, mut requests) = mpsc::channel::<(u64, oneshot::Sender<u64>)>(1);
    tokio::spawn(async move {
        while let Some((number, reply)) = requests.recv().await {
            reply.send(number).unwrap();
        }
    });
    let mut sum = 0;
    for i in 0..ROUNDS {
        let (reply, answer) = oneshot::channel();
        sender.send((i, reply)).await.unwrap();
        sum += answer.await.unwrap();
    }
    assert_eq!(sum, sum_below(ROUNDS));
    ROUNDS
}

async fn mutex(jobs: u64) -> u64 {
    let count = shared(Mutex::new(0));
    together(jobs, || async move {
        for _ in 0..ITEMS / jobs {
            *count.lock().await += 1;
        }
    })
    .await;
    assert_eq!(*count.lock().await, ITEMS);
    ITEMS
}

async fn mutex_held() -> u64 {
    let count = shared(Mutex::new(0));
    together(CROWD, || async move {
        for _ in 0..ROUNDS / CROWD {
            let mut held = count.lock().await;
            requeue().await;
            *held += 1;
        }
    })
    .await;
    assert_eq!(*count.lock().await, ROUNDS);
    ROUNDS
}

async fn rwlock() -> u64 {
    let (written, mut seen) = (RwLock::new(0), 0);
    for i in 0..ITEMS {
        if i % 10 == 0 {
            *written.write().await += 1;
        } else {
            seen = *written.read().await;
        }
    }
    assert_eq!(seen, ITEMS / 10);
    ITEMS
}

async fn semaphore() -> u64 {
    let permits = shared(Semaphore::new(CROWD as usize / 10));
    together(CROWD, || async move {
        for _ in 0..ROUNDS / CROWD {
            let _permit = permits.acquire().await.unwrap();
            requeue().await;
        }
    })
    .await;
    assert_eq!(permits.available_permits() as u64, CROWD / 10);
    ROUNDS
}

async fn event() -> u64 {
    let (ping, pong) = (shared(Notify::new()), shared(Notify::new()));
    let other = tokio::spawn(async {
        for _ in 0..ROUNDS {
            ping.notified().await;
            pong.notify_one();
        }
    });
    for _ in 0..ROUNDS {
        ping.notify_one();
        pong.notified().await;
    }
    other.await.unwrap();
    2 * ROUNDS
}

fn report(workload: &str, total: Duration, count: u64) {
    println!("{workload} {:.2} ns", total.as_nanos() as f64 / count as f64);
}

/// The sender keeps its thread busy, so the receiver has to be woken on the other one.
fn wake(workload: &str, wakes: u64, gap: Duration) {
    let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let ((sender, mut receiver), seen) = (mpsc::channel(1), shared(AtomicU64::new(0)));
    runtime.spawn(async move {
        while let Some(item) = receiver.recv().await {
            seen.store(item, Release);
        }
    });
    let mut delays = Vec::with_capacity(wakes as usize);
    for i in 1..=wakes {
        let rest = Instant::now();
        while rest.elapsed() < gap {}
        let start = Instant::now();
        sender.try_send(i).unwrap();
        while seen.load(Acquire) != i {}
        delays.push(start.elapsed());
    }
    delays.sort();
    report(workload, delays[delays.len() / 2], 1);
}

/// Runs `root` as a spawned task: the future given to `block_on` is slower to wake.
fn timed(workload: &str, builder: &mut Builder, root: impl Future<Output = u64> + Send + 'static) {
    let runtime = builder.enable_time().build().unwrap();
    let start = Instant::now();
    let count = runtime.block_on(runtime.spawn(root)).unwrap();
    report(workload, start.elapsed(), count);
}

fn main() {
    let name = &std::env::args().nth(1).unwrap_or_default();
    let (one, two) = (&mut Builder::new_current_thread(), &mut Builder::new_multi_thread());
    two.worker_threads(2);
    match name.as_str() {
        "unbounded" => timed(name, one, unbounded()),
        "large" => timed(name, one, large()),
        "select" => timed(name, one, select_two()),
        "select_timer" => timed(name, one, select_timer()),
        "future" => timed(name, one, future()),
        "mutex" => timed(name, one, mutex(1)),
        "mutex_held" => timed(name, one, mutex_held()),
        "rwlock" => timed(name, one, rwlock()),
        "semaphore" => timed(name, one, semaphore()),
        "event" => timed(name, one, event()),
        "pool_channel" => timed(name, two, ping_pong()),
        "pool_bulk" => timed(name, two, bulk(1)),
        "pool_fan_in" => timed(name, two, bulk(RIVALS)),
        "mutex_contended" => timed(name, two, mutex(RIVALS)),
        "wake" => wake(name, 2000, Duration::from_micros(2)),
        "wake_asleep" => wake(name, 300, Duration::from_millis(1)),
        _ => {
            eprintln!("usage: WORKLOAD");
            std::process::exit(2);
        }
    }
}
