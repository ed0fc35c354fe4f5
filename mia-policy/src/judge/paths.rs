//! Verdicts on paths.

use super::{Judge, Verdict};
use crate::approval::exactly;
use crate::request::EXTERNAL_DIRECTORY;
use crate::rules::Space;
use crate::workspace::with_slash;

impl Judge<'_> {
    /// Judges what `path` really names. A rule that restricts a symlink by its own name holds too.
    pub(super) fn path(&mut self, permission: &'static str, path: &str) {
        let anchors = &self.workspace.anchors;
        let real = self.workspace.locate(path);
        let (subject, space) = anchors.subject(&real.path);
        let written = (real.links > 0).then(|| self.workspace.as_written(path));
        let written = written.as_deref().map(|path| anchors.subject(path));
        let mut verdict = self.strictest(permission, |_, table| {
            let by_name = written.and_then(|(name, space)| table.restriction(name, space));
            let ruling = table.judge(subject, space).or_stricter(by_name);
            let verdict = Verdict::of(table, ruling);
            match real.is_doubtful {
                true => {
                    verdict.or_stricter(Verdict::on_unknown(table, "a symlink cannot be followed"))
                }
                false => verdict,
            }
        });
        let suggestion = self.settle(&mut verdict, permission, subject, space);
        self.record(permission, subject, verdict, suggestion);
        if space == Space::Outside {
            let parent = subject.rsplit_once('/').filter(|_| !real.is_folder);
            let folder = parent.map_or(subject, |(parent, _)| parent);
            self.outside(&format!("{}*", with_slash(folder)));
        }
    }

    /// Judges a folder with all that is below it, which is not known.
    pub(super) fn tree(&mut self, permission: &'static str, folder: &str) {
        let anchors = &self.workspace.anchors;
        let names = [
            self.workspace.locate(folder).path,
            self.workspace.as_written(folder),
        ];
        let contents = names.clone().map(|name| with_slash(&name) + "*");
        let (subject, space) = anchors.subject(&contents[0]);
        let mut verdict = self.strictest(permission, |_, table| {
            let spellings = contents
                .iter()
                .chain(&names)
                .map(|name| anchors.subject(name));
            let named = spellings.filter_map(|(name, space)| table.restriction(name, space));
            let unknown = Verdict::on_unknown(table, "the files below it are not known");
            named
                .map(|ruling| Verdict::of(table, ruling))
                .fold(unknown, Verdict::or_stricter)
        });
        let suggestion = self.settle(&mut verdict, permission, subject, space);
        self.record(permission, subject, verdict, suggestion);
        self.entered_folder(folder);
    }

    pub(super) fn unknown_path(&mut self, permission: &'static str, text: &str) {
        const WHY: &str = "the path is known only when the command runs";
        let verdict = self.strictest(permission, |set, table| {
            let verdict = Verdict::on_unknown(table, WHY);
            let outside = set.table(EXTERNAL_DIRECTORY, Some(&self.workspace.anchors));
            match outside.configured_restriction() {
                Some(ruling) => verdict.or_stricter(Verdict::doubt(&outside, ruling, WHY)),
                None => verdict,
            }
        });
        self.record(permission, text, verdict, None);
    }

    pub(super) fn entered_folder(&mut self, folder: &str) {
        let real = self.workspace.locate(folder);
        if self.workspace.anchors.subject(&real.path).1 == Space::Outside {
            self.outside(&format!("{}*", with_slash(&real.path)));
        }
    }

    /// Judges a request that names `external_directory` itself: a folder, with or without `/*`.
    pub(super) fn named_folder(&mut self, folder: &str) {
        let folder = folder
            .strip_suffix('*')
            .filter(|it| it.ends_with('/'))
            .unwrap_or(folder);
        let real = self.workspace.locate(folder);
        self.outside(&format!("{}*", with_slash(&real.path)));
    }

    fn outside(&mut self, subject: &str) {
        let mut verdict = self.strictest(EXTERNAL_DIRECTORY, |_, table| {
            Verdict::of(table, table.judge(subject, Space::Outside))
        });
        let suggestion = self.settle(&mut verdict, EXTERNAL_DIRECTORY, subject, Space::Outside);
        self.record(EXTERNAL_DIRECTORY, subject, verdict, suggestion);
    }

    /// A folder with all below it; but only the folder itself if the home folder is in it.
    pub(super) fn folder_suggestion(&self, subject: &str) -> String {
        let folder = subject.strip_suffix('*').unwrap_or(subject);
        let holds_home = with_slash(&self.workspace.anchors.home).starts_with(folder);
        format!("{}{}", exactly(folder), if holds_home { '?' } else { '*' })
    }
}
