//! The bytes of this process that are in memory, where the system has a file that says so.

/// How many there are now.
pub fn resident() -> Option<u64> {
    status("VmRSS:")
}

/// The most that there have been.
#[cfg(target_os = "linux")]
pub fn most_resident() -> Option<u64> {
    status("VmHWM:")
}

fn status(field: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: u64 = status.split_once(field)?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
