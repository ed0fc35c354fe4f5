//! HTTP and server-sent events, the same for every format.

mod clients;
mod destination;
mod exchange;
mod explain;
mod fault;
mod reading;
#[cfg(test)]
mod splitting;
mod sse;

pub(crate) use clients::Clients;
pub(crate) use destination::Destination;
pub(crate) use exchange::Exchange;
pub(crate) use fault::Fault;
pub(crate) use reading::Reading;
