use std::fmt::{self, Display, Formatter};

use mia_runtime::text::one_line;

use super::{CloseReport, Collected, ManualEntry};

impl Display for CloseReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.closed {
            "The work is closed."
        } else {
            "The work is still open."
        })?;
        collected(f, "Changed files", &self.changed_files)?;
        collected(f, "Tests", &self.tests)?;
        collected(f, "Verifications", &self.verifications)?;
        collected(f, "Risks", &self.risks)?;
        section(f, "Manual entries (not checked)", &self.manual)?;
        if self.open.len() + self.reminders.len() > 0 {
            f.write_str("\nChecklist:")?;
        }
        for item in &self.open {
            write!(f, "\n  [ ] {}", one_line(item))?;
        }
        let mut reminders = self.reminders.iter();
        reminders.try_for_each(|item| write!(f, "\n  (optional) {}", one_line(item)))
    }
}

impl Display for ManualEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verification { outcome, text } if text.is_empty() => {
                write!(f, "verification, {outcome}")
            }
            Self::Verification { outcome, text } => write!(f, "verification, {outcome}: {text}"),
            Self::Risk { text } => write!(f, "risk: {text}"),
            Self::Behavior { text } => write!(f, "behavior: {text}"),
        }
    }
}

fn collected(f: &mut Formatter<'_>, title: &str, all: &Collected<impl Display>) -> fmt::Result {
    section(f, title, &all.items)?;
    match all.omitted {
        0 => Ok(()),
        more => write!(f, "\n  and {more} more"),
    }
}

fn section(f: &mut Formatter<'_>, title: &str, items: &[impl Display]) -> fmt::Result {
    write!(
        f,
        "\n{title}:{}",
        if items.is_empty() {
            " none recorded"
        } else {
            ""
        }
    )?;
    let mut items = items.iter();
    items.try_for_each(|item| write!(f, "\n  - {}", one_line(&item.to_string())))
}
