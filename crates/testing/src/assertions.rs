//! Assertions that say what is wrong.

use crate::top;

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

/// Holds a file to what it is generated as. With `UPDATE` set, writes it.
#[track_caller]
pub fn assert_generated(path: &str, expected: &str) {
    let path = top().join(path);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|stored| stored == expected);
    assert!(is_current, "{path:?} is stale; run scripts/update-generated.sh");
}
