//! Chooses each column's type and options from the candidates that read all its values.

use super::agreement::Agreement;
use super::candidates::{Candidate, Family};
use super::columns::Field;
use super::profile::Profile;
use super::request::{GivenType, Options, Request, pair};
use super::survey::Survey;
use super::{DescribedColumn, Notice};
use crate::error::Error;
use crate::options::{DateOrder, array_literal};
use crate::value::Type;

enum Verdict<'a> {
    Text,
    /// Text, for want of this option.
    Ambiguous(&'static str, &'static str),
    Typed(Type, &'a Candidate),
}

struct Judge<'a> {
    survey: &'a Survey,
    options: &'a Options,
    delimiters: &'a [u8],
    /// The decimal separator of the columns that leave no doubt, if they agree.
    customary_point: Option<u8>,
}

pub fn describe(
    request: &Request,
    agreement: &mut Agreement,
    fields: Vec<Field>,
    survey: &Survey,
) -> Result<Vec<DescribedColumn>, Error> {
    let given_types = place_types(request.types, &fields)?;
    let Agreement { options, delimiters, notices, .. } = agreement;
    // Nobody writes \N but for NULL, so where one column has it, text columns mean the same.
    if survey
        .profiles
        .iter()
        .any(|profile| !profile.is_text() && profile.has_values && profile.markers().contains(&"\\N"))
    {
        options.decide("null_values", array_literal(&["\\N"]));
    }
    let mut judge = Judge { survey, options, delimiters, customary_point: None };
    let points: Vec<_> = survey.profiles.iter().filter_map(|profile| judge.certain_point(profile)).collect();
    judge.customary_point = points.first().copied().filter(|&first| points.iter().all(|&point| point == first));
    let inherited_markers = options.of_column(&[])?.null_values;

    let describe = |((mut field, profile), given): ((Field, &Profile), Option<&GivenType>)| {
        let mut ty = Type::Text(None);
        let mut markers = profile.markers();
        markers.retain(|marker| !inherited_markers.iter().any(|inherited| inherited == marker));
        match judge.verdict(profile) {
            Verdict::Typed(found, candidate) if given.is_none_or(|given| is_spelled_alike(given.base, found)) => {
                ty = found;
                field.options.extend(judge.spelling_options(candidate));
                field.options.extend((!markers.is_empty()).then(|| pair("null_values", array_literal(&markers))));
            }
            Verdict::Ambiguous(doubt, hint) if given.is_none() => {
                notices.push(Notice::new(format!("column \"{}\" stays text, as {doubt}", field.name), hint));
            }
            _ => {}
        }
        let type_name = given.map_or(type_name(ty), |given| &given.name).to_owned();
        DescribedColumn { name: field.name, type_name, is_type_given: given.is_some(), options: field.options }
    };
    Ok(fields.into_iter().zip(&survey.profiles).zip(given_types).map(describe).collect())
}

fn place_types<'a>(types: &'a [GivenType], fields: &[Field]) -> Result<Vec<Option<&'a GivenType>>, Error> {
    let mut placed = vec![None; fields.len()];
    for given in types {
        let by_heading = || fields.iter().position(|field| field.heading == given.column);
        let Some(nth) = fields.iter().position(|field| field.name == given.column).or_else(by_heading) else {
            let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
            return Err(Error::new("42703", format!("column \"{}\" in \"types\" does not exist", given.column))
                .hint(format!("The columns are: {}.", names.join(", "))));
        };
        placed[nth] = Some(given);
    }
    Ok(placed)
}

/// Whether the options found for one type serve a given one.
fn is_spelled_alike(given: Option<Type>, found: Type) -> bool {
    given.is_some_and(|given| {
        !matches!(given, Type::Text(_) | Type::Char(_))
            && given.is_number() == found.is_number()
            && given.has_date() == found.has_date()
    })
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "boolean",
        Type::Int8 => "bigint",
        Type::Numeric(_) => "numeric",
        Type::Date => "date",
        Type::Time(_) => "time",
        Type::Timestamp(_) => "timestamp",
        Type::TimestampTz(_) => "timestamptz",
        Type::Uuid => "uuid",
        _ => "text",
    }
}

impl<'a> Judge<'a> {
    fn survivors(&self, profile: &Profile) -> impl Iterator<Item = &'a Candidate> + Clone + use<'a> {
        self.survey.candidates.members(if profile.has_values { profile.alive } else { 0 })
    }

    fn verdict(&self, profile: &Profile) -> Verdict<'a> {
        let Some(first) = self.survivors(profile).next() else { return Verdict::Text };
        match first.family {
            Family::Number => self.number(profile),
            Family::Moment => self.moment(profile, first),
            Family::Formatted => {
                let format = first.spelling.date_format.as_deref().unwrap_or_default();
                let has = |parts: &[&str]| parts.iter().any(|part| format.contains(part));
                let is_timed = has(&["%H", "%-H", "%I", "%-I", "%k", "%l", "%T", "%R"]);
                Verdict::Typed(self.moment_type(is_timed, has(&["%z", "%:z", "%s", "Z", "UTC", "GMT"])), first)
            }
            Family::Time | Family::Boolean | Family::Uuid => Verdict::Typed(first.ty, first),
        }
    }

    /// The simplest reading with a decimal point, and with a decimal comma.
    fn number_readings(&self, profile: &Profile) -> [Option<&'a Candidate>; 2] {
        let numbers = self.survivors(profile).filter(|candidate| candidate.family == Family::Number);
        [true, false]
            .map(|point| numbers.clone().find(|found| (found.spelling.decimal_separator == Some(b'.')) == point))
    }

    fn certain_point(&self, profile: &Profile) -> Option<u8> {
        match self.number_readings(profile) {
            [Some(only), None] | [None, Some(only)] if only.ty != Type::Int8 => only.spelling.decimal_separator,
            _ => None,
        }
    }

    fn number(&self, profile: &Profile) -> Verdict<'a> {
        let (only_commas, has_semicolons) =
            (self.delimiters.iter().all(|&byte| byte == b','), self.delimiters.contains(&b';'));
        let chosen = match self.number_readings(profile) {
            [Some(only), None] | [None, Some(only)] => only,
            [Some(point), Some(comma)] => match self.customary_point {
                _ if point.ty == comma.ty || only_commas => point,
                Some(b'.') => point,
                Some(_) => comma,
                None if point.ty != Type::Int8 && !has_semicolons => point,
                None => {
                    let doubt = "its separator may mark either decimals or thousands";
                    return Verdict::Ambiguous(doubt, "To read it as a number, set decimal_separator to '.' or ','.");
                }
            },
            [None, None] => return Verdict::Text,
        };
        // Groups of three digits may be an IP address or a phone number.
        let may_be_code = chosen.ty == Type::Int8
            && matches!(chosen.spelling.thousands_separator.as_deref(), Some("." | " "))
            && chosen.spelling.currency_symbol.is_none();
        let is_expected = self.customary_point == Some(b',')
            || self.options.has("thousands_separator")
            || self.options.has("decimal_separator");
        if may_be_code && !is_expected {
            return Verdict::Ambiguous(
                "its groups of digits may be a code",
                "To read it as a number, set thousands_separator.",
            );
        }
        Verdict::Typed(chosen.ty, chosen)
    }

    fn moment(&self, profile: &Profile, first: &'a Candidate) -> Verdict<'a> {
        let orders = self.survivors(profile).filter(|candidate| candidate.family == Family::Moment).count();
        if first.spelling.date_order.is_some() && orders > 1 {
            let doubt = "its dates do not settle the order of day, month and year";
            return Verdict::Ambiguous(doubt, "To read it as dates, set date_order to 'DMY', 'MDY' or 'YMD'.");
        }
        let clocks = profile.clocks;
        if clocks.zoned && clocks.unzoned && !self.options.has("timezone") {
            return Verdict::Ambiguous(
                "only some of its times have a zone",
                "To read it as timestamptz, set timezone.",
            );
        }
        Verdict::Typed(self.moment_type(clocks.timed, clocks.zoned), first)
    }

    fn moment_type(&self, is_timed: bool, is_zoned: bool) -> Type {
        match is_timed {
            _ if is_zoned || is_timed && self.options.has("timezone") => Type::TimestampTz(6),
            true => Type::Timestamp(6),
            false => Type::Date,
        }
    }

    fn spelling_options(&self, Candidate { ty, spelling, .. }: &Candidate) -> Vec<(String, String)> {
        let needs_point = |&point: &u8| match point {
            b'.' => *ty != Type::Int8 && self.delimiters.contains(&b';'),
            _ => true,
        };
        let order = spelling.date_order.map(|order| match order {
            DateOrder::Dmy => "DMY",
            DateOrder::Mdy => "MDY",
            DateOrder::Ymd => "YMD",
        });
        let found = [
            ("decimal_separator", spelling.decimal_separator.filter(needs_point).map(|point| char::from(point).into())),
            ("thousands_separator", spelling.thousands_separator.clone()),
            ("currency_symbol", spelling.currency_symbol.clone()),
            ("date_order", order.map(str::to_owned)),
            ("date_format", spelling.date_format.clone()),
        ];
        found
            .into_iter()
            .filter(|(name, _)| !self.options.has(name))
            .filter_map(|(name, value)| Some(pair(name, value?)))
            .collect()
    }
}
