//! The installed subscriber is global, so each case runs `host` in a process of its own.

use std::process::{Command, Stdio};

use mia_log::{Log, LogSettings, debug, info};

use crate::{LOG, records};

#[test]
#[ignore = "a program that the other tests run"]
fn host() {
    mia_log::init();
    mia_log::init();
    assert!(!LogSettings::new().install());
    let mut evaluated = 0;
    for log in [Log::new("agent"), Log::new("agent"), LOG.clone()] {
        debug!(
            log,
            "detail",
            n = {
                evaluated += 1;
                evaluated
            }
        );
    }
    tracing::debug!(target: "hyper", "foreign");
    info!(LOG, "finished", evaluated);
}

fn host_with(variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["environment::host", "--exact", "--ignored"])
        .env_clear()
        .envs(variables.iter().copied());
    command
}

fn stderr_with(variables: &[(&str, &str)]) -> String {
    let output = host_with(variables).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(!String::from_utf8_lossy(&output.stdout).contains("evaluated"));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_disabled_call_evaluates_nothing() {
    for (filter, lines, evaluated) in [("", 1, 0), ("session:debug", 2, 1), ("debug", 5, 3)] {
        let records = records(&stderr_with(&[("MIA_LOG", filter)]));
        assert_eq!(records.len(), lines, "{filter}");
        assert_eq!(records[lines - 1]["evaluated"], evaluated, "{filter}");
    }
}

#[test]
fn a_bad_setting_is_reported_once_and_the_rest_apply() {
    for (name, value, named) in [
        ("MIA_LOG", "info,agent:loud", "agent:loud"),
        ("MIA_LOG_FORMAT", "xml", "xml"),
        ("MIA_LOG_FILE", "/dev/null/log", "/dev/null/log"),
        ("MIA_LOG_FILE", "/dev/stdout", "stdout"),
    ] {
        let records = records(&stderr_with(&[(name, value)]));
        assert_eq!(records.len(), 2, "{value}");
        assert!(records[0]["msg"].as_str().unwrap().contains(named));
    }
}

#[test]
fn a_file_is_appended_to_instead_of_stderr() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/mia.log");
    for _ in 0..2 {
        let variables = [
            ("MIA_LOG_FILE", path.to_str().unwrap()),
            ("MIA_LOG_FORMAT", " Pretty"),
        ];
        assert_eq!(stderr_with(&variables), "");
    }
    let text = std::fs::read_to_string(path).unwrap();
    assert_eq!(
        text.matches(" [session] INFO  finished evaluated=0\n")
            .count(),
        2
    );
}

#[test]
fn a_closed_pipe_or_a_full_device_does_not_stop_the_host() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(
        host_with(&[])
            .stdout(Stdio::null())
            .stderr(writer)
            .status()
            .unwrap()
            .success()
    );
    if cfg!(target_os = "linux") {
        assert_eq!(stderr_with(&[("MIA_LOG_FILE", "/dev/full")]), "");
    }
}
