//! Reads settings as people type them: `"8192"` for a number, `Read_Only` for `read-only`.
//!
//! Nothing is guessed. `8k` is 8,000 to some and 8,192 to others, so it is refused.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Error, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Value;

use crate::mistake::Mistake;

pub(crate) const WHOLE_NUMBER: &str = "must be a whole number written in full, such as 8192";

#[derive(Clone, Copy)]
pub(crate) struct Lenient<'a>(pub &'a Value);

impl Lenient<'_> {
    fn word(self) -> String {
        self.0.as_str().map_or_else(|| self.0.to_string(), |text| text.trim().to_lowercase())
    }
}

impl IntoDeserializer<'_, Mistake> for Lenient<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! forward {
    ($($method:ident)* => $to:ident) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            self.$to(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let text = self.0.as_str().ok_or_else(|| Mistake::custom("must be text in quotes"));
        visitor.visit_str(text?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_bool(match self.word().as_str() {
            "true" | "yes" | "on" | "1" => true,
            "false" | "no" | "off" | "0" => false,
            _ => return Err(Mistake::custom("must be true or false")),
        })
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let word = self.word();
        let number = word.strip_suffix(".0").unwrap_or(&word).parse();
        visitor.visit_u64(number.map_err(|_| Mistake::custom(WHOLE_NUMBER))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let number = self.word().trim_start_matches('$').parse();
        visitor.visit_f64(number.map_err(|_| Mistake::custom("must be a number, such as 0.5"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let items = self.0.as_array().map_or(std::slice::from_ref(self.0), Vec::as_slice);
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(Lenient)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let not_a_table = || Mistake::custom("must be a table: a [heading] with settings under it");
        let entries = self.0.as_object().ok_or_else(not_a_table)?.iter();
        visitor.visit_map(MapDeserializer::new(entries.map(|(k, v)| (k.as_str(), Lenient(v)))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let word = self.word();
        let bare = |text: &str| text.replace(['-', '_', ' '], "");
        let variant = variants.iter().find(|variant| bare(variant) == bare(&word));
        visitor.visit_enum(variant.copied().unwrap_or(&word).into_deserializer())
    }

    forward!(deserialize_u8 deserialize_u16 deserialize_u32 => deserialize_u64);

    forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier ignored_any
    }
}
