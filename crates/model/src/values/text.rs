//! Small helpers for wording and for spotting slips.

use std::collections::BTreeSet;
use std::fmt::Display;

use wildmatch::WildMatch;

/// How many items a sentence names before it says "and N more".
const NAMED_ITEMS: usize = 5;
/// No name or label key is longer.
const LONGEST_NAME: usize = 320;

/// The items of a list such as `a, b`, as annotations and flags hold them.
pub fn comma_items(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_NAME {
        return None;
    }
    let squash = |text: &str| text.to_lowercase().replace(['-', '_', '.'], "");
    let wanted = squash(word);
    let allowed = (wanted.len() / 4).clamp(1, 3);
    let distance_to = |candidate: &str| {
        let candidate = squash(candidate);
        // Each edit adds or removes one letter at most, and this test is far cheaper than the distance.
        if candidate.len().abs_diff(wanted.len()) > allowed || letters_apart(&wanted, &candidate) > allowed {
            return None;
        }
        let distance = strsim::osa_distance(&wanted, &candidate);
        if distance > allowed {
            return None;
        }
        // Most short words are one letter from another word, as `api` is from `app`.
        if distance > 0 && wanted.len() < 4 && !is_short_slip(&wanted, &candidate) { None } else { Some(distance) }
    };
    candidates
        .into_iter()
        .filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= 8)
        .filter_map(|candidate| Some((distance_to(candidate)?, candidate)))
        .min()
        .map(|(_, candidate)| candidate)
}

/// How many letters of `one` are not in `other`, wherever they stand.
fn letters_apart(one: &str, other: &str) -> usize {
    one.chars().filter(|letter| !other.contains(*letter)).count()
}

/// For a word of three letters that is one edit from `meant`: whether a letter is dropped, doubled or out of place.
fn is_short_slip(word: &str, meant: &str) -> bool {
    let letters = |text: &str| text.chars().collect::<BTreeSet<char>>();
    let is_letter_dropped = meant.len() > word.len() && meant.chars().next() == word.chars().next();
    word.len() == 3 && (is_letter_dropped || letters(word) == letters(meant))
}

/// Names such as `batch-1` and `batch-2`, or `gpu-a` and `gpu-b`, are siblings and no slip.
pub fn are_numbered(one: &str, other: &str) -> bool {
    let stem = |name: &str| -> String {
        let parts = name.split(['-', '_', '.']).map(|part| part.replace(|c: char| c.is_ascii_digit(), ""));
        parts.filter(|part| part.len() > 1).collect()
    };
    let squashed = |name: &str| name.replace(['-', '_', '.'], "");
    stem(one) == stem(other) && squashed(one) != squashed(other)
}

/// The nearest name, unless the two are only numbered differently.
pub fn meant_by<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(word, candidates).filter(|meant| !are_numbered(word, meant))
}

/// The candidate most like `word`, however far off.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates.into_iter().max_by(|a, b| likeness(word, a).total_cmp(&likeness(word, b)))
}

/// The three candidates most like `word`, best first.
pub fn likeliest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut ranked: Vec<(f64, &str)> = candidates.into_iter().map(|each| (likeness(word, each), each)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    ranked.dedup();
    ranked.into_iter().take(3).map(|(_, each)| each).collect()
}

fn likeness(word: &str, candidate: &str) -> f64 {
    strsim::sorensen_dice(word, candidate) + strsim::jaro_winkler(word, candidate)
}

/// A name up to its first dash.
pub fn first_word(name: &str) -> &str {
    name.split('-').next().unwrap_or(name)
}

/// "a", "a and b", "a, b and c", with a long list cut short.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(NAMED_ITEMS).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => words.push(format!("{more} more")),
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// "a", "a or b", "a, b or c". Few lists of allowed values are too long to show whole.
pub fn alternatives(words: &[&str]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = words.iter().take(SHOWN).map(|word| if word.is_empty() { "empty" } else { word }).collect();
    match shown.split_last() {
        _ if words.len() > SHOWN => format!("{} or one of {} more", shown.join(", "), words.len() - SHOWN),
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// "1 node", "3 nodes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "40 seconds", "12 minutes", "3 hours", "5 days".
pub fn span(time: jiff::SignedDuration) -> String {
    let seconds = usize::try_from(time.as_secs()).unwrap_or(0);
    let unit = [(86_400, "day"), (3_600, "hour"), (60, "minute")].into_iter().find(|(size, _)| seconds >= 2 * size);
    match unit {
        Some((size, name)) => count(seconds / size, name),
        None => count(seconds, "second"),
    }
}

/// Control and direction characters, the byte order mark, and the two that XML cannot hold.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Makes users' text safe for one line of a terminal or a header, by escaping what is unprintable.
pub fn printable(text: impl std::fmt::Display) -> String {
    let text = text.to_string();
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Matches a pattern in which `*` is any run of characters and `?` is any one.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    // Most patterns are plain names.
    if !pattern.contains(['*', '?']) {
        return pattern == text;
    }
    WildMatch::new(pattern).matches(text)
}

/// A field that is left empty, such as a reference's namespace, stands for its default.
pub fn or_default<'a>(written: &'a str, default: &'a str) -> &'a str {
    if written.is_empty() { default } else { written }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_finds_slips_but_not_other_words() {
        assert_eq!(nearest("listenPorts", ["scheme", "listen-ports"]), Some("listen-ports"));
        assert_eq!(nearest("nvidia.com/gpus", ["cpu", "nvidia.com/gpu"]), Some("nvidia.com/gpu"));
        assert_eq!(nearest("api", ["app", "web"]), None);
        for (slip, meant) in [("htp", "http"), ("wbe", "web"), ("ddb", "db")] {
            assert_eq!(nearest(slip, ["ftp", "sdb", meant]), Some(meant));
        }
    }

    #[test]
    fn globs_backtrack() {
        assert!(glob_matches("prod-*-eu?", "prod-a-eu-b-eu1"));
        assert!(glob_matches("prod*", "prod"));
        assert!(!glob_matches("prod?", "prod"));
        assert!(!glob_matches("*a", "ab"));
    }

    #[test]
    fn lists_are_cut_short() {
        assert_eq!(list(1..=2), "1 and 2");
        assert_eq!(list(1..=8), "1, 2, 3, 4, 5 and 3 more");
    }
}
