//! A forgiving view of the JSON that Claude Code writes.
//!
//! A value is decoded only when asked for, so a 10 MiB tool result is never copied.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Default)]
pub struct Object<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    /// `None` if the field is absent or of another type.
    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        let (_, value) = self.0.iter().find(|(name, _)| name.0 == key)?;
        serde_json::from_slice(value.get().as_bytes()).ok()
    }

    /// An empty string counts as absent.
    pub fn text(&self, key: &str) -> Option<String> {
        let Text(text) = self.get(key)?;
        (!text.is_empty()).then(|| text.into_owned())
    }

    /// Every field, as it is written.
    pub fn raw(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.0.iter().map(|(name, value)| (&*name.0, value.get()))
    }

    /// The fields that are objects.
    pub fn objects(&self) -> impl Iterator<Item = Self> {
        self.raw().filter_map(|(_, value)| Self::parse(value.as_bytes()).ok())
    }

    /// The objects in a list. An item of another type spoils none of them.
    pub fn list(&self, key: &str) -> impl DoubleEndedIterator<Item = Self> + use<'a> {
        let items: Vec<&'a RawValue> = self.get(key).unwrap_or_default();
        items.into_iter().filter_map(|item| Self::parse(item.get().as_bytes()).ok())
    }

    /// Empty if the field is not an object.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }
}

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'a> Visitor<'a> for Fields {
            type Value = Object<'a>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Object<'a>, A::Error> {
                let fields = std::iter::from_fn(|| map.next_entry().transpose());
                fields.collect::<Result<_, _>>().map(Object)
            }
        }
        deserializer.deserialize_map(Fields)
    }
}

/// A string that may hold half of a surrogate pair, as JavaScript's do once cut.
struct Text<'a>(Cow<'a, str>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'a> Visitor<'a> for Bytes {
            type Value = Text<'a>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Text<'a>, E> {
                Ok(Text(String::from_utf8_lossy(bytes)))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'a>, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}
