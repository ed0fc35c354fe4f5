//! The person at the terminal, or the flags that stand in for one, as the approver of calls and plans.

mod calls;
mod plans;

use crate::cli::Flags;
use crate::terminal::Terminal;

#[derive(Clone, Debug)]
pub(crate) struct TerminalApprover {
    terminal: Terminal,
    flags: Flags,
}

impl TerminalApprover {
    pub(crate) fn new(terminal: Terminal, flags: &Flags) -> Self {
        Self {
            terminal,
            flags: flags.clone(),
        }
    }
}
