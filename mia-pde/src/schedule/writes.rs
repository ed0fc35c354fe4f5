/// The files that a task may change.
///
/// In a pattern, `*` stands for any text, slashes included, and `?` for one character. A folder
/// stands for all that is in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Writes {
    /// Empty for anything.
    patterns: Vec<String>,
    /// One for each pattern; empty if any of them could name anything.
    ends: Vec<Ends>,
}

/// The fixed text at the two ends of a pattern, in lower case as some file systems ignore case.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Ends {
    start: String,
    end: String,
    is_literal: bool,
}

impl Writes {
    /// From a task's `writes`. With no pattern, it may change anything.
    pub fn new(declared: &[String]) -> Self {
        let patterns: Vec<_> = declared.iter().flat_map(|it| spelled_out(it)).collect();
        let ends = patterns
            .iter()
            .map(|it| Ends::of(it))
            .collect::<Option<_>>();
        let ends = ends.unwrap_or_default();
        Self { patterns, ends }
    }

    /// The same as patterns of policy rules. None means no limit.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether one file could match both. When in doubt, it could.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meets = |ours: &Ends| other.ends.iter().any(|theirs| ours.overlaps(theirs));
        self.is_anything() || other.is_anything() || self.ends.iter().any(meets)
    }

    pub(super) fn is_anything(&self) -> bool {
        self.ends.is_empty()
    }
}

fn spelled_out(declared: &str) -> Vec<String> {
    let declared = declared.trim().replace('\\', "/");
    let parts = declared
        .split('/')
        .filter(|part| !matches!(*part, "" | "."));
    let root = if declared.starts_with('/') { "/" } else { "" };
    let path = format!("{root}{}", parts.collect::<Vec<_>>().join("/"));
    let mut path = path.replace("**/", "*");
    while path.contains("**") {
        path = path.replace("**", "*");
    }
    let name = path.rsplit('/').next().unwrap_or_default();
    let has_extension = name.rfind('.').is_some_and(|dot| dot > 0);
    match name {
        "" => vec![format!("{path}*")],
        _ if declared.ends_with('/') => vec![format!("{path}/*"), path],
        _ if has_extension || name.ends_with('*') => vec![path],
        _ => vec![format!("{path}/*"), path],
    }
}

impl Ends {
    /// `None` for a pattern that could be another spelling of any file in the project.
    fn of(pattern: &str) -> Option<Self> {
        if pattern.starts_with(['/', '~', '$']) || pattern.contains(':') || pattern.contains("..") {
            return None;
        }
        // An accent can be spelled in two ways that some file systems take as one.
        let is_wild = |it: char| matches!(it, '*' | '?') || !it.is_ascii();
        let pattern = pattern.to_lowercase();
        let start = pattern.split(is_wild).next()?;
        let before_accent = pattern[start.len()..].starts_with(|it: char| !it.is_ascii());
        Some(Self {
            start: start[..start.len().saturating_sub(usize::from(before_accent))].to_owned(),
            end: pattern.rsplit(is_wild).next()?.to_owned(),
            is_literal: !pattern.contains(is_wild),
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        // Where a pattern goes on, the other's fixed text may be the longer.
        let fits_start =
            |short: &Self, long: &Self| !short.is_literal && long.start.starts_with(&short.start);
        let fits_end =
            |short: &Self, long: &Self| !short.is_literal && long.end.ends_with(&short.end);
        self == other
            || ((fits_start(self, other) || fits_start(other, self))
                && (fits_end(self, other) || fits_end(other, self)))
    }
}
