//! Where a set-up step may connect. Nothing here touches a network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Url;

/// The blocks of IANA's IPv4 registry that are not reachable from everywhere, and Azure's
/// platform address, which only looks public.
const SPECIAL_V4: &[([u8; 4], u32)] = &[
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Why a destination may be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leave {
    /// The operator named it, so any address will do.
    Mirror,
    /// Only at those of its addresses that are public.
    IfPublic,
}

/// The operator's rule.
pub(super) struct Rule {
    pub hosts: Option<Vec<String>>,
    pub mirrors: Vec<Url>,
}

impl Rule {
    /// Decides by name, so that a host which is refused is never even looked up.
    pub fn leave(&self, destination: &Url) -> Result<Leave, &'static str> {
        let port = destination.port_or_known_default();
        let is_mirror = |mirror: &Url| {
            mirror.host() == destination.host() && mirror.port_or_known_default() == port
        };
        let host = destination.host_str().unwrap_or_default().trim_end_matches('.');
        let fits = |pattern: &String| match pattern.strip_prefix('*') {
            Some(end) => host.ends_with(end) && (end.is_empty() || end.starts_with('.')),
            None => host == pattern,
        };
        if self.mirrors.iter().any(is_mirror) {
            Ok(Leave::Mirror)
        } else if destination.scheme() != "https" || port != Some(443) {
            Err("only HTTPS on port 443 is allowed, except to BUGJURY_SANDBOX_MIRRORS")
        } else if self.hosts.as_ref().is_some_and(|hosts| !hosts.iter().any(fits)) {
            Err("it is not in BUGJURY_SANDBOX_HOSTS")
        } else {
            Ok(Leave::IfPublic)
        }
    }
}

impl Leave {
    /// Whether it covers an `address` that the name resolved to.
    pub fn covers(self, address: IpAddr) -> bool {
        match address.to_canonical() {
            _ if self == Self::Mirror => true,
            IpAddr::V4(address) => is_public_v4(address),
            IpAddr::V6(address) => is_public_v6(address),
        }
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let holds = |&(block, bits): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(block)) >> (32 - bits) == 0
    };
    !SPECIAL_V4.iter().any(holds)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 carries an IPv4 address in its last bits.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4((address.to_bits() as u32).into()),
        // Teredo and other protocols, documentation, and 6to4.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_are_covered() {
        let covers = |text: &str| Leave::IfPublic.covers(text.parse().unwrap());
        for public in "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1 64:ff9b::1.1.1.1".split(' ') {
            assert!(covers(public), "{public}");
        }
        let others = "0.0.0.0 127.0.0.2 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 \
            64:ff9b::10.0.0.1 2002:7f00:1:: 2001::1 2001:db8::1";
        for other in others.split(' ') {
            assert!(!covers(other), "{other}");
        }
    }

    #[test]
    fn the_operator_narrows_the_hosts_and_adds_mirrors() {
        let rule = Rule {
            hosts: Some(vec!["index.example".into(), "*.files.example".into()]),
            mirrors: vec!["http://mirror.internal:8080/simple".parse().unwrap()],
        };
        for (url, leave) in [
            ("https://INDEX.example", Some(Leave::IfPublic)),
            ("https://a.files.example", Some(Leave::IfPublic)),
            ("http://mirror.internal:8080/other", Some(Leave::Mirror)),
            ("https://otherfiles.example", None),
            ("https://index.example.other", None),
            ("https://index.example:22", None),
            ("http://index.example:443", None),
            ("http://mirror.internal:8081", None),
        ] {
            assert_eq!(rule.leave(&url.parse().unwrap()).ok(), leave, "{url}");
        }
    }
}
