//! The line editor's keys and history.

use std::path::Path;

use mia_core::Config;
use mia_core::config::StoreConfig;
use reedline::{
    ColumnarMenu, Emacs, FileBackedHistory, Highlighter, KeyCode, KeyModifiers, MenuBuilder,
    Reedline, ReedlineEvent, ReedlineMenu, StyledText, ValidationResult, Validator,
    default_emacs_keybindings,
};
use sha2::{Digest, Sha256};

use super::desk::{Desk, Tab};
use crate::private_file;
use crate::terminal::editor_command;

const MOST_LINES_REMEMBERED: usize = 2000;

/// `scratch` is a private folder, for a request that is being written in another program.
pub(super) fn line_editor(desk: &Desk, config: &Config, scratch: Option<&Path>) -> Reedline {
    let mut keys = default_emacs_keybindings();
    let mut editor = Reedline::create();
    for (name, modifiers, key) in [
        ("next", KeyModifiers::NONE, KeyCode::Tab),
        ("previous", KeyModifiers::SHIFT, KeyCode::BackTab),
    ] {
        keys.add_binding(modifiers, key, ReedlineEvent::Menu(name.to_owned()));
        editor = editor.with_menu(ReedlineMenu::WithCompleter {
            menu: Box::new(ColumnarMenu::default().with_name(name)),
            completer: Box::new(Tab {
                desk: desk.clone(),
                is_forward: key == KeyCode::Tab,
            }),
        });
    }
    if let Some(history) = history(config) {
        editor = editor.with_history(Box::new(history));
    }
    if let Some(scratch) = scratch {
        editor = editor.with_buffer_editor(editor_command(), scratch.join("request.md"));
    }
    editor
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_quick_completions(true)
        .with_status_line(Box::new(desk.clone()))
        .with_highlighter(Box::new(AsTyped))
        .with_validator(Box::new(AsTyped))
        .with_history_exclusion_prefix(Some(" ".to_owned()))
        .with_ansi_colors(console::colors_enabled_stderr())
        .use_bracketed_paste(true)
}

/// Each project has its own. Without a file, it lasts as long as the chat.
fn history(config: &Config) -> Option<FileBackedHistory> {
    // Whoever keeps sessions off the disk wants their lines kept off it too.
    if *config.store() == StoreConfig::Memory {
        return None;
    }
    let folder = config.data_folder()?.join("history");
    let path = folder.join(history_name(config.root()));
    private_file::open(&path).ok()?;
    FileBackedHistory::with_file(MOST_LINES_REMEMBERED, path).ok()
}

/// It is stored, so it must stay the same in every later build.
fn history_name(root: &Path) -> String {
    let digest = Sha256::digest(root.to_string_lossy().as_bytes());
    let start = digest.iter().take(8);
    start.map(|byte| format!("{byte:02x}")).collect()
}

struct AsTyped;

impl Highlighter for AsTyped {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        let mut text = StyledText::new();
        text.push((Default::default(), line.to_owned()));
        text
    }
}

impl Validator for AsTyped {
    fn validate(&self, line: &str) -> ValidationResult {
        if line.ends_with('\\') {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Complete
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Path, history_name};

    #[test]
    fn the_history_is_named_by_the_sha_256_of_the_projects_path() {
        let name = history_name(Path::new("/home/me/project"));
        assert_eq!(name, "225df3094012a213");
    }
}
