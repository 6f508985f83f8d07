//! What the cluster says in a status or an Event. It may quote a command or a URL, and so a credential.

use serde::{Deserialize, Deserializer};

/// Go's errors begin with what was tried and end with the cause, so the middle is cut.
const HEAD: usize = 140;
const TAIL: usize = 260;
const CUT: &str = " … ";

pub fn read<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    String::deserialize(input).map(|text| kept(&text))
}

/// One short line. What it gives is kept unchanged, so a snapshot reads back the same.
pub fn kept(text: &str) -> String {
    let line = without_arguments(text).split_whitespace().map(without_credentials).collect::<Vec<_>>().join(" ");
    if line.len() <= HEAD + CUT.len() + TAIL {
        return line;
    }
    let (head, tail) = (line.floor_char_boundary(HEAD), line.ceil_char_boundary(line.len() - TAIL));
    [line.get(..head).unwrap_or_default().trim_end(), line.get(tail..).unwrap_or_default().trim_start()].join(CUT)
}

/// The runtime quotes a program that it cannot find, twice, and that may be a whole command line.
fn without_arguments(text: &str) -> String {
    let quoted = text.split_once("exec: \"").and_then(|(_, rest)| Some(rest.rsplit_once("\": ")?.0));
    let Some((line, (program, _))) = quoted.and_then(|line| Some((line, line.split_once(char::is_whitespace)?))) else {
        return text.to_owned();
    };
    let short = format!("{program} …");
    text.replace(line, &short).replace(&line.replace("\\\"", "\""), &short)
}

/// Takes the user, the password and the query out of a URL.
fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    let (address, end) = rest.split_once('?').map_or((rest, ""), |(address, query)| {
        (address, query.get(query.trim_end_matches(['"', ':', ',', ')']).len()..).unwrap_or_default())
    });
    let is_login = |(before, _): &(&str, &str)| !before.contains('/');
    let address = address.rsplit_once('@').filter(is_login).map_or(address, |(_, place)| place);
    format!("{scheme}://{address}{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_taken_out() {
        for (said, expected) in [
            (r#"Get "http://10.0.0.1:80/up?token=hunter2": refused"#, r#"Get "http://10.0.0.1:80/up": refused"#),
            ("cannot reach https://me:hunter2@registry.test/v2", "cannot reach https://registry.test/v2"),
            ("no https://registry.test/web@sha256:ab", "no https://registry.test/web@sha256:ab"),
            (
                r#"exec: "/db --password hunter2": stat /db --password hunter2: no such file"#,
                r#"exec: "/db …": stat /db …: no such file"#,
            ),
        ] {
            assert_eq!(kept(said), expected);
            assert_eq!(kept(expected), expected);
        }
    }

    #[test]
    fn a_long_text_keeps_both_ends() {
        let short = kept(&format!("tried\n{} the cause", "é ".repeat(5_000)));
        assert!(short.starts_with("tried é") && short.ends_with("é the cause") && short.len() < 410, "{short}");
        assert_eq!(kept(&short), short);
    }
}
