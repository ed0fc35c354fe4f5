use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, Language, Pattern};
use ast_grep_language::SupportLang::{self, Go, JavaScript, Python, Rust, Tsx, TypeScript};
use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use mia_runtime::text::{decode, one_line};
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::Findings;
use super::tree::{Tree, search};
use crate::builtin::{Call, builtin, excerpt, invalid};
use crate::files::open;

const NAME: &str = "ast_grep_search";
const MAX_MATCHES: usize = 100;
const MAX_SHOWN_BYTES: usize = 400;
/// A syntax tree takes up to a few hundred times the memory of its source.
const MAX_FILE_BYTES: usize = 512 << 10;
/// Patterns are compiled and matched recursively, so their length bounds the stack.
const MAX_PATTERN_BYTES: usize = 2000;
const STACK_BYTES: usize = 64 << 20;

/// The `ast_grep_search` tool: finds code by its syntax, in the files that the agent may read.
///
/// It knows Rust, TypeScript, JavaScript, Python and Go.
pub fn ast_grep_search() -> Arc<dyn Tool> {
    let description =
        "Find code by its syntax. In the pattern, $A stands for one node and $$$ for any number.";
    builtin::<AstSearch>(ToolSpec::of::<AstSearch>(NAME, description).read_only())
}

#[derive(Deserialize, JsonSchema)]
struct AstSearch {
    pattern: String,
    /// rust, typescript, javascript, python or go
    #[serde(alias = "lang")]
    language: String,
    path: Option<String>,
}

impl Call for AstSearch {
    fn needs(&self, cx: &Context) -> Result<Vec<Request>> {
        Ok(
            Tree::new(cx, self.path.as_deref())
                .needs_for_content(Request::new(NAME, &self.pattern)),
        )
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        search(cx, move |cx| on_large_stack(|| self.search(cx))).await
    }
}

fn on_large_stack(work: impl FnOnce() -> Result<ToolOutput> + Send) -> Result<ToolOutput> {
    let finished = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        thread.ok()?.join().ok()
    });
    finished
        .ok_or_else(|| crate::builtin::failed("the search could not run; try a simpler pattern"))?
}

impl AstSearch {
    fn search(&self, cx: &Context) -> Result<ToolOutput> {
        let patterns = self.patterns()?;
        let mut findings = Findings::up_to(MAX_MATCHES);
        Tree::new(cx, self.path.as_deref()).each_readable_file(
            &mut findings,
            |path| pattern_for(&patterns, path).is_some(),
            |place, findings| {
                let Some((grammar, pattern)) = pattern_for(&patterns, &place.path) else {
                    return Ok(());
                };
                let source = source(&place.path, cx)?;
                if !source.contains(&*pattern.fixed_string()) {
                    return Ok(());
                }
                let syntax =
                    AstGrep::<StrDoc<_>>::try_new(&source, *grammar).map_err(io::Error::other)?;
                for found in syntax.root().find_all(pattern) {
                    let (name, line) = (one_line(&place.name), found.start_pos().line() + 1);
                    findings.add(format!(
                        "{name}:{line}: {}",
                        excerpt(cx, &found.text(), MAX_SHOWN_BYTES)
                    ));
                    if findings.is_full() {
                        break;
                    }
                }
                Ok(())
            },
        )?;
        Ok(findings.report(
            match patterns.iter().all(|(_, pattern)| pattern.has_error()) {
                true => "No matches. The pattern is not complete, valid code.",
                false => "No matches.",
            },
        ))
    }

    fn patterns(&self) -> Result<Vec<(SupportLang, Pattern)>> {
        let grammars: &[SupportLang] = match self.language.trim().parse() {
            Ok(Rust) => &[Rust],
            Ok(TypeScript | Tsx) => &[TypeScript, Tsx],
            Ok(JavaScript) => &[JavaScript],
            Ok(Python) => &[Python],
            Ok(Go) => &[Go],
            _ => {
                return Err(invalid(
                    "language must be rust, typescript, javascript, python or go",
                ));
            }
        };
        if self.pattern.len() > MAX_PATTERN_BYTES {
            return Err(invalid(format!(
                "the pattern is over {MAX_PATTERN_BYTES} bytes"
            )));
        }
        let compiled = grammars
            .iter()
            .filter_map(|&grammar| Some((grammar, self.compile(grammar)?)));
        let patterns: Vec<_> = compiled.collect();
        match patterns.is_empty() {
            true => Err(invalid(
                "the pattern must be one piece of code, such as name($$$)",
            )),
            false => Ok(patterns),
        }
    }

    /// At the top of a Go file, `a.b(c)` reads as a conversion, so a call is parsed inside a function.
    fn compile(&self, grammar: SupportLang) -> Option<Pattern> {
        let code = self.pattern.trim();
        let is_name = |name: &str| {
            name.chars()
                .all(|c| c.is_alphanumeric() || "_.$".contains(c))
        };
        let is_call =
            code.ends_with(')') && code.split_once('(').is_some_and(|(name, _)| is_name(name));
        let as_call = || {
            Pattern::contextual(
                &format!("func f() {{ {code} }}"),
                "call_expression",
                grammar,
            )
            .ok()
        };
        (grammar == Go && is_call)
            .then(as_call)
            .flatten()
            .or_else(|| Pattern::try_new(code, grammar).ok())
    }
}

fn pattern_for<'a>(
    patterns: &'a [(SupportLang, Pattern)],
    path: &Path,
) -> Option<&'a (SupportLang, Pattern)> {
    let grammar = SupportLang::from_path(path)?;
    patterns
        .iter()
        .find(|(of_pattern, _)| *of_pattern == grammar)
}

/// Secrets go before parsing, since a match could hold part of one.
fn source(path: &Path, cx: &Context) -> io::Result<String> {
    let mut bytes = Vec::new();
    if open(path)?
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?
        > MAX_FILE_BYTES
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let text = decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    Ok(cx
        .agents()
        .log()
        .secrets()
        .redact(&text)
        .replace("\r\n", "\n"))
}
