catalogue! {
    /// The event bus.
    mod bus {
        /// An event's data does not fit its type.
        INVALID_PAYLOAD = "invalid_payload", 500, false;
        /// A subscriber's handler failed or panicked.
        HANDLER_FAILED = "handler_failed", 500, false;
        /// A subscriber fell behind and missed events.
        LAGGED = "lagged", 500, false;
    }

    /// Files.
    mod fs {
        /// A file or folder cannot be read.
        READ_FAILED = "read_failed", 500, false;
        /// A file or folder cannot be written.
        WRITE_FAILED = "write_failed", 500, false;
        /// A file is not text in UTF-8 or UTF-16.
        NOT_TEXT = "not_text", 500, false;
    }

    /// Child processes and signals.
    mod process {
        /// A program cannot be started.
        SPAWN_FAILED = "spawn_failed", 500, false;
        /// A child process cannot be waited for.
        WAIT_FAILED = "wait_failed", 500, false;
        /// A process outlived the attempt to end it.
        STILL_RUNNING = "still_running", 500, true;
        /// A signal handler cannot be installed.
        SIGNAL_FAILED = "signal_failed", 500, false;
    }

    /// Lazy resources and their disposal.
    mod resource {
        /// A factory asked for its own value, directly or through other factories.
        CYCLE = "cycle", 500, false;
        /// A factory or a disposer panicked.
        PANICKED = "panicked", 500, false;
        /// A disposer passed its time limit.
        DISPOSE_TIMEOUT = "dispose_timeout", 500, false;
        /// At least one disposer failed. `failures` lists them all.
        DISPOSE_FAILED = "dispose_failed", 500, false;
    }

    /// Event stores.
    mod store {
        /// Someone else appended to the stream first.
        CONFLICT = "conflict", 409, false;
        /// Another owner holds the stream's lease.
        LEASED = "leased", 409, true;
        /// The writer gave up or lost the stream's lease.
        LEASE_LOST = "lease_lost", 409, false;
        /// A store breaks a rule that the conformance kit checks.
        NONCONFORMING = "nonconforming", 500, false;
        /// The disk is full.
        FULL = "full", 507, false;
        /// The store is damaged.
        CORRUPTED = "corrupted", 500, false;
        /// A newer version of mia wrote the store. It is left untouched.
        TOO_NEW = "too_new", 500, false;
        /// The store cannot be opened, read or written.
        UNAVAILABLE = "unavailable", 503, true;
    }
}
