use foregate_model::findings::repair::Repair;
use foregate_model::kinds::ingress::Ingress;
use foregate_model::values::text::nearest;
use foregate_model::{FieldPath, Finding};

use super::nginx::{Nginx, PREFIX};
use crate::analysis::annotations::syntax::parse_bool;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/nginx-annotation",
    summary: "ingress-nginx will ignore an annotation",
    documentation: "\
ingress-nginx falls back to its default when a value is malformed: `proxy-body-size: 10MB` leaves the limit at `1m`, and \
`proxy-read-timeout: 600s` leaves the timeout at 60 seconds. The rule also finds misspelt names, annotations that were \
removed, the old `ingress.kubernetes.io/` prefix, and canary settings without `canary: \"true\"`.

Write sizes as `10m`, timeouts as plain seconds, and names as the finding gives them.",
    patches: &[],
    on: &[On::Ingress(check)],
};

/// Every name that ingress-nginx 1.15 reads. One that is like none of them gets no finding.
const NAMES: &str = "\
    affinity affinity-canary-behavior affinity-mode allowlist-source-range app-root auth-always-set-cookie \
    auth-cache-duration auth-cache-key auth-keepalive auth-keepalive-requests auth-keepalive-share-vars \
    auth-keepalive-timeout auth-method auth-proxy-set-headers auth-realm auth-request-redirect auth-response-headers \
    auth-secret auth-secret-type auth-signin auth-signin-redirect-param auth-snippet auth-tls-error-page \
    auth-tls-match-cn auth-tls-pass-certificate-to-upstream auth-tls-secret auth-tls-verify-client \
    auth-tls-verify-depth auth-type auth-url backend-protocol canary canary-by-cookie canary-by-header \
    canary-by-header-pattern canary-by-header-value canary-weight canary-weight-total client-body-buffer-size \
    configuration-snippet connection-proxy-header cors-allow-credentials cors-allow-headers cors-allow-methods \
    cors-allow-origin cors-expose-headers cors-max-age custom-headers custom-http-errors default-backend \
    denylist-source-range disable-proxy-intercept-errors enable-access-log enable-cors enable-global-auth \
    enable-modsecurity enable-opentelemetry enable-owasp-core-rules enable-rewrite-log fastcgi-index \
    fastcgi-params-configmap force-ssl-redirect from-to-www-redirect http2-push-preload limit-allowlist \
    limit-burst-multiplier limit-connections limit-rate limit-rate-after limit-rpm limit-rps limit-whitelist \
    load-balance mirror-host mirror-request-body mirror-target modsecurity-snippet modsecurity-transaction-id \
    opentelemetry-operation-name opentelemetry-trust-incoming-span permanent-redirect permanent-redirect-code \
    preserve-trailing-slash proxy-body-size proxy-buffer-size proxy-buffering proxy-buffers-number \
    proxy-busy-buffers-size proxy-connect-timeout proxy-cookie-domain proxy-cookie-path proxy-http-version \
    proxy-max-temp-file-size proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries \
    proxy-read-timeout proxy-redirect-from proxy-redirect-to proxy-request-buffering proxy-send-timeout \
    proxy-ssl-ciphers proxy-ssl-name proxy-ssl-protocols proxy-ssl-secret proxy-ssl-server-name proxy-ssl-verify \
    proxy-ssl-verify-depth relative-redirects rewrite-target satisfy server-alias server-snippet service-upstream \
    session-cookie-change-on-failure session-cookie-conditional-samesite-none session-cookie-domain \
    session-cookie-expires session-cookie-max-age session-cookie-name session-cookie-path session-cookie-samesite \
    session-cookie-secure ssl-ciphers ssl-passthrough ssl-prefer-server-ciphers ssl-redirect stream-snippet \
    temporal-redirect temporal-redirect-code upstream-hash-by upstream-hash-by-subset upstream-hash-by-subset-size \
    upstream-vhost use-port-in-redirects use-regex whitelist-source-range x-forwarded-prefix";

const REMOVED: &[(&str, &str)] = &[
    ("secure-backends", "use backend-protocol: HTTPS"),
    ("grpc-backend", "use backend-protocol: GRPC"),
    ("add-base-url", "remove it"),
    ("base-url-scheme", "remove it"),
    ("session-cookie-hash", "remove it"),
    ("mirror-uri", "use mirror-target"),
];
const PROTOCOLS: [&str; 6] = ["HTTP", "HTTPS", "AUTO_HTTP", "GRPC", "GRPCS", "FCGI"];

const OLD_PREFIX: &str = "ingress.kubernetes.io/";

fn check(ingress: &Ingress, context: &mut Context) {
    if !ingress.metadata.annotations.keys().any(|key| key.starts_with(PREFIX) || key.starts_with(OLD_PREFIX)) {
        return;
    }
    let Some(nginx) = Nginx::of(ingress, context.view) else { return };
    let names = || NAMES.split(' ');
    for (key, value) in ingress.metadata.annotations.iter() {
        let ignored = |why: String| {
            Finding::suspect(FieldPath::annotation(key), format!("will ignore {key}: {why}")).note("ignored")
        };
        let Some(name) = key.strip_prefix(PREFIX) else {
            let old = key
                .strip_prefix(OLD_PREFIX)
                .filter(|name| names().any(|each| each == *name) && nginx.annotation(name).is_none());
            if let Some(name) = old {
                context.report(
                    ignored(format!("ingress-nginx reads only the prefix {PREFIX}"))
                        .fix(format!("rename it to {PREFIX}{name}")),
                );
            }
            continue;
        };
        context.report(if let Some((_, cure)) = REMOVED.iter().find(|(removed, _)| *removed == name) {
            ignored("it was removed from ingress-nginx".to_owned()).fix(*cure)
        } else if let Some((expected, meant)) = malformed(name, value) {
            ignored(format!("{value:?} is not {expected}, so the default applies"))
                .fix(meant.as_ref().map_or_else(|| format!("write {expected}"), |meant| format!("write {meant:?}")))
                .repair(meant.map(|meant| Repair::suggest(FieldPath::annotation(key), meant)))
        } else if name.starts_with("canary-") && nginx.annotation("canary").is_none() {
            ignored("the Ingress is not marked as a canary".to_owned()).fix(format!("add {PREFIX}canary: \"true\""))
        } else if let Some(meant) = names().all(|each| each != name).then(|| nearest(name, names())).flatten() {
            ignored(format!("there is no such annotation; did you mean {meant}?"))
                .fix(format!("rename it to {PREFIX}{meant}"))
        } else {
            continue;
        });
    }
}

/// What the value should be, and the value that was probably meant.
fn malformed(name: &str, value: &str) -> Option<(&'static str, Option<String>)> {
    let value = value.trim();
    let (digits, unit) = value.split_at(value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len()));
    let number: Option<u32> = digits.parse().ok();
    match name {
        "proxy-body-size" | "proxy-buffer-size" | "client-body-buffer-size" => {
            let unit = unit.to_ascii_lowercase();
            let letter = unit.trim().chars().next().filter(|letter| "kmg".contains(*letter));
            if digits.is_empty() || !matches!(unit.as_str(), "" | "b" | "k" | "m" | "g") {
                Some(("a size such as 10m", number.zip(letter).map(|(number, letter)| format!("{number}{letter}"))))
            } else {
                None
            }
        }
        "proxy-read-timeout" | "proxy-send-timeout" | "proxy-connect-timeout" => {
            let scale = [("s", 1), ("m", 60), ("h", 3600)].into_iter().find(|(name, _)| *name == unit);
            let seconds = number.zip(scale).and_then(|(number, (_, scale))| number.checked_mul(scale));
            if value.parse::<i64>().is_err() {
                Some(("a plain number of seconds", seconds.map(|seconds| seconds.to_string())))
            } else {
                None
            }
        }
        "backend-protocol" => {
            if !PROTOCOLS.iter().any(|each| each.eq_ignore_ascii_case(value)) {
                Some((
                    "one of HTTP, HTTPS, AUTO_HTTP, GRPC, GRPCS and FCGI",
                    nearest(value, PROTOCOLS).map(str::to_owned),
                ))
            } else {
                None
            }
        }
        "canary" | "use-regex" | "ssl-redirect" | "force-ssl-redirect" | "ssl-passthrough" | "enable-cors" => {
            if parse_bool(value).is_none() {
                Some(("true or false", None))
            } else {
                None
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn what_is_ignored_is_named_with_its_cure() {
        let with = |written| ingress("door", "nginx", written, "Prefix / web:80");
        for (wrong, cure, right) in [
            ("proxy-body-size: 10MB", "write \"10m\"", "proxy-body-size: 10M"),
            ("proxy-read-timeout: 2m", "write \"120\"", "proxy-read-timeout: 120"),
            ("backend-protocol: H2C", "GRPCS", "backend-protocol: grpc"),
            ("secure-backends: true", "backend-protocol: HTTPS", "proxy-ssl-name: web"),
            ("canary-weight: 5", "canary: \"true\"", "canary-weight: 5\ncanary: true"),
            ("rewrite-targets: /", "did you mean rewrite-target?", "limit-rate-after: 1"),
            ("proxy-read-timeouts_: 1", "did you mean proxy-read-timeout?", "proxy-next-upstream-tries: 1"),
            ("ingress.kubernetes.io/use-regex: true", "reads only the prefix", "use-regex: true"),
        ] {
            assert_says(&caught(RULE.id, "", &with(wrong)), &["Suspect Warn", cure]);
            assert_quiet(RULE.id, "", &with(right));
        }
    }
}
