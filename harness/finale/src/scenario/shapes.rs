//! Shapes that recur in the format.
//!
//! serde's untagged enums would lose both the place and the cause of an error, so the two unions
//! choose their variant from the YAML node's type.

use std::{borrow::Cow, fmt, marker::PhantomData, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{
        self, IntoDeserializer, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use serde_saphyr::Spanned;

/// A value and the line that it starts on.
#[derive(Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct At<T> {
    pub value: T,
    #[serde(skip)]
    pub line: usize,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<T>::deserialize(input)?;
        Ok(Self { value: spanned.value, line: spanned.referenced.line() as usize })
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(crate) enum OneOrMany<T> {
    One(T),
    Many(Vec<At<T>>),
}

impl<T> At<OneOrMany<T>> {
    /// Each entry with its line.
    pub fn entries(&self) -> Vec<(&T, usize)> {
        match &self.value {
            OneOrMany::One(one) => vec![(one, self.line)],
            OneOrMany::Many(many) => many.iter().map(|entry| (&entry.value, entry.line)).collect(),
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(crate) enum TextOr<T, Text = String> {
    Text(Text),
    Other(T),
}

/// A type with one form for lists, one for text and one for anything else.
trait Union<'de>: Sized {
    fn from_other<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error>;

    fn from_text<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::from_other(input)
    }

    fn from_list<A: SeqAccess<'de>>(_: A) -> Result<Self, A::Error> {
        Err(de::Error::custom("expected one value here, not a list"))
    }
}

impl<'de, T: Deserialize<'de>> Union<'de> for OneOrMany<T> {
    fn from_other<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::deserialize(input).map(Self::One)
    }

    fn from_list<A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Self::Many)
    }
}

impl<'de, T: Deserialize<'de>, Text: Deserialize<'de>> Union<'de> for TextOr<T, Text> {
    fn from_other<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::deserialize(input).map(Self::Other)
    }

    fn from_text<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Text::deserialize(input).map(Self::Text)
    }
}

struct UnionVisitor<U>(PhantomData<U>);

impl<'de, U: Union<'de>> Visitor<'de> for UnionVisitor<U> {
    type Value = U;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a map")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<U, E> {
        U::from_text(text.into_deserializer())
    }

    fn visit_unit<E: de::Error>(self) -> Result<U, E> {
        Err(E::custom("this needs a value"))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<U, E> {
        U::from_other(number.into_deserializer())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<U, A::Error> {
        U::from_other(MapAccessDeserializer::new(map))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<U, A::Error> {
        U::from_list(list)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(UnionVisitor(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>, Text: Deserialize<'de>> Deserialize<'de> for TextOr<T, Text> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(UnionVisitor(PhantomData))
    }
}

/// Keeps `key:` with no value distinct from an absent key.
pub(super) fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A length of time.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct HumanDuration(pub Duration);

#[derive(Debug, thiserror::Error)]
pub(crate) enum DurationError {
    #[error("`{0}` is longer than the limit of 30 days")]
    TooLong(String),
    #[error("`{0}` is not a length of time such as 500ms, 30s or 1h30m")]
    Malformed(String),
}

impl Serialize for HumanDuration {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

impl TryFrom<String> for HumanDuration {
    type Error = DurationError;

    fn try_from(text: String) -> Result<Self, DurationError> {
        const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
        match humantime::parse_duration(&text) {
            Ok(span) if span <= LONGEST => Ok(Self(span)),
            Ok(_) => Err(DurationError::TooLong(text)),
            Err(_) => Err(DurationError::Malformed(text)),
        }
    }
}

impl JsonSchema for HumanDuration {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "description": "A length of time such as 500ms, 30s or 1h30m."})
    }
}
