//! Pictures for models to look at.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result};

/// The most for the pictures of one message together, which is the least that services allow one.
pub const IMAGE_LIMIT_MB: usize = 5;
const MOST_IMAGES: usize = 20;

/// A picture for a model to look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: String,
    /// Its bytes, in standard Base64.
    pub data: Arc<str>,
}

impl Image {
    /// `None` unless `bytes` are of a kind that every service takes.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let media_type = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return None,
        };
        Some(Self { media_type: media_type.to_owned(), data: STANDARD.encode(bytes).into() })
    }

    /// The pictures of one message, each with the type that its bytes really have, since services
    /// refuse a wrong one.
    pub fn checked(images: &[Self]) -> Result<Vec<Self>> {
        let mut room = IMAGE_LIMIT_MB << 20;
        let check = |(number, image): (usize, &Self)| {
            let refuse = |cause: &str| Self::refusal(&format!("Image {number}"), cause);
            if number > MOST_IMAGES {
                return Err(refuse(&format!("a message may have {MOST_IMAGES}")));
            }
            let bytes = STANDARD.decode(&*image.data).map_err(|_| refuse("it is not Base64"))?;
            room = room.checked_sub(bytes.len()).ok_or_else(|| refuse("it is too large"))?;
            Self::of(&bytes).ok_or_else(|| refuse("it is of another kind"))
        };
        (1..).zip(images).map(check).collect()
    }

    /// Why `name` is not taken.
    pub fn refusal(name: &str, cause: &str) -> Error {
        Code::ImageInvalid.with("name", name).with("cause", cause).with("limit", IMAGE_LIMIT_MB)
    }
}
