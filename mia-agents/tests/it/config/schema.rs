use std::path::Path;

use mia_agents::Config;
use serde_json::Value;

use super::text_of;

#[test]
fn the_checked_in_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("mia-code.schema.json");
    let schema = Config::loader(".").json_schema();
    if std::env::var_os("MIA_TEST_UPDATE").is_some() {
        std::fs::write(&path, format!("{schema:#}\n")).unwrap();
    }
    let checked_in: Value = serde_json::from_str(&text_of(&path)).unwrap();
    assert!(
        checked_in == schema,
        "run this test with MIA_TEST_UPDATE=1 to rewrite {}",
        path.display()
    );
}
