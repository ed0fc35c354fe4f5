//! Plans a request with the configured model, asks, and carries it out.
//!
//! `cargo run --example host -- "add a --json flag and document it"`
#![allow(clippy::print_stdout)]

use mia_core::pde::events::TaskFinished;
use mia_core::pde::render::{self, Color};
use mia_core::{Mia, Result};

#[tokio::main]
async fn main() -> Result<()> {
    let request = std::env::args().nth(1).unwrap_or_default();
    let mia = Mia::builder(".").build()?;

    let plan = mia.decompose(request.as_str()).await?;
    println!(
        "{}\nType yes to run it.",
        render::terminal(&plan, Color::On)
    );
    let answer = std::io::stdin().lines().next();
    if !matches!(answer, Some(Ok(line)) if line.trim() == "yes") {
        return Ok(());
    }

    let mut run = mia.execute(plan);
    while let Some(event) = run.next().await {
        if let Some(task) = event.get::<TaskFinished>() {
            println!("{:?} {}", task.task_id, task.status);
        }
    }
    let report = run.finish().await?;
    println!("{}; verified: {}", report.status, report.verified);
    mia.dispose().await
}
