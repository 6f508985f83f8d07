//! What Kubernetes knows of sysctls.

/// Each with the minor version from which kubelets and Pod Security allow it.
const SAFE: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

/// The part of a pod that has its own copy of a sysctl.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    Network,
    Ipc,
    Other,
}

pub fn is_safe(name: &str, version: u32) -> bool {
    SAFE.iter().any(|(safe, since)| *safe == name && *since <= version)
}

/// The name with dots between its parts. Where slashes part them, a dot belongs to a part, and the two swap.
pub fn dotted(name: &str) -> String {
    let swaps = name.chars().find(|c| matches!(c, '.' | '/')) == Some('/');
    let swapped = |c| match c {
        '/' if swaps => '.',
        '.' if swaps => '/',
        other => other,
    };
    name.chars().map(swapped).collect()
}

/// `None` for a sysctl of the whole node.
pub fn namespace_of(name: &str) -> Option<Namespace> {
    let begins = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match name {
        _ if begins(&["net."]) => Some(Namespace::Network),
        _ if name == "kernel.sem" || begins(&["kernel.shm", "kernel.msg", "fs.mqueue."]) => Some(Namespace::Ipc),
        _ => {
            if name == "kernel.domainname" || begins(&["user."]) {
                Some(Namespace::Other)
            } else {
                None
            }
        }
    }
}
