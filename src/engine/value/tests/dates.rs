use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use proptest::prelude::*;

use super::*;
use crate::options::DateOrder::{self, Dmy, Mdy, Ymd};
use crate::value::calendar::{DAY, DAYS, HOUR, SECOND};
use crate::value::{Zone, check_date_format};

const EPOCH: DateTime = date(2000, 1, 1).at(0, 0, 0, 0);
const TIMESTAMP: Type = Type::Timestamp(6);

fn micros(iso: &str) -> i64 {
    iso.parse::<DateTime>().unwrap().duration_since(EPOCH).as_micros() as i64
}

/// In a zone that is two hours east for all recent times.
fn reading(ty: Type, date_order: Option<DateOrder>, format: Option<&str>) -> Reading {
    let zone = Some(Arc::new(Zone::new(i64::MIN..i64::MAX, 0, vec![(DAYS.start * DAY, 7200)])));
    let spelling = Spelling { date_order, date_format: format.map(str::to_owned), ..Spelling::default() };
    Reading::new(ty, &spelling, Surroundings { zone, ..Surroundings::default() })
}

#[test]
fn reads_dates_in_the_order_given() {
    for (order, text, expected) in [
        (None, " 2024/2/29 ", Some("2024-02-29")),
        (None, "20240229", Some("2024-02-29")),
        (None, "12-Dec-2019", Some("2019-12-12")),
        (None, "March 5, 2019", Some("2019-03-05")),
        (None, "2024-01-02T23:00-05", Some("2024-01-02")),
        (None, "2023-02-29", None),
        (None, "0000-01-01", None),
        (None, "2024-01/02", None),
        (None, "13/01/2024", None),
        (None, "01-Feb-03", None),
        (Some(Dmy), "01-Feb-03", Some("2003-02-01")),
        (Some(Dmy), "1.2.69", Some("2069-02-01")),
        (Some(Mdy), "1/2/70", Some("1970-01-02")),
        (Some(Mdy), "13/1/2024", None),
        (Some(Ymd), "01-02-03", Some("2001-02-03")),
        (Some(Ymd), "01-02-2003", None),
    ] {
        let expected = expected.map(|iso| Value::Int(micros(iso) / DAY));
        assert_eq!(read(&reading(Type::Date, order, None), text), expected, "{text}");
    }
}

#[test]
fn reads_timestamps() {
    let zoned = Type::TimestampTz(6);
    for (ty, text, expected) in [
        (TIMESTAMP, "2024-01-02", Some("2024-01-02T00:00")),
        (TIMESTAMP, "2024-01-02 12:04 AM", Some("2024-01-02T00:04")),
        (TIMESTAMP, "2024-01-02T03:04:05.1234567+05:30", Some("2024-01-02T03:04:05.123457")),
        (TIMESTAMP, "2024-01-02 03:04:05.1234565", None),
        (TIMESTAMP, "2024-01-02 24:00:00", None),
        (TIMESTAMP, "2024-01-02 03:04+16", None),
        (Type::Timestamp(0), "2000-01-01 00:00:00.5", Some("2000-01-01T00:00:01")),
        (Type::Timestamp(0), "1999-12-31 23:59:59.5", Some("1999-12-31T23:59:59")),
        (zoned, "2024-01-02 03:04", Some("2024-01-02T01:04")),
        (zoned, "2024-01-02 03:04Z", Some("2024-01-02T03:04")),
        (zoned, "2024-01-02 03:04:05 UTC", Some("2024-01-02T03:04:05")),
        (zoned, "2024-01-02 03:04 -0130", Some("2024-01-02T04:34")),
        (Type::Time(1), "3:04:05.25", Some("2000-01-01T03:04:05.3")),
        (Type::Time(6), "03:04.5", None),
    ] {
        assert_eq!(read(&reading(ty, None, None), text), expected.map(|iso| Value::Int(micros(iso))), "{text}");
    }
    assert_eq!(read(&plain(zoned), "2024-01-02 03:04"), None);
}

#[test]
fn date_format_reads_the_same_on_workers_and_the_backend() {
    for (pattern, text, expected) in [
        ("%d.%m.%Y %H:%M", "2.1.2024 3:04", Some("2024-01-02 03:04:00.000000")),
        ("%d%b%y", "02JAN69", Some("2069-01-02 00:00:00.000000")),
        ("%a %d %b %y", "Wed 02 Jan 69", Some("2069-01-02 00:00:00.000000")),
        ("%Y-%m", "2024-03", Some("2024-03-01 00:00:00.000000")),
        ("%Y-%j", "2024-060", Some("2024-02-29 00:00:00.000000")),
        ("%F %T%z", "2024-01-02 03:04:05-0130", Some("2024-01-02 03:04:05.000000-01:30:00")),
        ("%FT%TZ", "2024-01-02T03:04:05Z", Some("2024-01-02 03:04:05.000000+00:00:00")),
        ("%s", "946684801", Some("2000-01-01 00:00:01.000000+00:00:00")),
        ("%d/%m/%Y", "02/01/24", None),
        ("%d/%m/%Y", "30/02/2024", None),
        ("%d/%m/%Y", "2024-01-02", None),
    ] {
        assert_eq!(check_date_format(pattern), Ok(()), "{pattern}");
        let formatted = reading(Type::TimestampTz(6), None, Some(pattern));
        assert_eq!(respelled(&formatted, text), expected.map(str::to_owned).ok_or("22007".into()));
        let instant = expected.map(|iso| match iso.parse::<jiff::Timestamp>() {
            Ok(instant) => instant.as_microsecond() - 946_684_800 * SECOND,
            Err(_) => micros(iso) - 2 * HOUR,
        });
        assert_eq!(read(&formatted, text), instant.map(Value::Int), "{text}");
    }
}

#[test]
fn refuses_patterns_that_give_no_date() {
    for pattern in ["", "DD/MM/YYYY", "%Y-%M-%d", "%d/%m", "%F %I:%M", "%F %Z", "%F %", "%F %J"] {
        assert!(check_date_format(pattern).is_err(), "{pattern}");
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn reads_what_jiff_writes(times in prop::collection::vec(DAYS.start * DAY..DAYS.end * DAY, 1..200)) {
        for (pattern, order, unit) in [
            ("%Y-%m-%d", None, DAY),
            ("%-d/%-m/%Y", Some(Dmy), DAY),
            ("%-d-%b-%Y", None, DAY),
            ("%Y-%m-%dT%H:%M:%S%.f", None, 1),
            ("%-m/%-d/%Y %-I:%M:%S %p", Some(Mdy), SECOND),
        ] {
            let times = times.iter().map(|time| time - time.rem_euclid(unit));
            let written = |time| (EPOCH + SignedDuration::from_micros(time)).strftime(pattern).to_string();
            let texts: Vec<_> = times.clone().map(written).collect();
            let expected: Vec<_> = times.map(|time| Some(Value::Int(time))).collect();
            prop_assert_eq!(&convert(&reading(TIMESTAMP, order, None), &texts), &expected);
            prop_assert_eq!(&convert(&reading(TIMESTAMP, None, Some(pattern)), &texts), &expected);
        }
    }

    #[test]
    fn damaged_values_read_the_same_in_company_as_alone(
        texts in prop::collection::vec("[0-3]?[0-9][-/:][01]?[0-9]/(20)?[0-9]{2}( [0-2]?[0-9]:[0-6][0-9]( [AP]M|\\+1[0-9])?)?", 300),
    ) {
        let reading = reading(Type::TimestampTz(6), Some(Dmy), None);
        let alone: Vec<_> = texts.iter().map(|text| convert(&reading, &[text]).remove(0)).collect();
        prop_assert_eq!(convert(&reading, &texts), alone);
    }
}
