//! Fills in `{env:NAME}` and `{file:path}`. It works on parsed values, so a quote in a
//! variable stays text, a comment is never looked at, and nothing is expanded twice.

use std::mem;

use mia_runtime::Secret;

use super::Field;
use super::document::{Kind, Node, shortened};
use super::keys::looks_secret;
use super::pass::{Access, Pass, READS_A_FILE, Use};

const ENV: &str = "{env:";
const FILE: &str = "{file:";

pub(super) fn substitute(pass: &mut Pass<'_>, node: &mut Node, from_project: bool) {
    let path = String::new();
    Filler {
        pass,
        from_project,
        path,
    }
    .visit(node);
}

struct Filler<'p, 'a> {
    pass: &'p mut Pass<'a>,
    from_project: bool,
    /// The way to the value in hand.
    path: String,
}

#[derive(Default)]
struct Filled {
    text: String,
    /// What the project may not do, if it tried.
    withheld: Option<&'static str>,
}

fn has_placeholder(text: &str) -> bool {
    text.contains(ENV) || text.contains(FILE)
}

impl Filler<'_, '_> {
    fn visit(&mut self, node: &mut Node) {
        match &mut node.kind {
            Kind::Text(text) if has_placeholder(text) => {
                let written = mem::take(text);
                node.kind = self.fill(&written, node);
                node.written = Some(written.into());
            }
            Kind::List(items) => items.iter_mut().for_each(|item| self.visit(item)),
            Kind::Map(entries) => {
                for (key, value) in entries {
                    self.visit_entry(key, value);
                }
            }
            _ => {}
        }
    }

    fn visit_entry(&mut self, key: &mut String, value: &mut Node) {
        let length = self.path.len();
        self.path
            .extend([if length == 0 { "" } else { "." }, shortened(key)]);
        self.visit(value);
        if has_placeholder(key) {
            match self.fill(key, value) {
                Kind::Text(filled) => *key = filled,
                Kind::Withheld => {}
                broken => value.kind = broken,
            }
        }
        self.path.truncate(length);
    }

    fn fill(&mut self, written: &str, node: &Node) -> Kind {
        match self.expand(written, node) {
            Err(cause) => Kind::Broken(cause),
            Ok(Filled {
                text,
                withheld: None,
            }) => Kind::Text(text),
            Ok(Filled {
                text,
                withheld: Some(what),
            }) => {
                if self.pass.access == Access::Untrusted && super::keys::is_used_in_part(&self.path)
                {
                    let field = Field::root(node).child(&self.path, node);
                    self.pass.hold(&field, what);
                }
                if text.is_empty() {
                    Kind::Withheld
                } else {
                    Kind::Text(text)
                }
            }
        }
    }

    fn expand(&mut self, written: &str, node: &Node) -> Result<Filled, String> {
        let mut filled = Filled::default();
        let mut rest = written;
        while let Some(start) = rest.find('{') {
            filled.text.push_str(&rest[..start]);
            rest = &rest[start..];
            let Some(opening) = [ENV, FILE].into_iter().find(|one| rest.starts_with(one)) else {
                filled.text.push('{');
                rest = &rest[1..];
                continue;
            };
            let Some((argument, after)) = split_argument(&rest[opening.len()..]) else {
                break;
            };
            match opening {
                ENV => self.variable(argument, &mut filled)?,
                _ => self.file(argument, node, &mut filled)?,
            }
            rest = after;
        }
        filled.text.push_str(rest);
        Ok(filled)
    }

    fn variable(&mut self, name: &str, filled: &mut Filled) -> Result<(), String> {
        if self.from_project && self.pass.access != Access::Trusted {
            filled.withheld = Some("read an environment variable");
        } else if let Some(value) = self.pass.environment.get(name.trim()) {
            if !self.pass.afford(value.len()) {
                return Err("the config pulls in more than 64 MiB".into());
            }
            filled.text.push_str(value);
            if self.holds_secret() || looks_secret(name) {
                self.pass.secrets.push(Secret::new(value.as_str()));
            }
            if self.holds_secret() && self.path.to_ascii_lowercase().starts_with("provider") {
                self.pass.secret_variables.insert(name.trim().to_owned());
            }
        }
        Ok(())
    }

    fn file(&mut self, argument: &str, node: &Node, filled: &mut Filled) -> Result<(), String> {
        // The real name is worked out even without trust, so that the fingerprint covers the file.
        let name = self.with_variables(argument);
        let path = self.pass.locate(Field::root(node).folder(), name.trim());
        let text = self.pass.pull(&path, self.from_project, Use::Settings);
        if argument.contains(ENV) && self.from_project && self.pass.access != Access::Trusted {
            filled.withheld = Some("read an environment variable");
            return Ok(());
        }
        match text.map_err(|error| error.message().to_owned())? {
            Some(text) => {
                filled.text.push_str(text.trim());
                if self.holds_secret() {
                    self.pass.secrets.push(Secret::new(text.trim()));
                }
            }
            None => filled.withheld = Some(READS_A_FILE),
        }
        Ok(())
    }

    fn with_variables(&self, text: &str) -> String {
        const LONGEST_PATH: usize = 8192;
        let mut pieces = text.split(ENV);
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for (name, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
            let value = self.pass.environment.get(name.trim());
            expanded.extend([value.map_or("", String::as_str), rest]);
            if expanded.len() > LONGEST_PATH {
                break;
            }
        }
        expanded
    }

    fn holds_secret(&self) -> bool {
        self.path.rsplit('.').next().is_some_and(looks_secret)
    }
}

/// Splits at the brace that closes a placeholder, past any placeholder inside it.
fn split_argument(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    for (at, brace) in text.match_indices(['{', '}']) {
        match brace {
            "{" => depth += 1,
            _ if depth == 0 => return Some((&text[..at], &text[at + 1..])),
            _ => depth -= 1,
        }
    }
    None
}
