//! Redirections: the files that they open, and the input that they give.

use shuck_ast::{Heredoc, HeredocBodyPart, Redirect, RedirectKind, RedirectTarget};

use super::Analysis;
use super::arg::Arg;
use super::files::Extent;
use super::walk::{Source, range_from};
use crate::request::{EDIT, READ};

#[derive(Debug, Default)]
pub(super) enum Input {
    #[default]
    Inherited,
    /// A pipe or a file.
    Stream,
    /// A here-document or here-string.
    Text(Arg),
}

#[derive(Debug, Default)]
pub(super) struct Streams {
    pub(super) input: Input,
    /// The redirections, each after a space.
    pub(super) written: String,
}

impl Analysis<'_> {
    pub(super) fn redirects(&mut self, redirects: &[Redirect], source: Source) -> Streams {
        let mut streams = Streams::default();
        for redirect in redirects {
            if let Some(name) = &redirect.fd_var {
                self.set_variable(name.as_str(), true);
            }
            let targets = match &redirect.target {
                RedirectTarget::Word(word) => self.word(word, source),
                RedirectTarget::Heredoc(document) => vec![self.here_document(document, source)],
            };
            for target in targets {
                let input = self.redirect(redirect, target, &mut streams.written);
                if let (Some(input), None | Some(0), None) = (input, redirect.fd, &redirect.fd_var)
                {
                    streams.input = input;
                }
            }
        }
        streams
    }

    /// Gives the input, if it is a redirection of that kind.
    fn redirect(
        &mut self,
        redirect: &Redirect,
        target: Arg,
        written: &mut String,
    ) -> Option<Input> {
        use RedirectKind as Kind;
        let is_descriptor = target.is_known()
            && target
                .text
                .trim_end_matches('-')
                .bytes()
                .all(|it| it.is_ascii_digit());
        let (operator, permissions): (_, &[_]) = match redirect.kind {
            Kind::HereDoc | Kind::HereDocStrip | Kind::HereString => {
                return Some(Input::Text(target));
            }
            Kind::DupInput => return Some(Input::Stream),
            Kind::DupOutput if is_descriptor => {
                return (redirect.fd == Some(0)).then_some(Input::Stream);
            }
            Kind::Input => ("<", &[READ]),
            Kind::ReadWrite => ("<>", &[READ, EDIT]),
            Kind::Append => (">>", &[EDIT]),
            Kind::Output | Kind::Clobber | Kind::OutputBoth | Kind::DupOutput => (">", &[EDIT]),
        };
        let found = self.findings.len();
        // Here `-` is a file like any other.
        let file = (target.text == "-").then(|| Arg::known("./-"));
        for permission in permissions {
            self.access(permission, file.as_ref().unwrap_or(&target), Extent::File);
        }
        if self.findings.len() > found {
            written.extend([" ", operator, " ", &target.text]);
        }
        permissions.contains(&READ).then_some(Input::Stream)
    }

    fn here_document(&mut self, document: &Heredoc, source: Source) -> Arg {
        let body = &document.body;
        let text = source.text(body.span);
        if source
            .text(document.delimiter.span)
            .is_none_or(|it| it.contains('\n'))
        {
            self.unknown(source.0, super::NOT_PARSED);
        }
        // The parser cannot tell a character beyond ASCII from another, or from its mask.
        if document.delimiter.cooked.contains(super::parsing::MASK) && !source.0.is_ascii() {
            self.unknown(source.0, super::NOT_PARSED);
        }
        if document.delimiter.quoted {
            return Arg::known(self.or_not_parsed(text));
        }
        // The shell joins continued lines before it looks for the delimiter, and the parser may not.
        let delimiter = document.delimiter.cooked.as_str();
        if let Some(text) = text.filter(|text| text.contains("\\\n"))
            && text
                .replace("\\\n", "")
                .lines()
                .any(|line| line.trim_start_matches('\t') == delimiter)
        {
            self.unknown(text, super::NOT_PARSED);
        }
        let parts = body.parts.iter();
        let parts =
            parts.filter(|part| matches!(part.kind, HeredocBodyPart::CommandSubstitution { .. }));
        let ranges: Vec<_> = parts
            .map(|part| range_from(part.span, body.span.start.offset()))
            .collect();
        self.document(text, &ranges)
    }
}
