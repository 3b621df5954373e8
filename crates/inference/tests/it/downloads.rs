//! GGUF files by their hub names.

use std::fs;
use std::ops::ControlFlow;

use senota_inference::{ChatModel, InferenceError, Progress, Source, Stage};

use crate::chat::{carry_on, greedy, reply, turns};
use crate::mock_hub::{COMMIT, Fault, MockHub};
use crate::tiny::Tiny;

const FILES: &[&str] = &[
    "README.md",
    "mmproj-F16.gguf",
    "tiny-BF16.gguf",
    "tiny-Q4_K_M.gguf",
    "tiny-Q6_K-00001-of-00002.gguf",
    "tiny.q8_0.gguf",
    "wide/tiny-F16.gguf",
];

fn model() -> Vec<u8> {
    Tiny::qwen3().scripted(&["Ċ", "o", "k", "<|im_end|>"]).bytes()
}

fn load_with(
    mock: &MockHub,
    name: &str,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<(), InferenceError> {
    let source = Source::parse(name)?;
    let mut model = ChatModel::load_from(&mock.hub, &source, &mock.hub.cache, None, progress)?;
    assert_eq!(reply(&mut model, &greedy(&turns(&["Hi"]))).text(), "ok");
    Ok(())
}

fn load(mock: &MockHub, name: &str) -> Result<(), InferenceError> {
    load_with(mock, name, &mut carry_on)
}

fn is_cached(mock: &MockHub, name: &str) -> bool {
    Source::parse(name).unwrap().is_cached_from(&mock.hub, &mock.hub.cache)
}

#[test]
fn each_form_of_name_downloads_its_file_once() {
    for (name, file) in [
        ("owner/repo", "tiny-Q4_K_M.gguf"),
        ("owner/repo:Q8_0", "tiny.q8_0.gguf"),
        ("owner/repo:f16", "wide/tiny-F16.gguf"),
        ("owner/repo/tiny-BF16.gguf", "tiny-BF16.gguf"),
    ] {
        let mock = MockHub::start(FILES, model(), &[]);
        assert!(!is_cached(&mock, name));
        load(&mock, name).unwrap();
        assert_eq!(mock.take_transfers(), [format!("{file} 0")]);

        let repository = mock.hub.cache.join("models--owner--repo");
        assert_eq!(fs::read_to_string(repository.join("refs/main")).unwrap(), COMMIT);
        assert!(repository.join("snapshots").join(COMMIT).join(file).is_file());
        assert!(is_cached(&mock, name));
        load(&mock, name).unwrap();
        assert_eq!(mock.take_requests(), [""; 0]);
    }
}

#[test]
fn a_file_that_another_tool_cached_is_used() {
    let mock = MockHub::start(FILES, model(), &[]);
    let snapshot = mock.hub.cache.join("models--owner--repo/snapshots/abc");
    fs::create_dir_all(&snapshot).unwrap();
    fs::write(snapshot.join("tiny.q8_0.gguf"), model()).unwrap();
    load(&mock, "owner/repo").unwrap();
    assert_eq!(mock.take_requests(), [""; 0]);
    assert!(!is_cached(&mock, "owner/repo:Q4_K_M"));
}

#[test]
fn progress_counts_bytes_up_to_the_size() {
    let size = model().len() as u64;
    let mut reports = Vec::new();
    load_with(&MockHub::start(FILES, model(), &[]), "owner/repo", &mut |progress| {
        reports.extend((progress.stage == Stage::Downloading).then_some(progress));
        ControlFlow::Continue(())
    })
    .unwrap();
    assert!(reports.is_sorted_by_key(|progress| progress.done));
    assert!(reports.iter().any(|progress| (1..size).contains(&progress.done)));
    assert_eq!(reports.last().map(|last| (last.done, last.total)), Some((size, Some(size))));
}

#[test]
fn what_the_hub_lacks_is_not_found() {
    let mock = MockHub::start(FILES, model(), &[Fault::Status(403)]);
    for (name, expected) in [
        ("owner/repo", "403"),
        ("owner/other", "401"),
        ("owner/repo/other.gguf", "404"),
        ("owner/repo:Q6_K", "has tiny-BF16.gguf, tiny-Q4_K_M.gguf, tiny.q8_0.gguf, wide/"),
    ] {
        match load(&mock, name) {
            Err(InferenceError::NotFound { reason, .. }) if reason.contains(expected) => {}
            other => panic!("{name}: {other:?}"),
        }
    }
}

#[test]
fn a_broken_transfer_goes_on_where_it_stopped() {
    let mock = MockHub::start(FILES, model(), &[Fault::CloseAfter(1000), Fault::Status(503)]);
    assert!(matches!(load(&mock, "owner/repo"), Err(InferenceError::Download { .. })));
    assert!(!is_cached(&mock, "owner/repo"));
    load(&mock, "owner/repo").unwrap();
    let offsets = [0, 1000, 1000].map(|offset| format!("tiny-Q4_K_M.gguf {offset}"));
    assert_eq!(mock.take_transfers(), offsets);
}

#[test]
fn a_server_without_ranges_starts_the_file_again() {
    let mock = MockHub::start(FILES, model(), &[Fault::CloseAfter(1000), Fault::IgnoreRange]);
    load(&mock, "owner/repo").unwrap();
}

#[test]
fn wrong_bytes_are_thrown_away() {
    let mock = MockHub::start(FILES, model(), &[Fault::WrongBytes]);
    let error = load(&mock, "owner/repo").unwrap_err();
    assert!(error.to_string().contains("checksum"), "{error}");
    load(&mock, "owner/repo").unwrap();
}

#[test]
fn deleting_a_corrupt_download_replaces_it() {
    let mock = MockHub::start(FILES, model(), &[]);
    load(&mock, "owner/repo").unwrap();
    let snapshot = mock.hub.cache.join("models--owner--repo/snapshots").join(COMMIT);
    fs::write(snapshot.join("tiny-Q4_K_M.gguf"), "damaged").unwrap();
    let Err(InferenceError::Corrupt { path, .. }) = load(&mock, "owner/repo") else { panic!() };
    fs::remove_file(path).unwrap();
    load(&mock, "owner/repo").unwrap();
}

#[test]
fn a_silent_transfer_can_be_cancelled_and_resumed() {
    let mock = MockHub::start(FILES, model(), &[Fault::StallAfter(1000)]);
    let mut repeats = 0;
    let result = load_with(&mock, "owner/repo", &mut |progress| {
        repeats += usize::from(progress.done == 1000);
        if repeats == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(result, Err(InferenceError::Cancelled)));
    load(&mock, "owner/repo").unwrap();
    assert_eq!(mock.take_transfers(), ["tiny-Q4_K_M.gguf 0", "tiny-Q4_K_M.gguf 1000"]);
}

#[test]
fn loads_at_the_same_time_share_one_download() {
    let mock = MockHub::start(FILES, model(), &[]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| load(&mock, "owner/repo").unwrap());
        }
    });
    assert_eq!(mock.take_transfers().len(), 1);
}
