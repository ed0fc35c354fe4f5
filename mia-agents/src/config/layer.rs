//! Reads each place into a document.

use std::path::Path;

use mia_errors::{NamedError, Result};

use super::discover::{Layer, Place};
use super::document::{Kind, Node, declared_name};
use super::pass::Pass;
use super::substitute::substitute;
use super::{Document, Field, keys};

/// Who wrote a layer, which decides how it is read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub from_project: bool,
    pub trusted: bool,
    /// OpenCode's files may use any agent key, and name providers that only OpenCode knows.
    pub opencode: bool,
}

impl Origin {
    pub(super) const HOST: Self = Self {
        from_project: false,
        trusted: true,
        opencode: false,
    };

    pub(super) fn layer(self) -> Layer {
        match (self.from_project, self.opencode) {
            (false, true) => Layer::UserOpenCode,
            (false, false) => Layer::User,
            (true, true) => Layer::ProjectOpenCode,
            (true, false) => Layer::Project,
        }
    }

    pub(super) fn of(layer: Layer, pass: &Pass<'_>) -> Self {
        Self {
            from_project: layer.is_project(),
            trusted: pass.trusts(layer.is_project()),
            opencode: layer.is_opencode(),
        }
    }
}

pub(super) enum Content {
    Settings(Document),
    Agent(MarkdownAgent),
}

pub(super) struct MarkdownAgent {
    pub key: String,
    pub primary: bool,
    pub document: Result<Document, NamedError>,
}

pub(super) struct Loaded {
    pub origin: Origin,
    pub content: Content,
}

impl Loaded {
    /// The top of a JSON layer.
    pub(super) fn settings(&self) -> Option<Field<'_>> {
        match &self.content {
            Content::Settings(document) => Some(document.root()),
            Content::Agent(_) => None,
        }
    }
}

/// `None` for a file that is held back.
pub(super) fn load(pass: &mut Pass<'_>, place: &Place, origin: Origin) -> Result<Option<Loaded>> {
    let variable = |name: &str| pass.environment.get(name).cloned().unwrap_or_default();
    let document = match place {
        Place::File(path) => match pass.read_config(path, origin.from_project)? {
            Some(text) => Document::from_jsonc(&text, path)?,
            None => return Ok(None),
        },
        Place::Content(name) => Document::from_jsonc(&variable(name), format!("${name}"))?,
        Place::Permission(name) => {
            let mut document = Document::from_jsonc(&variable(name), format!("${name}"))?;
            let block = vec![("permission".to_owned(), document.node.clone())];
            document.node = document.node.object_here(block);
            document
        }
        Place::Agent { path, key, primary } => {
            let agent = markdown_agent(pass, path, key, *primary, origin);
            return Ok(agent.map(|agent| Loaded {
                origin,
                content: Content::Agent(agent),
            }));
        }
    };
    settings(pass, document, origin).map(Some)
}

pub(super) fn settings(
    pass: &mut Pass<'_>,
    mut document: Document,
    origin: Origin,
) -> Result<Loaded> {
    substitute(pass, &mut document.node, origin.from_project);
    let root = document.root();
    pass.warnings.extend_from_slice(document.warnings());
    for (key, field) in root.entries()? {
        if super::slips::is_stray_rule(key, &field) {
            let name = mia_errors::names::config::SUSPICIOUS_KEY;
            pass.warnings
                .push(field.error(name, super::slips::STRAY_RULE));
        } else if keys::top_level(key).is_none() {
            pass.warnings.extend(field.near_miss(key, &keys::TOP));
        }
    }
    let content = Content::Settings(document);
    Ok(Loaded { origin, content })
}

fn markdown_agent(
    pass: &mut Pass<'_>,
    path: &Path,
    key: &str,
    primary: bool,
    origin: Origin,
) -> Option<MarkdownAgent> {
    let text = pass.read_config(path, origin.from_project).transpose()?;
    let document = text
        .clone()
        .and_then(|text| Document::from_markdown(&text, path));
    let name = match &document {
        Ok(document) => {
            pass.warnings.extend_from_slice(document.warnings());
            document
                .root()
                .get("name")
                .and_then(|name| name.text().ok())
        }
        Err(_) => text.as_deref().ok().and_then(declared_name),
    };
    // In mia's own folders, a name that cannot be a key is only shown.
    let is_key =
        |name: &&str| !name.is_empty() && (origin.opencode || super::draft::is_plain_key(name));
    let key = name.map(str::trim).filter(is_key).unwrap_or(key).to_owned();
    Some(MarkdownAgent {
        key,
        primary,
        document,
    })
}

/// A layer's values that merge across layers, in one spelling. Agents and rules do not merge as
/// values do, and are left out.
pub(super) fn mergeable(root: &Field<'_>) -> Node {
    let entries = root
        .entries()
        .unwrap_or_default()
        .into_iter()
        .filter_map(|(key, field)| {
            let key = keys::top_level(key).unwrap_or(key);
            let node = match key {
                "agent" | "mode" | "permission" | "tools" | "policies" => return None,
                "mcp" => flat_servers(&field),
                "sandbox" if !field.is_object() && !field.node.is_unset() => field
                    .node
                    .object_here(vec![("mode".to_owned(), field.node.clone())]),
                _ => field.node.clone(),
            };
            Some((key.to_owned(), node))
        });
    root.node
        .object_here(Node::merge_repeats(entries.collect()))
}

/// OpenCode 2 lists servers under `mcp.servers`, beside settings for all of them.
pub(super) fn flat_servers(mcp: &Field<'_>) -> Node {
    let Kind::Map(entries) = &mcp.node.kind else {
        return mcp.node.clone();
    };
    let is_server = |node: &Node| {
        let value = Field::root(node).get_any(&["type", "command", "url", "enabled"]);
        value.is_some_and(|value| !value.is_object())
    };
    let servers = entries
        .iter()
        .flat_map(|(name, node)| match (name.as_str(), &node.kind) {
            ("servers", Kind::Map(servers)) if !is_server(node) => servers.clone(),
            ("timeout", _) if !is_server(node) => Vec::new(),
            _ => vec![(name.clone(), node.clone())],
        });
    mcp.node.object_here(Node::merge_repeats(servers.collect()))
}
