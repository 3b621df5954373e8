use serde_json::json;

use crate::fixture::{Fixture, assert_has, utf16};

fn project() -> Fixture {
    let fixture = Fixture::new(&[
        (".env", "TOKEN=1\n"),
        (".git/config", "token\n"),
        (".gitignore", "build/\n*.log\n!keep.log\n"),
        ("build/out.log", "token built\n"),
        ("keep.log", "token\r\n"),
        ("run.log", "token\n"),
        ("src/.gitignore", "made.rs\n"),
        ("src/lib.rs", "fn token(a) {}\n// costs $5\n"),
        ("src/made.rs", "token\n"),
        ("src/web/[id].tsx", "Token\n"),
        ("../outside/secret.rs", "token\n"),
    ]);
    fixture.link("elsewhere", "../outside");
    fixture.link("leak.rs", "../outside/secret.rs");
    fixture
}

#[test]
fn grep_sees_dotfiles_but_not_what_is_ignored_or_linked() {
    assert_eq!(
        project().seen("grep", &json!({"pattern": "token"})),
        "Found 4 lines with \"token\" in 4 files.\n.env:1: TOKEN=1\nkeep.log:1: token\n\
         src/lib.rs:1: fn token(a) {}\nsrc/web/[id].tsx:1: Token\n"
    );
}

#[test]
fn grep_reads_patterns_as_they_were_meant() {
    let fixture = project();
    fixture.write("wide.txt", utf16("a\nwide\n", u16::to_le_bytes));
    fixture.write("image", "\0pixels");
    let cases = [
        (json!({"pattern": "Token"}), "1 file.\nsrc/web/[id].tsx:1: Token\n"),
        (json!({"pattern": "^token$", "glob": "*.log"}), "1 file.\nkeep.log:1: token\n"),
        (json!({"pattern": "token("}), "not a valid regex, so it was searched as plain text.\nsrc"),
        (json!({"pattern": "a) {}|(b"}), "not a valid regex"),
        (json!({"pattern": "$5"}), "nothing as a regex, so it was searched as plain text.\nsrc"),
        (json!({"pattern": "token", "path": "src", "glob": "*.rs"}), "1 file.\nsrc/lib.rs:1:"),
        (json!({"pattern": "token", "path": "run.log"}), "in run.log.\nrun.log:1: token\n"),
        (json!({"pattern": "token", "glob": "*.go"}), "No file name matches the glob \"*.go\"."),
        (json!({"pattern": "wide"}), "wide.txt:2: wide\n"),
        (json!({"pattern": "pixels"}), "Skipped 1 binary file."),
        (json!({"pattern": "COSTS"}), "A lower-case pattern matches any case."),
        (
            json!({"pattern": "built"}),
            "No matches for \"built\" in the workspace (8 files searched).",
        ),
        (json!({"pattern": "built"}), "not searched: build/, run.log and src/made.rs."),
        (json!({"pattern": "built", "path": "build"}), "build/out.log:1: token built\n"),
    ];
    for (arguments, expected) in cases {
        assert_has(&fixture.seen("grep", &arguments), expected);
    }
    fixture.fails("grep", &json!({"pattern": "a\nb"}), "on one line");
}

#[test]
fn grep_counts_beyond_what_it_lists() {
    let fixture = Fixture::new(&[("f", &"a\n".repeat(6000))]);
    let done = fixture.call("grep", &json!({"pattern": "a"}));
    assert_eq!(done.report.result, json!({"lines": 6000, "files": 1, "complete": false}));
    assert_eq!(done.output.lines().count(), 5000);
    assert_has(&done.report.note, "Only the first 5000 are listed.");
}

#[test]
fn find_takes_globs_and_bare_words() {
    let fixture = project();
    let absolute = format!("{}/src/*.rs", fixture.root.display());
    let cases = [
        ("*.rs", ".", "leak.rs\nsrc/lib.rs\n"),
        ("**/*.{tsx,log}", ".", "keep.log\nsrc/web/[id].tsx\n"),
        ("./src/*.rs", ".", "src/lib.rs\n"),
        (&absolute, ".", "src/lib.rs\n"),
        ("web/*", "src", "src/web/[id].tsx\n"),
        ("src/web/*", "src", "src/web/[id].tsx\n"),
        ("LIB", ".", "src/lib.rs\n"),
        ("[id].tsx", ".", "src/web/[id].tsx\n"),
        ("web", ".", "src/web/\n"),
        ("secret", ".", ""),
    ];
    for (pattern, path, expected) in cases {
        let done = fixture.call("find_files", &json!({"pattern": pattern, "path": path}));
        assert_eq!(done.output, expected, "{pattern}");
    }
    let none = fixture.seen("find_files", &json!({"pattern": "token"}));
    assert_has(&none, "No file name in the workspace matches \"token\".");
}

#[test]
fn a_small_tree_is_listed_whole() {
    let fixture = Fixture::new(&[("a", ""), ("d/e/f", ""), (".git/x", ""), ("node_modules/x", "")]);
    assert_eq!(
        fixture.seen("list_files", &json!({})),
        "Found 1 file and 2 folders directly in the workspace, and 1 more file in subfolders.\n\
         a\nd/\nd/e/\nd/e/f\nnode_modules/\nNot shown or counted: what is inside node_modules/. \
         Call list_files with a folder's path to see it."
    );
    fixture.fails("list_files", &json!({"path": "a"}), "a is a file, not a folder.");
    assert_has(&Fixture::new(&[]).seen("list_files", &json!({})), "There is nothing in");
}

#[test]
fn a_large_tree_is_listed_as_deep_as_fits() {
    let fixture = Fixture::new(&[("a/b", "")]);
    for number in 0..300 {
        fixture.write(&format!("a/many/{number}"), "");
    }
    let top = fixture.call("list_files", &json!({"path": null}));
    assert_eq!(top.output, "a/\na/b\na/many/\n");
    assert_has(&top.report.note, "what is inside a/many/.");
    let many = fixture.call("list_files", &json!({"path": "a/many"}));
    assert_eq!(many.report.lead, "Found 300 files and 0 folders in a/many.");
    assert_eq!(many.output.lines().count(), 300);
}

#[test]
fn a_search_with_the_wrong_tool_or_a_made_up_path_still_finds_the_text() {
    let fixture = project();
    let by_name = fixture.seen("find_files", &json!({"pattern": "costs"}));
    assert_has(&by_name, "No file name in the workspace matches \"costs\". But files contain it.");
    let made_up = fixture.seen("grep", &json!({"pattern": "costs", "path": "prices.txt"}));
    assert_has(&made_up, "prices.txt does not exist, so every file was searched.");
    for seen in [by_name, made_up] {
        assert_has(&seen, "src/lib.rs:2: // costs $5");
    }
    fixture.fails("grep", &json!({"pattern": "costs", "path": "lib.rs"}), "meant \"src/lib.rs\"");
}

#[test]
fn a_late_nul_does_not_end_the_search() {
    let log = format!("error 1\n{}\0\0error 2\nerror 3\n", "x\n".repeat(100_000));
    let done = Fixture::new(&[("log", &log)]).call("grep", &json!({"pattern": "error"}));
    assert_eq!(done.report.result, json!({"lines": 3, "files": 1, "complete": true}));
}

#[test]
fn ignore_rules_reach_down_from_the_top_of_the_work_tree() {
    let fixture = Fixture::new(&[("../.gitignore", "/project/dist/"), ("dist/a", "x"), ("b", "x")]);
    let found = || fixture.call("grep", &json!({"pattern": "x"})).output;
    assert_eq!(found(), "b:1: x\ndist/a:1: x\n");
    fixture.write("../.git/HEAD", "");
    assert_eq!(found(), "b:1: x\n");
    fixture.write("../.gitignore", "*");
    assert_eq!(found(), "b:1: x\ndist/a:1: x\n");
}
