use std::sync::Arc;

use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use mia_runtime::text::one_line;
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings::Findings;
use super::tree::{Tree, search};
use crate::builtin::{Call, builtin};

const MAX_FILES: usize = 200;

/// The `glob` tool: finds files by name, honouring `.gitignore`.
pub fn glob() -> Arc<dyn Tool> {
    builtin::<Glob>(ToolSpec::of::<Glob>("glob", "Find files by name, such as *.rs.").read_only())
}

#[derive(Deserialize, JsonSchema)]
struct Glob {
    pattern: String,
    path: Option<String>,
}

impl Call for Glob {
    fn needs(&self, cx: &Context) -> Result<Vec<Request>> {
        Ok(
            Tree::new(cx, self.path.as_deref())
                .needs_for_names(Request::new("glob", &self.pattern)),
        )
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        search(cx, move |cx| {
            let tree = Tree::new(cx, self.path.as_deref()).matching(Some(&self.pattern))?;
            let mut findings = Findings::up_to(MAX_FILES);
            tree.each_entry(&mut findings, |place, kind, findings| {
                if !kind.is_dir() {
                    findings.add(one_line(&place.name).into_owned());
                }
            })?;
            Ok(findings.report("No files match."))
        })
        .await
    }
}
