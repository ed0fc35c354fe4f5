//! Runs mia and its peers on the same work, and prints the ratios. `benches/compare` starts it.
//!
//! Each comparison checks that both sides really did the work.

mod decision;
mod lazy;
mod log;
mod plan;
mod start;
mod table;
mod turn;

use std::path::PathBuf;

use table::Row;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const COMPARISONS: [&str; 6] = ["turn", "plan", "decision", "log", "lazy", "start"];

fn main() -> Result<()> {
    let mut names: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, side] = &names[..]
        && flag == log::ONE_SIDE
    {
        return log::print_one_side(side);
    }
    if names.is_empty() {
        names.extend(COMPARISONS.map(String::from));
    }
    let runtime = tokio::runtime::Runtime::new()?;
    table::print_head();
    for name in names {
        // On a worker, as a service's handler would be. Blocking it harms nothing: nothing else runs.
        for row in runtime.block_on(runtime.spawn(compare(name)))?? {
            println!("{row}");
        }
    }
    Ok(())
}

async fn compare(name: String) -> Result<Vec<Row>> {
    match name.as_str() {
        "turn" => turn::compare().await,
        "plan" => plan::compare().await,
        "decision" => decision::compare(),
        "log" => log::compare(),
        "lazy" => lazy::compare().await,
        "start" => start::compare(),
        _ => Err(format!("`{name}` is not one of {}", COMPARISONS.join(", ")).into()),
    }
}

/// A path that `benches/compare` passes on.
fn path_from(variable: &str) -> Result<PathBuf> {
    let path = std::env::var_os(variable).map(PathBuf::from);
    path.ok_or_else(|| format!("{variable} is not set; run benches/compare").into())
}

fn ensure(holds: bool, what: &str) -> Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| format!("it is not so that {what}").into())
}
