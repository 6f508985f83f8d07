//! The frame of every page: its head, its security policy, its header and its footer.

use std::io;
use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foregate_model::values::text::printable;
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn write(title: &str, subject: &str, content: Markup, out: &mut dyn Write) -> io::Result<()> {
    let subject = printable(subject);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(security_policy());
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Foregate: " (title) @if !subject.is_empty() { " · " (subject) } }
                style { (PreEscaped(STYLE)) }
            }
            body {
                a.skip href="#findings" { "Skip to the findings" }
                header.masthead {
                    p { b { "Foregate" } span { (Timestamp::now().strftime("%F %H:%M UTC")) } }
                    h1 { (title) " " span.subject { (subject) } }
                }
                main { (content) }
                footer {
                    "Written by Foregate " (env!("CARGO_PKG_VERSION")) ". To learn more about a rule, run "
                    code { "foregate explain RULE" } "."
                }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    writeln!(out, "{}", page.into_string())
}

/// A second defence behind escaping: the browser loads nothing, and accepts only our own style sheet and script.
/// It also ignores `style` attributes, so the markup cannot use them.
fn security_policy() -> String {
    let hash = |text: &str| BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
        hash(STYLE),
        hash(SCRIPT)
    )
}
