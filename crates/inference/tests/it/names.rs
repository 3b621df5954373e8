//! What a model's name stands for.

use senota_inference::{HubFile, InferenceError, PRESETS, Source};

#[test]
fn names_become_sources() {
    let hub = |file| Source::Hub { repository: "Qwen/Qwen3-0.6B-GGUF".to_owned(), file };
    for (name, expected) in [
        ("smollm2", Source::Preset(PRESETS[0])),
        ("smollm2-135m", Source::Preset(PRESETS[2])),
        ("/models/a b.gguf", Source::File("/models/a b.gguf".into())),
        ("./a.GGUF", Source::File("./a.GGUF".into())),
        ("../a.gguf", Source::File("../a.gguf".into())),
        ("~/a.gguf", Source::File(std::env::home_dir().unwrap().join("a.gguf"))),
        ("Qwen/Qwen3-0.6B-GGUF", hub(HubFile::Default)),
        ("Qwen/Qwen3-0.6B-GGUF:Q8_0", hub(HubFile::Quantisation("Q8_0".to_owned()))),
        ("Qwen/Qwen3-0.6B-GGUF/small/a.gguf", hub(HubFile::Named("small/a.gguf".to_owned()))),
    ] {
        assert_eq!(Source::parse(name).unwrap(), expected);
    }
}

#[test]
fn other_names_are_unknown() {
    for name in [
        "",
        "smollm3",
        "a.gguf",
        "models/a.gguf",
        "./model.safetensors",
        "owner/",
        "owner/repo:",
        "owner/repo/README.md",
        "owner/repo/a.gguf:Q8_0",
        "owner/repo/../../a.gguf",
        "owner/repo?x=1",
    ] {
        assert!(matches!(Source::parse(name), Err(InferenceError::UnknownModel { .. })), "{name}");
    }
}
