//! The readings that a column might have, simplest first.

use super::request::Options;
use crate::error::Error;
use crate::options::{DateOrder, Spelling};
use crate::scan::InstructionSet;
use crate::value::{Reading, Surroundings, Type};

pub const CURRENCIES: [&str; 6] = ["$", "€", "£", "¥", "₹", "R$"];
const THOUSANDS: [&str; 4] = [",", ".", " ", "'"];
/// Spellings that PostgreSQL's own syntax lacks, and that have one meaning.
const DATE_FORMATS: [&str; 9] = [
    "%d/%b/%Y:%H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %e %H:%M:%S %Y",
    "%Y:%m:%d %H:%M:%S",
    "%A, %B %d, %Y",
    "%d%b%Y",
    "%Y年%m月%d日",
];

/// A bit for each candidate.
pub type Set = u128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Number,
    /// A date, with or without a time.
    Moment,
    /// The same by a `date_format`.
    Formatted,
    Time,
    Boolean,
    Uuid,
}

pub struct Candidate {
    pub family: Family,
    pub ty: Type,
    pub spelling: Spelling,
    pub reading: Reading,
    /// Those that read whatever this one reads, so that most columns are parsed only once.
    pub implies: Set,
}

pub struct Candidates {
    pub list: Vec<Candidate>,
    pub has_given_order: bool,
}

impl Candidates {
    /// Only those that agree with the given options.
    pub fn new(options: &Options, instructions: InstructionSet) -> Result<Self, Error> {
        let given = options.of_column(&[])?.spelling;
        let plain = |family, ty| (family, ty, Spelling::default());
        let mut kinds = moments(&given);
        // Digits that fit a given date_format are dates.
        let numbers_at = if given.date_format.is_some() { kinds.len() } else { 0 };
        kinds.splice(numbers_at..numbers_at, numbers(options, &given));
        kinds.extend([
            plain(Family::Time, Type::Time(6)),
            plain(Family::Boolean, Type::Bool),
            plain(Family::Uuid, Type::Uuid),
        ]);
        assert!(kinds.len() <= Set::BITS as usize, "a set has a bit for each candidate");
        let candidate = |kind: &Kind| {
            let (family, ty, spelling) = kind.clone();
            let reading = Reading::new(ty, &spelling, Surroundings::default()).with_instruction_set(instructions);
            Candidate { family, ty, spelling, reading, implies: set_of(kinds.iter().map(|other| implies(kind, other))) }
        };
        Ok(Self { list: kinds.iter().map(candidate).collect(), has_given_order: given.date_order.is_some() })
    }

    pub fn all(&self) -> Set {
        set_of(self.list.iter().map(|_| true))
    }

    pub fn of_family(&self, family: Family) -> Set {
        set_of(self.list.iter().map(|candidate| candidate.family == family))
    }

    pub fn members(&self, set: Set) -> impl Iterator<Item = &Candidate> + Clone {
        self.list.iter().enumerate().filter(move |(nth, _)| set >> nth & 1 == 1).map(|(_, candidate)| candidate)
    }
}

type Kind = (Family, Type, Spelling);

fn set_of(members: impl Iterator<Item = bool>) -> Set {
    members.enumerate().fold(0, |set, (nth, is_member)| set | Set::from(is_member) << nth)
}

fn numbers(options: &Options, given: &Spelling) -> Vec<Kind> {
    let choices = |name, given: &Option<String>, usual: &[&str]| match options.has(name) {
        true => vec![given.clone()],
        false => [None].into_iter().chain(usual.iter().map(|&text| Some(text.to_owned()))).collect(),
    };
    let mut kinds = Vec::new();
    for currency_symbol in choices("currency_symbol", &given.currency_symbol, &CURRENCIES) {
        for thousands in choices("thousands_separator", &given.thousands_separator, &THOUSANDS) {
            let points = given.decimal_separator.map_or(vec![b'.', b','], |point| vec![point]);
            for point in
                points.into_iter().filter(|&point| thousands.as_ref().is_none_or(|mark| mark.as_bytes() != [point]))
            {
                let spelling = Spelling {
                    decimal_separator: Some(point),
                    thousands_separator: thousands.clone(),
                    currency_symbol: currency_symbol.clone(),
                    ..Spelling::default()
                };
                kinds.extend([Type::Int8, Type::Numeric(None)].map(|ty| (Family::Number, ty, spelling.clone())));
            }
        }
    }
    kinds
}

fn moments(given: &Spelling) -> Vec<Kind> {
    let kind = |family, spelling| (family, Type::Timestamp(6), spelling);
    let ordered = |date_order| kind(Family::Moment, Spelling { date_order, ..Spelling::default() });
    let formatted =
        |format: &str| kind(Family::Formatted, Spelling { date_format: Some(format.into()), ..Spelling::default() });
    match (&given.date_format, given.date_order) {
        (Some(format), _) => vec![formatted(format)],
        (None, Some(order)) => [ordered(Some(order))].into_iter().chain(DATE_FORMATS.map(formatted)).collect(),
        (None, None) => {
            let orders = [None, Some(DateOrder::Dmy), Some(DateOrder::Mdy), Some(DateOrder::Ymd)];
            orders.map(ordered).into_iter().chain(DATE_FORMATS.map(formatted)).collect()
        }
    }
}

fn implies((family, ty, narrow): &Kind, (other_family, other_ty, wide): &Kind) -> bool {
    let within = |narrow: &Option<String>, wide: &Option<String>| narrow.is_none() || narrow == wide;
    family == other_family
        && (*ty == Type::Int8 || ty == other_ty && narrow.decimal_separator == wide.decimal_separator)
        && within(&narrow.thousands_separator, &wide.thousands_separator)
        && within(&narrow.currency_symbol, &wide.currency_symbol)
        && (narrow.date_order.is_none() || narrow.date_order == wide.date_order)
        && narrow.date_format == wide.date_format
}
