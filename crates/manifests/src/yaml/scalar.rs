//! The types of scalars. kubectl reads YAML 1.1, where `on` is true and `0644` is octal.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// The name of one of YAML's own tags, such as `int` for `!!int`.
pub fn standard(tag: Option<&str>) -> Option<&str> {
    tag?.strip_prefix("tag:yaml.org,2002:")
}

/// The error gives the text back, with why kubectl refuses it.
pub fn typed(text: String, tag: Option<&str>, is_plain: bool) -> Result<Value, (String, &'static str)> {
    let fits: fn(&Value) -> bool = match standard(tag) {
        None if tag.is_none() && is_plain => {
            return match non_string(&text) {
                None if unbounded(&text).is_some() => Err((text, "JSON has no infinity or NaN; put it in quotes")),
                value => Ok(value.unwrap_or_else(|| text.into())),
            };
        }
        Some("binary") => {
            let bytes = BASE64.decode(text.replace(['\r', '\n'], "")).map_err(|_| (text, "`!!binary` takes base64"))?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        Some("int" | "float") => Value::is_number,
        Some("bool") => Value::is_boolean,
        Some("null") => Value::is_null,
        _ => return Ok(text.into()),
    };
    non_string(&text).filter(fits).ok_or((text, "the value is not of the type that its tag names"))
}

/// The value of an unquoted scalar.
pub fn plain(text: &str) -> Value {
    non_string(text).unwrap_or_else(|| text.into())
}

fn non_string(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ => {
            let digits = digits(text)?;
            integer(&digits).map(Value::from).or_else(|| float(&digits).map(number))
        }
    }
}

/// On its way through kubectl's JSON, a whole float becomes an integer.
pub fn number(float: f64) -> Value {
    if float.fract() == 0.0 && float.abs() < 2_f64.powi(63) { (float as i64).into() } else { float.into() }
}

/// What may be a number, without its underscores. After a leading point they may only stand between digits.
fn digits(text: &str) -> Option<String> {
    let is_grouped = || {
        let pieces = || text.split('_');
        pieces().skip(1).all(|piece| piece.starts_with(|c: char| c.is_ascii_digit()))
            && pieces().rev().skip(1).all(|piece| piece.ends_with(|c: char| c.is_ascii_digit()))
    };
    let may_be =
        matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'+' | b'-')) || text.starts_with('.') && is_grouped();
    if may_be { Some(text.replace('_', "")) } else { None }
}

fn integer(digits: &str) -> Option<i64> {
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(digits);
    let (radix, magnitude) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (16, rest),
        Some(("0o" | "0O", rest)) => (8, rest),
        Some(("0b" | "0B", rest)) => (2, rest),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let whole = i128::from_str_radix(magnitude, radix).ok()?;
    if magnitude.starts_with(['+', '-']) {
        return None;
    }
    (if digits.starts_with('-') { -whole } else { whole }).try_into().ok()
}

fn float(digits: &str) -> Option<f64> {
    digits.parse().ok().filter(|float: &f64| float.is_finite())
}

fn unbounded(text: &str) -> Option<&'static str> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(".inf"),
        "-.inf" | "-.Inf" | "-.INF" => Some("-.inf"),
        ".nan" | ".NaN" | ".NAN" => Some(".nan"),
        _ => None,
    }
}

/// How kubectl spells an unquoted key that is a float: `1.10` is `1.1`, and `1e7` is `1e+07`.
pub fn float_key(text: &str) -> Option<String> {
    let Some(digits) = digits(text) else {
        return unbounded(text).map(str::to_owned);
    };
    if unbounded(text).is_some() {
        return unbounded(text).map(str::to_owned);
    }
    let float = float(&digits).filter(|_| integer(&digits).is_none())? as f32;
    let scientific = format!("{float:e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return Some(scientific.replace('i', ".i")) };
    let exponent: i32 = exponent.parse().ok()?;
    Some(if (-4..6).contains(&exponent) { float.to_string() } else { format!("{mantissa}e{exponent:+03}") })
}
