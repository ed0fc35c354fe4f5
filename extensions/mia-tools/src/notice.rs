//! Problems that the host should hear of once, however many calls meet them.

use std::collections::HashSet;
use std::sync::Mutex;

use mia_agents::Context;
use mia_errors::{NamedError, Result};
use mia_runtime::Lazy;
use mia_runtime::support::lock;

#[derive(Default)]
struct Told(Mutex<HashSet<String>>);

/// Publishes `problem` as `error.occurred`, unless this instance has done so before.
pub(crate) async fn report_once(problem: NamedError, cx: &Context) -> Result<()> {
    let declare = || Lazy::new("notices", || async { Ok(Told::default()) });
    let told = cx.agents().instance().state(declare).await?;
    let is_new = lock(&told.0).insert(problem.to_string());
    if is_new {
        cx.agents().report(problem);
    }
    Ok(())
}
