//! One-page programs, and the check that the Rust in the docs compiles.
