//! Benchmarks of the policy.

fn main() {}
