//! The string formats that the server checks in a custom resource. It ignores any other.

use std::net::{IpAddr, Ipv4Addr};

use chrono::NaiveDate;

use super::go;

/// Whether `text` has the format, or `None` if only a real server can say.
pub(super) fn matches(format: &str, text: &str) -> Option<bool> {
    Some(match format.replace('-', "").as_str() {
        "byte" => {
            !text.is_empty() && !text.contains(['\r', '\n']) && go::decode_base64(text).is_ok()
        }
        "date" => text.len() == 10 && NaiveDate::parse_from_str(text, "%Y-%m-%d").is_ok(),
        "datetime" => go::parse_time(&text.to_uppercase()).is_some(),
        "duration" => is_duration(text),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.contains(':') && text.parse::<IpAddr>().is_ok(),
        "cidr" => is_cidr(text),
        "mac" => is_mac(text),
        "uuid" => uuid_digits(text).is_some(),
        "uuid3" => uuid_digits(text).is_some_and(|digits| digits[12] == b'3'),
        name @ ("uuid4" | "uuid5") => uuid_digits(text).is_some_and(|digits| {
            digits[12] == name.as_bytes()[4] && b"89abAB".contains(&digits[16])
        }),
        "uri" => is_uri(text),
        "hostname" => is_hostname(text),
        "email" => {
            text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
        }
        "bsonobjectid" => text.len() == 24 && is_hex(text),
        "hexcolor" => {
            let digits = text.strip_prefix('#').unwrap_or(text);
            matches!(digits.len(), 3 | 6) && is_hex(digits)
        }
        "isbn" | "isbn10" | "isbn13" | "creditcard" | "ssn" | "rgbcolor" => return None,
        _ => true,
    })
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The server's own pattern, which is odd: a name with no dot may have a dash only in second place.
fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_alphanumeric() || "-$+<=>^`|~".contains(c))
    };
    let ends_well = match text.rsplit_once('.') {
        Some((_, last)) => last.len() >= 2 && last.chars().all(char::is_alphabetic),
        None => !text.chars().skip(2).any(|c| c == '-'),
    };
    ends_well && text.len() <= 255 && text.split('.').all(is_label)
}

/// A number followed by a unit, anywhere in the text, is enough for the server.
fn is_duration(text: &str) -> bool {
    const SHORT: [&str; 10] = ["ns", "us", "µs", "ms", "s", "m", "h", "hr", "d", "w"];
    const LONG: [&str; 9] = ["nano", "micro", "milli", "sec", "min", "hour", "day", "week", "wk"];
    let mut units = text.split(|c: char| c.is_ascii_digit()).skip(1).map(|after| {
        after
            .trim_start()
            .chars()
            .take_while(|c| c.is_alphabetic())
            .collect::<String>()
            .to_lowercase()
    });
    text == "0"
        || units
            .any(|unit| SHORT.contains(&&*unit) || LONG.iter().any(|long| unit.starts_with(long)))
}

fn is_cidr(text: &str) -> bool {
    let Some((address, prefix)) = text.split_once('/') else { return false };
    match (address.parse::<IpAddr>(), prefix.parse::<u8>()) {
        (Ok(address), Ok(prefix)) => prefix <= if address.is_ipv4() { 32 } else { 128 },
        _ => false,
    }
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        text.split(separator).all(|group| group.len() == width && is_hex(group))
            && matches!(text.split(separator).count() * width, 12 | 16 | 40)
    })
}

fn uuid_digits(mut text: &str) -> Option<Vec<u8>> {
    let mut digits = Vec::new();
    for width in [8, 4, 4, 4, 12] {
        if !digits.is_empty() {
            text = text.strip_prefix('-').unwrap_or(text);
        }
        let (group, rest) = text.split_at_checked(width).filter(|(group, _)| is_hex(group))?;
        digits.extend(group.bytes());
        text = rest;
    }
    text.is_empty().then_some(digits)
}

/// An absolute URI or an absolute path.
fn is_uri(text: &str) -> bool {
    let has_scheme = text.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    });
    (has_scheme || text.starts_with('/')) && !text.contains(|c: char| c.is_ascii_control())
}
