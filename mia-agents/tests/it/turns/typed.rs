use mia_errors::names;

use super::*;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Count {
    files: u32,
}

#[tokio::test]
async fn a_typed_answer_is_repaired_with_the_schema_enforced() {
    let engine = ScriptedEngine::new()
        .says("{\"files\": \"many\"}")
        .says("```json\n{\"files\": 3}\n```");
    let agents = builder(&engine)
        .tool(Touched::default().tool())
        .build(config(json!({})))
        .unwrap();

    let count: Count = agents
        .new_session()
        .await
        .unwrap()
        .prompt("count")
        .typed()
        .await
        .unwrap();

    assert_eq!(count, Count { files: 3 });
    let requests = engine.requests();
    assert!(requests[0].output_schema.is_none() && !requests[0].tools.is_empty());
    assert!(requests[1].output_schema.is_some() && requests[1].tools.is_empty());
    assert!(
        requests[1]
            .messages
            .last()
            .unwrap()
            .text()
            .contains("files: invalid type")
    );
}

#[tokio::test]
async fn repairs_are_bounded() {
    let engine = ScriptedEngine::new().otherwise(|_| Ok(mia_agents::Reply::new("lots")));
    let session = builder(&engine)
        .build(config(json!({})))
        .unwrap()
        .new_session()
        .await
        .unwrap();
    let error = session.prompt("count").typed::<Count>().await.unwrap_err();
    assert_eq!(
        (error.name(), engine.requests().len()),
        (names::agent::INVALID_RESPONSE, 3)
    );
}
