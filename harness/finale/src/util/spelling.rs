//! Finds the word that was probably meant.

use serde::de::{self, DeserializeOwned, Visitor};

/// The end of a message about a misspelt `word`, if one of `known` is near it.
pub(crate) fn suggestion<S: AsRef<str>>(
    word: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<String> {
    let word = word.to_lowercase();
    let distance = |known: &S| strsim::damerau_levenshtein(&word, &known.as_ref().to_lowercase());
    let nearest = known.into_iter().min_by_key(distance)?;
    (distance(&nearest) <= word.len().div_ceil(3))
        .then(|| format!("; did you mean `{}`?", nearest.as_ref()))
}

/// Says that `word` is not one of the `known` words of its sort, and what to write instead.
pub(crate) fn unknown<S: AsRef<str>>(sort: &str, word: &str, known: &[S]) -> String {
    let hint = suggestion(word, known).unwrap_or_else(|| {
        let known: Vec<_> = known.iter().map(AsRef::as_ref).collect();
        if known.is_empty() {
            "; there is none to choose from".to_owned()
        } else {
            format!("; expected one of {}", known.join(", "))
        }
    });
    format!("unknown {sort} `{word}`{hint}")
}

/// The keys of `T`, if it is a plain struct. serde tells them only to a deserializer.
pub(crate) fn fields<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> de::Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("there is no input"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut fields = &[][..];
    drop(T::deserialize(Listener(&mut fields)));
    fields
}
