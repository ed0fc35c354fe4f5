//! Reading safetensors files one tensor at a time, so that the unquantised model is never in
//! memory whole.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{DType, Device, Tensor};
use mia_errors::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{WEIGHTS, WEIGHTS_INDEX, read_json};
use crate::failure::{broken, unreadable, unsupported};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

type Outcome<T> = Result<T, Box<dyn Error>>;

pub(super) struct Weights(HashMap<String, (PathBuf, Entry)>);

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    /// From the end of the header in the file; from the file's start once it has been read.
    data_offsets: [u64; 2],
}

impl Weights {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let mut tensors = HashMap::new();
        for path in files_in(folder)? {
            for (name, entry) in entries_of(&path).map_err(|error| unreadable(&path, error))? {
                tensors.insert(name, (path.clone(), entry));
            }
        }
        Ok(Self(tensors))
    }

    pub(super) fn vector(&self, name: &str, length: usize) -> Result<Tensor> {
        self.tensor(name, &[length])?
            .to_dtype(DType::F32)
            .map_err(broken)
    }

    /// Eight bits a weight keeps the quality, and is the fastest of candle's formats on a CPU.
    pub(super) fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<QMatMul> {
        let tensor = self.tensor(name, &[rows, columns])?;
        let format = match columns.is_multiple_of(GgmlDType::Q8_0.block_size()) {
            true => GgmlDType::Q8_0,
            false => GgmlDType::F32,
        };
        QTensor::quantize(&tensor, format)
            .and_then(QMatMul::from_qtensor)
            .map_err(broken)
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let name = format!("{name}.weight");
        let (path, entry) = self
            .0
            .get(&name)
            .ok_or_else(|| unsupported(format!("its weights have no `{name}`")))?;
        let dtype = match entry.dtype.as_str() {
            "BF16" => DType::BF16,
            "F16" => DType::F16,
            "F32" => DType::F32,
            other => return Err(unsupported(format!("`{name}` is stored as {other}"))),
        };
        let [start, end] = entry.data_offsets;
        let length = shape.iter().product::<usize>() * dtype.size_in_bytes();
        if entry.shape != shape || end - start != length as u64 {
            return Err(unreadable(
                path,
                format!("`{name}` does not have the shape {shape:?} that the config gives it"),
            ));
        }
        let bytes = read_part(path, start, length).map_err(|error| unreadable(path, error))?;
        Tensor::from_raw_buffer(&bytes, dtype, shape, &Device::Cpu).map_err(broken)
    }
}

pub(super) fn files_in(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }

    let (whole, index) = (folder.join(WEIGHTS), folder.join(WEIGHTS_INDEX));
    if whole.is_file() || !index.is_file() {
        return Ok([whole].into());
    }
    let index: Index = read_json(&index)?;
    Ok(index
        .weight_map
        .values()
        .map(|name| folder.join(name))
        .collect())
}

fn entries_of(path: &Path) -> Outcome<Vec<(String, Entry)>> {
    let file_length = path.metadata()?.len();
    let mut prefix = [0; 8];
    File::open(path)?.read_exact(&mut prefix)?;
    let header_length = u64::from_le_bytes(prefix);
    if header_length > MAX_HEADER_BYTES.min(file_length) {
        return Err(
            "it is not a safetensors file (a Git LFS pointer, perhaps), or is cut short".into(),
        );
    }
    let header: Map<String, Value> =
        serde_json::from_slice(&read_part(path, 8, header_length as usize)?)?;
    let tensors = header
        .into_iter()
        .filter(|(name, _)| name != "__metadata__");
    tensors
        .map(|(name, entry)| {
            let mut entry = Entry::deserialize(entry)?;
            entry.data_offsets = entry
                .data_offsets
                .map(|offset| offset.saturating_add(8 + header_length));
            match entry.data_offsets {
                [start, end] if start <= end && end <= file_length => Ok((name, entry)),
                _ => Err("it is cut short".into()),
            }
        })
        .collect()
}

fn read_part(path: &Path, start: u64, length: usize) -> std::io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = vec![0; length];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
