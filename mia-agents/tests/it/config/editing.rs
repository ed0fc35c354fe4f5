//! Adding to a config file.

use std::fs;

use mia_agents::config::{ConfigEditor, Document};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::Setup;

const FILE: &str = "mia-code.jsonc";

/// The file's bytes after `a.b` was set to `[1]`.
fn edited(before: impl AsRef<[u8]>) -> Vec<u8> {
    let setup = Setup::new(&[]);
    setup.write(FILE, before);
    let mut editor = ConfigEditor::open(setup.path(FILE)).unwrap();
    assert!(editor.add(&["a", "b"], &[1]).unwrap());
    editor.save().unwrap();
    fs::read(setup.path(FILE)).unwrap()
}

#[test]
fn an_addition_follows_the_layout_of_the_file() {
    for (before, after) in [
        ("", "{\n  \"a\": {\n    \"b\": [\n      1\n    ]\n  }\n}\n"),
        (
            "// mine",
            "// mine\n{\n  \"a\": {\n    \"b\": [\n      1\n    ]\n  }\n}\n",
        ),
        (r#"{"z": 0}"#, r#"{"z": 0, "a": {"b":[1]}}"#),
        (r#"{ "a": {} }"#, r#"{ "a": {"b": [1]} }"#),
        (r#"{"t": {env:T}}"#, r#"{"t": {env:T}, "a": {"b":[1]}}"#),
        (r#"{"A": {"c": 0}}"#, r#"{"A": {"c": 0, "b": [1]}}"#),
        (
            "\u{feff}{\r\n\t\"a\": {\r\n\t\t\"c\": 0, // why\r\n\t},\r\n}",
            "\u{feff}{\r\n\t\"a\": {\r\n\t\t\"c\": 0, // why\r\n\t\t\"b\": [\r\n\t\t\t1\r\n\t\t],\r\n\t},\r\n}",
        ),
        (
            "{\n    \"a\": {}\n}",
            "{\n    \"a\": {\n        \"b\": [\n            1\n        ]\n    }\n}",
        ),
    ] {
        assert_eq!(String::from_utf8(edited(before)).unwrap(), after);
    }
}

#[test]
fn utf16_stays_utf16() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(
        edited(utf16("\u{feff}{\"é\": 0}")),
        utf16("\u{feff}{\"é\": 0, \"a\": {\"b\":[1]}}")
    );
}

#[test]
fn what_cannot_be_edited_is_refused_with_the_cause() {
    for (text, cause) in [
        ("{\"a\": ", "mia-code.jsonc:1:"),
        ("[]", "does not hold an object"),
        ("{\"a\": []}", "`a` that is not an object"),
    ] {
        let setup = Setup::new(&[(FILE, text)]);
        let added = ConfigEditor::open(setup.path(FILE)).and_then(|mut it| it.add(&["a", "b"], &1));
        assert!(added.unwrap_err().message().contains(cause), "{text}");
    }
}

#[test]
fn a_change_by_someone_else_is_not_overwritten() {
    let setup = Setup::new(&[(FILE, "{}")]);
    let mut editor = ConfigEditor::open(setup.path(FILE)).unwrap();
    editor.add(&["a"], &1).unwrap();
    setup.write(FILE, "{\"theirs\": 1}");
    assert_eq!(editor.save().unwrap_err().name(), "fs.write_failed");
    assert_eq!(fs::read(setup.path(FILE)).unwrap(), b"{\"theirs\": 1}");
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_private_file_private() {
    use std::os::unix::fs::PermissionsExt;

    let setup = Setup::new(&[("~/dotfiles/mia.json", "{}")]);
    let real = setup.path("~/dotfiles/mia.json");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    setup.link(FILE, "~/dotfiles/mia.json");
    let mut editor = ConfigEditor::open(setup.path(FILE)).unwrap();
    editor.add(&["a"], &1).unwrap();
    editor.save().unwrap();
    assert!(setup.path(FILE).is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), "{\n  \"a\": 1\n}");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

fn gap() -> impl Strategy<Value = String> {
    let pieces = [
        " ",
        "\t",
        "\n",
        "\r\n",
        "\r",
        "// é, }\n",
        "//\r\n",
        "// ,\r",
        "/* , } */",
        "/*\n{*/",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..3).prop_map(|it| it.concat())
}

fn object(depth: u32) -> BoxedStrategy<String> {
    let leaves = ["1", "\"}, // é\"", "[{}, 2,]", "{env:X}", "true"];
    let leaf = prop::sample::select(leaves.to_vec()).prop_map(str::to_owned);
    let value = match depth {
        0 => leaf.boxed(),
        _ => prop_oneof![1 => leaf, 3 => object(depth - 1)].boxed(),
    };
    let property = (gap(), "[abc]", gap(), value, gap())
        .prop_map(|(a, key, b, value, c)| format!("{a}\"{key}\":{b}{value}{c}"));
    (prop::collection::vec(property, 0..3), any::<bool>(), gap())
        .prop_map(|(all, trails, end)| {
            let comma = if trails && !all.is_empty() { "," } else { "" };
            format!("{{{}{comma}{end}}}", all.join(","))
        })
        .boxed()
}

fn meaning(text: &str) -> Value {
    Document::from_jsonc(text, FILE).unwrap().root().to_json()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_edit_only_inserts_and_means_only_the_new_value(
        (start, body, end) in (gap(), object(2), gap()),
        keys in prop::collection::vec(prop::sample::select(vec!["a", "b", "c"]), 1..4),
    ) {
        let before = format!("{start}{body}{end}");
        let setup = Setup::new(&[(FILE, &before)]);
        let mut editor = ConfigEditor::open(setup.path(FILE)).unwrap();
        let value = json!({"new": ["\"\n*/"]});
        let added = editor.add(&keys, &value).ok();

        let mut expected = meaning(&before);
        let place = keys.iter().try_fold(&mut expected, |at, key| {
            (at.is_object() || at.is_null()).then(|| &mut at[*key])
        });
        prop_assert_eq!(added, place.as_ref().map(|it| it.is_null()));
        if let Some(place) = place.filter(|it| it.is_null()) {
            *place = value;
            let mut after = editor.text().chars();
            prop_assert!(before.chars().all(|kept| after.any(|it| it == kept)));
            prop_assert_eq!(meaning(editor.text()), expected);
        } else {
            prop_assert_eq!(editor.text(), &before);
        }
    }
}
