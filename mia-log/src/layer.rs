use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use mia_errors::NamedError;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use crate::capture::to_json;
use crate::filter::Filter;
use crate::line::{Line, Style};
use crate::output::Output;

/// Writes `tracing` events as log lines. [`LogSettings::layer`](crate::LogSettings::layer) makes one.
#[derive(Clone)]
pub struct LogLayer {
    filter: Filter,
    style: Style,
    output: Arc<Mutex<Output>>,
}

impl LogLayer {
    pub(crate) fn new(filter: Filter, style: Style, output: Output) -> Self {
        Self {
            filter,
            style,
            output: Arc::new(Mutex::new(output)),
        }
    }

    /// Says what is wrong with the settings, whichever levels they hide.
    pub(crate) fn report(&self, problems: &[String]) {
        for problem in problems {
            let mut line = Line::new(self.style);
            line.set_message(format_args!("{problem}"));
            line.set_service("log");
            self.write(line, Level::WARN);
        }
    }

    fn write(&self, mut line: Line, level: Level) {
        let bytes = line.finish(level);
        self.output
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .write_line(bytes);
    }
}

impl<S: Subscriber> Layer<S> for LogLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let metadata = event.metadata();
        let level = *metadata.level();
        let is_ours = is_ours(metadata);
        let could_show = if is_ours {
            level <= self.filter.most_verbose()
        } else {
            self.filter.allows(metadata.target(), level)
        };
        if !could_show {
            return;
        }
        let mut reader = Reader {
            line: Line::new(self.style),
            last_index: is_ours.then(|| metadata.fields().len() - 1),
        };
        event.record(&mut reader);
        if !is_ours {
            reader.line.set_service(metadata.target());
        }
        if self.filter.allows(reader.line.service(), level) {
            self.write(reader.line, level);
        }
    }
}

impl fmt::Debug for LogLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogLayer")
            .field("filter", &self.filter)
            .finish_non_exhaustive()
    }
}

/// Switches off the call sites whose events the installed subscriber would never write.
pub(crate) struct Gate(pub(crate) Filter);

impl<S: Subscriber> Layer<S> for Gate {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        self.admits(metadata)
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if self.admits(metadata) {
            Interest::always()
        } else {
            Interest::never()
        }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0.most_verbose())
    }
}

impl Gate {
    fn admits(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span()
            && (is_ours(metadata) || self.0.allows(metadata.target(), *metadata.level()))
    }
}

/// Whether this crate's macros made the event: `message`, `service`, any fields, then `fields`.
fn is_ours(metadata: &Metadata<'_>) -> bool {
    let mut names = metadata.fields().iter().map(|field| field.name());
    names.next() == Some("message")
        && names.next() == Some("service")
        && names.last() == Some("fields")
}

/// Puts an event's fields into a line.
struct Reader {
    line: Line,
    /// Where the run-time fields are, in an event of our own.
    last_index: Option<usize>,
}

impl Visit for Reader {
    fn record_str(&mut self, field: &Field, value: &str) {
        match (field.index(), self.last_index) {
            (1, Some(_)) => self.line.set_service(value),
            (index, Some(last)) if index == last => {
                let _ = serde_json::Deserializer::from_str(value).deserialize_map(&mut *self);
            }
            _ if self.is_message(field) => self.line.set_message(format_args!("{value}")),
            _ => self.line.text(field.name(), value),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.is_message(field) {
            self.line.set_message(format_args!("{value:?}"));
        } else {
            self.line.formatted(field.name(), format_args!("{value:?}"));
        }
    }

    fn record_error(&mut self, field: &Field, error: &(dyn Error + 'static)) {
        let Some(named) = error.downcast_ref::<NamedError>() else {
            return self.line.formatted(field.name(), format_args!("{error}"));
        };
        self.line.text(field.name(), named.message());
        self.line.text("errorName", named.name().as_str());
        for (key, value) in named.metadata() {
            self.line.json(key, &to_json(value));
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.line.scalar(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        if value.is_finite() {
            self.line.scalar(field.name(), value);
        } else {
            self.record_debug(field, &value);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.line.scalar(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.line.scalar(field.name(), value);
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        self.line.scalar(field.name(), value);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.line.scalar(field.name(), value);
    }
}

impl Reader {
    fn is_message(&self, field: &Field) -> bool {
        field.name() == "message" && !self.line.has_message()
    }
}

/// Flattens the run-time fields into the line.
impl<'de> Visitor<'de> for &mut Reader {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.line.json(&key, value.get());
        }
        Ok(())
    }
}
