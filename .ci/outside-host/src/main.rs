//! Defines an engine and a tool, runs a plan with them, and unit-tests a policy, with no other
//! dependency than `mia-core`.

use mia_core::pde::{Plan, RunReport};
use mia_core::policy::Rule;
use mia_core::{
    Agent, Context, Engine, Message, Mia, ModelRequest, ReplyWriter, Result, StopReason, ToolCall,
    async_trait, schemars, serde, serde_json, tokio, tool,
};

/// Has the `shout` tool shout, and then repeats the result.
struct Echo;

#[async_trait]
impl Engine for Echo {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        match request.messages.last() {
            Some(Message::Tool(result)) => reply.text(&result.text),
            _ => reply.tool_call(ToolCall::new(
                "shout",
                serde_json::json!({"words": "hello"}),
            )),
        }
        Ok(StopReason::Complete)
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(crate = "mia_core::serde")]
#[schemars(crate = "mia_core::schemars")]
struct Shout {
    words: String,
}

const PLAN: &str = r#"{
  "workflowId": "wf-greet", "overallIntention": "Greet",
  "stages": [{
    "stageId": "s1", "direction": "SOUTH", "directionDescription": "Growth",
    "tasks": [{
      "id": "greet", "description": "Greet loudly", "agentCommand": "crier",
      "prompt": "Shout a greeting.", "expectedOutputs": [], "dependencies": []
    }]
  }]
}"#;

fn crier() -> Agent {
    Agent::new("crier").with_rules([Rule::deny("*", "*"), Rule::allow("shout", "*")])
}

fn run_plan() -> Result<RunReport> {
    let shout = tool("shout", "Say it louder", |shout: Shout| async move {
        Ok(shout.words.to_uppercase())
    });
    let mia = Mia::bare(".")
        .engine("echo", Echo)
        .tool(shout)
        .agent(crier())
        .build()?;
    let runtime = tokio::runtime::Runtime::new().expect("a runtime");
    runtime.block_on(async { mia.execute(Plan::parse(PLAN)?).finish().await })
}

fn main() -> Result<()> {
    println!("{}", run_plan()?.status);
    Ok(())
}

#[cfg(test)]
mod tests {
    use mia_core::policy::{Request, bash, edit};
    use mia_core::{Config, PolicyTest};

    #[test]
    fn the_plan_runs_on_our_engine_and_tool() {
        let report = super::run_plan().unwrap();
        assert_eq!(report.status.as_str(), "succeeded");
        assert_eq!(report.tasks[0].output.as_deref(), Some("HELLO"));
    }

    #[test]
    fn the_crier_can_only_shout() -> mia_core::Result<()> {
        let crier = PolicyTest::from_loader(Config::loader(".").bare().agent(super::crier()))?
            .agent("crier")?;
        crier.assert_allows(Request::new("shout", "*"));
        crier.assert_denies(bash("git status && git push"));
        crier.assert_never(edit("*"));
        Ok(())
    }
}
