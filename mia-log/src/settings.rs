use std::env;
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use tracing_subscriber::layer::SubscriberExt;

use crate::LogLayer;
use crate::filter::Filter;
use crate::layer::Gate;
use crate::line::Style;
use crate::log::INSTALLED;
use crate::output::{self, Output};

/// Installs the subscriber as the environment says: [`LogSettings::with_env`], then
/// [`LogSettings::install`]. A second call does nothing.
pub fn init() {
    LogSettings::new().with_env().install();
}

/// How a record is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogFormat {
    /// One object a line: `ts`, `service`, `level`, `msg`, then the fields.
    Json,
    /// `12:34:56.789 [session] INFO  created sessionId=abc-123`, with the time in UTC.
    Pretty,
}

/// Which records are written, how and where. A later setter overrides an earlier one.
///
/// A bad setting never fails: it is reported once, in the log, and the rest apply.
pub struct LogSettings {
    filter: Filter,
    format: Option<LogFormat>,
    colour: Option<bool>,
    destination: Destination,
    problems: Vec<String>,
}

enum Destination {
    Stderr,
    File(PathBuf),
    Writer(Box<dyn Write + Send>),
}

impl LogSettings {
    /// `info` and above, to stderr: pretty and in colour on a terminal, else JSON.
    pub fn new() -> Self {
        Self {
            filter: Filter::new(),
            format: None,
            colour: None,
            destination: Destination::Stderr,
            problems: Vec::new(),
        }
    }

    /// Applies `MIA_LOG`, `MIA_LOG_FORMAT`, `MIA_LOG_FILE` and `NO_COLOR`, where set and not empty.
    #[must_use]
    pub fn with_env(mut self) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let Some(filter) = variable("MIA_LOG") {
            self = self.with_filter(&filter.to_string_lossy());
        }
        if let Some(format) = variable("MIA_LOG_FORMAT") {
            match format
                .to_string_lossy()
                .trim()
                .to_ascii_lowercase()
                .as_str()
            {
                "json" => self.format = Some(LogFormat::Json),
                "pretty" => self.format = Some(LogFormat::Pretty),
                other => self.problems.push(format!(
                    "ignored MIA_LOG_FORMAT `{other}`; use `json` or `pretty`"
                )),
            }
        }
        if let Some(path) = variable("MIA_LOG_FILE") {
            self = self.with_file(path);
        }
        if variable("NO_COLOR").is_some() {
            self.colour = Some(false);
        }
        self
    }

    /// Sets levels, as in `info,session:debug,agent:error`. A service's own level beats the bare one.
    #[must_use]
    pub fn with_filter(mut self, entries: &str) -> Self {
        for entry in self.filter.apply(entries) {
            let problem = format!(
                "ignored the log level `{entry}`; write `level` or `service:level`, with debug, info, warn, error or off"
            );
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
        self
    }

    /// Sets the format, whatever the destination is.
    #[must_use]
    pub fn with_format(mut self, format: LogFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// Turns the pretty format's colours on or off, whatever the destination is.
    #[must_use]
    pub fn with_colour(mut self, colour: bool) -> Self {
        self.colour = Some(colour);
        self
    }

    /// Appends to a file. If it cannot be opened, the log says so and goes to stderr.
    #[must_use]
    pub fn with_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.destination = Destination::File(path.into());
        self
    }

    /// Writes to `writer`, one whole line at a time.
    #[must_use]
    pub fn with_writer(mut self, writer: impl Write + Send + 'static) -> Self {
        self.destination = Destination::Writer(Box::new(writer));
        self
    }

    /// Makes this the process's `tracing` subscriber. It returns false, and changes nothing, if
    /// there is one already.
    pub fn install(mut self) -> bool {
        if INSTALLED.get().is_some() {
            return false;
        }
        let filter = self.filter.clone();
        let (layer, problems) = self.build();
        let subscriber = tracing_subscriber::registry()
            .with(layer.clone())
            .with(Gate(filter.clone()));
        let is_installed = tracing::subscriber::set_global_default(subscriber).is_ok();
        if is_installed {
            INSTALLED.get_or_init(|| filter);
            layer.report(&problems);
        }
        is_installed
    }

    /// A layer for a host's own subscriber. Its levels hide nothing from the other layers.
    pub fn layer(mut self) -> LogLayer {
        let (layer, problems) = self.build();
        layer.report(&problems);
        layer
    }

    fn build(&mut self) -> (LogLayer, Vec<String>) {
        let (writer, is_terminal) = self.open();
        let format = self.format.unwrap_or(if is_terminal {
            LogFormat::Pretty
        } else {
            LogFormat::Json
        });
        let style = match format {
            LogFormat::Json => Style::Json,
            LogFormat::Pretty if self.colour.unwrap_or(is_terminal) => Style::Colour,
            LogFormat::Pretty => Style::Plain,
        };
        let layer = LogLayer::new(self.filter.clone(), style, Output::new(writer));
        (layer, std::mem::take(&mut self.problems))
    }

    /// The writer, and whether it is a terminal.
    fn open(&mut self) -> (Box<dyn Write + Send>, bool) {
        match std::mem::replace(&mut self.destination, Destination::Stderr) {
            Destination::Stderr => {}
            Destination::Writer(writer) => return (writer, false),
            Destination::File(path) => match output::open(&path) {
                Ok(file) => {
                    let is_terminal = file.is_terminal();
                    return (Box::new(file), is_terminal);
                }
                Err(error) => self.problems.push(format!(
                    "logging to stderr, because `{}` cannot be the log file: {error}",
                    path.display()
                )),
            },
        }
        (Box::new(io::stderr()), io::stderr().is_terminal())
    }
}

impl Default for LogSettings {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for LogSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogSettings")
            .field("filter", &self.filter)
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
