//! `mia setup`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use mia_core::Result;
use mia_core::governance::{Profiles, Team};
use mia_core::runtime::text;
use serde_json::json;

use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Args)]
pub(crate) struct SetupArgs {
    /// The team to work with
    #[arg(long, default_value = "lazy")]
    team: TeamName,
    /// A profile, such as solo or library; repeatable [default: balanced]
    #[arg(long, value_name = "NAME")]
    profile: Vec<String>,
    /// The config to add to [default: mia-code.json(c) in the working folder]
    #[arg(long)]
    file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum TeamName {
    Lazy,
    Specialists,
}

pub(crate) fn add_defaults(args: &SetupArgs, host: &Host) -> Result<Exit> {
    let folder = &host.flags.directory;
    if !folder.is_dir() {
        return Err(crate::bad_usage(format!(
            "{} is not a folder",
            folder.display()
        )));
    }
    let path = match (&args.file, folder.join("mia-code.jsonc")) {
        (Some(file), _) => host.path(file),
        (None, with_comments) if with_comments.exists() => with_comments,
        (None, _) => folder.join("mia-code.json"),
    };
    let team = match args.team {
        TeamName::Lazy => Team::Lazy,
        TeamName::Specialists => Team::Specialists,
    };
    let profiles: Vec<_> = args.profile.iter().map(String::as_str).collect();
    let added = Profiles::set_up(&path, team, &profiles)?;

    let path = path.to_string_lossy();
    if host.flags.json {
        host.terminal.json(&json!({ "path": path, "added": added }));
        return Ok(Exit::Done);
    }
    let path = text::one_line(&path);
    for key in ["team", "profile"] {
        host.terminal.line(match added.contains(&key) {
            true => format!("Added `{key}` to {path}"),
            false => format!("Kept the `{key}` that {path} has"),
        });
    }
    Ok(Exit::Done)
}
