catalogue! {
    /// Runs of a plan.
    mod run {
        /// No run in this scope has that id.
        NOT_FOUND = "not_found", 404, false;
        /// Another process is running this run.
        BUSY = "busy", 409, true;
        /// A task or the final check failed. `taskId`, `agent`, `step` and `cause` say where.
        FAILED = "failed", 500, false;
        /// The run was cancelled. It can be resumed.
        CANCELLED = "cancelled", 409, false;
        /// The run's stored events cannot be read. They are kept.
        CORRUPTED = "corrupted", 500, false;
        /// The run was undone, so its finished work is gone and it cannot be resumed.
        UNDONE = "undone", 409, false;
        /// A command spells out a secret, which is not stored, so a resume cannot run it.
        REDACTED_COMMAND = "redacted_command", 409, false;
        /// Undo and worktrees need a git repository, and a record of its files.
        NO_SNAPSHOT = "no_snapshot", 400, false;
        /// A git command failed while recording, merging or restoring files.
        GIT_FAILED = "git_failed", 500, false;
    }

    /// Tasks of a run.
    mod task {
        /// A `verify` command failed, an expected file is missing, or the output does not fit its schema.
        CHECK_FAILED = "check_failed", 422, false;
        /// The task passed its time limit.
        TIMEOUT = "timeout", 504, false;
        /// A task that it waits for has failed.
        SKIPPED = "skipped", 424, false;
        /// Its changes clash with changes made meanwhile. They are kept in `worktree`.
        CONFLICT = "conflict", 409, false;
        /// Ignored `files` that it made in its worktree were not brought back.
        FILES_DROPPED = "files_dropped", 500, false;
        /// The task's runner panicked.
        PANICKED = "panicked", 500, false;
    }

    /// Limits on tokens, cost and time.
    mod budget {
        /// The budget is used up. Raise it and resume.
        EXCEEDED = "exceeded", 402, false;
        /// There is a cost budget, and a model whose price is not known.
        UNKNOWN_PRICE = "unknown_price", 400, false;
    }
}
