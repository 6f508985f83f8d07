//! `NO_PROXY` as Go reads it. hyper-util's matcher follows curl: it has no ports or `*.`, and its `*` misses addresses.

use std::net::IpAddr;

use axum::http::Uri;
use ipnet::IpNet;

/// Whether a server is reached directly. Loopback always is, and a malformed entry matches nothing.
pub fn exempts(list: &str, server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().to_ascii_lowercase();
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 });
    let address = address_of(&host);
    let matches = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        // The end of a bare IPv6 address is no port.
        let on_port = entry.strip_suffix(&format!(":{port}")).filter(|_| address_of(entry).is_none());
        let name = on_port.unwrap_or(entry);
        entry == "*" || if address.is_some() { address_of(name) == address } else { covers(name, &host) }
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || list.to_ascii_lowercase().split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(matches)
}

fn address_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|address: IpAddr| address.to_canonical())
}

/// A name covers itself and what is below it. With `.` or `*.` before it, only what is below.
fn covers(name: &str, host: &str) -> bool {
    match name.strip_prefix("*.").or_else(|| name.strip_prefix('.')) {
        Some(parent) => host.ends_with(&format!(".{parent}")),
        None => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn entries_mean_what_they_do_to_go() {
        for (server, exempting, others) in [
            (
                "https://api.corp.test",
                "*|API.corp.test|corp.test|.corp.test|*.corp.test|corp.test:443|a,, .test ,",
                "|,|orp.test|.api.corp.test|corp.test:80|:443|10.0.0.0/8|*corp.test",
            ),
            ("http://corp.test", "corp.test:80", "corp.test:443|*.corp.test"),
            (
                "https://10.1.2.3:6443",
                "*|10.1.2.3|10.1.2.3:6443|10.0.0.0/8|10.9.9.9/8",
                "10.1.2.3:443|10.2.0.0/16|.2.3|::/0|10.0.0.0/99",
            ),
            ("https://[fd00::1]", "*|fd00:0::1|[fd00::1]:443|fd00::/8", "fd00::1:443|[fd00::1]:80|0.0.0.0/0"),
        ] {
            let exempts = |list| super::exempts(list, &server.parse().unwrap());
            exempting.split('|').for_each(|list| assert!(exempts(list), "{server} with {list}"));
            others.split('|').for_each(|list| assert!(!exempts(list), "{server} with {list}"));
        }
    }

    #[test]
    fn loopback_needs_no_entry() {
        for server in ["https://localhost:6443", "https://127.8.0.1", "https://[::1]:6443"] {
            assert!(super::exempts("", &server.parse().unwrap()), "{server}");
        }
    }
}
