//! The terminal's modes: as they were found, and as a chat has them between its prompts.

use std::fs::File;
use std::io::Write;

const MARK_PASTES: &str = "\x1b[?2004h";
const LEAVE_PASTES_UNMARKED: &str = "\x1b[?2004l";

/// A terminal, and the modes in which it was found. Dropping this puts them back.
#[derive(Debug)]
pub(super) struct Modes {
    terminal: File,
    #[cfg(unix)]
    found: rustix::termios::Termios,
}

impl Modes {
    /// Keys are kept for the next prompt instead of being echoed into the output, and a paste stays
    /// in one piece. Ctrl-C is still a signal.
    pub(super) fn keep_keys(&self) {
        #[cfg(unix)]
        {
            use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcsetattr};
            let mut modes = self.found.clone();
            modes.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
            let _ = tcsetattr(&self.terminal, OptionalActions::Now, &modes);
        }
        let _ = (&self.terminal).write_all(MARK_PASTES.as_bytes());
    }

    pub(super) fn restore(&self) {
        #[cfg(unix)]
        let _ = rustix::termios::tcsetattr(
            &self.terminal,
            rustix::termios::OptionalActions::Now,
            &self.found,
        );
        let _ = (&self.terminal).write_all(LEAVE_PASTES_UNMARKED.as_bytes());
    }

    /// Those of the terminal that stderr is.
    #[cfg(unix)]
    pub(super) fn found() -> Option<Self> {
        use std::os::fd::AsFd;
        let terminal = File::from(std::io::stderr().as_fd().try_clone_to_owned().ok()?);
        let found = rustix::termios::tcgetattr(&terminal).ok()?;
        Some(Self { terminal, found })
    }

    /// Elsewhere the line editor alone changes modes, and puts them back.
    #[cfg(not(unix))]
    pub(super) fn found() -> Option<Self> {
        None
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        self.restore();
    }
}
