//! Reading a command's output while waiting for something else.

use std::time::Duration;

use mia_agents::{Clip, Context};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;

const CHUNK_BYTES: usize = 64 << 10;
/// Events wait in memory for their readers, so only this much of a flood is shown as it comes.
const MAX_LIVE_BYTES: usize = 1 << 20;

pub(super) struct Output<'a> {
    cx: &'a Context,
    /// `None` once every writer has closed it.
    pipe: Option<ChildStdout>,
    chunk: Vec<u8>,
    clip: Clip,
    live_bytes: usize,
}

impl<'a> Output<'a> {
    pub(super) fn new(pipe: Option<ChildStdout>, clip: Clip, cx: &'a Context) -> Self {
        Self {
            cx,
            pipe,
            chunk: vec![0; CHUNK_BYTES],
            clip,
            live_bytes: 0,
        }
    }

    /// Keeps the pipe from filling until `work` is done.
    pub(super) async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            done = &mut work => done,
            () = self.read_to_end() => work.await,
        }
    }

    pub(super) async fn ends_within(&mut self, limit: Duration) -> bool {
        tokio::time::timeout(limit, self.read_to_end())
            .await
            .is_ok()
    }

    pub(super) fn finish(mut self) -> String {
        let rest = self.clip.flush();
        self.show(rest);
        self.clip.finish()
    }

    async fn read_to_end(&mut self) {
        while let Some(pipe) = &mut self.pipe {
            match pipe.read(&mut self.chunk).await {
                Ok(length @ 1..) => {
                    let text = self.clip.push(&self.chunk[..length]);
                    self.show(text);
                }
                Ok(0) | Err(_) => self.pipe = None,
            }
        }
    }

    fn show(&mut self, text: String) {
        if text.is_empty() || self.live_bytes > MAX_LIVE_BYTES {
            return;
        }
        self.live_bytes += text.len();
        self.cx.progress(text);
        if self.live_bytes > MAX_LIVE_BYTES {
            self.cx
                .progress("\n[Further output is not shown as it comes.]\n");
        }
    }
}
