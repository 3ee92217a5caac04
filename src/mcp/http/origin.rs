//! Keeps web pages out: a foreign `Origin` is a page's own request, and a foreign `Host` may be DNS rebinding.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use wildmatch::WildMatch;

use super::rejection::Rejection;

pub struct Allowed {
    hosts: Vec<WildMatch>,
    origins: Vec<WildMatch>,
}

impl Allowed {
    pub fn new(hosts: &[String], origins: &[String]) -> Self {
        let patterns = |texts: &[String]| texts.iter().map(|text| WildMatch::new_case_insensitive(text)).collect();
        Self { hosts: patterns(hosts), origins: patterns(origins) }
    }

    /// `local` is the address that the request arrived at.
    pub fn check(&self, host: &str, origin: Option<&HeaderValue>, local: IpAddr) -> Result<(), Rejection> {
        if !self.has_host(host, local) {
            return Err(Rejection::Host);
        }
        match origin.map(HeaderValue::to_str) {
            None => Ok(()),
            Some(Ok(origin)) if self.has_origin(origin, host) => Ok(()),
            Some(_) => Err(Rejection::Origin),
        }
    }

    fn has_host(&self, host: &str, local: IpAddr) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback() || address == local.to_canonical())
            || self.hosts.iter().any(|pattern| pattern.matches(name) || pattern.matches(host))
    }

    fn has_origin(&self, origin: &str, host: &str) -> bool {
        // With every host allowed, a rebound page would pass as one of our own.
        let is_own = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
            && !self.hosts.iter().any(|pattern| pattern.matches(""));
        is_own || self.origins.iter().any(|pattern| pattern.matches(origin))
    }
}

/// Lets a browser hand the response to a page whose origin is allowed.
pub fn share_with(origin: HeaderValue, asked_headers: Option<HeaderValue>, response: &mut HeaderMap) {
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST"));
    response.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("WWW-Authenticate, Retry-After"));
    response.insert(header::VARY, HeaderValue::from_static("Origin"));
    response.extend(asked_headers.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(hosts: &[&str], host: &str, origin: Option<&'static str>) -> Result<(), Rejection> {
        let hosts: Vec<_> = hosts.iter().map(|&host| host.to_owned()).collect();
        let allowed = Allowed::new(&hosts, &["https://app.example".to_owned()]);
        allowed.check(host, origin.map(HeaderValue::from_static).as_ref(), [192, 0, 2, 1].into())
    }

    #[test]
    fn a_host_is_loopback_our_address_or_listed() {
        let listed = ["db.example", "*.team.example", "one.example:8443"];
        for host in ["localhost:1", "[::1]:80", "192.0.2.1", "DB.example:443", "a.team.example", "one.example:8443"] {
            assert_eq!(check(&listed, host, None), Ok(()), "{host}");
        }
        for host in ["", "192.0.2.2", "localhost.example", "x@localhost", "db.example.net", "one.example:1"] {
            assert_eq!(check(&listed, host, None), Err(Rejection::Host), "{host}");
        }
    }

    #[test]
    fn an_origin_is_our_own_or_listed() {
        for origin in ["http://localhost:1", "https://app.example"] {
            assert_eq!(check(&[], "localhost:1", Some(origin)), Ok(()), "{origin}");
        }
        for origin in ["http://localhost:2", "http://app.example", "https://app.example.net", "null"] {
            assert_eq!(check(&[], "localhost:1", Some(origin)), Err(Rejection::Origin), "{origin}");
        }
        assert_eq!(check(&["*"], "rebound.example", Some("http://rebound.example")), Err(Rejection::Origin));
    }
}
