//! `kill -9` at random points of turns that patch, run commands and compact.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use senota_testkit::{Reply, Request, Senota, call, shell};
use serde_json::{Value, json};

use crate::{done, senota, text, with_window};

const SESSIONS: usize = 10;
const KILLS_IN_EACH: usize = 20;
const FILES: usize = 12;

/// Patches every file, then runs a command. No two of its calls have the same number.
fn worker(request: &Request) -> Reply {
    static CALLS: AtomicU32 = AtomicU32::new(1);
    let (heard, number) = (request.last_message(), CALLS.fetch_add(1, Ordering::Relaxed));
    match (heard.rfind("The patch changed"), heard.rfind("Exit status")) {
        (None, Some(_)) => done(),
        (Some(patched), ran) if Some(patched) < ran => done(),
        (Some(_), _) => shell(&format!("echo {number} >> effects; seq {number} 3000")),
        (None, None) => {
            let change = |file| json!({"op": "replace", "path": format!("set/{file}"), "content": number.to_string()});
            call("patch", json!({"changes": (0..FILES).map(change).collect::<Vec<_>>()}))
        }
    }
}

fn is_patching(senota: &Senota) -> bool {
    fs::read_dir(senota.home().join("data/snapshots/pending"))
        .is_ok_and(|mut it| it.next().is_some())
}

/// Returns the events that the run had printed, and so acknowledged.
fn kill_somewhere(senota: &Senota, message: &str, random: &mut fastrand::Rng) -> Vec<Value> {
    let mut command = senota.command(env!("CARGO_BIN_EXE_senota"));
    command
        .args(["chat", "--continue", "--json", message])
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    let (first, mut child) =
        (senota.read("set/0"), command.stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut events = lines.map_while(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
    let mut seen = Vec::new();
    if random.u8(..4) == 0 {
        // The renames are over too soon for chance alone to fall among them.
        seen.extend(events.by_ref().take_while(|event| event["type"] != "call_started"));
        while senota.read("set/0") == first && child.try_wait().unwrap().is_none() {}
    } else {
        seen.extend(events.by_ref().take(random.usize(..12)));
        std::thread::sleep(Duration::from_micros(random.u64(..30_000)));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    seen.into_iter().chain(events).collect()
}

#[test]
fn nothing_is_lost_repeated_or_half_done_after_200_kills() {
    let (senota, mut random) = (senota([Reply::Computed(worker)]), fastrand::Rng::with_seed(9));
    with_window(&senota, 8192);
    (0..FILES).for_each(|file| senota.write(format!("set/{file}"), "0"));
    let (mut journal, mut cut_patches) = (Vec::new(), 0);
    for _ in 0..SESSIONS {
        senota.run(&["chat", "begin"]).exits(0);
        let mut acknowledged = Vec::new();
        for round in 0..KILLS_IN_EACH {
            acknowledged.extend(kill_somewhere(&senota, &format!("job {round}"), &mut random));
            if is_patching(&senota) {
                cut_patches += 1;
                senota.run(&["session", "list"]).exits(0);
            }
            let set = fs::read_dir(senota.work.join("set")).unwrap();
            let contents: Vec<_> =
                set.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
            assert_eq!(contents, vec![contents[0].clone(); FILES]);
        }
        senota.run(&["chat", "--continue", "finish"]).exits(0);
        let stored = senota.run(&["session", "show", &senota.session(), "--json"]).lines();
        for event in acknowledged {
            assert_eq!(stored[usize::try_from(event["seq"].as_u64().unwrap()).unwrap() - 1], event);
        }
        journal.extend(stored);
    }

    senota.run(&["verify"]).exits(0);
    let effects = senota.read("effects").unwrap();
    assert_eq!(effects.lines().collect::<HashSet<_>>().len(), effects.lines().count());
    let of_type = |kind: &'static str| journal.iter().filter(move |event| event["type"] == kind);
    for call in of_type("model_replied").flat_map(|reply| reply["calls"].as_array().unwrap()) {
        let results: Vec<_> =
            of_type("call_finished").filter(|it| it["call"] == call["id"]).collect();
        assert_eq!(results.len(), 1);
        let number =
            call["arguments"]["command"].as_str().and_then(|command| command.split(' ').nth(1));
        let has_run = number.map(|number| effects.lines().any(|line| line == number));
        assert!(!matches!(
            (text(&results[0]["outcome"]), has_run),
            ("succeeded", Some(false)) | ("not_started", Some(true))
        ));
    }
    let unknown = of_type("call_finished").filter(|it| it["outcome"] == "unknown_outcome").count();
    let compactions = of_type("compacted").count();
    println!(
        "{cut_patches} patches cut short, {unknown} unknown outcomes, {compactions} compactions"
    );
    assert!(cut_patches > 0 && unknown > 0 && compactions > 0);
}
