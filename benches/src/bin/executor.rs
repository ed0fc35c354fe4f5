//! Benchmarks of the executor.

fn main() {}
