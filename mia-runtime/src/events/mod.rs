//! The path of an event: journal, store, then bus and feed.

pub(crate) mod bus;
pub(crate) mod event;
pub(crate) mod feed;
pub(crate) mod id;
pub(crate) mod journal;
mod json;
pub(crate) mod log;
mod queue;
pub(crate) mod sink;
pub(crate) mod subscription;

pub(crate) use json::Json;
