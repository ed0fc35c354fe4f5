use mia_agents::{Agents, TurnOptions};
use serde_json::json;

use crate::project::{Project, call, fails, ok};

#[tokio::test]
async fn code_is_found_by_its_syntax() {
    let project = Project::with(&[
        ("a.rs", "\u{feff}// x.unwrap()\r\nfn f() { x.unwrap(); }"),
        ("hidden/b.rs", "fn f() { secret.unwrap(); }"),
        ("a.ts", "log(1 as number); 'log(2)'"),
        ("a.tsx", "const a = <b>{log(3)}</b>;"),
        ("a.js", "log(4, 5)"),
        ("a.py", "def f():\n    log(6)\n"),
        ("a.go", "package a\nfunc f() { fmt.Println(7) }"),
    ]);
    project.put(
        "deep.js",
        format!("{}'log'{}", "[".repeat(20_000), "]".repeat(20_000)),
    );
    let config = r#"{"permission": {"read": {"hidden/*": "deny"}}}"#;
    let agents = project.agents(config, Agents::builder().tool(mia_tools::ast_grep_search()));
    let cx = agents.context("explore", TurnOptions::new()).unwrap();
    let search = |language: &str, pattern: &str| {
        call(
            &cx,
            "ast_grep_search",
            json!({"language": language, "pattern": pattern}),
        )
    };
    let nested = format!("{}1{}", "[".repeat(999), "]".repeat(999));
    for (language, pattern, expected) in [
        (
            "rust",
            "$A.unwrap()",
            "a.rs:2: x.unwrap()\n[Left out 1 file that you may not read.]",
        ),
        (
            "TypeScript",
            "log($A)",
            "a.ts:1: log(1 as number)\na.tsx:1: log(3)",
        ),
        ("js", "log($$$)", "a.js:1: log(4, 5)"),
        ("python", "log($A)", "a.py:2: log(6)"),
        ("python", &nested, "No matches."),
        ("go", "fmt.Println($A)", "a.go:2: fmt.Println(7)"),
        (
            "go",
            "func $F() { $$$ }",
            "a.go:2: func f() { fmt.Println(7) }",
        ),
    ] {
        assert_eq!(ok(search(language, pattern).await), expected);
    }
    fails(
        &search("java", "f()").await,
        "tool.invalid_arguments",
        "language must be",
    );
    fails(
        &search("rust", "").await,
        "tool.invalid_arguments",
        "one piece of code",
    );
}
