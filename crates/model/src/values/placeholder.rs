//! Recognises what a later step of a pipeline will replace: envsubst, Flux, Argo CD's plugins, a template engine, sed.

use std::ops::Range;

use super::text::glob_matches;

/// No placeholder is longer, and looking further for its end would take quadratic time.
const LONGEST: usize = 256;

/// How SOPS begins a value.
pub const ENCRYPTED: &str = "ENC[AES256_GCM,";

/// nginx's own variables. One that ends in `_` stands for a family.
const NGINX_VARIABLES: &str = "arg_ args best_http_host binary_remote_addr body_bytes_sent connection content_ cookie_ \
    document_ escaped_request_uri geoip_ geoip2_ host hostname http_ https is_args msec pass_ proxy_ query_string \
    realip_ remote_ req_id request request_ scheme sent_http_ server_ ssl_ status the_real_ip time_ upstream_ uri";

/// Where a text stands, which decides what in it is somebody's own syntax.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// An annotation of nginx, which reads `${host}` as well as `$host`.
    Nginx,
    /// A command line or a variable, where the kubelet expands `$(VAR)`.
    Container,
    Other,
}

/// A quick test that spares most documents the search.
pub fn may_be_in(text: &str) -> bool {
    // Most values are short words, for which one pass is enough.
    if !text.bytes().any(|byte| matches!(byte, b'$' | b'%' | b'<' | b'@' | b'{' | b'_' | b'+' | b'[')) {
        return false;
    }
    ['$', '%', '<', '@'].into_iter().any(|sign| text.contains(sign))
        || ["{{", "__", "#{", "ref+", ENCRYPTED].iter().any(|start| text.contains(start))
}

pub fn is_in(text: &str) -> bool {
    may_be_in(text) && first(text, Place::Other).is_some()
}

/// The text with `value` in place of each placeholder.
pub fn filled(text: &str, value: &str) -> String {
    let mut filled = String::new();
    let mut copied = 0;
    for span in all(text, Place::Other) {
        filled.push_str(&text[copied..span.start]);
        filled.push_str(value);
        copied = span.end;
    }
    filled + &text[copied..]
}

/// Whether a text that may have placeholders could become `value`.
pub fn could_be(written: &str, value: &str) -> bool {
    written == value || is_in(written) && glob_matches(&filled(written, "*"), value)
}

/// The first placeholder in a value.
pub fn first(text: &str, place: Place) -> Option<&str> {
    each(text, place).next()
}

pub fn each(text: &str, place: Place) -> impl Iterator<Item = &str> {
    all(text, place).filter_map(|span| text.get(span))
}

/// The offsets of the characters in placeholders that YAML would take for its own where they are not quoted.
pub fn punctuation(document: &str) -> Vec<usize> {
    // An action that begins a line makes structure, and not a value.
    let is_value = |span: &Range<usize>| {
        !document[span.clone()].starts_with("{{") || !document[..span.start].trim_end_matches(' ').ends_with('\n')
    };
    let spans = all(document, Place::Other).filter(is_value);
    spans.flatten().filter(|at| b"{}[],:?#%@".contains(&document.as_bytes()[*at])).collect()
}

fn all(text: &str, place: Place) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let starts = text[from..].match_indices(['$', '{', '<', '_', '%', '@', '#', 'E', 'r']).map(|(at, _)| from + at);
        let span = starts.into_iter().find_map(|at| Some(at..at + length_at(text, at, place)?))?;
        from = span.end;
        Some(span)
    })
}

fn length_at(text: &str, at: usize, place: Place) -> Option<usize> {
    let rest = &text[at..text.floor_char_boundary(at + LONGEST)];
    let between = |open: &str, close: &str, is_inside: &dyn Fn(&str) -> bool| {
        let (inside, _) = rest.strip_prefix(open)?.split_once(close)?;
        if inside.contains('\n') || !is_inside(inside) {
            return None;
        }
        Some(open.len() + inside.len() + close.len())
    };
    match rest.as_bytes().first()? {
        b'$' => between("${{", "}}", &|_| true)
            .or_else(|| between("${", "}", &|inside| is_variable(inside, place == Place::Nginx)))
            .or_else(|| between("$(", ")", &|inside| place != Place::Container && is_variable(inside, false)))
            .or_else(|| if is_variable(&rest[1..], true) { Some(1 + name_in(&rest[1..]).len()) } else { None }),
        b'{' => between("{{", "}}", &|inside| !inside.starts_with('"')),
        // `(?<NAME>` is a group of a regular expression, and `<html>` is markup.
        b'<' => between("<", ">", &|inside| {
            let is_whole = at == 0 && inside.len() + 2 == text.len() && !name_in(inside).is_empty();
            inside.starts_with("path:") || is_whole || is_shouted(inside) && !text[..at].ends_with(['?', 'P'])
        }),
        b'_' => between("__", "__", &is_shouted),
        // `%C3%A9` is an escape in a URL.
        b'%' => between("%", "%", &|inside| is_shouted(inside) && !is_url_escape(inside)),
        b'@' => between("@", "@", &is_shouted),
        // An ALB's own `#{host}` is in lower case.
        b'#' => between("#{", "}#", &|_| true)
            .or_else(|| between("#{", "}", &|inside| inside.starts_with(char::is_uppercase))),
        b'E' => {
            if at == 0 && text.starts_with(ENCRYPTED) {
                Some(text.len())
            } else {
                None
            }
        }
        _ => between("ref+", "://", &|inside| at == 0 && name_in(inside) == inside),
    }
}

fn name_in(text: &str) -> &str {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..text.len() - rest.len()] }
}

/// Whether a text begins with the name of a variable.
fn is_variable(text: &str, may_be_nginx: bool) -> bool {
    let name = name_in(text);
    let is_nginx = |known: &str| name == known || known.ends_with('_') && name.starts_with(known);
    !(name.is_empty() || may_be_nginx && NGINX_VARIABLES.split(' ').any(is_nginx))
}

fn is_shouted(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b"_-.".contains(&byte))
}

fn is_url_escape(text: &str) -> bool {
    text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_spelling_is_known() {
        let spellings = "$CIDRS;$cidrs;${A};${cluster_name};${A:=x,y};${var.x};$(A);{{ a }};{{.A}};${{ vars.A }};\
                         <path:kv/data/a#b>;<ACCOUNT_ID>;__A_B__;%DB_NAME%;@A@;#{a}#;#{Name}";
        for spelling in spellings.split(';') {
            let text = format!("é-{spelling}/x");
            assert!(may_be_in(&text));
            assert_eq!(first(&text, Place::Other), Some(spelling));
        }
        assert!(first("<your-arn>", Place::Other).is_some() && first("ref+vault://a#b", Place::Other).is_some());
    }

    #[test]
    fn other_programs_own_syntax_is_real() {
        let real = "/$1;/${2};https://$host$request_uri;/a(/|$)(.*);^/a$;#{host}:#{port};/caf%C3%A9;25%;(?<ID>.*);\
                    <html></html>;a__b__c;me@example.com;{\"a\":{\"b\":{}}};{{\"a\":1}}";
        real.split(';').for_each(|text| assert_eq!(first(text, Place::Other), None, "{text}"));
        assert_eq!(first("${request_uri}", Place::Nginx), None);
        assert_eq!(first("--name=$(POD_NAME)", Place::Container), None);
    }
}
