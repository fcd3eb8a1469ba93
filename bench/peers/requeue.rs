//! Shared by the Tokio peers: the Makefile puts a copy beside each one's main.rs.
use std::future::{poll_fn, Future};
use std::task::Poll;

/// Goes to the back of the run queue. A lone `yield_now` would also poll the driver.
pub fn requeue() -> impl Future<Output = ()> {
    let mut resumed = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut resumed, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
