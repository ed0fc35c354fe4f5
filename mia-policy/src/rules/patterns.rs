//! What a rule's pattern means for paths.

use crate::wildcard::Wildcard;
use crate::workspace::{Anchors, is_absolute, with_slash};

/// How subjects are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// Paths inside the project, relative to its root; and all subjects that are not paths.
    Inside,
    /// Paths outside the project, absolute.
    Outside,
}

/// The wildcards that match what `pattern` does in `space`. With `anchors`, it is read as a path.
pub(crate) fn wildcards(pattern: &str, space: Space, anchors: Option<&Anchors>) -> Vec<Wildcard> {
    let Some(anchors) = anchors else {
        return Wildcard::forms(pattern);
    };
    let pattern = anchors.fold(pattern);
    let pattern = match cfg!(windows) {
        true => pattern.replace('\\', "/").into(),
        false => pattern,
    };
    match (absolute(&pattern, anchors), space) {
        (Some(absolute), Space::Outside) => vec![absolute],
        (Some(absolute), Space::Inside) => {
            let root = anchors.fold(anchors.project());
            let mut forms = absolute.after(&with_slash(&root));
            forms.extend(absolute.matches(&root).then(|| Wildcard::literal(".")));
            forms
        }
        (None, _) => {
            let mut forms = Wildcard::forms(&pattern);
            let at_root = pattern
                .strip_prefix("**/")
                .filter(|_| space == Space::Inside);
            forms.extend(at_root.map(Wildcard::new));
            // Seen from a copy, the project's own files are outside. A leading `*` meets them already.
            if let Some(original) = &anchors.original
                && space == Space::Outside
                && !pattern.starts_with('*')
            {
                forms.push(Wildcard::literal(&with_slash(&anchors.fold(original))).then(&pattern));
            }
            forms
        }
    }
}

/// The pattern as an absolute one, if it starts with `/`, `~`, `$HOME`, `./` or `../`.
fn absolute(pattern: &str, anchors: &Anchors) -> Option<Wildcard> {
    let (first, after_first) = pattern.split_once('/').unwrap_or((pattern, ""));
    let (mut base, mut rest) = match first {
        "~" | "$HOME" | "${HOME}" | "$home" | "${home}" => (anchors.home.as_str(), after_first),
        "." | ".." => (anchors.project(), pattern),
        _ if is_absolute(pattern) => return Some(unaliased(pattern, anchors)),
        _ => return None,
    };
    loop {
        let (step, after) = rest.split_once('/').unwrap_or((rest, ""));
        match step {
            "." => {}
            ".." => base = base.rsplit_once('/').map_or(base, |(parent, _)| parent),
            _ => break,
        }
        rest = after;
    }
    let base = anchors.fold(base);
    Some(match rest {
        "" => Wildcard::literal(&base),
        _ => Wildcard::literal(&with_slash(&base)).then(rest),
    })
}

/// An absolute pattern, under the real name of the folder that it starts with.
fn unaliased(pattern: &str, anchors: &Anchors) -> Wildcard {
    let renamed = anchors.aliases.iter().find_map(|(alias, real)| {
        let rest = pattern.strip_prefix(&*anchors.fold(alias))?;
        let is_whole_name = rest.is_empty() || rest.starts_with('/');
        is_whole_name.then(|| Wildcard::literal(&anchors.fold(real)).then(rest))
    });
    renamed.unwrap_or_else(|| Wildcard::new(pattern))
}
