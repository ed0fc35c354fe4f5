catalogue! {
    /// Plans and planners.
    mod plan {
        /// The text is not a plan in any format that mia reads.
        PARSE_FAILED = "parse_failed", 400, false;
        /// The plan breaks a rule. `issues` lists every problem.
        INVALID = "invalid", 400, false;
        /// The plan was rejected, or nobody was there to approve it.
        NOT_APPROVED = "not_approved", 403, false;
    }
}
