//! The whole engine against the oracle. An input's first bytes choose the options, and the rest is the file.

#![no_main]

#[path = "../../src/engine/tests/scanning/support/mod.rs"]
mod support;

use support::{Choices, Form};

/// The oracle knows nothing of archives, UTF-16 and other formats that a file's first bytes reveal.
fn may_have_signature(file: &[u8]) -> bool {
    matches!(file, [0x1F | 0x28 | 0xD0 | 0xFD..=0xFF | b'%' | b'B' | b'P' | b'S', ..] | [_, 0x2A, ..])
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choices, body)) = input.split_at_checked(Form::CHOICES + 8) else { return };
    let mut choices = Choices(choices);
    let form = Form::new(&mut choices);
    // Repeats take a short input across the ends of blocks and strips.
    let times = choices.pick(&[1, 1, 1, 1, 1, 2, 9, 300]).min(1 + 20_000 / (1 + body.len()));
    let file = form.file(&body.repeat(times));
    if !may_have_signature(&file) {
        let way = choices.way(file.len());
        form.check(&[file], &[Default::default(), way]);
    }
});
