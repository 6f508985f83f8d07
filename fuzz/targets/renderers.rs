#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| foregate_manifests::gitops::exercise::renderers(text));
