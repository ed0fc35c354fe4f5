use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput};
use mia_errors::{NamedError, Result};

use super::repair::{is_pasted, repair};
use super::{Kind, MAX_DEPTH, MAX_FILE_BYTES, Node, Reading};

/// What a node costs in memory beyond its text, roughly.
const NODE_BYTES: usize = 64;

/// Parses `text`, which starts after line `lines_before` of its file.
pub(super) fn parse(reading: &mut Reading, text: &str, lines_before: usize) -> Result<Node> {
    let mut result = match is_pasted(text) {
        true => Builder::run(reading, &repair(text, 4), lines_before),
        false => Builder::run(reading, text, lines_before),
    };
    // A tab is most often four columns, but two where it continues a list's item.
    for tab_width in [4, 2] {
        if result.is_ok() || tab_width == 2 && !text.contains('\t') {
            break;
        }
        reading.warnings.clear();
        result = Builder::run(reading, &repair(text, tab_width), lines_before);
    }
    result
}

struct Builder<'r, 't> {
    reading: &'r mut Reading,
    events: Parser<'t, StrInput<'t>>,
    lines_before: usize,
    anchors: HashMap<usize, Node>,
    /// How many more bytes anchors and aliases may copy.
    budget: usize,
}

impl<'r, 't> Builder<'r, 't> {
    fn run(reading: &'r mut Reading, text: &'t str, lines_before: usize) -> Result<Node> {
        let mut builder = Self {
            reading,
            events: Parser::new_from_str(text),
            lines_before,
            anchors: HashMap::new(),
            budget: MAX_FILE_BYTES,
        };
        let mut top = None;
        while let Some((event, at)) = builder.next()? {
            let node = builder.value(event, at, 0)?;
            if !node.is_unset() && top.replace(node).is_some() {
                let cause = "a second YAML document starts here: remove the `---` above it";
                return Err(builder.failure(at, cause));
            }
        }
        Ok(top.unwrap_or_else(|| builder.reading.object(Vec::new(), 1)))
    }

    /// The start of the next value, or `None` at the end of the collection or of the text.
    fn next(&mut self) -> Result<Option<(Event<'t>, Marker)>> {
        while let Some(next) = self.events.next() {
            let (event, span) =
                next.map_err(|error| self.failure(*error.marker(), &error.info()))?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ if event.is_node() => return Ok(Some((event, span.start))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn failure(&self, at: Marker, cause: &str) -> NamedError {
        (self.reading).failure(self.lines_before + at.line(), at.col() + 1, cause)
    }

    fn value(&mut self, event: Event<'t>, at: Marker, depth: usize) -> Result<Node> {
        let line = self.lines_before + at.line();
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar { tag: Some(tag), .. } if tag.is_custom() => {
                let cause = "text that starts with `!` needs quotes";
                return Err(self.failure(at, cause));
            }
            Event::Scalar { value, style, .. } => self.reading.node(scalar(&value, style), line),
            Event::Alias { anchor_id, .. } => {
                let Some(node) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(self.failure(at, "this alias stands inside its own anchor"));
                };
                self.charge(&node, at, depth)?;
                node
            }
            _ if depth == MAX_DEPTH => return Err(self.reading.too_deep(line, at.col() + 1)),
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some((event, at)) = self.next()? {
                    items.push(self.value(event, at, depth + 1)?);
                }
                self.reading.node(Kind::List(items), line)
            }
            Event::MappingStart { .. } => {
                let entries = self.entries(depth + 1)?;
                self.reading.object(entries, line)
            }
            _ => return Err(self.failure(at, "a value was expected")),
        };
        if let Some(anchor) = anchor {
            self.charge(&node, at, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<(String, Node)>> {
        let (mut inherited, mut own) = (Vec::new(), Vec::new());
        while let Some((event, at)) = self.next()? {
            let key = match self.value(event, at, depth)?.kind {
                Kind::Text(key) | Kind::Number(key) => key,
                Kind::Bool(flag) => flag.to_string(),
                _ => return Err(self.failure(at, "a key must be text: put it in quotes")),
            };
            let Some((event, value_at)) = self.next()? else {
                return Err(self.failure(at, "this key has no value"));
            };
            let node = self.value(event, value_at, depth)?;
            let line = self.lines_before + at.line();
            match (key.as_str(), node.kind) {
                ("<<", Kind::Map(entries)) => inherited.extend(entries),
                ("<<", Kind::List(parents)) => {
                    for parent in parents {
                        let Kind::Map(entries) = parent.kind else {
                            return Err(self.failure(at, "`<<` merges only mappings"));
                        };
                        inherited.extend(entries);
                    }
                }
                (_, kind) => own.push((key, self.reading.node(kind, line))),
            }
        }
        Ok(inherit(inherited, own))
    }

    /// Counts a copy of `node` against the budget, so that aliases cannot multiply a document.
    fn charge(&mut self, node: &Node, at: Marker, depth: usize) -> Result<()> {
        let mut cost = NODE_BYTES;
        match &node.kind {
            Kind::Text(text) | Kind::Number(text) => cost += text.len(),
            Kind::List(_) | Kind::Map(_) if depth >= MAX_DEPTH => {
                return Err((self.reading).too_deep(self.lines_before + at.line(), at.col() + 1));
            }
            Kind::List(items) => {
                for item in items {
                    self.charge(item, at, depth + 1)?;
                }
            }
            Kind::Map(entries) => {
                for (key, value) in entries {
                    cost += key.len();
                    self.charge(value, at, depth + 1)?;
                }
            }
            _ => {}
        }
        let left = self.budget.checked_sub(cost);
        self.budget = left.ok_or_else(|| self.failure(at, "aliases expand to more than 4 MiB"))?;
        Ok(())
    }
}

/// Applies `<<`: inherited keys come first, and the mapping's own values replace theirs in place.
fn inherit(inherited: Vec<(String, Node)>, own: Vec<(String, Node)>) -> Vec<(String, Node)> {
    if inherited.is_empty() {
        return own;
    }
    let mut seen = HashSet::new();
    let inherited = inherited
        .into_iter()
        .filter(|(key, _)| seen.insert(key.clone()));
    super::node::combine(inherited.chain(own).collect(), |_, old, new| *old = new)
}

fn scalar(text: &str, style: ScalarStyle) -> Kind {
    match text {
        _ if !matches!(style, ScalarStyle::Plain { .. }) => Kind::Text(text.to_owned()),
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" => Kind::Bool(true),
        "false" | "False" | "FALSE" => Kind::Bool(false),
        _ if text.parse::<serde_json::Number>().is_ok() => Kind::Number(text.to_owned()),
        _ => Kind::Text(text.to_owned()),
    }
}
