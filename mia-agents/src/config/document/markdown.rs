//! Finds a Markdown file's frontmatter. Settings that went unseen would leave an agent
//! unrestricted, so anything that looks like misplaced frontmatter is an error.

use mia_errors::Result;

use super::{Node, Reading, same_key, yaml};

pub(super) fn parse<'t>(reading: &mut Reading, text: &'t str) -> Result<(Node, &'t str)> {
    let content = text.trim_start();
    let opening_line = text[..text.len() - content.len()].matches('\n').count() + 1;
    let (opening, rest) = content.split_once('\n').unwrap_or((content, ""));
    if !opens(opening) {
        return match stray_setting(text) {
            Some(line) => Err(reading.failure(line, 1, NOT_AT_THE_TOP)),
            None => Ok((reading.object(Vec::new(), 1), text)),
        };
    }
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) || line.trim_end() == "..." {
            let node = yaml::parse(reading, &rest[..length], opening_line)?;
            return Ok((node, &rest[length + line.len()..]));
        }
        length += line.len();
    }
    Err(reading.failure(opening_line, 1, "the frontmatter has no closing `---` line"))
}

const NOT_AT_THE_TOP: &str = "this looks like a setting, but is not in frontmatter: \
settings are YAML between two `---` lines at the very top of the file";

fn is_fence(line: &str) -> bool {
    let line = line.trim_end();
    line.len() >= 3 && line.bytes().all(|byte| byte == b'-')
}

fn opens(line: &str) -> bool {
    let language = line.trim_start_matches('-').trim();
    line.starts_with("---")
        && (["", "yaml", "yml", "json"].contains(&language) || language.starts_with('#'))
}

/// The line of a `permission` or `tools` key in a block of settings near the top.
fn stray_setting(text: &str) -> Option<usize> {
    const NEAR_THE_TOP: usize = 8;
    let key = |line: &str, keys: &[&str]| {
        let key = line.split([':', '=', ']', '.']).next().unwrap_or_default();
        key.len() < line.len() && keys.contains(&key.trim_start_matches('[').trim_end())
    };
    let restricts = |line: &str| key(line, &["permission", "permissions", "tools"]);
    let lines = || {
        text.lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
    };
    let starts_settings =
        |line: &str| restricts(line) || key(line, &["description", "mode", "model", "name"]);
    let start = lines()
        .take(NEAR_THE_TOP)
        .position(|(line, _)| starts_settings(line))?;
    let mut block = lines().skip(start).take_while(|(line, _)| !is_fence(line));
    block
        .find(|(line, _)| restricts(line))
        .map(|(_, number)| number)
}

/// The `name` in frontmatter that does not parse, so that the right agent is withdrawn.
pub(crate) fn declared_name(text: &str) -> Option<&str> {
    let lines = text.trim_start().lines().skip(1);
    let mut entries = lines
        .take_while(|line| !is_fence(line))
        .filter_map(|line| line.split_once(':'));
    let (_, name) = entries.find(|(key, _)| !key.starts_with(' ') && same_key(key, "name"))?;
    Some(name.trim().trim_matches(['"', '\''])).filter(|name| !name.is_empty())
}
