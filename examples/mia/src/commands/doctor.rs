//! `mia doctor`.

use console::style;
use mia_core::runtime::text;
use mia_core::{Health, Result};
use serde_json::json;

use crate::exit::Exit;
use crate::host::Host;

pub(crate) async fn examine(host: &Host) -> Result<Exit> {
    let mia = host.quiet_mia().await?;
    let findings = host.interruptible(mia.doctor()).await?;
    let ok = findings
        .iter()
        .all(|finding| finding.health != Health::Problem);
    if host.flags.json {
        host.terminal
            .json(&json!({ "ok": ok, "findings": findings }));
        return Ok(Exit::passing_if(ok));
    }
    for finding in &findings {
        let mark = match finding.health {
            Health::Ok => style("✓").green(),
            Health::Warning => style("!").yellow(),
            Health::Problem => style("✗").red(),
        };
        host.terminal.line(format!(
            "{mark} {:8} {}",
            finding.area,
            text::one_line(&finding.message)
        ));
        if let Some(fix) = &finding.fix {
            host.terminal
                .line(format!("{:10} fix: {}", "", text::one_line(fix)));
        }
    }
    Ok(Exit::passing_if(ok))
}
