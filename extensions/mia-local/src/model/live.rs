//! The network against the plainest pass there is: 32-bit weights, no cache, one head at a time.

use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::ops::{rms_norm_slow, softmax};

use super::{Architecture, Interest, Model, Token, WEIGHTS};

fn plain_logits(folder: &Path, tokens: &[Token]) -> Result<Vec<Vec<f32>>> {
    let (cpu, count) = (&Device::Cpu, tokens.len());
    let architecture = Architecture::read(folder).unwrap();
    let tensors = candle_core::safetensors::load(folder.join(WEIGHTS), cpu)?;
    let weight = |name: &str| tensors[&format!("model.{name}.weight")].to_dtype(DType::F32);
    let times = |states: &Tensor, name: &str| states.matmul(&weight(name)?.t()?);
    let norm = |states: &Tensor, name: &str| {
        rms_norm_slow(states, &weight(name)?, architecture.rms_norm_eps)
    };

    let (size, half) = (architecture.head_size(), architecture.head_size() / 2);
    let angle = |cell: usize| {
        (cell / half) as f32
            * (architecture.rotary_base() as f32).powf(-2.0 * (cell % half) as f32 / size as f32)
    };
    let angles = Tensor::from_iter((0..count * half).map(angle), cpu)?.reshape((count, half))?;
    let (cos, sin) = (angles.cos()?, angles.sin()?);
    let rotate = |head: Tensor| {
        let (x, y) = (head.narrow(1, 0, half)?, head.narrow(1, half, half)?);
        Tensor::cat(
            &[
                ((&x * &cos)? - (&y * &sin)?)?,
                ((&y * &cos)? + (&x * &sin)?)?,
            ],
            1,
        )?
        .contiguous()
    };
    let future = Tensor::tril2(count, DType::F32, cpu)?.log()?;

    let mut states = weight("embed_tokens")?.embedding(&Tensor::new(tokens, cpu)?)?;
    for layer in 0..architecture.num_hidden_layers {
        let name = |part: &str| format!("layers.{layer}.{part}");
        let normed = norm(&states, &name("input_layernorm"))?;
        let [queries, keys, values] = ["q", "k", "v"]
            .map(|part| times(&normed, &name(&format!("self_attn.{part}_proj"))).unwrap());
        let head = |index: usize| {
            let shared = index * architecture.key_heads() / architecture.num_attention_heads;
            let (query, key) = (
                rotate(queries.narrow(1, index * size, size)?)?,
                rotate(keys.narrow(1, shared * size, size)?)?,
            );
            let scores = ((query.matmul(&key.t()?)? / (size as f64).sqrt())? + &future)?;
            softmax(&scores, 1)?.matmul(&values.narrow(1, shared * size, size)?.contiguous()?)
        };
        let heads = (0..architecture.num_attention_heads)
            .map(head)
            .collect::<Result<Vec<_>>>()?;
        states = (states + times(&Tensor::cat(&heads, 1)?, &name("self_attn.o_proj"))?)?;
        let normed = norm(&states, &name("post_attention_layernorm"))?;
        let gated = (times(&normed, &name("mlp.gate_proj"))?.silu()?
            * times(&normed, &name("mlp.up_proj"))?)?;
        states = (states + times(&gated, &name("mlp.down_proj"))?)?;
    }
    times(&norm(&states, "norm")?, "embed_tokens")?.to_vec2()
}

/// Kullback-Leibler, in nats.
fn divergence(expected: &[f32], actual: &[f32]) -> f32 {
    let logs = |logits: &[f32]| {
        let total = logits
            .iter()
            .map(|logit| f64::from(*logit).exp())
            .sum::<f64>()
            .ln() as f32;
        logits.iter().map(|logit| logit - total).collect::<Vec<_>>()
    };
    logs(expected)
        .iter()
        .zip(logs(actual))
        .map(|(p, q)| p.exp() * (p - q))
        .sum()
}

#[test]
#[ignore = "needs the 135M model"]
fn predictions_match_a_plain_pass_in_batches_in_steps_and_after_going_back() {
    let peers =
        PathBuf::from(std::env::var_os("MIA_TEST_PEERS").expect("MIA_TEST_PEERS must be set"));
    let folder = peers.join("models/SmolLM2-135M-Instruct");
    let always = Interest(&|| true);
    let mut model = Model::load(&folder, always).unwrap();
    let text: String = (1..=30)
        .map(|day| format!("On day {day} we walked {} miles.\n", day * 7 % 23))
        .collect();
    let tokens = model.vocabulary.encode(&text);
    let expected = plain_logits(&folder, &tokens).unwrap();
    for (length, reused) in [
        (5, 0),
        (200, 5),
        (201, 200),
        (202, 201),
        (300, 202),
        (40, 39),
        (43, 40),
    ] {
        let prediction = model.predict(&tokens[..length], always).unwrap();
        let distance = divergence(&expected[length - 1], &prediction.logits);
        let distance_to_next = divergence(&expected[length], &prediction.logits);
        assert!(
            distance < 0.05 && distance_to_next > 10.0 * distance,
            "{distance} and {distance_to_next} nats at {length}"
        );
        assert_eq!(prediction.reused_tokens, reused);
    }
}
