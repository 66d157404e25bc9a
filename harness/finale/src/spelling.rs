//! Finds the word that was probably meant.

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
