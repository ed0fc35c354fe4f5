//! Resources that are built on first use.

mod asynchronous;
mod blocking;
mod cell;
mod job;

pub use asynchronous::Lazy;
pub use blocking::LazySync;
