//! The numbers in a command line or a variable that read as ports. Any other may be a secret, and is not kept.

/// How many are kept of one text.
const KEPT: usize = 32;

/// The ports in `--admin-port 81`, `-Dserver.port=81`, `listen 81;` and `curl localhost:81/up`.
pub fn in_words<'a>(texts: impl Iterator<Item = &'a str>, may_stand_alone: bool) -> Vec<u16> {
    let is_gap = |c: char| c.is_whitespace() || "=,;\"'{}".contains(c);
    let mut ports = Vec::new();
    let mut before = "";
    for word in texts.flat_map(|text| text.split(is_gap)).filter(|word| !matches!(*word, "" | ":")) {
        let is_announced = || announces_port(before) || matches!(before, "-p" | "-l" | "-lp" | "-b");
        let port = match word.parse::<u16>() {
            Ok(number) => {
                if is_announced() || may_stand_alone && is_plain_word(before) {
                    Some(number)
                } else {
                    None
                }
            }
            Err(_) => in_address(word).filter(|(host, _)| is_local(host) || is_announced()).map(|(_, port)| port),
        };
        ports.extend(port.filter(|port| ports.len() < KEPT && !ports.contains(port)));
        before = word;
    }
    ports
}

pub fn in_variable(name: &str, value: &str) -> Vec<u16> {
    // Most values are not worth splitting.
    if value.bytes().any(|byte| byte.is_ascii_digit()) {
        in_words([name, value].into_iter(), false)
    } else {
        Vec::new()
    }
}

pub fn announces_port(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let mut parts = word.split(|c: char| !c.is_ascii_alphabetic());
    parts.any(|part| {
        ["port", "ports", "addr", "address"].iter().any(|end| part.ends_with(end)) || matches!(part, "listen" | "bind")
    })
}

/// A command or a subcommand, after which a number is an argument of its own and no flag's value.
fn is_plain_word(word: &str) -> bool {
    let is_secret =
        || ["pass", "pin", "token", "secret", "key"].iter().any(|part| word.to_ascii_lowercase().contains(part));
    !word.starts_with('-') && !is_secret()
}

fn in_address(word: &str) -> Option<(&str, u16)> {
    let authority = word.split_once("://").map_or(word, |(_, rest)| rest).split('/').next()?;
    let (host, port) = authority.rsplit_once(':')?;
    Some((host, port.parse().ok()?))
}

fn is_local(host: &str) -> bool {
    matches!(host, "" | "0.0.0.0" | "127.0.0.1" | "localhost" | "[::]" | "[::1]" | "+" | "*") || host.contains('$')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_are_found_and_other_numbers_are_not() {
        let line =
            "serve 81 -Dserver.port=82 --bind db:83 curl http://localhost:84/up --retries 5 --pin=1234 password 4321";
        assert_eq!(in_words([line].into_iter(), true), [81, 82, 83, 84]);
        assert_eq!(in_variable("AGENT_HEALTH_PORT", "4747"), [4747]);
        assert_eq!(in_variable("CONFIG", r#"{"httpPort": 85, "code": 1234}"#), [85]);
        for (name, value) in [("PIN", "1234"), ("LOGIN", "admin:1234"), ("DB_ADDR", "admin:1234@db")] {
            assert_eq!(in_variable(name, value), [0_u16; 0], "{name}");
        }
    }
}
