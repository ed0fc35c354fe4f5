//! However a stream is split, it gives the same reply; wherever it is cut, never a wrong one.
//!
//! The `llama-cpp` streams were captured from a real server. The `documented` ones follow the
//! providers' SDKs, and hold what that server does not send.

use mia_agents::{Reply, ReplyWriter, Usage};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Fault, Reading};
use crate::anthropic::Anthropic;
use crate::format::Format;
use crate::gemini::Gemini;
use crate::openai::OpenAi;

const STREAMS: [(&dyn Format, &str); 5] = [
    (
        &OpenAi,
        include_str!("../../tests/data/documented-openai.sse"),
    ),
    (
        &Anthropic,
        include_str!("../../tests/data/documented-anthropic.sse"),
    ),
    (
        &Gemini,
        include_str!("../../tests/data/documented-gemini.sse"),
    ),
    (
        &OpenAi,
        include_str!("../../tests/data/llama-cpp-openai.sse"),
    ),
    (
        &Anthropic,
        include_str!("../../tests/data/llama-cpp-anthropic.sse"),
    ),
];

fn read<'a>(
    format: &dyn Format,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> Result<(Reply, Option<Value>), Fault> {
    let (mut reading, mut writer) = (Reading::new(format.decoder()), ReplyWriter::new());
    for piece in pieces {
        reading.push(piece, &mut writer)?;
    }
    let (stop, state) = reading.finish(&mut writer)?;
    Ok((writer.written().clone().with_stop(stop), state))
}

#[test]
fn each_stream_gives_its_call_text_reasoning_and_usage() {
    for (n, (format, stream)) in STREAMS.into_iter().enumerate() {
        let (reply, _) = read(format, [stream.as_bytes()]).unwrap();
        let [call] = &reply.tool_calls[..] else {
            panic!("{reply:?}")
        };
        assert_eq!(
            (call.name.as_str(), &call.arguments),
            ("get_weather", &json!({"city": "Zürich"}))
        );
        assert!(!call.id.is_empty() && reply.usage.output_tokens > 0);
        if n < 3 {
            assert_eq!(
                (reply.text.as_str(), reply.reasoning.as_str()),
                ("Grüße.", "Wetter 🌦")
            );
            assert_eq!(reply.usage, Usage::new(30, 12).with_cache(100, 0));
        }
    }
}

#[test]
fn a_split_at_any_byte_changes_nothing() {
    for (format, stream) in STREAMS {
        let whole = read(format, [stream.as_bytes()]);
        // With CRLF, a split can also fall inside a line end.
        let stream = stream.replace('\n', "\r\n").into_bytes();
        assert_eq!(read(format, stream.chunks(1)), whole);
        for at in 0..=stream.len() {
            assert_eq!(
                read(format, [&stream[..at], &stream[at..]]),
                whole,
                "{format:?} at {at}"
            );
        }
    }
}

#[test]
fn a_cut_at_any_byte_is_an_early_end_or_loses_only_usage() {
    let content = |(reply, state): (Reply, _)| (reply.with_usage(Usage::default()), state);
    for (format, stream) in STREAMS {
        let whole = read(format, [stream.as_bytes()]).map(content);
        for at in 0..stream.len() {
            let cut = read(format, [&stream.as_bytes()[..at]]).map(content);
            assert!(
                cut == Err(Fault::EndedEarly) || cut == whole,
                "{format:?} at {at}: {cut:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_stream_reads_the_same_however_it_is_split(
        which in 0..STREAMS.len(),
        damage in prop::collection::vec(any::<(Index, u8)>(), 0..4),
        size in 1..200_usize,
    ) {
        let (format, stream) = STREAMS[which];
        let mut stream = stream.as_bytes().to_vec();
        for (place, byte) in damage {
            *place.get_mut(&mut stream) = byte;
        }
        prop_assert_eq!(read(format, stream.chunks(size)), read(format, [stream.as_slice()]));
    }
}
