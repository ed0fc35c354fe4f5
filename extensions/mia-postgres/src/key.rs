//! How rows are told apart.

use std::hash::{BuildHasher, RandomState};

use mia_runtime::{Scope, StreamId};
use sha2::{Digest, Sha256};

/// A digest that stands for a name in an index, whose entries PostgreSQL limits to about 2,700 bytes.
pub(crate) type Key = Vec<u8>;

pub(crate) fn of_scope(scope: &Scope) -> Key {
    Sha256::digest(scope.as_str()).to_vec()
}

pub(crate) fn of_stream(scope: &Scope, stream: &StreamId) -> Key {
    let digest = Sha256::new_with_prefix(of_scope(scope));
    digest.chain_update(stream.as_str()).finalize().to_vec()
}

/// A number that no other process picks: the hasher's keys come from the operating system.
pub(crate) fn random() -> i64 {
    RandomState::new().hash_one(()).cast_signed()
}
