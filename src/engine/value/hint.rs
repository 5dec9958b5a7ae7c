//! The HINT for a value that cannot be read: the one option that would most likely read it.

use super::Type;
use super::parse::moment::Moment;
use super::parse::{number, syntax};
use super::spelling::NumberStyle;
use crate::options::{DateOrder, Spelling, array_literal};
use crate::scan::fold_name;
use crate::text::TextBuf;

pub(super) const AMBIGUOUS_POINT: &str = "Set decimal_separator '.' if the point starts a fraction, \
    or decimal_separator ',' and thousands_separator '.' if it separates thousands.";

const UNUSUAL_NEGATIVE: &str = "No option reads a minus after a number, or parentheses without a currency symbol. \
    Declare the column as text, and convert it in the query.";

const GENERAL: &str = "Check the column's type. If this text stands for a missing value, add it to null_values; \
    to read on past bad values, set on_error.";

const NULL_MARKERS: [&str; 25] = [
    "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "nil", "none", "missing", "unknown", "\\n",
    "-", "--", ".", "?", "..", ":", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
];

/// The labels of a row of totals, as [`fold_name`] spells them.
pub const TOTALS: [&str; 8] = ["total", "totals", "grand_total", "subtotal", "sum", "summe", "gesamt", "totaal"];

/// No longer text is a number or date in some other spelling.
const MAX_LEN: usize = 200;

/// `ty` is `None` for a type that the engine does not convert. `text` is the field as the file has it, in UTF-8.
pub fn hint(ty: Option<Type>, spelling: &Spelling, text: &[u8]) -> String {
    let padded = String::from_utf8_lossy(&text[..text.len().min(MAX_LEN)]);
    let specific = match (ty, str::from_utf8(text).map(str::trim)) {
        (Some(Type::Text(Some(_)) | Type::Char(Some(_))), _) => {
            Some("Declare the column with a greater length, or as text.".to_owned())
        }
        (_, Ok(text)) if NULL_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text)) => {
            Some(null_hint(&padded))
        }
        (_, Ok(_)) if TOTALS.contains(&fold_name(&padded).as_str()) => Some(
            "If the file ends in totals, set skip_footer to their number of records; \
             to leave out such rows anywhere, set on_error 'ignore'."
                .to_owned(),
        ),
        (_, Ok(text)) if text.starts_with("# ") => Some("If this line is a comment, set comment '#'.".to_owned()),
        (Some(ty), Ok(text)) if text.len() <= MAX_LEN && ty.is_number() => number_hint(ty, spelling, text),
        (Some(ty), Ok(text)) if text.len() <= MAX_LEN && ty.has_date() => date_hint(spelling, text),
        _ => None,
    };
    specific.unwrap_or_else(|| GENERAL.to_owned())
}

fn null_hint(marker: &str) -> String {
    format!("If this text stands for a missing value, set null_values '{}'.", array_literal(&[marker]))
}

fn number_hint(ty: Type, spelling: &Spelling, text: &str) -> Option<String> {
    if let Some(plain) = as_number(spelling, text) {
        return Some(type_hint(ty, &plain).to_owned());
    }
    let currency = spelling.currency_symbol.clone().or_else(|| currency_in(text));
    let with = |point: Option<u8>, thousands: Option<&str>| Spelling {
        decimal_separator: point,
        thousands_separator: thousands.map(str::to_owned),
        currency_symbol: currency.clone(),
        ..spelling.clone()
    };
    let reads = |candidate: &Spelling| as_number(candidate, text).is_some();
    let (point, thousands) = (spelling.decimal_separator, spelling.thousands_separator.as_deref());
    let (decimal_comma, grouping_comma) = (with(Some(b','), None), with(None, Some(",")));
    let mut candidates = vec![with(point, thousands), with(Some(b','), thousands)];
    for point in [point, None, Some(b',')] {
        candidates.extend([None, Some(","), Some("."), Some(" "), Some("'")].map(|thousands| with(point, thousands)));
    }
    candidates.retain(|candidate| !has_one_separator_for_both(candidate));
    let Some(found) = candidates.into_iter().find(reads) else {
        let is_negative = text.starts_with('(') && text.ends_with(')') || text.ends_with('-');
        return (is_negative && text.contains(|c: char| c.is_ascii_digit())).then(|| UNUSUAL_NEGATIVE.to_owned());
    };
    if found == decimal_comma && thousands.is_none() && point.is_none() && reads(&grouping_comma) {
        let (grouping, decimal) = (changes(spelling, &grouping_comma), changes(spelling, &decimal_comma));
        return Some(format!("If the comma separates thousands, {grouping}; if it starts a fraction, {decimal}."));
    }
    Some(format!("To read numbers written like this, {}.", changes(spelling, &found)))
}

fn has_one_separator_for_both(spelling: &Spelling) -> bool {
    let thousands = spelling.thousands_separator.as_deref().map(str::as_bytes);
    thousands == Some(&[NumberStyle::new(spelling, false).point()])
}

/// `text` in PostgreSQL's spelling, if it is a number of any size.
fn as_number(spelling: &Spelling, text: &str) -> Option<String> {
    let mut room = Vec::new();
    let plain = str::from_utf8(NumberStyle::new(spelling, false).respell(text.as_bytes(), &mut room).ok()?).ok()?;
    plain.parse::<f64>().is_ok().then(|| plain.to_owned())
}

fn type_hint(ty: Type, plain: &str) -> &'static str {
    match ty {
        Type::Numeric(Some(_)) => "Declare the column as numeric with a greater precision, or with none.",
        Type::Numeric(None) => "The value is too large for any number type. Declare the column as text.",
        Type::Float4 => "Declare the column with a wider type: double precision or numeric.",
        Type::Int2 | Type::Int4 if number::integer(plain.as_bytes()).is_some() => {
            "Declare the column with a wider type, such as bigint."
        }
        _ if ty == Type::Float8 || plain.bytes().skip(1).all(|byte| byte.is_ascii_digit()) => {
            "Declare the column with a wider type: numeric."
        }
        _ => "The value is not written as a whole number. Declare the column as numeric.",
    }
}

/// What stands before or after the digits, if it looks like a currency's sign or code.
fn currency_in(text: &str) -> Option<String> {
    let (first, last) = (text.find(|c: char| c.is_ascii_digit())?, text.rfind(|c: char| c.is_ascii_digit())?);
    let is_symbol = |symbol: &&str| {
        let is_code = symbol.len() == 3 && symbol.bytes().all(|byte| byte.is_ascii_uppercase());
        let has_sign = symbol.chars().any(|c| matches!(c, '$' | '%' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20cf}'));
        is_code || has_sign || ["kr", "kr.", "zł", "Kč", "Ft", "R", "円", "元"].contains(symbol)
    };
    let ends = [&text[..first], &text[last + 1..]];
    let trimmed =
        ends.map(|end| end.trim_matches(|c: char| c.is_whitespace() || matches!(c, '+' | '-' | '−' | '(' | ')')));
    let symbol = trimmed.into_iter().find(is_symbol)?;
    // The point in `$.50` belongs to the number.
    Some(if symbol == "kr." { symbol } else { symbol.trim_end_matches(['.', ',']) }.to_owned())
}

/// What to set or drop to get from one spelling to the other.
fn changes(from: &Spelling, to: &Spelling) -> String {
    let options = |spelling: &Spelling| {
        let is_plain = spelling.decimal_separator.is_none() && spelling.thousands_separator.as_deref() != Some(".");
        let point = char::from(NumberStyle::new(spelling, false).point());
        [
            ("decimal_separator", (!is_plain).then(|| point.to_string())),
            ("thousands_separator", spelling.thousands_separator.clone()),
            ("currency_symbol", spelling.currency_symbol.clone()),
        ]
    };
    let changed = options(to).into_iter().zip(options(from)).filter(|(to, from)| to != from);
    let phrases = changed.map(|((name, value), _)| match value {
        Some(value) => format!("set {name} '{}'", value.replace('\'', "''")),
        None if name == "decimal_separator" => format!("set {name} '.'"),
        None => format!("drop {name}"),
    });
    phrases.collect::<Vec<_>>().join(" and ")
}

fn date_hint(spelling: &Spelling, text: &str) -> Option<String> {
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    if text.starts_with("0000-00-00") {
        return Some(null_hint(text));
    }
    if spelling.date_format.is_some() {
        return Some("Set date_format to a pattern that fits every value of this column.".to_owned());
    }
    if text.split('.').next().is_some_and(|days| days.len() == 5) && text.parse::<f64>().is_ok() {
        let hint = "This may be a spreadsheet's count of days. Declare the column as a number, \
            and add it to date '1899-12-30' in the query.";
        return Some(hint.to_owned());
    }
    let padded = TextBuf::new(text.as_bytes());
    let layout = |order| syntax::date(text.as_bytes(), order, true);
    let reads = |order| layout(order).is_some_and(|layout| Moment::read::<true, true>(&layout, padded.text()).1);
    let orders = [(DateOrder::Dmy, "'DMY'"), (DateOrder::Mdy, "'MDY'"), (DateOrder::Ymd, "'YMD'")];
    let fitting: Vec<_> = orders.iter().filter(|(order, _)| reads(Some(*order))).map(|(_, name)| *name).collect();
    Some(if reads(spelling.date_order) {
        return None;
    } else if !fitting.is_empty() {
        format!("Set date_order to the order of day, month and year in this file: {}.", fitting.join(" or "))
    } else if layout(None).is_some() {
        "There is no such date or time. If it is written in another order, set date_format; \
         to read on past bad values, set on_error."
            .to_owned()
    } else if spelling.date_order.is_none() && layout(Some(DateOrder::Dmy)).is_some() {
        "Set date_order to the order of day, month and year in this file, and check that the date exists.".to_owned()
    } else {
        "Set date_format to a strptime pattern for this spelling, such as '%d.%m.%Y %H:%M'.".to_owned()
    })
}
