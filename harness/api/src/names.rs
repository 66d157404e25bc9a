//! The grammars of names. Each check returns what is wrong, in the API server's words.

/// How a kind's objects may be named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Subdomain,
    Label,
    /// A label that starts with a letter.
    Rfc1035Label,
    /// Anything that can stand in a URL path.
    PathSegment,
}

impl Grammar {
    pub fn check(self, name: &str) -> Vec<String> {
        match self {
            Self::Subdomain => subdomain(name),
            Self::Label => label(name),
            Self::Rfc1035Label => rfc1035_label(name),
            Self::PathSegment => path_segment(name),
        }
    }

    /// Checks a `generateName`, which may end with a dash.
    pub fn check_prefix(self, prefix: &str) -> Vec<String> {
        match prefix.strip_suffix('-') {
            _ if self == Self::PathSegment => self.check(&format!("{prefix}a")),
            Some(stem) if !stem.is_empty() => self.check(&format!("{stem}a")),
            _ => self.check(prefix),
        }
    }
}

fn problems(text: &str, limit: usize, well_formed: bool, explanation: &str) -> Vec<String> {
    let length = (text.len() > limit).then(|| format!("must be no more than {limit} characters"));
    length.into_iter().chain((!well_formed).then(|| explanation.to_owned())).collect()
}

/// Whether `text` is made of `plain` bytes, with those of `inner` allowed between them.
fn is_word(text: &str, plain: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(plain)
        && bytes.last().is_some_and(plain)
        && bytes.iter().all(|byte| plain(byte) || inner.contains(byte))
}

fn is_label(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn is_name_part(text: &str) -> bool {
    is_word(text, u8::is_ascii_alphanumeric, b"-_.")
}

pub fn subdomain(text: &str) -> Vec<String> {
    let explanation = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, \
        '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used \
        for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
    problems(text, 253, text.split('.').all(is_label), explanation)
}

pub fn label(text: &str) -> Vec<String> {
    let explanation = if text.split('.').all(is_label) {
        "must not contain dots"
    } else {
        "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must \
        start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for \
        validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')"
    };
    problems(text, 63, is_label(text), explanation)
}

pub fn rfc1035_label(text: &str) -> Vec<String> {
    let explanation = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start \
        with an alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or \
        'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
    problems(text, 63, is_label(text) && text.starts_with(char::is_alphabetic), explanation)
}

pub fn path_segment(text: &str) -> Vec<String> {
    if matches!(text, "." | "..") {
        return vec![format!("may not be '{text}'")];
    }
    let present = ['/', '%'].into_iter().filter(|banned| text.contains(*banned));
    present.map(|banned| format!("may not contain '{banned}'")).collect()
}

/// A label key or a finalizer: a name with an optional `domain/` before it.
pub fn qualified_name(text: &str) -> Vec<String> {
    const NAME: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end \
        with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for \
        validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
    let (mut found, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            return vec![format!(
                "a qualified name {NAME} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"
            )];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".to_owned()], name),
        Some((prefix, name)) => (
            subdomain(prefix).iter().map(|problem| format!("prefix part {problem}")).collect(),
            name,
        ),
    };
    if name.is_empty() {
        found.push("name part must be non-empty".to_owned());
    }
    let in_name = problems(name, 63, is_name_part(name), NAME);
    found.extend(in_name.iter().map(|problem| format!("name part {problem}")));
    found
}

pub fn label_value(text: &str) -> Vec<String> {
    let explanation = "a valid label must be an empty string or consist of alphanumeric characters, '-', \
        '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or \
        'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
    problems(text, 63, text.is_empty() || is_name_part(text), explanation)
}

/// A key of a ConfigMap's or a Secret's data.
pub fn config_key(text: &str) -> Vec<String> {
    let explanation = "a valid config key must consist of alphanumeric characters, '-', '_' or '.' (e.g. \
        'key.name',  or 'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')";
    let well_formed =
        is_word(text, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte), b"");
    let mut found = problems(text, 253, well_formed, explanation);
    if matches!(text, "." | "..") {
        found.push(format!("must not be '{text}'"));
    } else if text.starts_with("..") {
        found.push("must not start with '..'".to_owned());
    }
    found
}
