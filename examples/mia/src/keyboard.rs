//! Reading answers, so that a line only ever answers the question that was on the screen.

use std::io::{self, BufRead};

use tokio::sync::oneshot::{self, error::TryRecvError};

#[derive(Debug, Default)]
pub(crate) struct Keyboard {
    /// A read cannot be taken back. One that a withdrawn question began serves the next question.
    reading: Option<oneshot::Receiver<Option<String>>>,
}

impl Keyboard {
    /// Drops what was typed so far: a stray `y` must not approve what has not been shown.
    pub(crate) fn forget_earlier_input(&mut self) {
        #[cfg(unix)]
        let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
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
