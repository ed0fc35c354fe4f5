//! The Llama network. candle's own cannot take its cache back to a shared prefix, or be stopped
//! between layers.

use std::thread;

use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;
use mia_errors::Result;

use super::memory::{LayerMemory, Memory};
use super::weights::Weights;
use super::{Architecture, Interest, Token};
use crate::failure::broken;

/// Each loading thread holds a few copies of an unquantised matrix.
const MAX_LOADING_THREADS: usize = 4;

pub(super) struct Network {
    pub(super) architecture: Architecture,
    embedding: QMatMul,
    layers: Vec<Layer>,
    final_norm: Tensor,
    output: QMatMul,
}

impl Network {
    pub(super) fn load(
        architecture: Architecture,
        weights: &Weights,
        interest: Interest,
    ) -> Result<Self> {
        let (vocabulary, hidden) = (architecture.vocab_size, architecture.hidden_size);
        let embedding = weights.matrix("model.embed_tokens", vocabulary, hidden)?;
        let output = match architecture.tie_word_embeddings {
            true => embedding.clone(),
            false => weights.matrix("lm_head", vocabulary, hidden)?,
        };
        Ok(Self {
            layers: load_layers(&architecture, weights, interest)?,
            final_norm: weights.vector("model.norm", hidden)?,
            embedding,
            output,
            architecture,
        })
    }

    /// Appends `tokens` to `memory`, and returns the state of the last one.
    pub(super) fn read(
        &self,
        tokens: &[Token],
        memory: &mut Memory,
        interest: Interest,
    ) -> Result<Tensor> {
        let positions =
            Positions::new(memory.len(), tokens.len(), &self.architecture).map_err(broken)?;
        let ids = Tensor::new(tokens, &Device::Cpu).map_err(broken)?;
        let mut states = self.embedding.embedding(&ids).map_err(broken)?;
        memory
            .layers
            .resize_with(self.layers.len(), LayerMemory::default);
        for (layer, memory) in self.layers.iter().zip(&mut memory.layers) {
            interest.check()?;
            states = layer
                .apply(&states, &positions, memory, &self.architecture)
                .map_err(broken)?;
        }
        memory.tokens.extend(tokens);
        states.narrow(0, tokens.len() - 1, 1).map_err(broken)
    }

    pub(super) fn logits(&self, state: &Tensor) -> candle_core::Result<Vec<f32>> {
        let state = rms_norm(state, &self.final_norm, self.architecture.rms_norm_eps)?;
        self.output.forward(&state)?.flatten_all()?.to_vec1()
    }
}

fn load_layers(
    architecture: &Architecture,
    weights: &Weights,
    interest: Interest,
) -> Result<Vec<Layer>> {
    let threads = thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_LOADING_THREADS);
    let indices: Vec<_> = (0..architecture.num_hidden_layers).collect();
    let load_share = |share: &[usize]| -> Result<Vec<Layer>> {
        share
            .iter()
            .map(|index| Layer::load(*index, architecture, weights, interest))
            .collect()
    };
    thread::scope(|scope| {
        let shares = indices.chunks(indices.len().div_ceil(threads));
        let loaders: Vec<_> = shares
            .map(|share| scope.spawn(move || load_share(share)))
            .collect();
        let mut layers = Vec::new();
        for loader in loaders {
            layers.extend(
                loader
                    .join()
                    .map_err(|_| broken("a loading thread panicked"))??,
            );
        }
        Ok(layers)
    })
}

/// What every layer needs to know about where a batch stands in its sequence.
struct Positions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides from each token those that come after it.
    mask: Option<Tensor>,
}

impl Positions {
    fn new(start: usize, count: usize, architecture: &Architecture) -> candle_core::Result<Self> {
        let (pairs, base, end) = (
            architecture.head_size() / 2,
            architecture.rotary_base(),
            start + count,
        );
        let angles_at = |position| {
            (0..pairs)
                .map(move |pair| (position as f64 / base.powf(pair as f64 / pairs as f64)) as f32)
        };
        let angles = Tensor::from_vec(
            (start..end).flat_map(angles_at).collect(),
            (count, pairs),
            &Device::Cpu,
        )?;
        let mask = (count > 1).then(|| {
            let mut mask = vec![0.0_f32; count * end];
            for (index, row) in mask.chunks_mut(end).enumerate() {
                row[start + index + 1..].fill(f32::NEG_INFINITY);
            }
            Tensor::from_vec(mask, (count, end), &Device::Cpu)
        });
        Ok(Self {
            start,
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask: mask.transpose()?,
        })
    }

    fn rotate(&self, heads: &Tensor) -> candle_core::Result<Tensor> {
        rope(&heads.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}

struct Layer {
    attention_norm: Tensor,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    attention_output: QMatMul,
    feed_forward_norm: Tensor,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
}

impl Layer {
    fn load(
        index: usize,
        architecture: &Architecture,
        weights: &Weights,
        interest: Interest,
    ) -> Result<Self> {
        let (hidden, wide) = (architecture.hidden_size, architecture.intermediate_size);
        let queries = architecture.num_attention_heads * architecture.head_size();
        let keys = architecture.key_heads() * architecture.head_size();
        let norm = |name| weights.vector(&format!("model.layers.{index}.{name}"), hidden);
        let matrix = |name, rows, columns| {
            interest.check()?;
            weights.matrix(&format!("model.layers.{index}.{name}"), rows, columns)
        };
        Ok(Self {
            attention_norm: norm("input_layernorm")?,
            query: matrix("self_attn.q_proj", queries, hidden)?,
            key: matrix("self_attn.k_proj", keys, hidden)?,
            value: matrix("self_attn.v_proj", keys, hidden)?,
            attention_output: matrix("self_attn.o_proj", hidden, queries)?,
            feed_forward_norm: norm("post_attention_layernorm")?,
            gate: matrix("mlp.gate_proj", wide, hidden)?,
            up: matrix("mlp.up_proj", wide, hidden)?,
            down: matrix("mlp.down_proj", hidden, wide)?,
        })
    }

    fn apply(
        &self,
        states: &Tensor,
        positions: &Positions,
        memory: &mut LayerMemory,
        architecture: &Architecture,
    ) -> candle_core::Result<Tensor> {
        let normed = rms_norm(states, &self.attention_norm, architecture.rms_norm_eps)?;
        let states =
            states.add(&self.attend(&normed, positions, memory, architecture.head_size())?)?;
        let normed = rms_norm(&states, &self.feed_forward_norm, architecture.rms_norm_eps)?;
        let gated = self
            .gate
            .forward(&normed)?
            .silu()?
            .mul(&self.up.forward(&normed)?)?;
        states.add(&self.down.forward(&gated)?)
    }

    fn attend(
        &self,
        states: &Tensor,
        positions: &Positions,
        memory: &mut LayerMemory,
        head_size: usize,
    ) -> candle_core::Result<Tensor> {
        let count = states.dim(0)?;
        let heads_of = |matrix: &QMatMul| {
            matrix
                .forward(states)?
                .reshape((count, (), head_size))?
                .transpose(0, 1)?
                .contiguous()
        };
        let queries = positions
            .rotate(&heads_of(&self.query)?)?
            .affine((head_size as f64).sqrt().recip(), 0.0)?;
        let keys = memory
            .keys
            .write(positions.start, &positions.rotate(&heads_of(&self.key)?)?)?;
        let values = memory
            .values
            .write(positions.start, &heads_of(&self.value)?)?;

        // The query heads that share a key head are stacked, so that no key is copied.
        let (key_heads, length, _) = keys.dims3()?;
        let mut scores = queries
            .reshape((key_heads, (), head_size))?
            .matmul(&keys.t()?)?;
        if let Some(mask) = &positions.mask {
            scores = scores
                .reshape(((), count, length))?
                .broadcast_add(mask)?
                .reshape(scores.shape())?;
        }
        let mixed = softmax_last_dim(&scores)?.matmul(&values)?;
        let joined = mixed
            .reshape(((), count, head_size))?
            .transpose(0, 1)?
            .reshape((count, ()))?;
        self.attention_output.forward(&joined)
    }
}
