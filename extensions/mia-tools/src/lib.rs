//! The built-in file, search, shell and web tools of mia.
