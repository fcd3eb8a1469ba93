//! The workloads of ../../trees.h on Tokio, with two threads.

use std::future::Future;
use std::time::Instant;

fn report(workload: &str, start: Instant, count: usize) {
    println!("{workload} {:.2} ns", start.elapsed().as_nanos() as f64 / count as f64);
}

fn queens(columns: u32, left: u32, right: u32) -> impl Future<Output = usize> + Send {
    const FULL: u32 = (1 << 12) - 1;
    async move {
        let (mut open, mut jobs) = (!(columns | left | right) & FULL, Vec::new());
        while open != 0 {
            let queen = open & open.wrapping_neg();
            jobs.push(tokio::spawn(queens(columns | queen, (left | queen) << 1, (right | queen) >> 1)));
            open &= open - 1;
        }
        let mut total = (columns == FULL) as usize;
        for job in jobs {
            total += job.await.unwrap();
        }
        total
    }
}

fn mix(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d049bb133111eb);
    x ^ x >> 31
}

fn merge(from: &[u32], to: &mut [u32]) {
    let half = from.len() / 2;
    let (mut left, mut right, mut out) = (0, half, 0);
    while left < half && right < from.len() {
        let takes_right = (from[right] < from[left]) as usize;
        to[out] = from[left].min(from[right]);
        (left, right, out) = (left + 1 - takes_right, right + takes_right, out + 1);
    }
    to[out..].copy_from_slice(if left < half { &from[left..half] } else { &from[right..] });
}

/// Tokio cannot lend to a task. Every such loan here ends at the await of that task.
fn lend(items: &mut [u32]) -> &'static mut [u32] {
    unsafe { &mut *(items as *mut [u32]) }
}

fn sort(from: &'static mut [u32], to: &'static mut [u32]) -> impl Future<Output = ()> + Send {
    async move {
        if from.len() < 2 {
            return;
        }
        let half = from.len() / 2;
        let (from_halves, to_halves) = (lend(from).split_at_mut(half), lend(to).split_at_mut(half));
        let first = tokio::spawn(sort(to_halves.0, from_halves.0));
        Box::pin(sort(to_halves.1, from_halves.1)).await;
        first.await.unwrap();
        merge(from, to);
    }
}

async fn bench_sort() {
    let mut from = vec![0; 1 << 20];
    for i in 0..from.len() {
        let other = mix(i as u64) as usize % (i + 1);
        from[i] = from[other];
        from[other] = i as u32;
    }
    let (mut to, start) = (from.clone(), Instant::now());
    sort(lend(&mut from), lend(&mut to)).await;
    report("sort", start, to.len());
    assert!(to.iter().copied().eq(0..1 << 20));
}

fn search(node: u64, children: u64) -> impl Future<Output = usize> + Send {
    async move {
        let spawn_child = |i: u64| {
            let child = mix(node.wrapping_add(i.wrapping_mul(0x9e3779b97f4a7c15)));
            tokio::spawn(search(child, if child % 1000000 < 124875 { 8 } else { 0 }))
        };
        let (jobs, mut total): (Vec<_>, _) = ((1..=children).map(spawn_child).collect(), 1);
        for job in jobs {
            total += job.await.unwrap();
        }
        total
    }
}

async fn run(workload: String) {
    let start = Instant::now();
    match workload.as_str() {
        "queens" => {
            assert_eq!(queens(0, 0, 0).await, 14200);
            report(&workload, start, 856189);
        }
        "sort" => bench_sort().await,
        "search" => {
            assert_eq!(search(4, 2000).await, 2176905);
            report(&workload, start, 2176905);
        }
        _ => {
            eprintln!("workloads: queens sort search");
            std::process::exit(2);
        }
    }
}

fn main() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    runtime.block_on(runtime.spawn(run(std::env::args().nth(1).unwrap_or_default()))).unwrap();
}
