catalogue! {
    /// Slash commands.
    mod command {
        /// No command has that name.
        NOT_FOUND = "not_found", 404, false;
        /// The command does not take those arguments.
        INVALID_ARGUMENTS = "invalid_arguments", 400, false;
    }

    /// The gate.
    mod gate {
        /// The request is too risky or too vague for the gate's mode. The message says what lifts the block.
        BLOCKED = "blocked", 403, false;
    }

    /// Background jobs.
    mod job {
        /// This session has no job with that id.
        NOT_FOUND = "not_found", 404, false;
    }

    /// The council.
    mod council {
        /// The council is off, has no members, or is not for this kind of work.
        UNAVAILABLE = "unavailable", 409, false;
        /// A councillor did not answer within the council's time limit.
        TIMEOUT = "timeout", 504, true;
        /// No councillor gave an answer.
        FAILED = "failed", 502, true;
    }

    /// Harness manifests.
    mod harness {
        /// No harness, or no mode of it, has that id.
        NOT_FOUND = "not_found", 404, false;
        /// The manifest breaks the format's rules. `issues` lists every problem with its path.
        INVALID = "invalid", 400, false;
        /// The registry has nothing for a `$ref` or `$resolver`. `issues` lists every one.
        UNRESOLVED = "unresolved", 400, false;
        /// A change would leave the state outside its `stateSchema`.
        INVALID_STATE = "invalid_state", 400, false;
    }
}
