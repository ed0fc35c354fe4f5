//! The one thread that talks to SQLite. It answers requests in the order they came.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use mia_errors::Result;
use tokio::sync::oneshot;

use crate::database::{Append, Database};
use crate::failure::Failure;

/// The most appends that share one commit, which keeps other processes waiting meanwhile.
const MAX_GROUP: usize = 1024;

pub(crate) type Reply<T> = oneshot::Sender<Result<T>>;

pub(crate) enum Request {
    Append(Append, Reply<()>),
    Other(Box<dyn FnOnce(&mut Session) + Send>),
}

/// Dropping it finishes the requests that were sent, and closes the file.
pub(crate) struct Worker(Option<(Sender<Request>, JoinHandle<()>)>);

impl Worker {
    pub(crate) fn start(path: PathBuf) -> io::Result<Self> {
        let (sender, requests) = mpsc::channel();
        let serve = move || {
            Session {
                path,
                database: None,
            }
            .serve(&requests)
        };
        let thread = thread::Builder::new()
            .name("mia-sqlite".into())
            .spawn(serve)?;
        Ok(Self(Some((sender, thread))))
    }

    /// If the thread is gone, the caller learns it from the dropped reply.
    pub(crate) fn send(&self, request: Request) {
        if let Some((sender, _)) = &self.0 {
            let _ = sender.send(request);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            // Waking a finished task can drop the store on the worker's own thread.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}

pub(crate) struct Session {
    path: PathBuf,
    /// Opened by the first request, and by the next one if that fails.
    database: Option<Database>,
}

impl Session {
    pub(crate) fn run<T>(
        &mut self,
        query: impl FnOnce(&mut Database) -> Result<T, Failure>,
    ) -> Result<T> {
        self.database()
            .and_then(query)
            .map_err(|failure| failure.named(&self.path))
    }

    fn database(&mut self) -> Result<&mut Database, Failure> {
        match &mut self.database {
            Some(database) => Ok(database),
            closed => Ok(closed.insert(Database::open(&self.path)?)),
        }
    }

    fn serve(mut self, requests: &Receiver<Request>) {
        let (mut appends, mut replies) = (Vec::new(), Vec::new());
        while let Ok(first) = requests.recv() {
            for request in std::iter::once(first)
                .chain(requests.try_iter())
                .take(MAX_GROUP)
            {
                match request {
                    Request::Append(append, reply) => {
                        appends.push(append);
                        replies.push(reply);
                    }
                    Request::Other(answer) => {
                        self.flush(&mut appends, &mut replies);
                        answer(&mut self);
                    }
                }
            }
            self.flush(&mut appends, &mut replies);
        }
    }

    fn flush(&mut self, appends: &mut Vec<Append>, replies: &mut Vec<Reply<()>>) {
        if appends.is_empty() {
            return;
        }
        for (reply, outcome) in replies.drain(..).zip(self.commit(appends)) {
            let _ = reply.send(outcome);
        }
        appends.clear();
    }

    fn commit(&mut self, appends: &[Append]) -> Vec<Result<()>> {
        match self
            .database()
            .and_then(|database| database.append(appends))
        {
            Ok(outcomes) => outcomes,
            // One stream's huge batch or damaged page must not fail the others.
            Err(failure) if appends.len() > 1 && !failure.is_busy() => appends
                .chunks(1)
                .flat_map(|alone| self.commit(alone))
                .collect(),
            Err(failure) => vec![Err(failure.named(&self.path)); appends.len()],
        }
    }
}
