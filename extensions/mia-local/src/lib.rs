//! A small language model that runs in-process, as a mia engine.
