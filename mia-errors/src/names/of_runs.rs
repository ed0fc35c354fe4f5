catalogue! {
    /// Runs of a plan.
    mod run {
        /// No run in this scope has that id.
        NOT_FOUND = "not_found", 404, false;
        /// Another process is running this run.
        BUSY = "busy", 409, true;
    }

    /// Limits on tokens, cost and time.
    mod budget {
        /// The budget is used up. Raise it and resume.
        EXCEEDED = "exceeded", 500, false;
        /// There is a cost budget, and a model whose price is not known.
        UNKNOWN_PRICE = "unknown_price", 400, false;
    }
}
