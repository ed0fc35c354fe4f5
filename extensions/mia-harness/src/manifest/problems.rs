//! What is wrong with a manifest, each problem with its place.

use mia_agents::config::{Document, Field};
use mia_errors::{ErrorName, Issue, NamedError};
use mia_policy::Source;

/// Finding a problem's line takes a walk through the document.
pub(super) const MOST_PROBLEMS: usize = 100;

/// Collects problems. A place is a JSON pointer, such as `/modes/0/agent`.
pub(crate) struct Problems<'d> {
    document: &'d Document,
    found: Vec<(usize, Issue)>,
}

impl<'d> Problems<'d> {
    pub(crate) fn of(document: &'d Document) -> Self {
        let found = Vec::new();
        Self { document, found }
    }

    pub(crate) fn add(&mut self, place: &str, message: impl std::fmt::Display) {
        if self.found.len() == MOST_PROBLEMS {
            return;
        }
        let (field, missing) = nearest(self.document, place);
        let path = [field.path()].into_iter().chain(missing);
        let path: Vec<_> = path.filter(|part| !part.is_empty()).collect();
        let line = match field.source() {
            Source::File { line, .. } => line,
            _ => 1,
        };
        let issue = Issue::new(path.join("."), format!("{message} (line {line})"));
        self.found.push((line, issue));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// In the order of the file.
    pub(crate) fn into_issues(mut self) -> Vec<Issue> {
        self.found.sort_by_key(|(line, _)| *line);
        self.found.into_iter().map(|(_, issue)| issue).collect()
    }
}

/// An error that lists `issues`, and names their file.
pub(crate) fn in_file(
    name: ErrorName<'static>,
    file: &std::path::Path,
    issues: &[Issue],
) -> NamedError {
    let (error, file) = (NamedError::from_issues(name, issues), file.display());
    let message = format!("{file}: {}", error.message());
    error.with_message(message).with("file", file.to_string())
}

/// The value at `place`, or else the last one on the way there and the keys that it lacks.
pub(crate) fn nearest<'d, 'p>(document: &'d Document, place: &'p str) -> (Field<'d>, Vec<&'p str>) {
    let mut field = document.root();
    let mut steps = place.split('/').skip(1).peekable();
    while let Some(inner) = steps.peek().and_then(|step| inside(&field, step)) {
        field = inner;
        steps.next();
    }
    (field, steps.collect())
}

fn inside<'d>(field: &Field<'d>, step: &str) -> Option<Field<'d>> {
    if field.is_list() {
        return field.items().into_iter().nth(step.parse().ok()?);
    }
    let wanted = step.replace("~1", "/").replace("~0", "~");
    let mut entries = field.entries().ok()?.into_iter();
    entries.find_map(|(key, value)| (key == wanted).then_some(value))
}

/// The place of `key` in the object at `place`.
pub(crate) fn place_of(place: &str, key: &str) -> String {
    format!("{place}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// "; did you mean …?" if `word` looks like a slip for one of `known`, and otherwise nothing.
pub(crate) fn suggestion<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    const MOST_EDITS: usize = 2;
    let word = word.to_lowercase();
    let near = known
        .into_iter()
        .filter(|it| it.len().abs_diff(word.len()) <= MOST_EDITS && it.len() <= 256)
        .map(|it| (strsim::osa_distance(&word, &it.to_lowercase()), it))
        .filter(|(edits, it)| *edits <= MOST_EDITS.min(it.len() / 3));
    near.min()
        .map(|(_, meant)| format!("; did you mean `{meant}`?"))
        .unwrap_or_default()
}
