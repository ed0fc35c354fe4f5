//! Patterns in which `*` is any run of characters and `?` is one.

mod product;

pub(crate) use product::{FILLER, OutOfWork, Product};

/// Neither byte occurs in UTF-8, so a literal `*` or `?` (say, in a folder's name) stays literal.
pub(crate) const ANY: u8 = 0xFF;
pub(crate) const ONE: u8 = 0xFE;

/// Whether `pattern` matches all of `text`, as a rule's would: `*` is any run of characters, `?` is
/// one, and a trailing ` *` also matches nothing.
pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let forms = Wildcard::forms(pattern);
    forms.iter().any(|form| form.matches(text))
}

/// UTF-8 text with [`ANY`] and [`ONE`] in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Wildcard(Vec<u8>);

impl Wildcard {
    pub(crate) fn new(pattern: &str) -> Self {
        Self::default().then(pattern)
    }

    pub(crate) fn literal(text: &str) -> Self {
        Self(text.into())
    }

    /// The wildcards that together mean what a rule's pattern means.
    pub(crate) fn forms(pattern: &str) -> Vec<Self> {
        let bare = pattern.strip_suffix(" *");
        bare.into_iter().chain([pattern]).map(Self::new).collect()
    }

    /// Appends a pattern.
    pub(crate) fn then(mut self, pattern: &str) -> Self {
        for byte in pattern.bytes() {
            match byte {
                b'*' => self.push_any(),
                b'?' => self.0.push(ONE),
                _ => self.0.push(byte),
            }
        }
        self
    }

    pub(crate) fn push_any(&mut self) {
        if self.0.last() != Some(&ANY) {
            self.0.push(ANY);
        }
    }

    pub(crate) fn push_one(&mut self) {
        self.0.push(ONE);
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    pub(crate) fn push(&mut self, other: &Self) {
        let is_doubled = self.0.last() == Some(&ANY) && other.0.first() == Some(&ANY);
        self.0
            .extend_from_slice(&other.0[usize::from(is_doubled)..]);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// How many `?` it has.
    pub(crate) fn singles(&self) -> usize {
        self.0.iter().filter(|&&byte| byte == ONE).count()
    }

    /// The text, if there is no wildcard in it.
    pub(crate) fn as_text(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// The plain text before the first wildcard.
    pub(crate) fn head(&self) -> &[u8] {
        self.0.split(|&byte| byte >= ONE).next().unwrap_or_default()
    }

    fn tail(&self) -> &[u8] {
        self.0
            .rsplit(|&byte| byte >= ONE)
            .next()
            .unwrap_or_default()
    }

    /// A quick test: `false` means that no text matches both.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let (a, b) = (self.head(), other.head());
        (a.starts_with(b) || b.starts_with(a)) && {
            let (a, b) = (self.tail(), other.tail());
            a.ends_with(b) || b.ends_with(a)
        }
    }

    /// Whether it ends in `/*` and has no `?`, so that only a path's folder decides if it matches.
    pub(crate) fn is_whole_folders(&self) -> bool {
        self.0.ends_with(&[b'/', ANY]) && self.singles() == 0
    }

    /// The pieces between slashes.
    pub(crate) fn names(&self) -> impl Iterator<Item = Self> {
        self.0
            .split(|&byte| byte == b'/')
            .map(|name| Self(name.to_vec()))
    }

    /// The runs of plain text.
    pub(crate) fn literals(&self) -> impl Iterator<Item = &[u8]> {
        let runs = self.0.split(|&byte| byte >= ONE);
        runs.filter(|run| !run.is_empty())
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let (pattern, text) = (self.0.as_slice(), text.as_bytes());
        let (mut p, mut t) = (0, 0);
        let mut retry = None;
        while let Some(&byte) = text.get(t) {
            match pattern.get(p) {
                Some(&ANY) if p + 1 == pattern.len() => return true,
                Some(&ANY) => {
                    p += 1;
                    retry = Some((p, t));
                }
                Some(&ONE) => (p, t) = (p + 1, t + width(byte)),
                Some(&wanted) if wanted == byte => (p, t) = (p + 1, t + 1),
                _ => {
                    let Some((after_star, from)) = retry else {
                        return false;
                    };
                    (p, t) = (after_star, from + width(text[from]));
                    retry = Some((p, t));
                }
            }
        }
        pattern[p..].iter().all(|&byte| byte == ANY)
    }

    /// The wildcards that the rest of a text must match, when the text starts with `prefix`.
    pub(crate) fn after(&self, prefix: &str) -> Vec<Self> {
        let mut places = vec![0];
        for letter in prefix.chars() {
            let mut buffer = [0; 4];
            let letter = letter.encode_utf8(&mut buffer).as_bytes();
            let mut next = Vec::new();
            for mut place in places {
                if self.0.get(place) == Some(&ANY) {
                    next.push(place);
                    place += 1;
                }
                if self.0.get(place) == Some(&ONE) {
                    next.push(place + 1);
                } else if self.0[place..].starts_with(letter) {
                    next.push(place + letter.len());
                }
            }
            next.sort_unstable();
            next.dedup();
            places = next;
        }
        let rests = places.into_iter();
        rests.map(|place| Self(self.0[place..].to_vec())).collect()
    }
}

/// The length of the character that starts with `byte`.
pub(crate) fn width(byte: u8) -> usize {
    match byte {
        0xC0..=0xDF => 2,
        0xE0..=0xEF => 3,
        0xF0..=0xF7 => 4,
        _ => 1,
    }
}
