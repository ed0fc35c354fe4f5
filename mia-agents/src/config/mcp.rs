//! The `mcp` key.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mia_errors::Result;
use mia_runtime::Secret;

use super::Field;
use super::pass::Pass;
use super::provider::{milliseconds, secret_in, secret_pairs, web_address};
use super::settings::optional;

/// An MCP server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpServer {
    /// Its key in the config. Its tools are called `name_tool`.
    pub name: String,
    /// How it is reached.
    pub transport: McpTransport,
    /// How long a request may take.
    pub timeout: Option<Duration>,
}

impl McpServer {
    /// A server with no time limit of its own.
    pub fn new(name: impl Into<String>, transport: McpTransport) -> Self {
        Self {
            name: name.into(),
            transport,
            timeout: None,
        }
    }

    /// The values of those variables and headers whose names suggest a key or a password.
    pub fn secrets(&self) -> Vec<Secret> {
        let (McpTransport::Local {
            environment: pairs, ..
        }
        | McpTransport::Remote { headers: pairs, .. }) = &self.transport;
        let pairs = pairs.iter();
        pairs
            .filter_map(|(name, value)| secret_in(name, value.expose()))
            .collect()
    }
}

/// How an MCP server is reached.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum McpTransport {
    /// A program that speaks on its standard input and output.
    Local {
        /// The program and its arguments. Never empty.
        command: Vec<String>,
        /// Variables to add to its environment.
        environment: Vec<(String, Secret)>,
        /// Where it runs: the project's root, unless the config says otherwise.
        cwd: PathBuf,
    },
    /// A server that speaks streamable HTTP.
    Remote {
        /// Its address.
        url: String,
        /// Headers for every request.
        headers: Vec<(String, Secret)>,
    },
}

// Arguments and addresses may hold keys.
impl fmt::Debug for McpTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local { command, .. } => f
                .debug_struct("Local")
                .field("program", &command.first())
                .finish_non_exhaustive(),
            Self::Remote { .. } => f.debug_struct("Remote").finish_non_exhaustive(),
        }
    }
}

/// The enabled servers. An invalid one is left out, with a warning.
pub(super) fn servers(pass: &mut Pass<'_>, merged: &Field<'_>) -> Vec<McpServer> {
    let entries = optional(pass, merged, "mcp", Field::entries).unwrap_or_default();
    let read = |(name, entry): (&str, Field<'_>)| {
        let server = server(pass, name, &entry);
        pass.or_warn(server).flatten()
    };
    entries.into_iter().filter_map(read).collect()
}

pub(super) fn is_enabled(entry: &Field<'_>) -> Result<bool> {
    let flag = |key| entry.get(key).map(|it| it.flag()).transpose();
    Ok(flag("enabled")?.unwrap_or(true)
        && !flag("disabled")?.unwrap_or(false)
        && entry.flag() != Ok(false))
}

fn server(pass: &mut Pass<'_>, name: &str, entry: &Field<'_>) -> Result<Option<McpServer>> {
    if entry.node.is_unset() || !is_enabled(entry)? {
        return Ok(None);
    }
    let is_local = entry
        .get("type")
        .is_some_and(|it| matches!(it.text(), Ok("local" | "stdio")));
    let transport = match (entry.get("command"), entry.get("url")) {
        (Some(command), url) if is_local || url.is_none() => local(pass, entry, &command)?,
        (_, Some(url)) => McpTransport::Remote {
            url: web_address(&url)?.to_owned(),
            headers: secret_pairs(pass, entry.get("headers"))?,
        },
        _ => return Err(entry.invalid("a server with a `command` or a `url`")),
    };
    Ok(Some(McpServer {
        timeout: optional(pass, entry, "timeout", milliseconds).flatten(),
        ..McpServer::new(name, transport)
    }))
}

fn local(pass: &mut Pass<'_>, entry: &Field<'_>, command: &Field<'_>) -> Result<McpTransport> {
    const A_COMMAND: &str = "a list of a program and its arguments";
    let mut words = command.texts()?;
    match (entry.get("args"), words.as_slice()) {
        (Some(arguments), _) => words.extend(arguments.texts()?),
        (None, [line]) if !command.is_list() && !line.contains(['"', '\'', '\\']) => {
            words = line.split_whitespace().collect();
        }
        _ => {}
    }
    if words.first().is_none_or(|program| program.is_empty()) {
        return Err(command.invalid(A_COMMAND));
    }
    let cwd = entry.get("cwd").map(|cwd| cwd.text()).transpose()?;
    Ok(McpTransport::Local {
        command: words.into_iter().map(str::to_owned).collect(),
        environment: secret_pairs(pass, entry.get_any(&["environment", "env"]))?,
        cwd: pass.locate(Path::new(""), cwd.unwrap_or_default()),
    })
}
