//! The attention keys and values of recent sequences, which is what makes a shared prefix free.

use candle_core::{DType, Device, Result, Tensor};

use super::Token;

/// Two, so that a request with a prompt of its own does not erase an agent's.
const KEPT_SEQUENCES: usize = 2;
/// Less than this in common is only the chat format's opening.
const WORTHWHILE_PREFIX: usize = 16;
const GROWTH_TOKENS: usize = 256;

/// The most recently used comes last.
#[derive(Default)]
pub(super) struct Memories(Vec<Memory>);

impl Memories {
    /// A memory of as much of `sequence` as possible, short of its last token.
    pub(super) fn recall(&mut self, sequence: &[Token]) -> &mut Memory {
        let known = &sequence[..sequence.len().saturating_sub(1)];
        let shared = |memory: &Memory| {
            memory
                .tokens
                .iter()
                .zip(known)
                .take_while(|(left, right)| left == right)
                .count()
        };
        let best = self
            .0
            .iter()
            .map(shared)
            .enumerate()
            .max_by_key(|(_, length)| *length);
        let mut memory = match best {
            Some((index, length)) if length >= WORTHWHILE_PREFIX.min(self.0[index].len()) => {
                self.0.remove(index)
            }
            _ if self.0.len() == KEPT_SEQUENCES => self.0.remove(0),
            _ => Memory::default(),
        };
        memory.tokens.truncate(shared(&memory));
        self.0.push_mut(memory)
    }
}

/// What lies in the layers past `tokens` is stale, so interrupted work leaves nothing wrong.
#[derive(Default)]
pub(super) struct Memory {
    pub(super) tokens: Vec<Token>,
    pub(super) layers: Vec<LayerMemory>,
}

impl Memory {
    pub(super) fn len(&self) -> usize {
        self.tokens.len()
    }
}

#[derive(Default)]
pub(super) struct LayerMemory {
    pub(super) keys: Buffer,
    pub(super) values: Buffer,
}

/// A tensor of heads × positions × head size, with room to grow.
#[derive(Default)]
pub(super) struct Buffer(Option<Tensor>);

impl Buffer {
    /// Puts `new` at `position`, and returns everything up to its end.
    pub(super) fn write(&mut self, position: usize, new: &Tensor) -> Result<Tensor> {
        let (heads, count, size) = new.dims3()?;
        let end = position + count;
        let buffer = match &self.0 {
            Some(buffer) if buffer.dim(1)? >= end => buffer.clone(),
            outgrown => {
                let larger = Tensor::zeros(
                    (heads, end.next_multiple_of(GROWTH_TOKENS), size),
                    DType::F32,
                    &Device::Cpu,
                )?;
                if let Some(old) = outgrown {
                    larger.slice_set(old, 1, 0)?;
                }
                self.0.insert(larger).clone()
            }
        };
        buffer.slice_set(new, 1, position)?;
        buffer.narrow(1, 0, end)
    }
}

#[cfg(test)]
mod tests {
    use super::Memories;

    #[test]
    fn an_unrelated_prompt_in_between_does_not_erase_a_prefix() {
        let mut memories = Memories::default();
        let mut reused = |parts: &[(u32, usize)]| {
            let sequence: Vec<_> = parts
                .iter()
                .flat_map(|&(token, count)| vec![token; count])
                .collect();
            let memory = memories.recall(&sequence);
            std::mem::replace(&mut memory.tokens, sequence).len()
        };
        assert_eq!(reused(&[(1, 50), (2, 10)]), 0);
        assert_eq!(reused(&[(1, 3), (7, 40)]), 0);
        assert_eq!(reused(&[(1, 50), (3, 10)]), 50);
        assert_eq!(reused(&[(1, 50), (3, 10)]), 59);
        assert_eq!(reused(&[(8, 40)]), 0);
        assert_eq!(reused(&[(1, 50), (3, 11)]), 60);
    }
}
