#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| foregate_fuzz::languages::expressions(text));
