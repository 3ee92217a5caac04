#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| sqlward_fuzz::any_text::check(bytes));
