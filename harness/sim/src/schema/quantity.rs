//! Resource quantities, which the server stores in a canonical form: `0.5` becomes `500m`.

const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANO: i32 = -9;

/// The canonical form of a quantity, or `None` if `text` is not one.
pub(super) fn canonical(text: &str) -> Option<String> {
    rounded(text, NANO)
}

/// The canonical form after rounding away from zero to a multiple of ten to the `precision`.
pub(super) fn rounded(text: &str, precision: i32) -> Option<String> {
    let text = text.trim();
    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut digits: u128 =
        format!("0{whole}{fraction}").parse().ok().filter(|_| !text.is_empty())?;
    let mut exponent = -i32::try_from(fraction.len()).ok()?;

    let binary = BINARY.iter().position(|unit| *unit == suffix).filter(|power| *power > 0);
    let decimal = DECIMAL.iter().position(|unit| *unit == suffix);
    match (binary, decimal) {
        (Some(power), _) => digits = digits.checked_mul(1 << (10 * power))?,
        (_, Some(index)) => exponent += NANO + 3 * index as i32,
        _ => exponent += i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?),
    }
    if digits == 0 {
        return Some("0".to_owned());
    }
    while exponent < precision || digits.is_multiple_of(10) {
        (digits, exponent) = (digits.div_ceil(10), exponent + 1);
    }

    let integer =
        u32::try_from(exponent).ok().and_then(|e| digits.checked_mul(10u128.checked_pow(e)?));
    if let Some(integer) = integer.filter(|integer| binary.is_some() && *integer >= 1024) {
        let integer = integer.min(i64::MAX as u128);
        let power = (integer.trailing_zeros() / 10) as usize;
        return Some(format!("{sign}{}{}", integer >> (10 * power), BINARY.get(power)?));
    }
    digits = digits.checked_mul(10u128.pow(exponent.rem_euclid(3) as u32))?;
    exponent -= exponent.rem_euclid(3);
    if binary.is_none() && decimal.is_none() && exponent != 0 {
        return Some(format!("{sign}{digits}e{exponent}"));
    }
    Some(format!("{sign}{digits}{}", DECIMAL.get(((exponent - NANO) / 3) as usize)?))
}
