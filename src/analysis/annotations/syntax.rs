//! Lists, maps and switches, read as the controllers read them.

/// Go's `strconv.ParseBool`.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

pub fn items(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> + Clone {
    items(text).filter_map(|item| item.split_once('=')).map(|(key, value)| (key.trim(), value.trim()))
}
