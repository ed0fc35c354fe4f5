//! The claude and gemini command-line programs as mia engines.
