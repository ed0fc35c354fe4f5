//! The results, as a Markdown table.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Figure {
    Seconds(f64),
    Bytes(f64),
}

pub struct Row {
    pub work: String,
    pub peer: &'static str,
    pub theirs: Figure,
    pub ours: Figure,
}

impl Row {
    pub fn timed(work: impl Into<String>, peer: &'static str, theirs: f64, ours: f64) -> Self {
        Self {
            work: work.into(),
            peer,
            theirs: Figure::Seconds(theirs),
            ours: Figure::Seconds(ours),
        }
    }
}

pub fn print_head() {
    println!("| Work | Peer | Theirs | mia | Ratio |\n| --- | --- | --- | --- | --- |");
}

impl Figure {
    fn value(self) -> f64 {
        let (Self::Seconds(value) | Self::Bytes(value)) = self;
        value
    }
}

/// About three significant digits.
fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, unit) = match *self {
            Self::Bytes(_) => (1024.0 * 1024.0, "MiB"),
            Self::Seconds(1.0..) => (1.0, "s"),
            Self::Seconds(1e-3..) => (1e-3, "ms"),
            Self::Seconds(1e-6..) => (1e-6, "µs"),
            Self::Seconds(_) => (1e-9, "ns"),
        };
        write!(f, "{} {unit}", rounded(self.value() / size))
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            work,
            peer,
            theirs,
            ours,
        } = self;
        let ratio = rounded(theirs.value() / ours.value());
        write!(f, "| {work} | {peer} | {theirs} | {ours} | {ratio} |")
    }
}
