//! An embeddable SDK for agent programs.
