//! Text to tokens and back.

use std::path::Path;
use std::sync::Arc;

use llguidance::ParserFactory;
use llguidance::toktrie::{InferenceCapabilities, TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use mia_errors::Result;
use tokenizers::Tokenizer;

use super::read_text;
use crate::failure::{broken, unreadable, unsupported};

pub(crate) type Token = u32;

pub(crate) struct Vocabulary {
    /// Opens a message.
    pub(crate) start: Token,
    /// Closes a message, and so ends a reply.
    pub(crate) end: Token,
    pub(crate) parsers: ParserFactory,
    codec: Arc<Codec>,
}

struct Codec {
    tokenizer: Tokenizer,
    trie: TokTrie,
}

impl Vocabulary {
    /// `size` is the number of logits that the network gives.
    pub(super) fn read(path: &Path, size: usize) -> Result<Self> {
        let text = read_text(path)?;
        let json = serde_json::from_str(&text).map_err(|error| unreadable(path, error))?;
        let mut spellings =
            llguidance::token_bytes_from_tokenizer_json(&json).map_err(unsupported)?;
        if spellings.len() > size {
            return Err(unreadable(path, "it has more tokens than the model"));
        }
        spellings.resize(size, Vec::new());
        let (start, end) = (
            marker("<|im_start|>", &spellings)?,
            marker("<|im_end|>", &spellings)?,
        );

        let mut tokenizer: Tokenizer = text.parse().map_err(|error| unreadable(path, error))?;
        // Despite its name, this makes the spelling of a special token ordinary text.
        tokenizer.set_encode_special_tokens(true);
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(broken)?;
        let trie = TokTrie::from(&TokRxInfo::new(size as u32, end), &spellings);
        let codec = Arc::new(Codec { tokenizer, trie });
        let mut parsers = ParserFactory::new(
            &(codec.clone() as TokEnv),
            InferenceCapabilities::default(),
            &[],
        )
        .map_err(broken)?;
        parsers.quiet();
        Ok(Self {
            start,
            end,
            parsers,
            codec,
        })
    }

    /// Never gives a special token, whatever the text spells.
    pub(crate) fn encode(&self, text: &str) -> Vec<Token> {
        self.codec.encode(text)
    }

    /// The text of a token, which may be part of a character. A special token has none.
    pub(crate) fn bytes(&self, token: Token) -> &[u8] {
        match self.codec.trie.is_special_token(token) {
            true => &[],
            false => self.codec.trie.token(token),
        }
    }

    /// No text of `bytes` bytes has fewer tokens than this.
    pub(crate) fn fewest_tokens(&self, bytes: usize) -> usize {
        bytes / self.codec.trie.max_token_len().max(1)
    }
}

fn marker(name: &str, spellings: &[Vec<u8>]) -> Result<Token> {
    let spelling = [&[TokTrie::SPECIAL_TOKEN_MARKER], name.as_bytes()].concat();
    let position = spellings
        .iter()
        .position(|candidate| *candidate == spelling);
    position
        .map(|index| index as Token)
        .ok_or_else(|| unsupported(format!("its tokenizer has no special token {name}")))
}

impl Codec {
    fn encode(&self, text: &str) -> Vec<Token> {
        match self.tokenizer.encode_fast(text, false) {
            Ok(encoding)
                if !encoding
                    .get_ids()
                    .iter()
                    .any(|token| self.trie.is_special_token(*token)) =>
            {
                encoding.get_ids().to_vec()
            }
            _ => self.trie.greedy_tokenize(text.as_bytes()),
        }
    }
}

impl TokenizerEnv for Codec {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<Token> {
        // A tokenizer that adds a space in front would put the grammar out of step.
        let tokens = self
            .trie
            .tokenize_with_greedy_fallback(bytes, |text| self.encode(text));
        match self.trie.decode(&tokens) == bytes {
            true => tokens,
            false => self.trie.greedy_tokenize(bytes),
        }
    }
}
