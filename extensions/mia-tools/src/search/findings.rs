//! The lines that a search found, up to a limit, and what it had to leave out.

use mia_agents::ToolOutput;

use crate::builtin::count;

pub(super) struct Findings {
    lines: Vec<String>,
    limit: usize,
    has_more: bool,
    /// Files whose content the agent may not read.
    pub(super) withheld: usize,
    /// Files and folders that could not be read to their end.
    pub(super) unreadable: usize,
}

impl Findings {
    pub(super) fn up_to(limit: usize) -> Self {
        Self {
            lines: Vec::new(),
            limit,
            has_more: false,
            withheld: 0,
            unreadable: 0,
        }
    }

    pub(super) fn add(&mut self, line: String) {
        self.has_more = self.lines.len() == self.limit;
        if !self.has_more {
            self.lines.push(line);
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.has_more
    }

    pub(super) fn report(mut self, when_empty: &str) -> ToolOutput {
        let found = self.lines.len();
        if found == 0 {
            self.lines.push(when_empty.to_owned());
        }
        if self.has_more {
            self.lines.push(format!(
                "[Only the first {found} are shown. Narrow the search.]"
            ));
        }
        if self.withheld > 0 {
            self.lines.push(format!(
                "[Left out {} that you may not read.]",
                count(self.withheld, "file")
            ));
        }
        if self.unreadable > 0 {
            self.lines.push(format!(
                "[Could not read {}.]",
                count(self.unreadable, "path")
            ));
        }
        ToolOutput::new(self.lines.join("\n"))
            .with("count", found)
            .with("truncated", self.has_more)
    }
}
