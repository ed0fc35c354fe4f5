use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_errors::Result;
use mia_runtime::support::lock;
use mia_runtime::{Event, Lease, Scope, Store, StreamId};
use tokio::sync::oneshot;

use crate::database::{Append, Database};
use crate::failure::Failure;
use crate::worker::{Reply, Request, Worker};

/// A [`Store`] in one SQLite file on a local disk. Clones share one connection.
///
/// Dropping the last clone waits for the writes under way, and closes the file.
#[derive(Clone)]
pub struct SqliteStore(Arc<Shared>);

struct Shared {
    path: PathBuf,
    worker: Mutex<Option<Worker>>,
}

impl SqliteStore {
    /// The store at `path`. Nothing is opened or created until it is first used.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let path = std::path::absolute(&path).unwrap_or(path);
        Self(Arc::new(Shared {
            path,
            worker: Mutex::new(None),
        }))
    }

    /// The file. Its log and its leases lie beside it, under names that start with its own.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    async fn ask<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let failed = |error| Failure::Io(error).named(self.path());
        self.send(request(reply)).map_err(failed)?;
        answer
            .await
            .map_err(|_| failed(io::Error::other("its thread has stopped")))?
    }

    async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Database) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        self.ask(|reply| Request::Other(Box::new(|session| drop(reply.send(session.run(query))))))
            .await
    }

    fn send(&self, request: Request) -> io::Result<()> {
        match &mut *lock(&self.0.worker) {
            Some(worker) => worker.send(request),
            idle => idle
                .insert(Worker::start(self.0.path.clone())?)
                .send(request),
        }
        Ok(())
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        events: &[Event],
    ) -> Result<()> {
        let (scope, stream, events) = (scope.clone(), stream.clone(), events.to_vec());
        self.ask(|reply| {
            Request::Append(
                Append {
                    scope,
                    stream,
                    after_seq,
                    events,
                },
                reply,
            )
        })
        .await
    }

    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let (scope, stream) = (scope.clone(), stream.clone());
        self.query(move |database| database.read(&scope, &stream, after_seq, limit))
            .await
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        let (scope, prefix) = (scope.clone(), prefix.to_owned());
        self.query(move |database| database.list(&scope, &prefix))
            .await
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        let (scope, stream) = (scope.clone(), stream.clone());
        self.query(move |database| database.delete(&scope, &stream))
            .await
    }

    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>> {
        let (scope, stream) = (scope.clone(), stream.clone());
        let lease = self
            .query(move |database| Ok(database.leases.take(&scope, &stream)?))
            .await??;
        Ok(Box::new(lease))
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.0.path)
            .finish()
    }
}
