//! Picking one GGUF file from a repository's listing.

use crate::source::{HubFile, is_gguf, is_plain_name};

/// Quantisations to take when none is named, by their balance of size, speed and quality.
const PREFERRED: [&str; 9] =
    ["Q4_K_M", "Q8_0", "Q5_K_M", "Q6_K", "Q4_K_S", "Q4_0", "F16", "BF16", "F32"];

pub(super) fn gguf<'a>(files: &'a [String], wanted: &HubFile) -> Option<&'a str> {
    let with = |quantisation: &str| {
        let matching = models(files).filter(|file| has_quantisation(file, quantisation));
        matching.min_by_key(|file| (file.len(), *file))
    };
    match wanted {
        HubFile::Named(name) => files.iter().find(|file| *file == name).map(String::as_str),
        HubFile::Quantisation(quantisation) => with(quantisation),
        HubFile::Default => PREFERRED.into_iter().find_map(with).or_else(|| {
            let mut models = models(files);
            models.next().filter(|_| models.next().is_none())
        }),
    }
}

/// Says what could have been asked for instead.
pub(super) fn on_offer(files: &[String]) -> String {
    let models: Vec<_> = models(files).collect();
    if models.is_empty() {
        return "the repository has no model in a single GGUF file".to_owned();
    }
    format!("the repository has {}", models.join(", "))
}

/// The files that are whole language models: no vision projectors, and no parts of split files.
fn models(files: &[String]) -> impl Iterator<Item = &str> {
    files.iter().map(String::as_str).filter(|file| {
        is_gguf(file)
            && file.split('/').all(is_plain_name)
            && !file.contains("mmproj")
            && !file.contains("-of-000")
    })
}

fn has_quantisation(file: &str, quantisation: &str) -> bool {
    let ending = format!("{quantisation}.gguf").to_ascii_lowercase();
    let file = file.to_ascii_lowercase();
    // `BF16` also ends in `F16`.
    file.strip_suffix(&ending).is_some_and(|stem| !stem.ends_with(char::is_alphanumeric))
}
