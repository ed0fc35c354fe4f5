use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, names};
use mia_log::{Log, LogFormat, LogSettings, debug, error, info, warn};
use serde_json::json;
use tracing::field::Field;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::{Buffer, LOG, capture, records, with_settings};

/// Compares what follows the time, in both formats.
#[track_caller]
fn check(work: impl Fn(), json: &str, pretty: &str) {
    let line = capture(LogSettings::new(), &work);
    assert_eq!(records(&line).len(), 1);
    assert_eq!(
        &line[r#"{"ts":"2026-01-31T12:34:56.789Z","#.len()..],
        format!("{json}}}\n")
    );
    let line = capture(LogSettings::new().with_format(LogFormat::Pretty), &work);
    assert_eq!(&line["12:34:56.789 ".len()..], format!("{pretty}\n"));
}

#[test]
fn fields_keep_their_types() {
    let tools = vec!["read", "edit"];
    check(
        || {
            info!(
                LOG,
                "created",
                sessionId = "abc-123",
                n = -3,
                ok = true,
                cost = 0.5,
                nan = f64::NAN,
                tools,
            )
        },
        r#""service":"session","level":"info","msg":"created","sessionId":"abc-123","n":-3,"ok":true,"cost":0.5,"nan":"NaN","tools":["read","edit"]"#,
        r#"[session] INFO  created sessionId=abc-123 n=-3 ok=true cost=0.5 nan=NaN tools=["read","edit"]"#,
    );
    let (count, text) = (2, String::from("as {is}"));
    check(
        || warn!(LOG, "took {count}", shown = %'x', debugged = ?Some(1), r#type = text, path = std::path::Path::new("/a b")),
        r#""service":"session","level":"warn","msg":"took 2","shown":"x","debugged":"Some(1)","type":"as {is}","path":"/a b""#,
        r#"[session] WARN  took 2 shown=x debugged=Some(1) type="as {is}" path="/a b""#,
    );
    check(
        || info!(&LOG, text),
        r#""service":"session","level":"info","msg":"as {is}""#,
        "[session] INFO  as {is}",
    );
}

#[test]
fn a_record_is_one_line() {
    check(
        || info!(LOG, "a\nb\x1b[2J", value = "say \"hi\"\r\n", empty = ""),
        r#""service":"session","level":"info","msg":"a\nb\u001b[2J","value":"say \"hi\"\r\n","empty":"""#,
        r#"[session] INFO  a\nb\u{1b}[2J value="say \"hi\"\r\n" empty="""#,
    );
}

#[test]
fn a_field_cannot_overwrite_the_fixed_ones() {
    check(
        || {
            info!(
                LOG.child("ts", 0),
                "real",
                msg = "a",
                level = 1,
                service = "b",
                message = "c",
                fields = "{}"
            )
        },
        r#""service":"session","level":"info","msg":"real","_msg":"a","_level":1,"_service":"b","message":"c","fields":"{}","_ts":0"#,
        "[session] INFO  real msg=a level=1 service=b message=c fields={} ts=0",
    );
}

#[test]
fn a_child_binds_fields_and_the_nearest_wins() {
    let child = LOG
        .child("a", 1)
        .child("b", "old")
        .child("c", 1)
        .child("b", "new");
    check(
        || info!(child, "hi", c = 2),
        r#""service":"session","level":"info","msg":"hi","c":2,"a":1,"b":"new""#,
        "[session] INFO  hi c=2 a=1 b=new",
    );
}

#[test]
fn errors_are_spelled_out() {
    let error = NamedError::new(names::session::NOT_FOUND, "gone").with("sessionId", "abc");
    let boxed: Box<dyn std::error::Error + Send + Sync> = Box::new(error.clone());
    let json = r#""service":"session","level":"error","msg":"failed","error":"gone","errorName":"session.not_found","sessionId":"abc""#;
    let pretty = "[session] ERROR failed error=gone errorName=session.not_found sessionId=abc";
    check(|| error!(LOG, "failed", error), json, pretty);
    check(|| error!(LOG, "failed", error = &error), json, pretty);
    check(|| error!(LOG, "failed", error = boxed), json, pretty);
    check(
        || error!(LOG, "failed", error = io::Error::other("no disk")),
        r#""service":"session","level":"error","msg":"failed","error":"no disk""#,
        r#"[session] ERROR failed error="no disk""#,
    );
}

#[test]
fn other_crates_come_out_under_their_target() {
    check(
        || tracing::warn!(target: "hyper::pool", idle = 3, service = "x", "closing"),
        r#""service":"hyper::pool","level":"warn","msg":"closing","idle":3,"_service":"x""#,
        "[hyper::pool] WARN  closing idle=3 service=x",
    );
}

#[test]
fn the_time_is_utc_in_milliseconds() {
    let before = jiff::Timestamp::now().as_millisecond();
    let lines = capture(LogSettings::new(), || {
        (0..3).for_each(|_| info!(LOG, "now"))
    });
    assert_eq!(lines.lines().count(), 3);
    for record in records(&lines) {
        let time: jiff::Timestamp = record["ts"].as_str().unwrap().parse().unwrap();
        assert!(
            (before..=jiff::Timestamp::now().as_millisecond()).contains(&time.as_millisecond())
        );
    }
}

#[test]
fn colours_mark_level_service_and_keys() {
    let settings = LogSettings::new()
        .with_format(LogFormat::Pretty)
        .with_colour(true);
    let line = capture(settings, || warn!(LOG, "slow", ms = 9));
    assert_eq!(
        &line[13..],
        "\x1b[36m[session]\x1b[0m \x1b[33mWARN \x1b[0m slow \x1b[2mms=\x1b[0m9\n"
    );
}

#[test]
fn filters_choose_by_service() {
    for (filter, expected) in [
        ("", "session:info agent:info hyper::pool:info"),
        ("error,session:debug", "session:debug session:info"),
        (" SESSION = Debug , ERROR,", "session:debug session:info"),
        ("agent:error,hyper:off", "session:info"),
        (
            "off,hyper::pool:info,hyper:error,sess:debug",
            "hyper::pool:info",
        ),
        (
            "off,loud,agent:info,loud,:info",
            "log:warn log:warn agent:info",
        ),
    ] {
        let lines = capture(LogSettings::new().with_filter(filter), || {
            debug!(LOG, "x");
            info!(LOG, "x");
            info!(Log::new("agent"), "x");
            tracing::info!(target: "hyper::pool", "x");
        });
        let seen = records(&lines)
            .into_iter()
            .map(|r| format!("{}:{}", r["service"], r["level"]));
        assert_eq!(
            seen.collect::<Vec<_>>().join(" ").replace('"', ""),
            expected,
            "{filter}"
        );
    }
}

#[test]
fn threads_never_interleave() {
    let buffer = Buffer::default();
    let layer = LogSettings::new().with_writer(buffer.clone()).layer();
    let dispatch = tracing::Dispatch::new(tracing_subscriber::registry().with(layer));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let work = || (0..200).for_each(|n| info!(LOG, "tick", n));
            let dispatch = &dispatch;
            scope.spawn(move || tracing::dispatcher::with_default(dispatch, work));
        }
    });
    assert_eq!(records(&buffer.text()).len(), 1600);
}

#[test]
fn a_full_disk_costs_only_the_lines_that_did_not_fit() {
    struct Disk(Buffer, Arc<AtomicUsize>);
    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let room = self
                .1
                .load(Ordering::SeqCst)
                .saturating_sub(self.0.text().len());
            if room == 0 {
                Err(io::ErrorKind::StorageFull.into())
            } else {
                self.0.write(&bytes[..bytes.len().min(room)])
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let (buffer, size) = (Buffer::default(), Arc::new(AtomicUsize::new(20)));
    with_settings(
        LogSettings::new().with_writer(Disk(buffer.clone(), size.clone())),
        || {
            info!(LOG, "torn");
            info!(LOG, "lost");
            size.store(1000, Ordering::SeqCst);
            info!(LOG, "whole");
        },
    );
    assert_eq!(records(&buffer.text()[21..])[0]["msg"], "whole");
}

#[test]
fn a_hosts_own_subscriber_gets_plain_fields() {
    struct Own(Arc<Mutex<Vec<String>>>);
    impl<S: tracing::Subscriber> Layer<S> for Own {
        fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
            event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
                self.0.lock().unwrap().push(format!("{field}={value:?}"));
            });
        }
    }
    let seen = Arc::new(Mutex::new(Vec::new()));
    tracing::subscriber::with_default(
        tracing_subscriber::registry().with(Own(seen.clone())),
        || {
            info!(LOG.child("user", 7), "created", n = 1, more = json!([2]));
        },
    );
    let fields = r#"fields="{\"user\":7,\"more\":[2]}""#;
    assert_eq!(
        *seen.lock().unwrap(),
        ["message=created", r#"service="session""#, "n=1", fields]
    );
}
