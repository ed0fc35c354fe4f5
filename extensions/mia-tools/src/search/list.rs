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

const MAX_ENTRIES: usize = 500;

/// The `list` tool: the entries of one folder, honouring `.gitignore`.
pub fn list() -> Arc<dyn Tool> {
    builtin::<List>(ToolSpec::of::<List>("list", "List a folder.").read_only())
}

#[derive(Deserialize, JsonSchema)]
struct List {
    path: Option<String>,
}

impl Call for List {
    fn needs(&self, cx: &Context) -> Result<Vec<Request>> {
        let tree = Tree::new(cx, self.path.as_deref());
        let folder = &tree.root.path;
        let subject = match folder
            .strip_prefix(cx.workspace().root())
            .unwrap_or(folder)
            .to_string_lossy()
        {
            subject if subject.is_empty() => ".".into(),
            subject => subject,
        };
        Ok(tree.needs_for_names(Request::new("list", subject)))
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        search(cx, move |cx| {
            let mut findings = Findings::up_to(MAX_ENTRIES);
            let tree = Tree::new(cx, self.path.as_deref()).top_level();
            tree.each_entry(&mut findings, |place, kind, findings| {
                let mark = if kind.is_dir() { "/" } else { "" };
                findings.add(format!("{}{mark}", one_line(&place.name)));
            })?;
            Ok(findings.report("The folder is empty."))
        })
        .await
    }
}
