//! The web page. Its files hold nothing of the user's, so they need no token.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// With Trusted Types required and none defined, the browser refuses to read any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal as $media_type:literal,)*) => {
        [$((concat!("/", $name), $media_type, include_str!(concat!("../../../web/", $name))),)*]
    };
}

pub(super) fn router() -> Router {
    let files = files! {
        "index.html" as "text/html; charset=utf-8",
        "style.css" as "text/css",
        "icon.svg" as "image/svg+xml",
        "api.js" as "text/javascript",
        "app.js" as "text/javascript",
        "approvals.js" as "text/javascript",
        "conversation.js" as "text/javascript",
        "dom.js" as "text/javascript",
        "health.js" as "text/javascript",
        "run.js" as "text/javascript",
    };
    let mut router = Router::new();
    for (path, media_type, content) in files {
        let headers = [
            (CONTENT_TYPE, media_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (CACHE_CONTROL, "no-cache"),
            (REFERRER_POLICY, "no-referrer"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        let file = get(move || async move { (headers, content) });
        router = router.route(path.trim_end_matches("index.html"), file);
    }
    router
}
