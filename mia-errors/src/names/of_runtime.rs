catalogue! {
    /// The event bus.
    mod bus {
        /// An event's data does not fit its type.
        INVALID_PAYLOAD = "invalid_payload", 500, false;
        /// A subscriber's handler failed or panicked.
        HANDLER_FAILED = "handler_failed", 500, false;
    }

    /// Files.
    mod fs {
        /// A file or folder cannot be read.
        READ_FAILED = "read_failed", 500, false;
        /// A file or folder cannot be written.
        WRITE_FAILED = "write_failed", 500, false;
    }

    /// Event stores.
    mod store {
        /// Someone else appended to the stream first.
        CONFLICT = "conflict", 409, false;
        /// Another owner holds the stream's lease.
        LEASED = "leased", 409, true;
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
