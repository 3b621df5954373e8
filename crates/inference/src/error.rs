//! What can go wrong, in cases that each have a remedy of their own.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = InferenceError> = std::result::Result<T, E>;

/// Why a model could not be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum InferenceError {
    /// The name is neither a preset, a path to a GGUF file, nor a hub name.
    #[error("`{name}` is not a built-in model, a path to a .gguf file or a hub name")]
    UnknownModel {
        /// The name as it was given.
        name: String,
    },
    /// The file does not exist, or the hub does not have it or will not hand it out.
    #[error("{name} was not found: {reason}")]
    NotFound {
        /// The path, repository or address.
        name: String,
        /// What was found instead, such as the files that a repository does have.
        reason: String,
    },
    /// A transfer failed. Trying again resumes it.
    #[error("could not download {url}: {reason}")]
    Download {
        /// The address that was asked for.
        url: String,
        /// The failure, with its causes.
        reason: String,
    },
    /// The file is sound, but its architecture, quantisation, tokenizer or chat template is not
    /// one that this crate runs.
    #[error("this model is not supported: {reason}")]
    UnsupportedModel {
        /// The part that is not supported.
        reason: String,
    },
    /// A model file is cut short or contradicts itself. Deleting a downloaded one replaces it.
    #[error("{} is damaged: {reason}", path.display())]
    Corrupt {
        /// The damaged file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The prompt leaves no room for a reply.
    #[error("the prompt has {tokens} tokens, and the context window holds {window}")]
    ContextOverflow {
        /// The length of the prompt.
        tokens: usize,
        /// The most tokens that prompt and reply may have together.
        window: usize,
    },
    /// The progress callback asked to stop loading.
    #[error("loading the model was cancelled")]
    Cancelled,
    /// A file could not be read or written.
    #[error("could not use {}: {source}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
}

impl InferenceError {
    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self::UnsupportedModel { reason: reason.into() }
    }

    pub(crate) fn corrupt(path: &Path, reason: impl Display) -> Self {
        // candle's errors go on with a backtrace when those are enabled.
        let reason = reason.to_string().lines().next().unwrap_or_default().to_owned();
        // In the hub cache, the file to delete is the one behind the link.
        let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
        Self::Corrupt { path: target.unwrap_or_else(|| path.to_owned()), reason }
    }

    /// For `map_err` on an operation on `path`.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
