use std::fs;

use senota_events::Crossing::{OutsideRead, OutsideWrite, ProtectedWrite, WorkspaceWrite};
use senota_events::{Coverage, Preview, WorkspaceUse};
use senota_tools::Claim;
use serde_json::json;

use crate::fixture::{Fixture, assert_fails, assert_has};

#[test]
fn a_write_is_judged_by_where_it_lands() {
    let fixture = Fixture::new(&[(".git/config", ""), ("src/a", ""), ("../other/a", "")]);
    fixture.link("up", "..");
    fixture.link("dangling", "../new.txt");
    fixture.link("settings", ".git/config");
    fixture.link(".mcp.json", "src/servers.json");
    let cases = [
        ("src/../b", "project/b", &[WorkspaceWrite][..]),
        ("~/project/b", "project/b", &[WorkspaceWrite]),
        ("up/project/b", "project/b", &[WorkspaceWrite]),
        (".gitignore", "project/.gitignore", &[WorkspaceWrite]),
        ("../project-2", "project-2", &[OutsideWrite]),
        ("~/b", "b", &[OutsideWrite]),
        ("none/../up/b", "b", &[OutsideWrite]),
        ("dangling", "new.txt", &[OutsideWrite]),
        ("../other/.git/config", "other/.git/config", &[OutsideWrite, ProtectedWrite]),
        (".git/hooks/pre-commit", "project/.git/hooks/pre-commit", &[ProtectedWrite]),
        ("src/.Senota/a", "project/src/.Senota/a", &[ProtectedWrite]),
        ("settings", "project/.git/config", &[ProtectedWrite]),
        ("src/servers.json", "project/src/servers.json", &[ProtectedWrite]),
    ];
    for (path, real, crossings) in cases {
        let plan = fixture.plan("write_file", &json!({"path": path, "content": "x"}));
        let real = fixture.home.join(real);
        let coverage = match crossings {
            [WorkspaceWrite] => Coverage::Workspace,
            _ => Coverage::Path(real.display().to_string()),
        };
        assert_eq!((&plan.crossings[..], plan.coverage), (crossings, coverage), "{path}");
        assert_eq!(plan.claims, [Claim { path: real, access: WorkspaceUse::Write }]);
    }
}

#[test]
fn reading_crosses_only_outside() {
    let fixture = Fixture::new(&[("a", "1"), (".git/config", ""), ("../b", "2")]);
    fixture.link("link", "../b");
    assert_eq!(fixture.plan("read_file", &json!({"path": ".git/config"})).crossings, []);
    let absolute = json!({"path": fixture.root.join("a")});
    assert_eq!(fixture.seen("read_file", &absolute), "a has 1 line.\n1");

    let call = fixture.prepare("read_file", &json!({"path": "link"})).unwrap();
    assert_eq!(call.prepared.plan().crossings, [OutsideRead]);
    assert_eq!(
        call.prepared.preview(),
        Preview::Path(fixture.home.join("b").display().to_string())
    );
    assert_eq!(fixture.run(call).unwrap().output, "2");
}

#[test]
fn senotas_data_and_proc_are_refused_outright() {
    let fixture = Fixture::new(&[("../data/key", "secret"), ("../notes", "no secret")]);
    fixture.link("key", "../data/key");
    fixture.link("self", "/proc/self");
    for path in ["~/data/key", "../data/new", "key", "/proc/self/status", "self/cwd/Cargo.toml"] {
        assert_fails(fixture.prepare("read_file", &json!({"path": path})), "off limits");
        let write = json!({"path": path, "content": ""});
        assert_fails(fixture.prepare("write_file", &write), "off limits");
    }
    let found = fixture.call("grep", &json!({"pattern": "secret", "path": "~"}));
    assert_eq!(found.output, format!("{}/notes:1: no secret\n", fixture.home.display()));
    assert!(!fixture.call("list_files", &json!({"path": "~"})).output.contains("data"));
}

#[test]
fn what_an_outside_file_holds_is_told_only_after_approval() {
    let fixture = Fixture::new(&[("../private", "password = hunter2\n")]);
    let edit = json!({"path": "~/private", "old": "password = hunter", "new": "x"});
    let miss = json!({"path": "~/private", "old": "password = guess", "new": "x"});
    assert_eq!(fixture.plan("edit_file", &edit).crossings, [OutsideWrite]);
    let call = fixture.prepare("edit_file", &miss).unwrap();
    assert_eq!(call.prepared.plan().crossings, [OutsideWrite]);
    assert_fails(fixture.run(call), "hunter2");
}

#[test]
fn a_link_swapped_in_after_approval_is_not_followed() {
    let calls = [
        ("read_file", json!({"path": "src/a"})),
        ("grep", json!({"path": "src", "pattern": "1"})),
        ("list_files", json!({"path": "src"})),
        ("edit_file", json!({"path": "src/a", "old": "1", "new": "2"})),
        ("write_file", json!({"path": "src/new", "content": "2"})),
    ];
    for target in ["../outside", ".git"] {
        for (tool, arguments) in &calls {
            let fixture = Fixture::new(&[("src/a", "1"), (&format!("{target}/a"), "1")]);
            let call = fixture.prepare(tool, arguments).unwrap();
            fs::remove_dir_all(fixture.root.join("src")).unwrap();
            fixture.link("src", target);
            assert_fails(fixture.run(call), "cannot be");
            assert_eq!(fixture.read("src/a"), b"1");
            assert!(!fixture.root.join("src/new").exists());
        }
    }
}

#[test]
fn a_wrong_path_gets_the_one_that_was_probably_meant() {
    let files = ["notes.txt", "old/notes.txt", "src/a/mod.rs", "src/b/mod.rs", "README.md"];
    let fixture = Fixture::new(&files.map(|path| (path, "")));
    fixture.write("data/report-2024.csv", "");
    fixture.link("loop", "loop");
    let cases = [
        (
            "/path/to/notes.txt",
            "/path/to/notes.txt does not exist. You probably meant \"notes.txt\".",
        ),
        ("~/work/old/notes.txt", "meant \"old/notes.txt\""),
        ("b/mod.rs", "meant \"src/b/mod.rs\""),
        ("mod.rs", "these paths: \"src/a/mod.rs\" and \"src/b/mod.rs\"."),
        ("docs/readme.md", "meant \"README.md\""),
        ("README", "meant \"README.md\""),
        ("ntoes.txt", "meant \"notes.txt\""),
        ("/path/to/project", "meant \".\""),
        ("/path/to/plan.txt", "does not exist. Use paths relative to the workspace."),
        ("loop", "loop of links"),
    ];
    for (path, expected) in cases {
        fixture.fails("read_file", &json!({"path": path}), expected);
        fixture.fails("edit_file", &json!({"path": path, "old": "a", "new": "b"}), expected);
    }
    for path in ["data/report-2025.csv", "src/a/mud.rs"] {
        let call = fixture.prepare("read_file", &json!({"path": path})).unwrap();
        assert_eq!(fixture.run(call).err().unwrap().0, format!("{path} does not exist."));
    }
    fixture.fails("list_files", &json!({"path": "/path/to/src"}), "meant \"src\"");
}

#[test]
fn a_write_to_an_invented_folder_asks_nobody() {
    let fixture = Fixture::new(&[("docs/notes.txt", "")]);
    let cases = [
        ("/path/to/new.txt", "new.txt"),
        ("/path/to/docs/new.txt", "docs/new.txt"),
        ("/path/to/notes.txt", "docs/notes.txt"),
        ("~/nowhere/note.txt", "note.txt"),
    ];
    for (path, meant) in cases {
        let call = fixture.prepare("write_file", &json!({"path": path, "content": ""}));
        assert_fails(call, &format!("Call write_file again with path \"{meant}\"."));
    }
}

#[test]
fn appending_to_a_file_that_was_not_there_names_the_one_that_is() {
    let fixture = Fixture::new(&[("docs/notes.txt", "")]);
    let append = json!({"path": "notes.txt", "content": "a\n", "append": true});
    assert_has(
        &fixture.seen("write_file", &append),
        "Created notes.txt with 1 line. It did not exist before. If you meant docs/notes.txt,",
    );
}
