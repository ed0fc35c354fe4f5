//! A mia store on PostgreSQL.
