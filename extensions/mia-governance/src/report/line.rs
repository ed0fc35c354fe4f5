//! A shell line as its commands, and what its operators do to their exit codes.

#[derive(Default)]
pub(super) struct SimpleCommand {
    pub words: Vec<String>,
    /// The operator after it.
    pub joint: &'static str,
}

/// Whether the first of `commands` can fail while the line succeeds.
pub(super) fn hides_exit_code(commands: &[SimpleCommand], line: &str) -> bool {
    let (stops_at_errors, has_pipefail) = (line.starts_with("set -e"), line.contains("o pipefail"));
    // `set -e` passes over a failure on the left of `&&`.
    let stops_at_errors = stops_at_errors && commands.first().is_none_or(|it| it.joint != "&&");
    let last = commands.len().saturating_sub(1);
    let hides = |(index, command): (usize, &SimpleCommand)| match command.joint {
        "|" => !has_pipefail,
        ";" => index < last && !stops_at_errors,
        "||" | "&" => true,
        _ => false,
    };
    commands.iter().enumerate().any(hides)
}

/// Splits a line at its operators, as far as the text of a here-document.
pub(super) fn split(line: &str) -> Vec<SimpleCommand> {
    let (mut commands, mut command, mut word) =
        (Vec::new(), SimpleCommand::default(), String::new());
    let (mut quote, mut has_document) = (None, false);
    let mut characters = line.chars().chain(['\n']).peekable();
    while let Some(character) = characters.next() {
        let joint = match (quote, character) {
            (Some(open), _) if open == character => {
                quote = None;
                continue;
            }
            (None | Some('"'), '\\') => {
                word.extend(characters.next().filter(|it| *it != '\n'));
                continue;
            }
            (None, '"' | '\'') => {
                quote = Some(character);
                continue;
            }
            (None, '&') if characters.next_if_eq(&'&').is_some() => "&&",
            (None, '&') if !word.ends_with('>') && characters.peek() != Some(&'>') => "&",
            (None, '|') if characters.next_if_eq(&'|').is_some() => "||",
            (None, '|') => "|",
            (None, ';' | '\n') => ";",
            (None, ' ' | '\t' | '(' | ')') => "",
            _ => {
                word.push(character);
                has_document |= quote.is_none() && word.ends_with("<<");
                continue;
            }
        };
        if !word.is_empty() {
            command.words.push(std::mem::take(&mut word));
        }
        if !joint.is_empty() && !command.words.is_empty() {
            command.joint = joint;
            commands.push(std::mem::take(&mut command));
        }
        if has_document && character == '\n' {
            break;
        }
    }
    commands
}
