//! The registries that the cases of the `image` rules pull from.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::manifests::with;
use crate::support::node;
use crate::support::registry::{Image, Registry};

const SERVE: [&str; 6] = ["httpd", "-f", "-p", "8080", "-h", "/www"];

pub fn serve() -> [Registry; 2] {
    let (own, narrow, foreign) =
        if cfg!(target_arch = "aarch64") { ("arm64", "arm", "amd64") } else { ("amd64", "386", "arm64") };
    let mut tar = Command::new("tar");
    let files =
        tar.args(["--create", "--directory"]).arg(node::images().join("web/root")).arg(".").output().unwrap().stdout;
    // No machine has this number, so no emulator of the host's takes the program.
    let (mut unrunnable, elf) = (files.clone(), files.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap());
    unrunnable[elf + 18..elf + 20].copy_from_slice(&[0xfe, 0x7f]);

    let usual = json!({"Env": ["PATH=/bin"], "ExposedPorts": {"8080/tcp": {}}, "Cmd": SERVE});
    let built_for = |platform: String| Image::with_layer(&platform, usual.clone(), &files);
    let linux = |architecture| built_for(format!("linux/{architecture}"));
    let web = |changes: Value| Image::with_layer(&format!("linux/{own}"), with(usual.clone(), changes), &files);
    let (open, private) = (Registry::start(5000, false, None), Registry::start(5001, true, None));
    for (name, image) in [
        ("server:1", linux(own)),
        ("index:foreign", Image::index(&[linux(foreign)])),
        ("index:both", Image::index(&[linux(foreign), linux(own)])),
        ("index:windows", Image::index(&[built_for(format!("windows/{own}"))])),
        ("index:narrow", Image::index(&[linux(narrow)])),
        ("single:foreign", Image::with_layer(&format!("linux/{foreign}"), usual.clone(), &unrunnable)),
        ("single:mislabelled", linux(foreign)),
        ("user:number", web(json!({"User": "1000:1000"}))),
        ("user:name", web(json!({"User": "app"}))),
        ("start:none", web(json!({"Cmd": null}))),
        ("start:entrypoint", web(json!({"Entrypoint": SERVE[..1], "Cmd": SERVE[1..]}))),
        ("start:cleared", web(json!({"Entrypoint": [""]}))),
        ("start:flags", web(json!({"Cmd": SERVE[1..]}))),
        ("start:script", web(json!({"Entrypoint": ["sh", "-c"]}))),
        ("start:shell", web(json!({"Cmd": ["sh"]}))),
    ] {
        open.push(name, &image);
    }
    private.push("private:1", &web(json!({"User": "1001"})));
    [open, private]
}
