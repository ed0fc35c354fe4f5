use mia_errors::{NamedError, names};
use mia_runtime::text::{decode, one_line, printable};
use mia_runtime::{Secret, Secrets};

#[test]
fn text_reads_the_same_however_it_was_saved() {
    for text in ["", "a", "{\"é\": \"🦀\"}\r\n", "# 说明\nname: 一二\n"] {
        for marks in 0..3 {
            let saved = "\u{feff}".repeat(marks) + text;
            let utf16 = |bytes: fn(u16) -> [u8; 2]| {
                saved.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
            };
            for bytes in [
                saved.as_bytes(),
                &utf16(u16::to_le_bytes),
                &utf16(u16::to_be_bytes),
            ] {
                assert_eq!(decode(bytes).unwrap(), text, "{bytes:?}");
            }
        }
    }
}

#[test]
fn what_is_not_text_is_named() {
    for (bytes, cause) in [
        (&b"ok\ncaf\xe9 au lait"[..], "line 2 is not UTF-8"),
        (b"caf\xc3", "cut short"),
        (b"\xff\xfea\0b", "cut short"),
        (b"\xff\xfe\x00\xd8a\0", "broken character"),
        (b"\xff\xfe\0\0a\0\0\0", "UTF-32"),
        (b"a\0\0\0b\0\0\0", "UTF-32"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
    ] {
        let error = decode(bytes).unwrap_err();
        assert_eq!(error.name(), names::fs::NOT_TEXT);
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn control_characters_are_spelled_out() {
    let text = "é\t\x1b[2J\u{9b}\u{202e}\rx\r\n";
    assert_eq!(printable(text), "é\t\\u{1b}[2J\\u{9b}\\u{202e}\\rx\n");
    assert_eq!(one_line(text), r"é\t\u{1b}[2J\u{9b}\u{202e}\rx\r\n");
}

fn secrets() -> Secrets {
    ["sk-abcdefgh", "defgh-123é", "short"]
        .map(Secret::new)
        .into_iter()
        .collect()
}

#[test]
fn secrets_are_redacted_however_the_text_is_cut() {
    let text = "short sk-abcdefgh-123é, sk-abc é sk-abcdefghsk-abcdefgh sk";
    let expected = "short [redacted], sk-abc é [redacted][redacted] sk";
    assert_eq!(secrets().redact(text), expected);
    for (cut, _) in text.char_indices() {
        let (settled, rest) = text.split_at(secrets().settled_len(&text[..cut]));
        assert!(cut - settled.len() <= 16);
        assert_eq!(secrets().redact(settled) + secrets().redact(rest), expected);
    }
}

#[test]
fn no_part_of_an_error_keeps_a_secret() {
    let plain = || NamedError::new(names::store::FULL, "no room");
    for error in [
        plain().with_message("sk-abcdefgh"),
        plain().with("list", ["sk-abcdefgh"]),
        plain().with_source("sk-abcdefgh"),
    ] {
        let clean = secrets().redact_error(error);
        assert_eq!(clean.name(), names::store::FULL);
        assert!(!format!("{clean:?} {:?}", std::error::Error::source(&clean)).contains("sk-"));
    }
    assert!(
        std::error::Error::source(&secrets().redact_error(plain().with_source("why"))).is_some()
    );
    assert!(!format!("{:?} {:?}", Secret::new("sk-abcdefgh"), secrets()).contains("sk-"));
}
