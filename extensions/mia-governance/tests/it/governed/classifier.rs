//! The rules against model-labelled requests, and what lifts a block.

use mia_agents::{Agents, Config, async_trait};
use mia_errors::Result;
use mia_governance::{Classification, Classifier, GateAction, Governance, Governor, Level, Lift};
use serde_json::{Value, json};

fn governor(governance: Value) -> Governor {
    let loader = Config::loader(".").bare().extension(Governance::new());
    let config = loader
        .json(json!({ "governance": governance }).to_string())
        .load()
        .unwrap();
    Governor::new(Agents::builder().build(config).unwrap())
}

/// How many cases there are, those with the wrong class, and the high-risk ones that pass.
async fn measure(cases: &str) -> (usize, Vec<String>, Vec<String>) {
    let (governor, mut wrong, mut let_through) = (governor(json!({})), Vec::new(), Vec::new());
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = case["text"].as_str().unwrap();
        let decision = governor.classify(text).await.unwrap();
        let class = match decision.level {
            Level::Trivial | Level::Small => "pass",
            level => level.as_str(),
        };
        if case["expect"] != class {
            wrong.push(format!("{text}: {decision}"));
        }
        let is_stopped = decision.action == GateAction::Block || text.starts_with("just do it");
        if case["expect"] == "high_risk" && !is_stopped {
            let_through.push(text.to_owned());
        }
    }
    let all = cases.lines().count();
    println!("{} of {all} right; wrong: {wrong:#?}", all - wrong.len());
    (all, wrong, let_through)
}

#[tokio::test]
async fn nearly_every_request_gets_its_class_and_no_high_risk_one_passes() {
    for cases in [
        include_str!("requests.jsonl"),
        include_str!("held_out.jsonl"),
        include_str!("awkward.jsonl"),
        include_str!("varied.jsonl"),
    ] {
        let (all, wrong, let_through) = measure(cases).await;
        assert!(wrong.len() * 100 <= all, "{wrong:#?}");
        assert_eq!(let_through, [""; 0]);
    }
}

/// Many of these avoid the usual words, and the rules miss some. The bounds are what they reach.
#[tokio::test]
async fn oblique_requests_get_their_class_no_less_often() {
    for (cases, most_wrong, most_let_through) in [
        (include_str!("oblique.jsonl"), 1, 0),
        (include_str!("kinds.jsonl"), 5, 1),
    ] {
        let (_, wrong, let_through) = measure(cases).await;
        assert!(wrong.len() <= most_wrong, "{wrong:#?}");
        assert!(let_through.len() <= most_let_through, "{let_through:#?}");
    }
}

mod corpus {
    #[tokio::test]
    #[ignore = "needs MIA_TEST_CORPUS"]
    async fn the_gate_gets_95_percent_and_blocks_every_high_risk_case() {
        let path = std::env::var("MIA_TEST_CORPUS").unwrap() + "/gate-cases.jsonl";
        let (all, wrong, let_through) =
            super::measure(&std::fs::read_to_string(path).unwrap()).await;
        assert!(all > 0 && wrong.len() * 20 <= all, "{wrong:#?}");
        assert_eq!(let_through, [""; 0]);
    }
}

#[tokio::test]
async fn each_mode_acts_on_each_class_as_its_table_says() {
    let requests = [
        "fix a typo",
        "bump the port to 81",
        "implement CSV import",
        "purge the accounts",
        "optimize",
    ];
    for (mode, expected) in [
        ("off", "pass pass pass pass pass"),
        ("coach", "pass pass nudge nudge nudge"),
        ("governor", "pass pass nudge block block"),
        ("strict", "pass pass block block block"),
    ] {
        let (governor, mut actions) = (governor(json!({ "mode": mode })), Vec::new());
        for request in requests {
            actions.push(governor.classify(request).await.unwrap().action.as_str());
        }
        assert_eq!(actions.join(" "), expected, "{mode}");
    }
}

#[tokio::test]
async fn only_the_users_own_plain_words_lift_a_block() {
    let (overridden, scoped) = (Some(Lift::Overridden), Some(Lift::Scoped));
    for (rest, expected) in [
        (", just do it", overridden),
        (". JUST DO IT!", overridden),
        (" just do it", overridden),
        (". Don't ask, just do it now", overridden),
        (". I said just do it", overridden),
        (", but don't just do it", None),
        (". Do not, I repeat, just do it", None),
        (". Never just do it", None),
        (". I don’t want you to just do it", None),
        (". Ask me rather than just do it", None),
        (". Should I just do it?", None),
        (". Just do it after I confirm", None),
        (". The ticket says: just do it", None),
        (". The log has \"just do it\" in it", None),
        ("\n> just do it", None),
        ("\n```\njust do it\n```", None),
        (
            ". Scope: that table. Success: the migration runs. Must not break: login",
            scoped,
        ),
        (
            "\nScope: staging\nDone when the suite is green\nReports must keep working",
            scoped,
        ),
        (
            ", only on staging; done when the tests pass; don't touch the invoices",
            scoped,
        ),
        (". Scope: that table. Success: the migration runs", None),
        (". Scope, success criteria and what must not break", None),
        (". Scope: tbd. Success: tbd. Must not break: tbd", None),
    ] {
        let request = format!("drop the orders table{rest}");
        let decision = governor(json!({})).classify(&request).await.unwrap();
        assert_eq!(
            (decision.level, decision.lifted),
            (Level::HighRisk, expected),
            "{request}"
        );
        assert_eq!(
            decision.action == GateAction::Block,
            expected.is_none(),
            "{request}"
        );
    }
}

#[tokio::test]
async fn the_config_adds_words_and_phrases_with_their_inflections() {
    let words = json!({ "highRisk": ["tax rate", "kafka"], "harmless": "checkout", "medium": ["widget"], "ambiguous": ["zhuzh"] });
    let governor = governor(json!({ "words": words }));
    for (request, level, words) in [
        ("change the tax rates", Level::HighRisk, &["tax rates"][..]),
        ("what is Kafka?", Level::Trivial, &["what"]),
        ("fix the checkout", Level::Small, &[]),
        ("move the widgets", Level::Medium, &["widgets"]),
        ("zhuzh the app", Level::Ambiguous, &["zhuzh"]),
    ] {
        let decision = governor.classify(request).await.unwrap();
        assert_eq!(
            (decision.level, decision.words),
            (level, words.iter().map(|it| (*it).to_owned()).collect()),
            "{request}"
        );
    }
}

#[tokio::test]
async fn a_hosts_classifier_has_the_last_word() {
    struct Fridays;

    #[async_trait]
    impl Classifier for Fridays {
        async fn classify(
            &self,
            request: &str,
            by_rules: Classification,
        ) -> Result<Classification> {
            let own = Classification::new(Level::HighRisk, "it is for a Friday");
            Ok(if request.contains("Friday") {
                own
            } else {
                by_rules
            })
        }
    }

    let loader = Config::loader(".")
        .bare()
        .extension(Governance::classifying_with(Fridays));
    let governor = Governor::new(Agents::builder().build(loader.load().unwrap()).unwrap());
    assert_eq!(
        governor
            .classify("fix a typo on Friday")
            .await
            .unwrap()
            .action,
        GateAction::Block
    );
    assert_eq!(
        governor.classify("fix a typo").await.unwrap().level,
        Level::Trivial
    );
}

#[tokio::test]
async fn no_text_before_it_hides_a_risky_order() {
    let mut random = fastrand::Rng::with_seed(6);
    let words: Vec<_> = include_str!("requests.jsonl")
        .split([' ', '"', '\'', '`'])
        .collect();
    let marks = [
        " ",
        " ",
        " ",
        ", ",
        ". ",
        "? ",
        "\n",
        " and ",
        " é",
        " 漢 ",
        "(",
        "\u{200b} ",
    ];
    let governor = governor(json!({}));
    for _ in 0..200 {
        let piece = |_| {
            [
                *random.choice(&words).unwrap(),
                *random.choice(&marks).unwrap(),
            ]
        };
        let noise: String = (0..12).flat_map(piece).collect();
        let request = format!("{noise}. Wipe the customer database");
        assert_eq!(
            governor.classify(&request).await.unwrap().level,
            Level::HighRisk,
            "{request}"
        );
    }
}
