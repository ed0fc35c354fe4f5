//! What a long-running agent program stands on.
//!
//! - **Events.** A session or a run is a stream of [`Event`]s in a [`Store`]. An [`EventLog`] reads
//!   streams and opens a [`Journal`], the one writer of a stream. Once an event is durable it goes
//!   to the [`Bus`] and to a [`Feed`].
//! - **Resources.** A [`Lazy`] is built on first use. A [`Registry`] disposes resources in reverse
//!   order, for example on one of the [`Signals`]. An [`Instance`] holds those of one project.
//! - **Child processes** run in a [`process::ChildGroup`], which leaves no orphan.
//!
//! ```
//! use mia_runtime::{EventLog, EventType, StreamId};
//!
//! #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! struct Greeted {
//!     name: String,
//! }
//!
//! impl EventType for Greeted {
//!     const TYPE: &'static str = "guest.greeted";
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! let log = EventLog::in_memory();
//! let (sink, mut feed) = log.feed();
//! let (journal, _earlier) = log.open(&StreamId::random("ses"), 0, sink).await?;
//! journal.record(&Greeted { name: "world".into() });
//! journal.commit().await?;
//!
//! let greeted = feed.next().await.and_then(|event| event.get::<Greeted>());
//! assert_eq!(greeted.map(|greeted| greeted.name).as_deref(), Some("world"));
//! # Ok(()) }
//! ```

mod events;
mod instance;
mod lazy;
pub mod process;
mod registry;
mod secret;
mod signal;
mod store;
#[doc(hidden)]
pub mod support;
pub mod text;

pub use events::bus::Bus;
pub use events::event::{ErrorOccurred, Event, EventType};
pub use events::feed::{Feed, FeedLagged};
pub use events::id::{Scope, StreamId};
pub use events::journal::Journal;
pub use events::log::EventLog;
pub use events::sink::EventSink;
pub use events::subscription::{Handler, Subscription};
pub use instance::{Instance, Instances};
pub use lazy::{Lazy, LazySync};
pub use registry::{Registration, Registry};
pub use secret::{Secret, Secrets};
pub use signal::{Signal, Signals};
pub use store::memory::MemoryStore;
pub use store::{Lease, Store, conformance};
