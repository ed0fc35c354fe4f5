//! Images for a model that cannot see: each is saved as a file, which an observer can look at.

mod folder;

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use mia_agents::{
    Agent, Agents, Attachment, Context, Hook, Message, ModelRequest, TurnSetup, async_trait,
};
use mia_errors::Result;
use mia_runtime::StreamId;
use tokio::sync::OnceCell;

use folder::Folder;

const OBSERVERS: [&str; 2] = ["observer", "lazy-observer"];

/// The hook that puts a file's path in place of each image that the model cannot see.
///
/// Only the request changes. The stored history keeps the image, for a later model that can see.
#[derive(Debug, Default)]
pub struct Images {
    swept: OnceCell<()>,
}

impl Images {
    /// The hook. Its first turn sweeps away the images of sessions that no longer exist.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl Hook for Images {
    async fn before_turn(&self, _: &mut TurnSetup, cx: &Context) -> Result<()> {
        let sweeping = || async {
            if let Err(error) = sweep(cx.agents()).await {
                cx.agents().report(error);
            }
        };
        self.swept.get_or_init(sweeping).await;
        Ok(())
    }

    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        if !request.messages.iter().any(has_image) {
            return Ok(());
        }
        let observer = observer(cx);
        // A model of which nothing is known gets both, in case its server refuses the image.
        let keeps_images = match cx.model_info(&request.model).sees_images {
            Some(false) => false,
            None if observer.is_some() => true,
            _ => return Ok(()),
        };
        let mut messages: Vec<_> = request.messages.iter().cloned().collect();
        for message in &mut messages {
            let (text, attachments) = match message {
                Message::User(it) => (&mut it.text, &mut it.attachments),
                Message::Tool(it) => (&mut it.text, &mut it.attachments),
                Message::Assistant(_) => continue,
            };
            for image in attachments.iter().filter(|it| it.is_image()) {
                let _ = write!(text, "\n[{}]", reference(image, observer, cx).await);
            }
            attachments.retain(|it| keeps_images || !it.is_image());
        }
        request.messages = messages.into_iter().collect();
        Ok(())
    }

    async fn session_deleted(&self, session: &StreamId, agents: &Agents) -> Result<()> {
        Folder::of(agents.config().root())
            .remove(session.as_str())
            .await
    }
}

fn has_image(message: &Message) -> bool {
    let attachments = match message {
        Message::User(it) => &it.attachments,
        Message::Tool(it) => &it.attachments,
        Message::Assistant(_) => return false,
    };
    attachments.iter().any(Attachment::is_image)
}

/// The agent that looks at images, unless that is the one at work.
fn observer(cx: &Context) -> Option<&Agent> {
    let observer = OBSERVERS
        .iter()
        .find_map(|key| cx.config().agent(key).ok())?;
    (!OBSERVERS.contains(&cx.agent().key())).then_some(observer.as_ref())
}

/// An image that cannot be saved does not fail the turn: it stays in the history, and would fail
/// every later one too.
async fn reference(image: &Attachment, observer: Option<&Agent>, cx: &Context) -> String {
    let folder = Folder::of(cx.config().root());
    let path = match folder.save(cx.session_id().as_str(), image).await {
        Ok(path) => path,
        Err(error) => {
            let error = cx.agents().report(error);
            return format!("An image was attached, and not saved: {}", error.message());
        }
    };
    let shown: &Path = path.strip_prefix(cx.cwd()).unwrap_or(&path);
    let advice = match observer {
        Some(agent) => format!(
            "If you cannot see it, have `{}` read that file",
            agent.name()
        ),
        None => "You cannot see it, so do not guess what it shows".to_owned(),
    };
    format!("An image is saved as {}. {advice}.", shown.display())
}

/// Sweeping an image that another store's session still uses does no harm: its next request saves it again.
async fn sweep(agents: &Agents) -> Result<()> {
    let folder = Folder::of(agents.config().root());
    let sessions = folder.sessions().await?;
    if sessions.is_empty() {
        return Ok(());
    }
    let stored = agents.log().list("").await?;
    let stored: HashSet<_> = stored.iter().map(StreamId::as_str).collect();
    for session in sessions.iter().filter(|it| !stored.contains(it.as_str())) {
        folder.remove(session).await?;
    }
    Ok(())
}
