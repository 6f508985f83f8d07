//! The types of unquoted scalars. kubectl reads YAML 1.1, where `on` is true and `0644` is octal.

use serde_json::Value;

pub fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Value::Bool(false),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            number(text).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    }
}

fn number(text: &str) -> Option<Value> {
    let digits = text.replace('_', "");
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(&digits);
    let (radix, magnitude) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (16, rest),
        Some(("0o" | "0O", rest)) => (8, rest),
        Some(("0b" | "0B", rest)) => (2, rest),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    if let Some(whole) = i64::from_str_radix(magnitude, radix).ok().filter(|_| !magnitude.starts_with(['+', '-'])) {
        return Some(if digits.starts_with('-') { -whole } else { whole }.into());
    }
    let float: f64 = digits.parse().ok().filter(|float: &f64| float.is_finite())?;
    // On its way through JSON, a whole float becomes an integer.
    Some(if float.fract() == 0.0 && float.abs() < 1e15 { (float as i64).into() } else { float.into() })
}
