//! The project's context files.

use senota_testkit::{assert_has, assert_lacks};

use crate::{done, senota, with_window};

#[test]
fn a_change_applies_from_the_next_message() {
    let senota = senota([done()]);
    let next = |message| {
        senota.run(&["chat", "--continue", message]).exits(0);
        senota.model.heard()
    };
    senota.write("AGENTS.md", "Use tabs.");
    senota.write(".senota/context/PROJECT.md", "It is a game.");
    senota.run(&["chat", "one"]).exits(0);
    assert_has(&senota.model.heard(), "Use tabs.");
    assert_has(&senota.model.heard(), "It is a game.");

    assert_eq!(next("two"), "two");

    senota.write("AGENTS.md", "Use spaces.");
    assert_has(&next("three"), "Use spaces.");

    std::fs::remove_file(senota.work.join("AGENTS.md")).unwrap();
    senota.write(".senota/context/PROJECT.md", "");
    assert_has(&next("four"), "no longer apply");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 =
        "\u{feff}用中文\r\nBe brief.\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [Vec::from("\u{feff}用中文\r\nBe brief.\r\n"), utf16] {
        let senota = senota([done()]);
        senota.write("AGENTS.md", bytes);
        senota.run(&["chat", "hi"]).exits(0);
        assert_has(&senota.model.heard(), ">\n用中文\nBe brief.\n</user_file>");
    }
}

#[test]
fn a_link_out_of_the_workspace_is_not_followed() {
    let senota = senota([done()]);
    senota.write("../diary", "private words");
    std::os::unix::fs::symlink("../diary", senota.work.join("AGENTS.md")).unwrap();

    let run = senota.run(&["chat", "hi"]).exits(0);

    assert_has(&run.stderr, "warning[context_unreadable]");
    assert_lacks(&senota.model.heard(), "private words");
}

#[test]
fn a_file_too_large_for_the_window_is_cut_and_both_are_told() {
    let senota = senota([done()]);
    with_window(&senota, 8192);
    senota.write("AGENTS.md", "规则\n".repeat(100_000));

    let run = senota.run(&["chat", "hi"]).exits(0);

    assert_has(&run.stderr, "warning[context_too_large]");
    assert_has(&senota.model.heard(), "The rest is in AGENTS.md");
    assert!(senota.model.heard().len() < 7000);
}
