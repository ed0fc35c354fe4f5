//! Real OpenCode files, against what OpenCode 1 and 2 made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mia_agents::PolicyTest;
use mia_policy::{Action, Decision, FindingKind, Request, Source, wildcard_matches};
use serde_json::{Value, json};

use super::{Setup, decide, text_of};

fn folder() -> PathBuf {
    Path::new(&std::env::var("MIA_TEST_CORPUS").expect("MIA_TEST_CORPUS is not set"))
        .join("opencode")
}

fn recorded(name: &str) -> Value {
    serde_json::from_str(&text_of(&folder().join(name))).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Each file alone in a fresh project, with the records of OpenCode 1 and 2.
fn samples() -> impl Iterator<Item = (String, Setup, [Value; 2])> {
    (1..=42).map(|number| {
        let records =
            ["resolved", "resolved-v2"].map(|it| recorded(&format!("{it}/{number:02}.json")));
        let (name, setup) = (text(&records[0]["file"]).to_owned(), Setup::new(&[]));
        setup.write(
            text(&records[0]["placed_at"]),
            std::fs::read(folder().join(&name)).unwrap(),
        );
        list(&records[0]["stub_files"])
            .iter()
            .for_each(|stub| setup.write(text(stub), "stub"));
        (name, setup, records)
    })
}

fn is_helper(key: &str) -> bool {
    ["compaction", "summary", "title"].contains(&key)
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_loads_with_opencodes_agents() {
    let mut compared = 0;
    for (name, setup, [one, two]) in samples() {
        let config = setup.trusted();
        assert_eq!(
            config.skipped_agents().count(),
            0,
            "{name}: {:?}",
            config.warnings()
        );
        assert_eq!(
            setup.untrusted().agents().len(),
            config.agents().len(),
            "{name}"
        );
        if name.starts_with("41-") {
            // A Claude Code agent: OpenCode 1 stops, and OpenCode 2 leaves it out.
            super::check(
                &config,
                &[
                    "project-manager edit a => allow",
                    "project-manager webfetch a => deny",
                ],
            );
            continue;
        }
        // OpenCode 1 refuses two more of the files.
        let is_first = one["exit"] == 0;
        let theirs = if is_first {
            &one["agents"]
        } else {
            &two["agents"]
        }
        .as_object()
        .unwrap();
        let ours = config
            .agents()
            .map(|agent| agent.key())
            .filter(|key| !is_helper(key));
        let expected = theirs
            .keys()
            .map(String::as_str)
            .filter(|key| !is_helper(key));
        assert_eq!(
            BTreeSet::from_iter(ours),
            BTreeSet::from_iter(expected),
            "{name}"
        );
        for agent in config.agents().filter(|agent| !is_helper(agent.key())) {
            let (key, entry) = (agent.key(), &one["config"]["agent"][agent.key()]);
            // `explore` is `all` here, and OpenCode 2 has another default mode.
            let is_stated = config.source(&["agent", key, "mode"]) != Source::BuiltIn;
            if is_stated || is_first && key != "explore" {
                assert_eq!(json!(agent.mode()), theirs[key]["mode"], "{name}: {key}");
            }
            let fields = [
                ("description", json!(agent.description())),
                ("prompt", json!(agent.prompt())),
                ("hidden", json!(agent.is_hidden())),
                ("steps", json!(agent.steps())),
                ("variant", json!(agent.variant())),
                ("model", json!(agent.models().first())),
            ];
            for (field, ours) in fields.iter().filter(|(field, _)| !entry[field].is_null()) {
                assert_eq!(ours, &entry[field], "{name}: {key}.{field}");
            }
            if is_first {
                assert_eq!(
                    (agent.temperature(), agent.top_p()),
                    (entry["temperature"].as_f64(), entry["top_p"].as_f64())
                );
            }
            compared += 1;
        }
    }
    println!("{compared} agents agree");
}

/// OpenCode's evaluator: the last match wins.
fn their_answer(rules: &[Value], permission: &str, subject: &str) -> Action {
    let matches = |rule: &&Value| {
        wildcard_matches(text(&rule[0]), permission) && wildcard_matches(text(&rule[1]), subject)
    };
    let last = rules.iter().rfind(matches);
    last.map_or(Action::Ask, |rule| text(&rule[2]).parse().unwrap())
}

/// Some everyday requests, and two for each recorded rule.
fn probes(rules: &[Value], shell: &str, task: &str) -> BTreeSet<(String, String)> {
    let everyday = [
        ("read", "src/a.rs"),
        ("edit", "src/a.rs"),
        (shell, "make"),
        (shell, "git status"),
        (task, "explore"),
        ("webfetch", "https://a.invalid/"),
        ("grep", "a"),
    ];
    let mut probes = BTreeSet::from(
        everyday.map(|(permission, subject)| (permission.to_owned(), subject.to_owned())),
    );
    // These are tools or folders of OpenCode's own, or are judged as another name.
    let foreign = [
        "plan_enter",
        "plan_exit",
        "question",
        "todowrite",
        "browser",
        "write",
        "patch",
    ];
    for rule in rules
        .iter()
        .filter(|rule| !foreign.contains(&text(&rule[0])))
    {
        let (permission, pattern) = (text(&rule[0]).replace('*', "x"), text(&rule[1]));
        let is_theirs =
            pattern.starts_with('<') || pattern.contains("opencode/") || pattern == "browser";
        // Both programs split a line into commands first, which `their_answer` does not.
        let is_a_line = pattern.contains(['|', '>']);
        if !is_theirs && !is_a_line {
            let base = if permission == "external_directory" && pattern == "*" {
                "/elsewhere/"
            } else {
                ""
            };
            for subject in [pattern, pattern.trim_end_matches(" *")] {
                probes.insert((
                    permission.clone(),
                    format!("{base}{}", subject.replace(['*', '?'], "x")),
                ));
            }
        }
    }
    probes
}

/// The difference, listed in docs/opencode.md, that explains why we answer otherwise.
fn on_purpose(
    record: &Value,
    agent: &str,
    request: &Request,
    ours: &Decision,
    theirs: Action,
) -> Option<&'static str> {
    let (rule, is_stricter) = (ours.rule()?, ours.action() > theirs);
    let is_built_in = rule.source == Source::BuiltIn;
    let is_first = text(&record["peer"]).starts_with("opencode-ai 1");
    let is_plural = !record["config"]["agent"][agent]["permissions"].is_null();
    Some(match (agent, request.permission.as_str()) {
        ("plan" | "explore", _) if is_stricter && is_built_in => {
            "the limits of plan and explore hold"
        }
        (_, "read" | "edit" | "external_directory")
            if is_built_in && ours.action() == Action::Ask && is_stricter =>
        {
            "secrets, config and the outside ask"
        }
        ("explore", "doom_loop") if is_built_in => "a repeated call asks",
        ("general", "subagent") if is_built_in => "general may delegate, as in OpenCode 1",
        (_, "edit") if is_first && rule.permission == "write" => {
            "write means edit, as in OpenCode 2"
        }
        _ if is_first && is_plural && is_stricter && !is_built_in => {
            "a plural permissions map is read"
        }
        _ => return None,
    })
}

#[test]
#[ignore = "needs the corpus"]
fn decisions_agree_with_the_rules_that_opencode_resolved() {
    let mut tally = BTreeMap::<_, usize>::new();
    let mut unexplained = Vec::new();
    for (name, setup, records) in samples() {
        let config = setup.trusted();
        for (version, names) in [(0, ["bash", "task"]), (1, ["shell", "subagent"])] {
            let agents = records[version]["agents"].as_object().into_iter().flatten();
            for (key, agent) in agents.filter(|(key, _)| !is_helper(key)) {
                let rules = list(&agent["rules"]);
                let Ok(policy) = config.policy(key) else {
                    continue;
                };
                for (permission, subject) in probes(rules, names[0], names[1]) {
                    let theirs = their_answer(rules, &permission, &subject);
                    let request = Request::new(permission, subject);
                    let ours = policy.decide(&request, config.workspace());
                    let outcome = match ours.action() == theirs {
                        true => Some("agree"),
                        false => on_purpose(&records[version], key, &request, &ours, theirs),
                    };
                    match outcome {
                        Some(outcome) => *tally.entry((version + 1, outcome)).or_default() += 1,
                        None => unexplained.push(format!(
                            "{name}, {key}: OpenCode {} says {theirs}, but {ours}",
                            version + 1
                        )),
                    }
                }
            }
        }
    }
    println!("{tally:#?}");
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
}

/// The recorded calls that we answer otherwise on purpose: group, input, our answer.
const DIFFERENT_CALLS: &[(&str, &str, &str)] = &[
    // Commands are seen through.
    ("allow list", "git  status", "allow"),
    ("allow list", "pwd 2>&1", "allow"),
    ("allow list", "CI=1 git status", "allow"),
    ("deny list", "CI=1 touch b", "deny"),
    ("deny list", "env touch b", "deny"),
    ("deny list", "/usr/bin/touch b", "deny"),
    ("deny list", "echo b | xargs touch", "deny"),
    ("deny list", "bash -c \"touch b\"", "deny"),
    // Path rules apply to commands.
    ("allow list", "echo a > ../outside/n.txt", "ask"),
    ("allow list", "head ../outside/o.txt", "ask"),
    ("allow list", "cat .env", "ask"),
    ("defaults", "echo a > p.txt", "deny"),
    // Patterns match as they read, also outside git.
    ("paths", ".env", "deny"),
    ("paths", "docs/n.txt", "allow"),
    ("paths", "<HOME>/notes/n.txt", "allow"),
    ("paths", "<PROJECT>/abs/n.txt", "allow"),
    ("no git", "src/n.txt", "allow"),
    // `write` means `edit`, and the limits of `plan` hold.
    ("write key", "n.txt", "deny"),
    ("global allow and plan", "n.txt", "deny"),
    // These follow an "always" in OpenCode, which there covers every file and beats a deny.
    ("always", "LOCKED.md", "deny"),
    ("always", "m.txt", "ask"),
];

#[test]
#[ignore = "needs the corpus"]
fn recorded_tool_calls_get_the_same_answer() {
    let (mut different, mut count) = (Vec::new(), 0);
    let record = recorded("decisions.json");
    for group in list(&record["groups"]) {
        let setup = Setup::new(&[("src/.env", ""), ("../outside/o.txt", "")]);
        let (project, home) = (setup.path(""), setup.path("~/"));
        let placed = |text: &str| {
            text.replace("<PROJECT>", project.to_str().unwrap())
                .replace("<HOME>", home.to_str().unwrap())
        };
        setup.write("opencode.json", placed(&config_text(text(&group["name"]))));
        if group["git"] == false {
            std::fs::remove_dir(setup.path(".git")).unwrap();
        }
        let config = setup.trusted();
        for case in list(&group["cases"]) {
            let input = case["input"]
                .as_str()
                .unwrap_or_else(|| text(&case["input"]["subagent_type"]));
            let ours = decide(
                &config,
                text(&case["agent"]),
                text(&case["tool"]),
                &placed(input),
            )
            .as_str();
            if ours != text(&case["result"]).replace("tool hidden", "deny") {
                different.push((text(&group["name"]), input, ours));
            }
            count += 1;
        }
    }
    println!("{} of {count} agree", count - different.len());
    assert_eq!(
        BTreeSet::from_iter(&different),
        BTreeSet::from_iter(DIFFERENT_CALLS)
    );
}

/// A group's config as it was written, since the order of its keys is the order of its rules.
fn config_text(group: &str) -> String {
    #[derive(serde::Deserialize)]
    struct Group {
        name: String,
        config: Box<serde_json::value::RawValue>,
    }
    #[derive(serde::Deserialize)]
    struct Record {
        groups: Vec<Group>,
    }
    let record: Record = serde_json::from_str(&text_of(&folder().join("decisions.json"))).unwrap();
    record
        .groups
        .iter()
        .find(|it| it.name == group)
        .unwrap()
        .config
        .get()
        .to_owned()
}

#[test]
#[ignore = "needs the corpus"]
fn layering_follows_opencode_2() {
    for case in list(&recorded("layering.json")["cases"]) {
        let name = text(&case["name"]);
        let local = |path: &str| path.replace("<HOME>", "~").replace("<PROJECT>/", "");
        let variables = list(&case["env"])
            .iter()
            .filter_map(|pair| text(pair).split_once('='));
        let setup = variables.fold(Setup::new(&[]), |setup, (name, value)| {
            setup.env(name, value)
        });
        for (path, content) in case["files"].as_object().unwrap() {
            setup.write(&local(path), text(content));
        }
        let loaded = setup
            .loader_in(&local(text(&case["cwd"])))
            .trust(true)
            .load();
        if name == "permission array" {
            // OpenCode 1 refuses it too. OpenCode 2 drops the denial in silence.
            assert!(
                loaded
                    .unwrap_err()
                    .message()
                    .contains("is no part of a rule")
            );
            continue;
        }
        let config = loaded.unwrap();
        for (key, theirs) in case["v2"]["agents"].as_object().unwrap() {
            // We follow OpenCode 1 in taking a Markdown agent's key from its `name`.
            let agent = config
                .agent(if key == "file" { "renamed" } else { key })
                .unwrap();
            for (field, ours) in [
                ("description", agent.description()),
                ("system", agent.prompt()),
            ] {
                assert!(
                    theirs[field].as_str().is_none_or(|it| it == ours),
                    "{name}: {key}.{field} is {ours:?}"
                );
            }
            for (permission, subject) in [
                ("edit", "a"),
                ("shell", "make"),
                ("shell", "git push"),
                ("webfetch", "https://example.com/"),
            ] {
                let theirs = their_answer(list(&theirs["rules"]), permission, subject);
                let ours = decide(&config, agent.key(), permission, subject);
                let is_limited = ["plan", "explore"].contains(&agent.key());
                assert!(
                    ours == theirs || is_limited && ours > theirs,
                    "{name}: {key} {permission} {subject}: {ours}"
                );
            }
        }
        if name == "odd frontmatter" {
            // Both versions lose these agents' rules.
            super::check(&config, &["star bash ls => deny", "dup edit a => deny"]);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn lint_settles_every_file() {
    let mut tally = BTreeMap::<_, (usize, BTreeSet<_>)>::new();
    for (name, setup, _) in samples() {
        let project = PolicyTest::project(setup.path("")).unwrap();
        for finding in project.lint().unwrap().findings {
            assert_ne!(finding.kind, FindingKind::Unknown, "{name}: {finding}");
            println!("{name}: {finding}");
            let (count, files) = tally.entry(format!("{:?}", finding.kind)).or_default();
            *count += 1;
            files.insert(name[..2].to_owned());
        }
        assert_eq!(
            project.diff(project.config()).unwrap().findings,
            [],
            "{name}"
        );
    }
    println!("{tally:?}");
    // Here `"*": "deny"` comes last, and covers the nine rules above it.
    assert!(tally["DeadRule"].1.contains("36"));
}
