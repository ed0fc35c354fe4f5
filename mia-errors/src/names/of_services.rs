catalogue! {
    /// Requests to mia's own HTTP router.
    mod http {
        /// The request has no valid credentials.
        UNAUTHORIZED = "unauthorized", 401, false;
        /// The request's `Host` or `Origin` is not allowed.
        FORBIDDEN = "forbidden", 403, false;
        /// The path, query, header or body does not fit the route.
        INVALID_REQUEST = "invalid_request", 400, false;
        /// There is no such route, or nothing that waits under that id.
        NOT_FOUND = "not_found", 404, false;
        /// The route does not take that method.
        METHOD_NOT_ALLOWED = "method_not_allowed", 405, false;
        /// The body is over the limit.
        TOO_LARGE = "too_large", 413, false;
        /// The server cannot listen on that address.
        LISTEN_FAILED = "listen_failed", 500, false;
    }

    /// Editors that speak the Agent Client Protocol.
    mod acp {
        /// The connection to the editor broke.
        CONNECTION_FAILED = "connection_failed", 500, false;
    }

    /// A host's command line.
    mod usage {
        /// The arguments or the input do not fit the command.
        INVALID = "invalid", 400, false;
    }

    /// A host's own process.
    mod host {
        /// The async runtime cannot be started.
        START_FAILED = "start_failed", 500, false;
    }

    /// Downloads of a model.
    mod download {
        /// A model has to be downloaded first, and nobody said yes.
        NOT_APPROVED = "not_approved", 403, false;
    }

    /// Runs on Temporal.
    mod temporal {
        /// The Temporal server cannot be reached, or refused the request.
        UNAVAILABLE = "unavailable", 503, true;
        /// The run needs something that does not work across machines, such as a store that is not shared.
        UNSUPPORTED = "unsupported", 400, false;
        /// The workflow or the worker failed for a reason other than a task's.
        FAILED = "failed", 502, false;
    }
}
