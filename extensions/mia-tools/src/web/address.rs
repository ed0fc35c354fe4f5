//! What an address really is. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use mia_errors::Result;
use mia_policy::wildcard_matches;
use url::{Host, Url};

use crate::builtin::invalid;

const MAX_URL_BYTES: usize = 8 << 10;

/// The one spelling of an address, which is both judged and fetched.
pub(super) fn parse(text: &str, base: Option<&Url>) -> Result<Url> {
    if text.len() > MAX_URL_BYTES {
        return Err(invalid("the address is over 8 KiB"));
    }
    let url = Url::options().base_url(base).parse(text).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url =
        url.ok_or_else(|| invalid(format!("{text:?} is not an http:// or https:// address")))?;
    // `https://allowed.example@other.example` would pass for the first host.
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("an address may not hold a user name or password"));
    }
    if let Some(host) = url
        .domain()
        .map(|host| host.trim_end_matches('.').to_owned())
    {
        url.set_host(Some(&host))
            .map_err(|error| invalid(format!("{text:?} is not valid: {error}")))?;
    }
    url.set_path(&without_needless_escapes(url.path()));
    url.set_fragment(None);
    Ok(url)
}

/// A server reads `%61dmin` as `admin`, so a rule must too.
fn without_needless_escapes(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escaped = piece
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        match escaped.filter(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(byte)) {
            Some(byte) => plain.extend([char::from(byte)].into_iter().chain(piece[2..].chars())),
            None => plain.extend(["%", piece]),
        }
    }
    plain
}

/// Whether a rule's pattern spells out the host of `url`, rather than just happening to match.
pub(super) fn names_host(pattern: &str, url: &Url) -> bool {
    let after_scheme = pattern.split_once("://").map_or(pattern, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    let named = match authority.find(']') {
        Some(end) => &authority[..=end],
        None => authority.split(':').next().unwrap_or_default(),
    };
    let host = url.host_str().unwrap_or_default();
    match url.host() {
        // Anyone can register a name that starts like another, so only subdomains are left open.
        Some(Host::Domain(_)) => match named.trim_end_matches('*').trim_start_matches('*') {
            parent if parent.starts_with('.') => host.ends_with(parent),
            name => host == name,
        },
        _ => named.contains(|c: char| c.is_ascii_hexdigit()) && wildcard_matches(named, host),
    }
}

/// Whether anyone on the internet could reach the address too.
pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier NAT, protocol assignments, benchmarking, multicast and reserved.
    let is_special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..]
    );
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address within.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let public = "1.1.1.1 100.63.0.1 100.128.0.1 172.32.0.1 223.1.1.1 2606:4700::1 2001:4860::1 ::ffff:1.1.1.1 64:ff9b::101:101";
        let other = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.9 192.168.1.1 198.19.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 fd00::1 fe80::1 fec0::1 ff02::1";
        for (addresses, expected) in [(public, true), (other, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn an_address_has_one_spelling() {
        for (text, expected) in [
            (
                "HTTPS://Docs.Example.:443/a/../%61dmin%2F?q=%61#top",
                Some("https://docs.example/admin%2F?q=%61"),
            ),
            ("http://0x7f.1", Some("http://127.0.0.1/")),
            ("https://docs.example@other.example/", None),
            ("file:///notes", None),
            ("docs.example", None),
        ] {
            assert_eq!(
                parse(text, None).ok().as_ref().map(Url::as_str),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_pattern_names_a_host_only_by_spelling_it_out() {
        for (pattern, url, expected) in [
            ("http://localhost:*", "http://localhost:3000/", true),
            ("*localhost*", "http://localhost/", true),
            ("*://*.corp.example/*", "https://wiki.corp.example/", true),
            ("http://192.168.*", "http://192.168.1.1/", true),
            ("http://[::1]:*", "http://[::1]:80/", true),
            ("*", "http://localhost/", false),
            ("http://*", "http://127.0.0.1/", false),
            ("http://*.*/*", "http://127.0.0.1/", false),
            ("*localhost*", "http://10.0.0.1/localhost", false),
            (
                "*://*.corp.example/*",
                "http://other.example/.corp.example/",
                false,
            ),
            (
                "https://docs.example*",
                "https://docs.example.other.example/",
                false,
            ),
            ("http://192.168.*", "http://192.168.other.example/", false),
        ] {
            assert_eq!(
                names_host(pattern, &url.parse().unwrap()),
                expected,
                "{pattern} {url}"
            );
        }
    }
}
