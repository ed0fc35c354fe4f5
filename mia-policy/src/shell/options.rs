//! Tells a command's options from its operands, the way `getopt` does.

use super::arg::Arg;

/// Whether `word` is among the space-separated `words`.
pub(super) fn lists(words: &str, word: &str) -> bool {
    words
        .as_bytes()
        .split(|&byte| byte == b' ')
        .any(|listed| listed == word.as_bytes())
}

#[derive(Debug)]
pub(super) struct Flag<'a> {
    /// Without its dashes.
    name: &'a str,
    is_long: bool,
    pub(super) value: Option<Arg>,
    /// The argument that it is part of.
    pub(super) arg: &'a Arg,
}

impl Flag<'_> {
    /// Whether it is one of `names`. A long option may be cut short.
    fn is(&self, names: &str) -> bool {
        match self.is_long {
            true => names
                .split(' ')
                .any(|name| name.len() > 1 && name.starts_with(self.name)),
            false => lists(names, self.name),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Options<'a> {
    flags: Vec<Flag<'a>>,
    pub(super) operands: Vec<&'a Arg>,
}

impl<'a> Options<'a> {
    /// Options may stand anywhere. `valued` lists those that take a value; one that ends in `?`
    /// takes it only when it is attached.
    pub(super) fn anywhere(mut args: &'a [Arg], valued: &str) -> Self {
        let mut options = Self::default();
        loop {
            let (rest, has_ended) = options.read(args, valued);
            let (operands, rest) = rest.split_at(if has_ended {
                rest.len()
            } else {
                rest.len().min(1)
            });
            options.operands.extend(operands);
            if rest.is_empty() {
                return options;
            }
            args = rest;
        }
    }

    /// Options end at the first operand. Gives the arguments from there on.
    pub(super) fn leading(args: &'a [Arg], valued: &str) -> (Self, &'a [Arg]) {
        let mut options = Self::default();
        let (rest, _) = options.read(args, valued);
        (options, rest)
    }

    /// Reads up to an operand, or past `--` (`true`).
    fn read(&mut self, mut args: &'a [Arg], valued: &str) -> (&'a [Arg], bool) {
        while let Some((arg, mut rest)) = args.split_first() {
            let wants_value = match arg.text.as_bytes() {
                b"--" => return (rest, true),
                [b'-', b'-', ..] => self.long(arg, valued),
                [b'-', _, ..] => self.short(arg, valued),
                _ => break,
            };
            if let (true, Some(flag), [value, after @ ..]) =
                (wants_value, self.flags.last_mut(), rest)
            {
                flag.value = Some(value.clone());
                rest = after;
            }
            args = rest;
        }
        (args, false)
    }

    fn long(&mut self, arg: &'a Arg, valued: &str) -> bool {
        let attached = arg.text[2..]
            .split_once('=')
            .filter(|(name, _)| !name.is_empty());
        let flag = Flag {
            name: attached.map_or(&arg.text[2..], |(name, _)| name),
            is_long: true,
            value: attached.map(|(name, _)| arg.after(name.len() + 3)),
            arg,
        };
        let wants_value = attached.is_none() && flag.name.len() > 1 && flag.is(valued);
        self.flags.push(flag);
        wants_value
    }

    fn short(&mut self, arg: &'a Arg, valued: &str) -> bool {
        for (place, letter) in arg.text.char_indices().skip(1).take(64) {
            let end = place + letter.len_utf8();
            let name = &arg.text[place..end];
            let listed = valued
                .split(' ')
                .find(|it| it.trim_end_matches('?') == name);
            let value = (listed.is_some() && end < arg.text.len()).then(|| arg.after(end));
            let wants_value = value.is_none() && listed == Some(name);
            self.flags.push(Flag {
                name,
                is_long: false,
                value,
                arg,
            });
            if listed.is_some() {
                return wants_value;
            }
        }
        false
    }

    pub(super) fn named(&self, names: &'static str) -> impl Iterator<Item = &Flag<'a>> {
        self.flags.iter().filter(move |flag| flag.is(names))
    }

    pub(super) fn has(&self, names: &'static str) -> bool {
        self.named(names).next().is_some()
    }

    pub(super) fn values(&self, names: &'static str) -> impl Iterator<Item = &Arg> {
        self.named(names).filter_map(|flag| flag.value.as_ref())
    }
}
