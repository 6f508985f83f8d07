//! How Foregate is reached, and how it reaches a cluster. Whatever it must take is put to the real kubectl too.

use foregate_testing::EditText;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::SigningKey;
use serde_json::{Value, json};

use crate::support::control_plane::TOKEN;
use crate::support::manifests::with;
use crate::support::process::{Daemon, Run, foregate_command, free_port, run, tool};
use crate::support::relay::{CREDENTIALS, Relay};
use crate::support::tls::Identity;
use crate::support::{ControlPlane, assert_says};

type Variables<'a> = &'a [(&'a str, &'a str)];

pub fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "x",
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
    })
}

/// A user's home, with a kubeconfig in the file `config`.
struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
        self.0.path().join(name).display().to_string()
    }

    fn configure(&self, cluster: Value, user: Value) -> &Self {
        self.write("config", kubeconfig(cluster, user).to_string());
        self
    }

    fn run(&self, program: &Path, arguments: &[&str], variables: Variables) -> Run {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().env("HOME", self.0.path()).env("KUBECONFIG", self.0.path().join("config"));
        run(command.envs(variables.iter().copied()), "")
    }

    fn foregate(&self, variables: Variables) -> Run {
        self.run(Path::new(env!("CARGO_BIN_EXE_foregate")), &["snapshot"], variables)
    }

    #[track_caller]
    fn both_read_the_cluster(&self, case: &str, variables: Variables) {
        let kubectl = self.run(&tool("kubectl"), &["get", "--raw", "/api/v1/namespaces"], variables);
        assert_eq!(kubectl.code, 0, "kubectl, {case}: {}", kubectl.stderr);
        let ours = self.foregate(variables);
        assert_eq!((ours.code, ours.stderr.as_str()), (0, ""), "{case}");
        assert_says(&ours.stdout, &["kube-system"]);
    }

    #[track_caller]
    fn both_ask(&self, relay: &Relay, request: &str, variables: Variables) {
        self.run(&tool("kubectl"), &["version"], variables).ok();
        assert_eq!(relay.first(), request, "kubectl with {variables:?}");
        assert_eq!(self.foregate(variables).ok().stderr, "");
        assert_eq!(relay.first(), request, "with {variables:?}");
    }

    #[track_caller]
    fn is_refused(&self, variables: Variables, parts: &[&str]) {
        let ours = self.foregate(variables);
        assert_eq!(ours.code, 2, "{}", ours.stderr);
        assert_says(&ours.stderr, parts);
        assert!(!ours.stderr.contains("hunter2"), "{}", ours.stderr);
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

/// An administrator's self-signed certificate in X.509 version 1, which rcgen cannot write.
fn version_1_certificate(key: &rcgen::KeyPair) -> String {
    let element = |tag: u8, content: &[u8]| {
        let length = match content.len() {
            short @ ..128 => vec![short as u8],
            long @ ..256 => vec![0x81, long as u8],
            longer => vec![0x82, (longer >> 8) as u8, longer as u8],
        };
        [&[tag], &length[..], content].concat()
    };
    let mut params = rcgen::CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:masters");
    let modern = params.self_signed(key).unwrap();
    let (_, parsed) = x509_parser::parse_x509_certificate(modern.der()).unwrap();
    let (fields, version) = (parsed.tbs_certificate.as_ref(), [0xa0, 3, 2, 1, 2]);
    let body = element(0x30, &fields[fields.windows(5).position(|each| each == version).unwrap() + 5..]);
    let ecdsa_with_sha256 = element(0x30, &element(6, &[0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2]));
    let signature = element(3, &[&[0], &key.sign(&body).unwrap()[..]].concat());
    pem("CERTIFICATE", &element(0x30, &[body, ecdsa_with_sha256, signature].concat()))
}

#[test]
fn a_port_alone_listens_on_both_families_and_an_address_on_its_own() {
    let home = Home::new();
    let identity = Identity::create(home.0.path());
    for (address, families) in [(":0", [true, true]), ("0.0.0.0:0", [true, false]), ("[::1]:0", [false, true])] {
        let mut command = foregate_command();
        command.args(["serve", "--cluster=examples/cluster.yaml", "--listen", address, "--admin-listen", address]);
        command.arg("--tls-cert").arg(&identity.cert_file).arg("--tls-key").arg(&identity.key_file);
        let mut daemon = Daemon::start(&mut command, &home.0.path().join("log"));
        let started = daemon.listening();
        for listener in ["listen", "admin"] {
            let port = started[listener].as_str().unwrap().parse::<SocketAddr>().unwrap().port();
            assert_eq!(
                ["127.0.0.1", "::1"].map(|host| TcpStream::connect((host, port)).is_ok()),
                families,
                "{address}"
            );
        }
    }
}

#[test]
fn kubeconfigs_that_kubectl_takes_are_taken() {
    let (home, key) = (Home::new(), rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap());
    let certificate = version_1_certificate(&key);
    let plane = ControlPlane::api_only(&["--client-ca-file", &home.write("me.crt", &certificate)]);
    let authority = &plane.identity.ca_pem;
    home.write("ca.crt", authority);
    home.write("mixed.crt", format!("a comment\n{}{authority}", pem("CERTIFICATE", b"junk")).edit("\n", "\r\n"));
    home.write("token", format!(" {TOKEN}\r\n"));
    home.write("me.key", key.serialize_pem());
    home.write(
        "ecparam.key",
        pem("EC PARAMETERS", &[6, 8, 0x2a, 0x86, 0x48, 0xce, 0x3d, 3, 1, 7]) + &key.serialize_pem(),
    );
    home.write("mislabelled.key", pem("EC PRIVATE KEY", &key.serialize_der()));
    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": TOKEN}});
    let plugin = home.write("plugin", format!("#!/bin/sh\necho '{credential}'\n"));
    std::fs::set_permissions(plugin, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let exec = |command| json!({"apiVersion": credential["apiVersion"], "command": command, "args": null, "env": null, "interactiveMode": "", "provideClusterInfo": true});
    let wrapped = |text: &str| {
        let data = BASE64_STANDARD.encode(text);
        format!("{}\r\n{}\n", &data[..76], &data[76..])
    };

    let (cluster, user) = (json!({"server": plane.url, "certificate-authority": "ca.crt"}), json!({"token": TOKEN}));
    for other in [
        json!({"tokenFile": "token"}),
        json!({"tokenFile": "token", "token": ""}),
        json!({"tokenFile": "token", "token": "stale"}),
        json!({"tokenFile": "absent", "token": TOKEN}),
        json!({"client-certificate": "me.crt", "client-key": "me.key"}),
        json!({"client-certificate": "me.crt", "client-key": "ecparam.key"}),
        json!({"client-certificate": "me.crt", "client-key": "mislabelled.key"}),
        json!({"client-certificate": "me.crt", "client-key": "me.key", "exec": exec("./absent")}),
        json!({"client-certificate-data": wrapped(&certificate), "client-key-data": wrapped(&key.serialize_pem())}),
        json!({"token": TOKEN, "client-key": "me.key"}),
        json!({"token": TOKEN, "client-certificate": "", "client-key-data": "", "username": "", "password": "", "as": ""}),
        json!({"exec": exec("./plugin")}),
    ] {
        home.configure(cluster.clone(), other.clone()).both_read_the_cluster(&other.to_string(), &[]);
    }
    for other in [
        json!({"certificate-authority": "", "certificate-authority-data": wrapped(authority)}),
        json!({"certificate-authority-data": "", "tls-server-name": "", "proxy-url": "", "extensions": [{"name": "bare"}]}),
        json!({"certificate-authority": "mixed.crt"}),
        json!({"certificate-authority": "", "insecure-skip-tls-verify": true}),
        json!({"server": plane.url.edit("127.0.0.1", "localhost") + "/", "tls-server-name": "10.96.0.1"}),
    ] {
        home.configure(with(cluster.clone(), other.clone()), user.clone())
            .both_read_the_cluster(&other.to_string(), &[]);
    }

    let yaml = format!(
        "current-context: gone\ncurrent-context: x\npreferences: null\nclusters:\n- {{name: c, cluster: {cluster}}}\n\
         users:\n- {{name: u, user: {user}}}\n- {{name: nobody}}\n\
         contexts:\n- {{name: unfinished, context: {{}}}}\n- {{name: x, context: {{cluster: c, user: u}}}}\n"
    );
    let windows = format!("\u{feff}{}", yaml.edit("\n", "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (case, bytes) in [("odd entries", yaml.into_bytes()), ("BOM", windows.into_bytes()), ("UTF-16", utf16)] {
        home.write("config", bytes);
        home.both_read_the_cluster(case, &[]);
    }

    let merged = [
        "/nonexistent/config".to_owned(),
        String::new(),
        home.write("empty", ""),
        home.write("comment", "# nothing\n"),
        home.write("unset", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\nclusters: null\nusers: null\n"),
        home.write("user", json!({"users": [{"name": "u", "user": {"tokenFile": "token"}}]}).to_string()),
        home.write("rest", kubeconfig(cluster, json!({"token": "shadowed"})).to_string()),
    ];
    home.both_read_the_cluster("merged", &[("KUBECONFIG", &merged.join(":"))]);
}

#[test]
fn servers_are_found_as_kubectl_finds_them() {
    let (home, key) = (Home::new(), rcgen::KeyPair::generate().unwrap());
    let mut params = rcgen::CertificateParams::new(["::1".to_owned()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let self_signed = params.self_signed(&key).unwrap().pem();
    let server = Relay::start("::1", 0, Some([&self_signed, &key.serialize_pem()]));
    let cluster = json!({"server": format!("https://{}/k8s/c-1", server.address), "certificate-authority": home.write("ca", &self_signed)});
    home.configure(cluster.clone(), json!({"token": TOKEN})).both_ask(
        &server,
        "GET /k8s/c-1/version with a token",
        &[],
    );
    let other_authority = home.write("other", Identity::create(home.0.path()).ca_pem);
    for other in [json!({"tls-server-name": "other.invalid"}), json!({"certificate-authority": other_authority})] {
        home.configure(with(cluster.clone(), other), json!({})).is_refused(&[], &["invalid peer certificate"]);
    }

    let plain = Relay::start("127.0.0.1", 0, None);
    let cluster = json!({"server": plain.address.to_string()});
    home.configure(cluster.clone(), json!({"token": TOKEN})).both_ask(&plain, "GET /version", &[]);
    let anonymous = json!({"users": null, "contexts": [{"name": "x", "context": {"cluster": "c"}}]});
    home.write("config", with(kubeconfig(cluster, json!({})), anonymous).to_string());
    home.both_ask(&plain, "GET /version", &[]);
}

#[test]
fn proxies_are_chosen_as_kubectl_chooses_them() {
    let (home, plane) = (Home::new(), ControlPlane::api_only(&[]));
    let port = plane.url.rsplit(':').next().unwrap().parse().unwrap();
    let identity =
        [&plane.identity.cert_file, &plane.identity.key_file].map(|path| std::fs::read_to_string(path).unwrap());
    let (relay, secure) =
        (Relay::start("127.0.0.1", port, None), Relay::start("127.0.0.1", port, Some([&identity[0], &identity[1]])));
    let aim = |server: &str, proxy: &str| {
        let cluster = json!({"server": server, "proxy-url": proxy, "tls-server-name": "127.0.0.1", "certificate-authority-data": plane.identity.ca_bundle()});
        home.configure(cluster, json!({"token": TOKEN}))
    };
    let (at, dead) = (relay.address.to_string(), format!("http://127.0.0.1:{}", free_port()));
    let (open, guarded) = (format!("http://{at}"), format!("http://{CREDENTIALS}@{at}"));

    for (proxy, url, request) in [
        (&relay, open.clone(), "CONNECT api.invalid:443"),
        (&relay, guarded.clone(), "CONNECT api.invalid:443 as me"),
        (&relay, guarded.edit("%40", "@"), "CONNECT api.invalid:443 as me"),
        (&secure, format!("https://{CREDENTIALS}@{}", secure.address), "CONNECT api.invalid:443 as me"),
        (&relay, format!("socks5://{at}"), "SOCKS api.invalid:443"),
        (&relay, format!("socks5://{CREDENTIALS}@{at}"), "SOCKS api.invalid:443 as me"),
    ] {
        aim("https://api.invalid", "").both_ask(proxy, request, &[("HTTPS_PROXY", &url), ("https_proxy", &dead)]);
        aim("https://api.invalid", &url).both_ask(proxy, request, &[("HTTPS_PROXY", &dead), ("NO_PROXY", "*")]);
    }
    let lower = [
        ("HTTPS_PROXY", ""),
        ("https_proxy", &at),
        ("HTTP_PROXY", &dead),
        ("NO_PROXY", "api.invalid:80,,.api.invalid"),
    ];
    aim("https://api.invalid", "").both_ask(&relay, "CONNECT api.invalid:443", &lower);
    aim(&plane.url, &open).both_ask(&relay, &format!("CONNECT 127.0.0.1:{port}"), &[]);
    home.configure(json!({"server": "http://api.invalid"}), json!({}));
    home.both_ask(&relay, "GET http://api.invalid/version as me", &[("http_proxy", &guarded), ("HTTPS_PROXY", &dead)]);

    aim(&plane.url, "").both_read_the_cluster("loopback", &[("HTTPS_PROXY", &dead)]);
    // This address leads to loopback without counting as it.
    aim(&format!("https://0.0.0.0:{port}"), "").both_ask(
        &relay,
        &format!("CONNECT 0.0.0.0:{port}"),
        &[("HTTPS_PROXY", &open)],
    );
    home.both_read_the_cluster("other variables", &[("HTTP_PROXY", &dead), ("ALL_PROXY", &dead)]);
    for (name, list) in
        [("NO_PROXY", "*"), ("no_proxy", "a.invalid, 0.0.0.0/8,"), ("NO_PROXY", &format!("0.0.0.0:{port}"))]
    {
        home.both_read_the_cluster(list, &[("HTTPS_PROXY", &dead), (name, list)]);
    }
}

#[test]
fn a_failure_names_its_cause_and_no_secret() {
    let (home, relay, dead) = (Home::new(), Relay::start("127.0.0.1", 0, None), format!("127.0.0.1:{}", free_port()));
    home.is_refused(&[], &["no cluster found"]);
    home.configure(json!({"server": "https://api.invalid", "insecure-skip-tls-verify": true}), json!({}));
    for (url, cause) in [
        (format!("http://me:hunter2@{}", relay.address), "authorization required"),
        (format!("socks5://me:hunter2@{}", relay.address), "credentials"),
        (format!("socks5://me:hunter2@{dead}"), "refused"),
        (format!("ftp://me:hunter2@{dead}"), "its scheme"),
        (format!("http://me:hunter2/@{dead}"), "invalid port"),
        (format!("http://hunter2:1/@{dead}"), "percent-encoded"),
    ] {
        home.is_refused(&[("HTTPS_PROXY", &url)], &["HTTPS_PROXY", cause]);
    }

    let cluster = json!({"server": format!("https://{dead}"), "insecure-skip-tls-verify": true});
    let identity = Identity::create(home.0.path());
    let stranger = home.write("other.key", rcgen::KeyPair::generate().unwrap().serialize_pem());
    let plugin = |script: &str| json!({"exec": {"command": "/bin/sh", "args": ["-c", script]}});
    for (user, cause) in [
        (json!({"token": "hunter2\nhunter2"}), "line break"),
        (json!({"tokenFile": "absent"}), "absent: No such file"),
        (json!({"as-groups": "hunter2"}), "user u has a malformed `as-groups`"),
        (json!({"client-certificate": identity.cert_file}), "no client-key"),
        (
            json!({"client-certificate": identity.cert_file, "client-key-data": "hunter2!"}),
            "client-key-data is not base64",
        ),
        (json!({"client-certificate": identity.cert_file, "client-key": stranger}), "not the key of"),
        (plugin("echo hunter2; exit 3"), "/bin/sh failed (exit status: 3)"),
        (plugin("echo '{status: hunter2}'"), "not an ExecCredential"),
    ] {
        home.configure(cluster.clone(), user).is_refused(&[], &[cause]);
    }
    home.write("config", "users:\n- user: {token: hunter2\n  name: [u\n");
    home.is_refused(&[], &["cannot read kubeconfig", "line"]);
}
