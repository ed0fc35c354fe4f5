//! Resources that are built on first use.

mod asynchronous;
mod blocking;
mod cell;
mod job;
mod slot;

pub use asynchronous::Lazy;
pub use blocking::LazySync;
