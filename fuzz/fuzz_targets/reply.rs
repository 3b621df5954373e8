//! Any text as a model's reply, held to the same rules as in the property tests.

#![no_main]

#[path = "../../crates/actions/tests/it/oracle.rs"]
mod oracle;
#[path = "../../crates/actions/tests/it/support.rs"]
#[expect(dead_code, reason = "the rest serves the tests")]
mod support;

use senota_actions::Ending;

// The length picks the split and the ending, so that a plain reply serves as a seed.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let ending = if bytes.len().is_multiple_of(5) { Ending::CutOff } else { Ending::Complete };
    let sizes = [1 + bytes.len() % 3, 1 + bytes.len() % 31];
    oracle::check_any_reply(&String::from_utf8_lossy(bytes), &sizes, ending);
});
