use std::fs;
use std::path::{Path, PathBuf};

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, Attachment, Config, Message, ModelInfo, Reply, Session, UserMessage};
use mia_governance::images::Images;
use serde_json::json;

const FOLDER: &str = ".opencode/lazy/images";

/// Sends a picture and a document to a new host, and returns the message that the model got.
async fn send_to(root: &Path, sees: Option<bool>, has_observer: bool) -> (Session, UserMessage) {
    let mut info = ModelInfo::default();
    info.sees_images = sees;
    let engine = ScriptedEngine::new()
        .with_info(info)
        .otherwise(|_| Ok(Reply::new("ok")));
    let json = json!({"agent": {"observer": {"mode": "subagent", "disable": !has_observer}}});
    let config = Config::loader(root)
        .bare()
        .json(json.to_string())
        .load()
        .unwrap();
    let agents = Agents::builder()
        .engine("scripted", engine.clone())
        .hook(Images::new());
    let session = agents.build(config).unwrap().new_session().await.unwrap();
    let message = UserMessage::new("what is this?")
        .with_attachment(Attachment::new("image/jpeg", b"pixels"))
        .with_attachment(Attachment::new("application/pdf", b"pages"));
    session.prompt(message).await.unwrap();
    match engine.requests()[0].messages.get(0) {
        Some(Message::User(sent)) => (session, sent.clone()),
        other => panic!("{other:?}"),
    }
}

fn saved(root: &Path, session: &Session) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(FOLDER).join(session.id().as_str()));
    entries
        .into_iter()
        .flatten()
        .map(|it| it.unwrap().path())
        .collect()
}

#[tokio::test]
async fn a_model_that_cannot_see_gets_a_path_and_the_file_goes_with_the_session() {
    let project = tempfile::tempdir().unwrap();
    let root = project.path();

    let (session, sent) = send_to(root, Some(false), true).await;

    let file = saved(root, &session).remove(0);
    assert_eq!(fs::read(&file).unwrap(), b"pixels");
    assert_eq!(file.extension().unwrap(), "jpg");
    let path = file.strip_prefix(root).unwrap().to_str().unwrap();
    assert!(
        sent.text.contains(path) && sent.text.contains("`observer`"),
        "{sent:?}"
    );
    assert_eq!(
        sent.attachments,
        [Attachment::new("application/pdf", b"pages")]
    );
    let history = session.state().await.unwrap().history;
    assert!(matches!(history.get(0), Some(Message::User(it)) if it.attachments.len() == 2));

    session.agents().delete_session(session.id()).await.unwrap();
    assert!(!file.parent().unwrap().exists());
}

#[tokio::test]
async fn a_model_that_may_see_keeps_its_image() {
    for (sees, has_observer, files) in [(Some(true), true, 0), (None, false, 0), (None, true, 1)] {
        let project = tempfile::tempdir().unwrap();
        let (session, sent) = send_to(project.path(), sees, has_observer).await;
        assert_eq!(
            (
                sent.attachments.len(),
                saved(project.path(), &session).len()
            ),
            (2, files)
        );
    }
}

#[tokio::test]
async fn the_next_process_sweeps_leftovers_and_nothing_else() {
    let project = tempfile::tempdir().unwrap();
    let root = project.path();
    let (lost, _) = send_to(root, Some(false), true).await;
    let (alive, _) = send_to(root, Some(false), true).await;
    assert_eq!(
        (saved(root, &lost).len(), saved(root, &alive).len()),
        (0, 1)
    );

    let theirs = root.join(FOLDER).join("mine/logo.png");
    fs::create_dir(theirs.parent().unwrap()).unwrap();
    fs::write(&theirs, "").unwrap();
    let same_store = Agents::builder()
        .engine("scripted", ScriptedEngine::new().says("ok"))
        .store(alive.agents().log().store().clone())
        .hook(Images::new())
        .build(Config::loader(root).bare().load().unwrap());
    same_store
        .unwrap()
        .new_session()
        .await
        .unwrap()
        .prompt("hi")
        .await
        .unwrap();
    assert!(theirs.exists() && saved(root, &alive).len() == 1);
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_in_the_folders_place_is_neither_written_nor_swept_through() {
    let (project, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let bystander = elsewhere
        .path()
        .join(format!("album/{}.png", "a".repeat(32)));
    fs::create_dir(bystander.parent().unwrap()).unwrap();
    fs::write(&bystander, "").unwrap();
    fs::create_dir_all(project.path().join(".opencode/lazy")).unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), project.path().join(FOLDER)).unwrap();

    let (_, sent) = send_to(project.path(), Some(false), true).await;

    assert!(sent.text.contains("`images` is a link"), "{sent:?}");
    assert!(bystander.exists());
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 1);
}
