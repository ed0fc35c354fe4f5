use std::sync::Arc;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use mia_runtime::text::one_line;
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::Findings;
use super::tree::{Tree, search};
use crate::builtin::{Call, builtin, excerpt, invalid};
use crate::files::open;

const MAX_MATCHES: usize = 100;
const MAX_SHOWN_BYTES: usize = 300;
/// A file with a longer line is searched up to that line, and counted as unreadable.
const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_REGEX_BYTES: usize = 10 << 20;

/// The `grep` tool: searches the files that the agent may read, honouring `.gitignore`.
pub fn grep() -> Arc<dyn Tool> {
    builtin::<Grep>(ToolSpec::of::<Grep>("grep", "Search file contents with a regex.").read_only())
}

#[derive(Deserialize, JsonSchema)]
struct Grep {
    pattern: String,
    path: Option<String>,
    /// Such as *.rs
    #[serde(alias = "glob")]
    include: Option<String>,
}

impl Call for Grep {
    fn needs(&self, cx: &Context) -> Result<Vec<Request>> {
        Ok(Tree::new(cx, self.path.as_deref())
            .needs_for_content(Request::new("grep", &self.pattern)))
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        search(cx, move |cx| self.search(cx)).await
    }
}

impl Grep {
    fn search(&self, cx: &Context) -> Result<ToolOutput> {
        let (matcher, remark) = self.matcher()?;
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        let tree = Tree::new(cx, self.path.as_deref()).matching(self.include.as_deref())?;
        let mut findings = Findings::up_to(MAX_MATCHES);
        tree.each_readable_file(
            &mut findings,
            |_| true,
            |place, findings| {
                let on_match = sinks::Lossy(|number, line| {
                    findings.add(format!(
                        "{}:{number}: {}",
                        one_line(&place.name),
                        around_match(cx, &matcher, line)
                    ));
                    Ok(!findings.is_full())
                });
                searcher.search_reader(&matcher, open(&place.path)?, on_match)
            },
        )?;
        let mut output = findings.report("No matches.");
        output.text += remark;
        Ok(output)
    }

    /// Models often mean `call(` as plain text, and saying so afterwards saves them a step.
    fn matcher(&self) -> Result<(RegexMatcher, &'static str)> {
        let mut builder = RegexMatcherBuilder::new();
        builder
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'));
        builder
            .size_limit(MAX_REGEX_BYTES)
            .dfa_size_limit(MAX_REGEX_BYTES);
        builder
            .build(&self.pattern)
            .map(|matcher| (matcher, ""))
            .or_else(|error| {
                let literal = builder.fixed_strings(true).build(&self.pattern);
                let literal =
                    literal.map_err(|_| invalid(format!("the pattern is not valid: {error}")))?;
                Ok((
                    literal,
                    "\n[The pattern is not a valid one-line regex, so it was taken as plain text.]",
                ))
            })
    }
}

fn around_match(cx: &Context, matcher: &RegexMatcher, line: &str) -> String {
    let line = cx
        .agents()
        .log()
        .secrets()
        .redact(line.trim_end_matches(['\r', '\n']));
    let found = matcher.find(line.as_bytes()).ok().flatten();
    match found.filter(|found| found.end() > MAX_SHOWN_BYTES) {
        Some(found) => {
            let start = line.floor_char_boundary(found.start().saturating_sub(MAX_SHOWN_BYTES / 3));
            let mark = if start > 0 { "[cut] " } else { "" };
            format!("{mark}{}", excerpt(cx, &line[start..], MAX_SHOWN_BYTES))
        }
        None => excerpt(cx, &line, MAX_SHOWN_BYTES),
    }
}
