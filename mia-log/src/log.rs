use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use tracing::Level;

use crate::capture::to_json;
use crate::filter::Filter;

/// The filter of the installed subscriber. It never changes, so call sites can remember its answer.
pub(crate) static INSTALLED: OnceLock<Filter> = OnceLock::new();

/// A logger: a service tag, and fields that go into each of its records.
#[derive(Clone, Debug)]
pub struct Log {
    service: &'static str,
    /// Keys, with their values as JSON.
    bound: Option<Arc<[(String, String)]>>,
}

impl Log {
    /// A logger for `service`, the name by which `MIA_LOG` sets its level.
    pub const fn new(service: &'static str) -> Self {
        Self {
            service,
            bound: None,
        }
    }

    /// A logger for the same service that adds one more field to every record.
    #[must_use]
    pub fn child(&self, key: impl Into<String>, value: impl Serialize) -> Self {
        let key = key.into();
        let mut bound = self.bound().to_vec();
        bound.retain(|(earlier, _)| *earlier != key);
        bound.push((key, to_json(&value)));
        Self {
            service: self.service,
            bound: Some(bound.into()),
        }
    }

    /// The service tag.
    #[inline]
    pub const fn service(&self) -> &'static str {
        self.service
    }

    pub(crate) fn bound(&self) -> &[(String, String)] {
        self.bound.as_deref().unwrap_or_default()
    }
}

/// Remembers the last service for which one macro call is filtered out.
#[derive(Debug, Default)]
pub struct Callsite(AtomicU64);

impl Callsite {
    /// One that remembers nothing yet.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Whether the installed filter, if any, lets this call through.
    #[inline]
    pub fn is_enabled(&self, log: &Log, level: Level) -> bool {
        // A static string is known by its address and length, and addresses leave the top bits free.
        let identity = log.service.as_ptr() as u64 ^ (log.service.len() as u64) << 48;
        self.0.load(Ordering::Relaxed) != identity && self.ask_filter(log.service, level, identity)
    }

    fn ask_filter(&self, service: &str, level: Level, identity: u64) -> bool {
        let is_enabled = INSTALLED
            .get()
            .is_none_or(|filter| filter.allows(service, level));
        if !is_enabled {
            self.0.store(identity, Ordering::Relaxed);
        }
        is_enabled
    }
}
