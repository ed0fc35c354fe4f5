//! Teams of mia agents, and the gate, jobs and reports that govern them.

pub mod images;
pub mod jobs;
