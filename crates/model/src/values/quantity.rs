//! Resource quantities, with Kubernetes' grammar and rounding.

use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::str::FromStr;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An amount in thousandths, which is what the API server rounds every resource list up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

/// Kubernetes caps a quantity at the largest 64-bit integer.
const LARGEST: i128 = i64::MAX as i128 * 1000;
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 6] = ["k", "M", "G", "T", "P", "E"];

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub const fn from_milli(milli: i128) -> Self {
        Self(milli)
    }

    pub const fn from_units(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub const fn from_mebibytes(count: i64) -> Self {
        Self((count as i128 * 1000) << 20)
    }

    pub const fn milli(self) -> i128 {
        self.0
    }

    /// Whole units, rounded up, as the scheduler counts everything but CPU.
    pub const fn units(self) -> i128 {
        self.0.saturating_add(999).div_euclid(1000)
    }

    pub const fn is_whole(self) -> bool {
        self.0 % 1000 == 0
    }

    pub const fn is_positive(self) -> bool {
        self.0 > 0
    }

    /// The amount as people write it for this resource: `500m` of CPU, `512Mi` of memory.
    pub fn of(self, resource: &str) -> String {
        if !self.is_whole() {
            return format!("{}m", self.0);
        }
        let units = self.0 / 1000;
        if units == 0 || !is_bytes(resource) {
            return units.to_string();
        }
        let scaled = |base: i128, suffixes: [&'static str; 6]| {
            (1..)
                .zip(suffixes)
                .filter(move |(power, _)| units % base.pow(*power) == 0)
                .map(move |(power, suffix)| (units / base.pow(power), suffix))
        };
        let shortest =
            scaled(1024, BINARY).chain(scaled(1000, DECIMAL)).min_by_key(|(number, _)| number.abs().ilog10());
        let (number, suffix) = shortest.unwrap_or((units, ""));
        format!("{number}{suffix}")
    }

    /// Bytes rounded down to whole mebibytes, for amounts that nobody wrote, such as what is left on a node.
    pub fn tidy(self, resource: &str) -> Self {
        let mebibyte = Self::from_mebibytes(1).0;
        if is_bytes(resource) && self.0 > mebibyte { Self(self.0 - self.0 % mebibyte) } else { self }
    }
}

pub fn is_bytes(resource: &str) -> bool {
    resource.ends_with("memory") || resource.ends_with("storage") || resource.contains("hugepages-")
}

/// Whether a resource is advertised by a device plugin or an operator rather than by Kubernetes.
pub fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/") && !resource.starts_with("requests.")
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text.trim()).ok_or_else(|| format!("`{text}` is not a quantity; write it like 500m, 2, 512Mi or 1G"))
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(number_end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if text.is_empty() || fraction.contains('.') {
        return None;
    }
    let (shift, exponent) = scale(suffix)?;

    // Digits beyond these only matter for rounding up, and would overflow.
    let significant = if shift == 0 { 36 } else { 19 };
    let mut mantissa = 0_i128;
    let mut dropped = 0_i64;
    let mut inexact = false;
    for (index, digit) in whole.bytes().chain(fraction.bytes()).skip_while(|&digit| digit == b'0').enumerate() {
        if index < significant {
            mantissa = mantissa * 10 + i128::from(digit - b'0');
        } else {
            dropped += 1;
            inexact |= digit != b'0';
        }
    }
    let mantissa = (mantissa + i128::from(inexact)) << shift;
    let exponent = exponent + 3 + dropped - i64::try_from(fraction.len()).ok()?;
    let power = u32::try_from(exponent.unsigned_abs()).ok().and_then(|exponent| 10_i128.checked_pow(exponent));
    let milli = match power {
        _ if mantissa == 0 => 0,
        Some(power) if exponent >= 0 => mantissa.saturating_mul(power),
        Some(power) => (mantissa - 1) / power + 1,
        None if exponent >= 0 => LARGEST,
        None => 1,
    };
    Some(Quantity(milli.min(LARGEST) * if text.starts_with('-') { -1 } else { 1 }))
}

/// A suffix as powers of two and of ten.
fn scale(suffix: &str) -> Option<(u32, i64)> {
    let rank = |suffixes: [&str; 6]| (1_u32..).zip(suffixes).find(|(_, known)| *known == suffix).map(|(rank, _)| rank);
    Some(match suffix {
        "" => (0, 0),
        "m" => (0, -3),
        "u" => (0, -6),
        "n" => (0, -9),
        _ => match (rank(BINARY), rank(DECIMAL)) {
            (Some(rank), _) => (rank * 10, 0),
            (_, Some(rank)) => (0, i64::from(rank) * 3),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()),
        },
    })
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u32> for Quantity {
    type Output = Self;

    fn mul(self, times: u32) -> Self {
        Self(self.0.saturating_mul(times.into()))
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let large = self.0 >= Self::from_mebibytes(1).0;
        serializer.serialize_str(&self.of(if large { "memory" } else { "cpu" }))
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Amount;
        impl Visitor<'_> for Amount {
            type Value = Quantity;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a quantity such as 500m or 512Mi")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
                Ok(Quantity::from_units(number))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
                Ok(Quantity::from_units(number.try_into().unwrap_or(i64::MAX)))
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }
        }
        deserializer.deserialize_any(Amount)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn milli(text: &str) -> i128 {
        text.parse::<Quantity>().unwrap().milli()
    }

    #[test]
    fn reads_every_notation() {
        for (text, expected) in [
            ("100m", 100),
            ("0.1", 100),
            (".5", 500),
            ("2.", 2000),
            ("+1", 1000),
            ("-1.5", -1500),
            ("1Ki", 1_024_000),
            ("1.5Gi", 1_610_612_736_000),
            ("1k", 1_000_000),
            ("12e6", 12_000_000_000),
            ("1E3", 1_000_000),
            ("1E", 10_i128.pow(21)),
            ("0e999", 0),
        ] {
            assert_eq!(milli(text), expected, "{text}");
        }
    }

    #[test]
    fn rounds_up_and_saturates() {
        assert_eq!(milli("0.0001"), 1);
        assert_eq!(milli("1500u"), 2);
        assert_eq!(milli("1e-400"), 1);
        assert_eq!(milli("1.00000000000000000000000001"), 1001);
        assert_eq!(milli("99999999999999999999999999Ei"), LARGEST);
        assert_eq!(Quantity::from_milli(512).units(), 1);
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["", "1K", "512MB", "1gi", "1.2.3", "1 Gi", "1e", "one"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_the_usual_spelling() {
        for (text, resource, expected) in [
            ("1.5", "cpu", "1500m"),
            ("4000m", "cpu", "4"),
            ("5k", "cpu", "5000"),
            ("0.5Gi", "memory", "512Mi"),
            ("512M", "memory", "512M"),
            ("31000Mi", "memory", "31000Mi"),
            ("512m", "memory", "512m"),
        ] {
            assert_eq!(text.parse::<Quantity>().unwrap().of(resource), expected);
        }
    }
}
