use tracing::Level;
use tracing::level_filters::LevelFilter;

/// Which levels are shown for which service.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    default: LevelFilter,
    services: Vec<(String, LevelFilter)>,
}

impl Filter {
    pub(crate) fn new() -> Self {
        Self {
            default: LevelFilter::INFO,
            services: Vec::new(),
        }
    }

    /// Applies entries such as `info,session:debug`, and returns those that it cannot read.
    pub(crate) fn apply<'a>(&mut self, entries: &'a str) -> Vec<&'a str> {
        let entries = entries
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty());
        entries
            .filter(|entry| self.apply_one(entry).is_none())
            .collect()
    }

    fn apply_one(&mut self, entry: &str) -> Option<()> {
        let Some((service, level)) = entry.rsplit_once([':', '=']) else {
            self.default = parse_level(entry)?;
            return Some(());
        };
        let service = service.trim();
        if service.is_empty() || service.contains([' ', '=']) {
            return None;
        }
        self.services
            .push((service.to_owned(), parse_level(level)?));
        Some(())
    }

    /// The longest entry that covers the service decides, and of equal ones the last.
    pub(crate) fn allows(&self, service: &str, level: Level) -> bool {
        let covering = self
            .services
            .iter()
            .filter(|(name, _)| covers(name, service));
        let closest = covering.max_by_key(|(name, _)| name.len());
        level <= closest.map_or(self.default, |(_, shown)| *shown)
    }

    pub(crate) fn most_verbose(&self) -> LevelFilter {
        self.services
            .iter()
            .map(|(_, level)| *level)
            .fold(self.default, Ord::max)
    }
}

/// `hyper` covers `hyper`, `hyper::client` and `hyper.pool`, and not `hyperlink`.
fn covers(name: &str, service: &str) -> bool {
    service
        .split_at_checked(name.len())
        .is_some_and(|(head, rest)| {
            head.eq_ignore_ascii_case(name) && (rest.is_empty() || rest.starts_with([':', '.']))
        })
}

fn parse_level(text: &str) -> Option<LevelFilter> {
    Some(match text.trim().to_ascii_lowercase().as_str() {
        "trace" => LevelFilter::TRACE,
        "debug" => LevelFilter::DEBUG,
        "info" => LevelFilter::INFO,
        "warn" | "warning" => LevelFilter::WARN,
        "error" => LevelFilter::ERROR,
        "off" => LevelFilter::OFF,
        _ => return None,
    })
}
