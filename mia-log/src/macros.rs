/// Logs detail that is hidden by default. It takes what [`info!`](crate::info) takes.
#[macro_export]
macro_rules! debug {
    ($($arguments:tt)+) => { $crate::__record!(DEBUG, $($arguments)+) };
}

/// Logs a normal event: a [`Log`](crate::Log), a message, then any fields.
///
/// | Field | Gives |
/// | --- | --- |
/// | `key = value`, or `value` for a variable | Anything `Serialize`, with its JSON type |
/// | `error = error`, or `error` | Its message. A `NamedError` adds `errorName` and its metadata |
/// | `key = %value`, `key = ?value` | Its `Display` or `Debug` text |
///
/// Values are borrowed, and nothing is evaluated while the call is disabled.
///
/// ```
/// # use mia_log::{Log, info};
/// # static LOG: Log = Log::new("session");
/// let tools = vec!["read", "edit"];
/// info!(LOG, "created", sessionId = "abc", tools, timeout = ?std::time::Duration::from_secs(5));
/// ```
#[macro_export]
macro_rules! info {
    ($($arguments:tt)+) => { $crate::__record!(INFO, $($arguments)+) };
}

/// Logs a problem that the program works around. It takes what [`info!`](crate::info) takes.
#[macro_export]
macro_rules! warn {
    ($($arguments:tt)+) => { $crate::__record!(WARN, $($arguments)+) };
}

/// Logs a failure. It takes what [`info!`](crate::info) takes.
#[macro_export]
macro_rules! error {
    ($($arguments:tt)+) => { $crate::__record!(ERROR, $($arguments)+) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __record {
    ($level:ident, $log:expr, $message:literal $(, $($fields:tt)*)?) => {
        $crate::__record!(@fields [$level, $log, ::core::format_args!($message)] [] $($($fields)*)?)
    };
    ($level:ident, $log:expr, $message:expr $(, $($fields:tt)*)?) => {
        $crate::__record!(@fields [$level, $log, ::core::format_args!("{}", $message)] [] $($($fields)*)?)
    };
    (@fields $head:tt [$($done:tt)*] $key:ident = %$value:expr $(, $($rest:tt)*)?) => {
        $crate::__record!(@fields $head [$($done)* ($key, $crate::__private::tracing::field::display(&$value))] $($($rest)*)?)
    };
    (@fields $head:tt [$($done:tt)*] $key:ident = ?$value:expr $(, $($rest:tt)*)?) => {
        $crate::__record!(@fields $head [$($done)* ($key, $crate::__private::tracing::field::debug(&$value))] $($($rest)*)?)
    };
    (@fields $head:tt [$($done:tt)*] $key:ident = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__record!(@fields $head [$($done)* ($key, $value)] $($($rest)*)?)
    };
    (@fields $head:tt [$($done:tt)*] $key:ident $(, $($rest:tt)*)?) => {
        $crate::__record!(@fields $head [$($done)* ($key, $key)] $($($rest)*)?)
    };
    (@fields [$level:ident, $log:expr, $message:expr] [$(($key:ident, $value:expr))*]) => {{
        use $crate::__private as __mia;
        if __mia::tracing::level_enabled!(__mia::tracing::Level::$level) {
            static __MIA_CALLSITE: __mia::Callsite = __mia::Callsite::new();
            let log: &$crate::Log = &$log;
            if __MIA_CALLSITE.is_enabled(log, __mia::tracing::Level::$level) {
                #[allow(unused_imports)]
                use __mia::{AsError as _, AsJson as _, AsNamed as _, AsNative as _};
                #[allow(unused_mut)]
                let mut fields = __mia::RuntimeFields::new(log, &[$(::core::stringify!($key)),*]);
                // The layer knows these records by the first two names and the last one.
                __mia::tracing::event!(
                    __mia::tracing::Level::$level,
                    message = $message,
                    service = log.service(),
                    $($key = (&&&&__mia::Capture(&$value)).capture(::core::stringify!($key), &mut fields),)*
                    fields = fields.to_json()
                );
            }
        }
    }};
}
