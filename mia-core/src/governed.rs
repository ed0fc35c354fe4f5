//! Governance in a host.

use mia_agents::{Command, CommandOutput, CommandSpec, Session, async_trait};
use mia_errors::Result;
use mia_governance::{Classifier, Governance, Governor, Team};
use mia_runtime::text::one_line;
use serde_json::json;

use crate::doctor::Doctor;
use crate::{Diagnosis, Health, Mia, MiaBuilder};

impl MiaBuilder {
    /// Adds a ready-made team, whose coordinator becomes the default agent.
    pub fn team(self, team: Team) -> Self {
        self.config(|loader| loader.json(format!(r#"{{ "team": "{team}" }}"#)))
    }

    /// Turns governance on, whether or not the config does.
    pub fn governed(self) -> Self {
        self.config(|loader| loader.json(r#"{ "governance": true }"#))
    }

    /// Gives `classifier` the last word on what kind of request the gate has before it.
    pub fn classifier(self, classifier: impl Classifier) -> Self {
        self.config(|loader| loader.extension(Governance::classifying_with(classifier)))
    }
}

impl Mia {
    /// The gate, the health snapshot and the close report of this scope.
    pub fn governance(&self) -> Governor {
        Governor::new(self.agents.clone())
    }
}

pub(crate) fn hook() -> Governance {
    Governance::new().with_doctor(DoctorCommand)
}

struct DoctorCommand;

#[async_trait]
impl Command for DoctorCommand {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new("doctor", "Check the set-up")
    }

    async fn run(&self, _: &str, session: &Session) -> Result<CommandOutput> {
        let findings = Doctor {
            agents: session.agents(),
        }
        .examine()
        .await;
        let line = |finding: &Diagnosis| {
            let mark = match finding.health {
                Health::Ok => "ok",
                Health::Warning => "warning",
                Health::Problem => "problem",
            };
            let fix = finding
                .fix
                .as_deref()
                .map(|fix| format!("; fix: {}", one_line(fix)));
            format!(
                "{mark:8}{}: {}{}",
                finding.area,
                one_line(&finding.message),
                fix.unwrap_or_default()
            )
        };
        let lines: Vec<_> = findings.iter().map(line).collect();
        let ok = findings.iter().all(|it| it.health != Health::Problem);
        Ok(CommandOutput::new(lines.join("\n"))
            .with_data(json!({ "ok": ok, "findings": findings })))
    }
}
