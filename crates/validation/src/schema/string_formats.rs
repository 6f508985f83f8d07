//! The values of `format` that the server checks in a CRD. Where its test is looser than the standard, so is this one.

use jiff::civil::{Date, Time};

use crate::formats::{CIDR, Format, from_base64, ip, is_digits};

/// `None` for a format that the server ignores, or that nearly any text meets.
pub fn named(name: &str) -> Option<Format> {
    Some(match name.replace('-', "").as_str() {
        "byte" => Format::new("in base64", |text| from_base64(text).is_some()),
        "cidr" => CIDR,
        "date" => Format::new("a date, such as 2030-01-31", is_date),
        "datetime" => Format::new("a time, such as 2030-01-31T12:00:00Z", is_date_time),
        "duration" => Format::new("a duration, such as 90s or 1h30m", may_be_duration),
        "email" => Format::new("an email address", |text| text.contains('@')),
        "hostname" => Format::new("a host name", |text| !text.is_empty() && !text.contains([' ', '/', ':', '_', '*'])),
        "ipv4" => Format::new("an IPv4 address", |text| text.contains('.') && ip(text).is_some()),
        "ipv6" => Format::new("an IPv6 address", |text| text.contains(':') && ip(text).is_some()),
        "uri" => Format::new("a URL or an absolute path", |text| text.starts_with(['/', '*']) || text.contains(':')),
        "uuid" | "uuid3" | "uuid4" | "uuid5" => Format::new("a UUID", is_uuid),
        _ => return None,
    })
}

fn is_date(text: &str) -> bool {
    Date::strptime("%Y-%m-%d", text).is_ok()
}

fn is_date_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let has_zone = time.ends_with(['Z', 'z']) || time.contains(['+', '-']);
    is_date(date) && has_zone && time.get(..8).is_some_and(|clock| Time::strptime("%H:%M:%S", clock).is_ok())
}

/// The server looks anywhere in the text for a number with a unit, and knows units such as "days".
fn may_be_duration(text: &str) -> bool {
    let mut after_numbers = text.split(|c: char| c.is_ascii_digit()).skip(1);
    let has_unit = after_numbers.any(|rest| rest.trim_start().to_lowercase().starts_with(|c| "nuµμmshdw".contains(c)));
    has_unit || is_digits(text.trim_start_matches(['+', '-'])) && text.parse() == Ok(0)
}

fn is_uuid(text: &str) -> bool {
    let digits = text.replace('-', "");
    digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
