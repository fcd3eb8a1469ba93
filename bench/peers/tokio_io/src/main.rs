//! The workloads of bench/io.c, on Tokio's single-threaded runtime.
use std::io::{IoSlice, Read, Result, Write};
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{unix::AsyncFd, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::{TcpListener, TcpStream, UdpSocket, UnixStream};
use tokio::signal::unix::{signal, SignalKind};
use tokio::task::spawn_blocking;

const TRIPS: usize = 50000;
const MESSAGE: usize = 64;
const CALLS: usize = 30000;
const FILE_CALLS: usize = 20000;

async fn unix() -> Result<usize> {
    let (mut near, mut far) = UnixStream::pair()?;
    tokio::spawn(async move {
        let mut data = [0; 4096];
        while let Ok(MESSAGE) = far.read(&mut data).await {
            far.write_all(&data[..MESSAGE]).await.unwrap();
        }
    });
    let mut data = [0; 4096];
    for _ in 0..TRIPS {
        near.write_all(&data[..MESSAGE]).await?;
        assert_eq!(near.read(&mut data).await?, MESSAGE);
    }
    Ok(TRIPS)
}

async fn trade_when_ready(socket: std::os::unix::net::UnixStream, is_first: bool) -> Result<usize> {
    socket.set_nonblocking(true)?;
    let (watched, mut data) = (AsyncFd::with_interest(socket, Interest::READABLE)?, [0; 4096]);
    for _ in 0..TRIPS {
        assert!(!is_first || watched.get_ref().write(&data[..MESSAGE])? == MESSAGE);
        let mut readiness = watched.readable().await?;
        assert_eq!(watched.get_ref().read(&mut data)?, MESSAGE);
        readiness.clear_ready();
        assert!(is_first || watched.get_ref().write(&data[..MESSAGE])? == MESSAGE);
    }
    Ok(TRIPS)
}

async fn ready() -> Result<usize> {
    let (near, far) = std::os::unix::net::UnixStream::pair()?;
    tokio::spawn(trade_when_ready(far, false));
    trade_when_ready(near, true).await
}

async fn udp() -> Result<usize> {
    let (near, far) = (UdpSocket::bind("127.0.0.1:0").await?, UdpSocket::bind("127.0.0.1:0").await?);
    near.connect(far.local_addr()?).await?;
    tokio::spawn(async move {
        let mut data = [0; MESSAGE];
        while let Ok((size, from)) = far.recv_from(&mut data).await {
            far.send_to(&data[..size], from).await.unwrap();
        }
    });
    let mut data = [0; 4096];
    for _ in 0..TRIPS {
        near.send(&data[..MESSAGE]).await?;
        assert_eq!(near.recv(&mut data).await?, MESSAGE);
    }
    Ok(TRIPS)
}

async fn connect() -> Result<usize> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    for _ in 0..10000 {
        let near = TcpStream::connect(address).await?;
        near.set_nodelay(true)?;
        let far = listener.accept().await?.0;
        far.set_nodelay(true)?;
        near.set_linger(Some(Duration::ZERO))?;
        drop(near);
    }
    Ok(10000)
}

async fn writev() -> Result<usize> {
    let (mut near, mut far) = UnixStream::pair()?;
    let reader = tokio::spawn(async move {
        let (mut data, mut total) = (vec![0; 65536], 0);
        while let Ok(size @ 1..) = far.read(&mut data).await {
            total += size;
        }
        total
    });
    let pieces = [IoSlice::new(&[0; MESSAGE]); 16];
    for _ in 0..TRIPS {
        assert_eq!(near.write_vectored(&pieces).await?, pieces.len() * MESSAGE);
    }
    drop(near);
    assert_eq!(reader.await?, TRIPS * pieces.len() * MESSAGE);
    Ok(TRIPS)
}

async fn read_line() -> Result<usize> {
    const LINES: usize = 4000000;
    let (mut near, far) = UnixStream::pair()?;
    tokio::spawn(async move {
        let data = ("x".repeat(31) + "\n").repeat(2000);
        for _ in 0..LINES / 2000 {
            near.write_all(data.as_bytes()).await.unwrap();
        }
    });
    let (mut reader, mut line) = (BufReader::with_capacity(16384, far), Vec::new());
    for _ in 0..LINES {
        line.clear();
        assert_eq!(reader.read_until(b'\n', &mut line).await?, 32);
    }
    Ok(LINES)
}

const FILE_SIZE: u64 = 16 << 20;

fn make_file() -> Result<Arc<std::fs::File>> {
    let path = format!("/var/tmp/cawait-bench-{}", std::process::id());
    let file = std::fs::File::create_new(&path)?;
    std::fs::remove_file(&path)?;
    for at in (0..FILE_SIZE).step_by(4096) {
        file.write_all_at(&[0; 4096], at)?;
    }
    Ok(Arc::new(file))
}

/// tokio::fs has no positioned calls; this is what its other calls do.
async fn at_blocks(file: Arc<std::fs::File>, is_read: bool) -> Result<usize> {
    let mut data = vec![0; 4096];
    for i in 0..CALLS as u64 {
        let (file, at) = (file.clone(), i * 7919 % (FILE_SIZE / 4096) * 4096);
        data = spawn_blocking(move || {
            let done = if is_read { file.read_exact_at(&mut data, at) } else { file.write_all_at(&data, at) };
            done.map(|()| data)
        })
        .await??;
    }
    Ok(CALLS)
}

async fn file_open() -> Result<usize> {
    for _ in 0..FILE_CALLS {
        tokio::fs::File::open("/etc/passwd").await?;
    }
    Ok(FILE_CALLS)
}

async fn file_stat(file: Arc<std::fs::File>) -> Result<usize> {
    let file = tokio::fs::File::from_std(file.try_clone()?);
    for _ in 0..FILE_CALLS {
        assert!(tokio::fs::metadata("/etc/passwd").await?.is_file());
        assert_eq!(file.metadata().await?.len(), FILE_SIZE);
    }
    Ok(FILE_CALLS)
}

async fn blocking() -> Result<usize> {
    for _ in 0..CALLS {
        assert_eq!(spawn_blocking(|| 1).await?, 1);
    }
    Ok(CALLS)
}

async fn resolve() -> Result<usize> {
    for _ in 0..CALLS / 10 {
        assert!(tokio::net::lookup_host("localhost:80").await?.next().is_some());
    }
    Ok(CALLS / 10)
}

async fn signals() -> Result<usize> {
    let mut arrived = signal(SignalKind::user_defined1())?;
    for _ in 0..CALLS {
        // SAFETY: neither call touches memory.
        assert_eq!(unsafe { libc::kill(libc::getpid(), libc::SIGUSR1) }, 0);
        assert!(arrived.recv().await.is_some());
    }
    Ok(CALLS)
}

async fn process() -> Result<usize> {
    for _ in 0..300 {
        let child = tokio::process::Command::new("/bin/true").stdout(Stdio::piped()).spawn()?;
        assert!(child.wait_with_output().await?.status.success());
    }
    Ok(300)
}

async fn measure(name: String) -> Result<()> {
    let file = make_file()?;
    let start = Instant::now();
    let count = match name.as_str() {
        "unix" => unix().await?,
        "udp" => udp().await?,
        "connect" => connect().await?,
        "writev" => writev().await?,
        "read_line" => read_line().await?,
        "file_read" => at_blocks(file, true).await?,
        "file_write" => at_blocks(file, false).await?,
        "file_open" => file_open().await?,
        "file_stat" => file_stat(file).await?,
        "ready" => ready().await?,
        "blocking" => blocking().await?,
        "resolve" => resolve().await?,
        "signal" => signals().await?,
        "process" => process().await?,
        _ => panic!("workloads: those that bench/rows.toml names"),
    };
    println!("{name} {:.2} ns", start.elapsed().as_nanos() as f64 / count as f64);
    Ok(())
}

fn main() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(runtime.spawn(measure(std::env::args().nth(1).unwrap_or_default())))?
}
