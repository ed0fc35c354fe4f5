//! The steps that `write` and `edit` share: load, check, compute, show, save.

use std::io::{self, ErrorKind};
use std::time::Duration;

use mia_agents::files::{Style, replace};
use mia_agents::{Context, ToolOutput};
use mia_errors::{NamedError, Result};
use mia_policy::Action;
use similar::TextDiff;

use super::disk::{self, MAX_BYTES, Place};
use super::seen::Seen;
use crate::builtin::{blocking, count, excerpt, failed};

const MAX_DIFF_BYTES: usize = 256 << 10;
/// After this long, a correct but larger diff is good enough.
const DIFF_TIME: Duration = Duration::from_secs(1);
const REDACTED: &str = "[redacted]";

/// What a file holds before a change.
pub(super) enum Before {
    Missing,
    Text(String),
    NotText(NamedError),
}

/// A call that gives one file a new text.
pub(super) trait Rewrite: Send + 'static {
    /// Whether the call needs `read` too, and so was allowed or approved to see the file.
    const READS: bool;

    fn path(&self) -> &str;

    fn new_text(&self, place: &Place, before: &Before, style: Style) -> Result<String>;
}

pub(super) async fn apply(rewrite: impl Rewrite, cx: &Context) -> Result<ToolOutput> {
    blocking(cx, move |cx| {
        let place = Place::of(cx, rewrite.path());
        let lock = disk::lock_folder_of(&place.path);
        let change = Change::prepare(&rewrite, place, cx)?;
        change.save(cx)?;
        drop(lock);
        let output = ToolOutput::new(change.summary());
        Ok(output
            .with("path", &change.place.name)
            .with("diff", change.diff(cx)))
    })
    .await
}

pub(super) async fn preview(rewrite: impl Rewrite, cx: &Context) -> Option<String> {
    let diff = blocking(cx, move |cx| {
        let place = Place::of(cx, rewrite.path());
        Ok(Change::prepare(&rewrite, place, cx)?.diff(cx))
    });
    // What is cut would be approved unseen. With no preview, a question shows the whole call.
    diff.await.ok().filter(|it| !it.ends_with(" [cut]"))
}

struct Change {
    place: Place,
    before: Before,
    style: Style,
    after: String,
    /// A diff is stored, so it leaves out what the agent may not read.
    shows_before: bool,
}

impl Change {
    fn prepare<R: Rewrite>(rewrite: &R, place: Place, cx: &Context) -> Result<Self> {
        let (before, style) = load(&place, cx)?;
        let after = rewrite.new_text(&place, &before, style)?;
        let change = Self {
            shows_before: R::READS || may_read(&place, cx),
            place,
            before,
            style,
            after,
        };
        change.refuse_to_lose_a_secret(cx)?;
        Ok(change)
    }

    /// The model read a placeholder where the file has a key, and may be writing that back.
    fn refuse_to_lose_a_secret(&self, cx: &Context) -> Result<()> {
        let placeholders = |text: &str| text.matches(REDACTED).count();
        let before = self.text_before();
        if placeholders(&self.after) > placeholders(before)
            && cx.agents().log().secrets().redact(before) != before
        {
            let name = &self.place.name;
            return Err(failed(format!(
                "{name} holds a secret that you see as {REDACTED}; use edit, and leave that part alone"
            )));
        }
        Ok(())
    }

    fn save(&self, cx: &Context) -> Result<()> {
        let bytes = self.style.encode(&self.after);
        if !self.changes_nothing() {
            replace(&self.place.path, &bytes).map_err(|error| self.place.unwritable(error))?;
        }
        cx.session_state::<Seen>().note(&self.place.path, &bytes);
        Ok(())
    }

    fn changes_nothing(&self) -> bool {
        matches!(&self.before, Before::Text(before) if *before == self.after)
    }

    fn text_before(&self) -> &str {
        match &self.before {
            Before::Text(text) => text,
            Before::Missing | Before::NotText(_) => "",
        }
    }

    fn summary(&self) -> String {
        let (name, lines) = (&self.place.name, count(self.after.lines().count(), "line"));
        match self.before {
            Before::Missing => format!("Created {name} ({lines})."),
            _ if self.changes_nothing() => format!("{name} already has this content."),
            _ => format!("Updated {name} ({lines})."),
        }
    }

    fn diff(&self, cx: &Context) -> String {
        let name = mia_runtime::text::one_line(&self.place.name);
        let old_name = match self.before {
            Before::Missing => "/dev/null",
            _ => &name,
        };
        let before = if self.shows_before {
            self.text_before()
        } else {
            ""
        };
        let secrets = cx.agents().log().secrets();
        let (before, after) = (secrets.redact(before), secrets.redact(&self.after));
        let diff = TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_lines(&*before, &*after);
        excerpt(
            cx,
            &diff.unified_diff().header(old_name, &name).to_string(),
            MAX_DIFF_BYTES,
        )
    }
}

fn may_read(place: &Place, cx: &Context) -> bool {
    let decision = cx.decide(&mia_policy::read(place.path.to_string_lossy()));
    let mut parts = decision
        .parts()
        .iter()
        .filter(|part| part.permission == "read");
    parts.all(|part| part.action == Action::Allow)
}

fn load(place: &Place, cx: &Context) -> Result<(Before, Style)> {
    let bytes = match disk::open(&place.path).and_then(|file| disk::read_start(&file)) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok((Before::Missing, Style::default()));
        }
        Err(error) => return Err(place.unwritable(error)),
    };
    if bytes.len() > MAX_BYTES {
        let cause = format!(
            "it is over {} MiB; change it with a command",
            MAX_BYTES >> 20
        );
        return Err(place.unwritable(io::Error::other(cause)));
    }
    if cx.session_state::<Seen>().has_changed(&place.path, &bytes) {
        let message = format!(
            "{} changed since you read it; read it again first",
            place.name
        );
        return Err(failed(message).with("path", &place.name));
    }
    Ok(match mia_runtime::text::decode(&bytes) {
        Ok(text) => {
            let style = Style::of(&bytes, &text);
            (Before::Text(text), style)
        }
        Err(error) => (Before::NotText(error), Style::default()),
    })
}
