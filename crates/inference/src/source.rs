//! Model names: which file a name stands for.

use std::path::{Path, PathBuf};

use crate::convert;
use crate::error::{InferenceError, Result};
use crate::hub::Hub;
use crate::progress::Reporter;

/// A model with a short name. It is downloaded as its makers published it and quantised once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Preset {
    /// The name that [`Source::parse`] takes.
    pub name: &'static str,
    /// The hub repository, as `owner/repo`.
    pub repository: &'static str,
    /// The size of the weights, in bytes.
    pub download_size: u64,
    /// The most tokens that it was trained on.
    pub context_window: u32,
}

/// The presets, best first.
pub const PRESETS: &[Preset] = &[
    Preset {
        name: "smollm2",
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        download_size: 3_422_777_952,
        context_window: 8192,
    },
    Preset {
        name: "smollm2-360m",
        repository: "HuggingFaceTB/SmolLM2-360M-Instruct",
        download_size: 723_674_912,
        context_window: 8192,
    },
    Preset {
        name: "smollm2-135m",
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        download_size: 269_060_552,
        context_window: 8192,
    },
];

impl Preset {
    /// Where the quantised model is kept in `cache`.
    pub fn path(&self, cache: &Path) -> PathBuf {
        cache.join(format!("{}-q8_0.gguf", self.name))
    }
}

/// Where a model comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// One of [`PRESETS`].
    Preset(Preset),
    /// A GGUF file on this machine.
    File(PathBuf),
    /// A GGUF file on the hub.
    Hub {
        /// The repository, as `owner/repo`.
        repository: String,
        /// Which of its files.
        file: HubFile,
    },
}

/// Which of a repository's GGUF files is meant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HubFile {
    /// The file at this path in the repository.
    Named(String),
    /// The file whose name ends in this quantisation, such as `Q8_0`, in any case.
    Quantisation(String),
    /// The best file that is cached already, or else the best on offer: `Q4_K_M`, then `Q8_0`.
    Default,
}

impl Source {
    /// Reads a model's name, without touching the disk or the network.
    ///
    /// A name is a preset's; a path to a `.gguf` file that is absolute or starts with `./`, `../`
    /// or `~/`; or one of `owner/repo`, `owner/repo:Q8_0` and `owner/repo/file.gguf` on the hub.
    pub fn parse(name: &str) -> Result<Self> {
        let source = if let Some(preset) = PRESETS.iter().find(|preset| preset.name == name) {
            Some(Self::Preset(*preset))
        } else if let Some(in_home) = name.strip_prefix("~/") {
            std::env::home_dir().and_then(|home| parse_path(home.join(in_home)))
        } else if Path::new(name).is_absolute() || name.starts_with('.') {
            parse_path(name.into())
        } else {
            parse_hub_name(name)
        };
        source.ok_or_else(|| InferenceError::UnknownModel { name: name.to_owned() })
    }

    /// Whether the model can be loaded without the network, from `cache` or from the hub cache
    /// that the environment names.
    pub fn is_cached(&self, cache: &Path) -> bool {
        self.is_cached_from(&Hub::from_env(), cache)
    }

    /// Like [`is_cached`](Self::is_cached), for a given hub.
    pub fn is_cached_from(&self, hub: &Hub, cache: &Path) -> bool {
        match self {
            Self::Preset(preset) => {
                preset.path(cache).is_file() || hub.cached_checkpoint(preset.repository).is_some()
            }
            Self::File(path) => path.is_file(),
            Self::Hub { repository, file } => hub.cached_gguf(repository, file).is_some(),
        }
    }

    /// Its GGUF file, which is downloaded and quantised if need be.
    pub(crate) fn file(&self, hub: &Hub, cache: &Path, reporter: &mut Reporter) -> Result<PathBuf> {
        match self {
            Self::Preset(preset) => convert::quantised(preset, hub, cache, reporter),
            Self::File(path) => Ok(path.clone()),
            Self::Hub { repository, file } => hub.gguf(repository, file, reporter),
        }
    }
}

pub(crate) fn is_gguf(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
}

/// Whether `name` can be part of both an address and a path without changing their meaning.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
}

fn parse_path(path: PathBuf) -> Option<Source> {
    is_gguf(&path).then_some(Source::File(path))
}

fn parse_hub_name(name: &str) -> Option<Source> {
    let (path, quantisation) = match name.split_once(':') {
        Some((path, quantisation)) => (path, Some(quantisation)),
        None => (name, None),
    };
    if !path.split('/').chain(quantisation).all(is_plain_name) {
        return None;
    }
    let mut parts = path.splitn(3, '/');
    let repository = format!("{}/{}", parts.next()?, parts.next()?);
    let file = match (parts.next(), quantisation) {
        (Some(file), None) if is_gguf(file) => HubFile::Named(file.to_owned()),
        (None, Some(quantisation)) => HubFile::Quantisation(quantisation.to_owned()),
        // `models/small.gguf` is a path that lacks its `./`, and is not to be sent to the hub.
        (None, None) if !is_gguf(&repository) => HubFile::Default,
        _ => return None,
    };
    Some(Source::Hub { repository, file })
}
