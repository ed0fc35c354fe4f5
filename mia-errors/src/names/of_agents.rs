catalogue! {
    /// Sessions.
    mod session {
        /// No session in this scope has that id.
        NOT_FOUND = "not_found", 404, false;
        /// The session's stored events cannot be read. They are kept, and a new session can be started.
        CORRUPTED = "corrupted", 500, false;
        /// A turn used up its steps, or delegation passed its depth or job limit.
        LIMIT_REACHED = "limit_reached", 500, false;
        /// The session is in the middle of another turn, in this process or another.
        BUSY = "busy", 409, true;
        /// The turn was cancelled.
        CANCELLED = "cancelled", 409, false;
        /// The session works for another session or for a run, and only that `parent` can change it.
        READ_ONLY = "read_only", 403, false;
        /// The session has no unfinished turn to go on with.
        NOTHING_TO_RESUME = "nothing_to_resume", 409, false;
    }

    /// Agents and their engines.
    mod agent {
        /// No usable agent has that key.
        NOT_FOUND = "not_found", 404, false;
        /// No model is configured, or no engine serves the model's provider.
        NO_MODEL = "no_model", 400, false;
        /// The engine stayed silent past its time limit.
        TIMEOUT = "timeout", 504, true;
        /// An engine's program is missing or exited with a failure.
        PROCESS_FAILED = "process_failed", 500, false;
        /// The model's reply cannot be used, or does not fit the requested type.
        INVALID_RESPONSE = "invalid_response", 500, false;
        /// The model kept repeating a call that fails.
        STUCK = "stuck", 502, false;
        /// An engine, hook or approver panicked.
        PANICKED = "panicked", 500, false;
        /// The embedded model cannot be downloaded or loaded.
        MODEL_UNAVAILABLE = "model_unavailable", 503, false;
        /// A request differs from the recording that is being replayed, or a script has run out.
        REPLAY_MISMATCH = "replay_mismatch", 500, false;
        /// A generated agent was not saved, because nobody said yes.
        NOT_APPROVED = "not_approved", 403, false;
    }

    /// Tools.
    mod tool {
        /// No tool has that name.
        NOT_FOUND = "not_found", 500, false;
        /// The arguments do not fit the tool's schema.
        INVALID_ARGUMENTS = "invalid_arguments", 400, false;
        /// The tool ran and failed, or panicked.
        EXECUTION_FAILED = "execution_failed", 500, false;
        /// The policy denies the call, or asks and nobody approved it. `action` says which.
        PERMISSION_DENIED = "permission_denied", 403, false;
        /// The call was cancelled, or its process ended before the outcome was recorded.
        INTERRUPTED = "interrupted", 409, false;
        /// The call passed its time limit.
        TIMEOUT = "timeout", 504, false;
        /// The sandbox is required, and this system cannot enforce it.
        SANDBOX_UNAVAILABLE = "sandbox_unavailable", 501, false;
        /// An MCP server cannot be started or reached, or has died.
        SERVER_FAILED = "server_failed", 502, true;
    }

    /// Remote services.
    mod api {
        /// The key is missing or was refused.
        UNAUTHORIZED = "unauthorized", 401, false;
        /// The service refused the request as malformed.
        INVALID_REQUEST = "invalid_request", 400, false;
        /// The service is limiting requests, or the quota is used up.
        RATE_LIMITED = "rate_limited", 429, true;
        /// The request does not fit the model's context.
        CONTEXT_OVERFLOW = "context_overflow", 400, false;
        /// No connection could be made.
        UNREACHABLE = "unreachable", 502, true;
        /// The service is overloaded or failing, or the connection dropped.
        UNAVAILABLE = "unavailable", 503, true;
    }
}
