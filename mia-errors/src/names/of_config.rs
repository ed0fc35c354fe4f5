catalogue! {
    /// Configuration.
    mod config {
        /// A field has a value that is not allowed.
        INVALID_FIELD = "invalid_field", 400, false;
        /// A config file exists and cannot be read.
        FILE_UNREADABLE = "file_unreadable", 500, false;
        /// A config file is not well formed.
        PARSE_FAILED = "parse_failed", 500, false;
        /// A key is repeated, or looks like a misspelling of a known one.
        SUSPICIOUS_KEY = "suspicious_key", 400, false;
        /// A setting of the project has no effect until the project is trusted.
        HELD_BACK = "held_back", 403, false;
    }

    /// Permission policies.
    mod policy {
        /// A rule or a policy is malformed, or too large.
        INVALID_RULE = "invalid_rule", 400, false;
    }
}
