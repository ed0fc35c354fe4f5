//! The mia event store on SQLite.
