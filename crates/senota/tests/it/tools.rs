//! Running calls: their order, and what becomes of their output.

use senota_testkit::{assert_has, assert_lacks, call, call_text, say, shell};
use serde_json::json;

use crate::{done, senota, with_window};

#[test]
fn independent_calls_run_together_and_answer_in_order() {
    let calls = [
        call_text("shell", json!({"command": "cat first"})),
        call_text("shell", json!({"command": "cat second"})),
    ];
    let senota = senota([say(&calls.concat()), done()]);
    assert!(senota.command("mkfifo").args(["first", "second"]).status().unwrap().success());

    let running = senota.spawn(&["chat", "go"]);
    // Each write waits for its reader, so in order this would never get past the first line.
    senota.write("second", "from the second\n");
    senota.write("first", "from the first\n");
    running.wait().exits(0);

    let heard = senota.model.heard();
    assert!(heard.find("from the first").unwrap() < heard.find("from the second").unwrap());
}

#[test]
fn calls_that_touch_the_same_path_run_in_order() {
    let calls = [
        call_text("write_file", json!({"path": "a/n.txt", "content": "one\n"})),
        call_text("edit_file", json!({"path": "./a/../a/n.txt", "old": "one", "new": "two"})),
        call_text("shell", json!({"command": "sleep 0.1; echo three >> a/n.txt"})),
        call_text("read_file", json!({"path": "a/n.txt"})),
    ];
    let senota = senota([say(&calls.concat()), done()]);

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!(senota.outcomes(), ["succeeded"; 4]);
    assert!(
        senota.model.heard().contains("has 2 lines.\ntwo\nthree\n"),
        "{}",
        senota.model.heard()
    );
}

#[test]
fn long_output_is_kept_whole_and_shown_by_its_ends() {
    let senota = senota([shell("seq 200000"), done()]);
    with_window(&senota, 8192);

    senota.run(&["chat", "go"]).exits(0);

    let (heard, result) = (senota.model.heard(), &senota.events("call_finished")[0]);
    let uri = result["artifact"].as_str().unwrap();
    assert!(heard.len() < 3600, "{}", heard.len());
    assert_has(&heard, uri);
    let numbers: Vec<u32> = heard.lines().filter_map(|line| line.parse().ok()).collect();
    let gap = numbers.windows(2).find(|pair| pair[1] != pair[0] + 1).unwrap();
    assert_eq!((numbers[0], *numbers.last().unwrap()), (1, 200_000));
    assert_has(&heard, &format!("lines {}-{} ", gap[0] + 1, gap[1] - 1));

    let whole = senota.run(&["artifact", uri]).exits(0).stdout;
    assert!(whole.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=200_000));

    senota.model.play([call("read_artifact", json!({"uri": uri, "pattern": "^123456$"})), done()]);
    senota.run(&["chat", "--continue", "find it"]).exits(0);
    assert_has(&senota.model.heard(), "123456: 123456");
}

#[test]
fn another_sessions_artifact_is_out_of_reach() {
    let senota = senota([shell("echo private-$((1 + 1))"), done()]);
    senota.run(&["chat", "go"]).exits(0);
    let uri = &senota.events("call_finished")[0]["artifact"];

    senota.model.play([call("read_artifact", json!({"uri": uri})), done()]);
    senota.run(&["chat", "read it"]).exits(0);

    assert_has(&senota.model.heard(), "There is no artifact");
}

#[test]
fn a_command_reports_the_files_that_it_really_changed() {
    let senota =
        senota([shell("sed -i s/absent/x/ same; sed -i s/a/b/ edited; mv old new"), done()]);
    for name in ["same", "edited", "old"] {
        senota.write(name, "a\n");
    }

    senota.run(&["chat", "go"]).exits(0);

    let mut changes = senota.events("call_finished")[0]["changes"].as_array().unwrap().clone();
    changes.sort_by_key(|change| change["path"].to_string());
    let change = |path, kind| json!({"path": path, "kind": kind});
    assert_eq!(
        changes,
        [change("edited", "modified"), change("new", "created"), change("old", "deleted")]
    );
    assert_lacks(&senota.model.heard(), "same");
}

#[test]
fn without_a_workspace_there_is_no_shell_and_no_file_of_the_project() {
    let senota =
        senota([shell("cat here.md"), call("read_file", json!({"path": "here.md"})), done()]);
    senota.write("here.md", "in the project");

    senota.run(&["chat", "--no-workspace", "go"]).exits(0);

    assert_eq!(senota.outcomes(), ["not_started", "failed"]);
    assert_lacks(&senota.model.requests()[0].body.to_string(), "shell");
    assert_lacks(&senota.model.requests()[2].body.to_string(), "in the project");
}

#[test]
fn output_that_cannot_be_stored_does_not_cost_the_call_its_outcome() {
    let senota = senota([shell("seq 100000; touch ran"), done()]);
    senota.write("../.senota/data/spool", "a file where the folder should be");

    let run = senota.run(&["chat", "go"]).exits(0);

    assert_has(&run.stderr, "warning[output_not_stored]");
    assert_has(&senota.model.heard(), "could not be stored");
    assert_has(&senota.model.heard(), "100000\nIt created ran.");
    assert_eq!(senota.outcomes(), ["succeeded"]);
}
