//! Reading answers, so that a line only ever answers the question that was on the screen.

pub(super) use platform::Keyboard;

#[cfg(unix)]
mod platform {
    use std::io;

    use rustix::termios::{QueueSelector, tcflush};
    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    /// More than a terminal holds of one line.
    const LONGEST_LINE: usize = 8 << 10;

    #[derive(Debug, Default)]
    pub(crate) struct Keyboard {}

    impl Keyboard {
        /// Drops what was typed so far: a stray `y` must not approve what has not been shown.
        pub(crate) fn forget_earlier_input(&mut self) {
            let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        }

        /// The next line, or `None` at the end of input. Nothing is read until a whole line is
        /// there, so a question that is withdrawn takes no key from whoever reads next.
        pub(crate) async fn read_line(&mut self) -> Option<String> {
            #[allow(
                deprecated,
                reason = "its successor is unsafe, and asks only that stdin stay open, as it does"
            )]
            let stdin = AsyncFd::with_interest(io::stdin(), Interest::READABLE).ok()?;
            let _ready = stdin.readable().await.ok()?;
            let mut line = vec![0; LONGEST_LINE];
            let length = rustix::io::read(io::stdin(), &mut line[..]).ok()?;
            (length > 0).then(|| String::from_utf8_lossy(&line[..length]).trim().to_owned())
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io::{self, BufRead};

    use tokio::sync::oneshot::{self, error::TryRecvError};

    #[derive(Debug, Default)]
    pub(crate) struct Keyboard {
        /// A read cannot be taken back. One that a withdrawn question began serves the next question.
        reading: Option<oneshot::Receiver<Option<String>>>,
    }

    impl Keyboard {
        /// Drops a line that was typed for a question that is gone.
        pub(crate) fn forget_earlier_input(&mut self) {
            self.reading
                .take_if(|line| line.try_recv() != Err(TryRecvError::Empty));
        }

        /// The next line, or `None` at the end of input. It is cancel-safe.
        pub(crate) async fn read_line(&mut self) -> Option<String> {
            let reading = self.reading.get_or_insert_with(|| {
                let (send, receive) = oneshot::channel();
                // A thread of its own, because the runtime would wait at exit for one of its pool.
                std::thread::spawn(move || {
                    send.send(io::stdin().lock().lines().next().and_then(Result::ok))
                });
                receive
            });
            let line = reading.await;
            self.reading = None;
            Some(line.ok()??.trim().to_owned())
        }
    }
}
