use super::*;
use crate::options::DateOrder;
use crate::value::hint;

#[test]
fn name_the_option_that_fits() {
    let numeric = Some(Type::Numeric(None));
    let (none, commas) = (Spelling::default(), numbers(Some(b','), None, None));
    let grouped = numbers(None, Some(","), None);
    let month_first = Spelling { date_order: Some(DateOrder::Mdy), ..Spelling::default() };
    for (ty, spelling, text, expected) in [
        (numeric, &none, "12,5", "this, set decimal_separator ','."),
        (numeric, &none, "1,234.5", "this, set thousands_separator ','."),
        (numeric, &none, "1.234,5", "this, set decimal_separator ',' and set thousands_separator '.'."),
        (numeric, &none, "1,234", "set thousands_separator ','; if it starts a fraction, set decimal_separator ','."),
        (numeric, &none, "1'234", "this, set thousands_separator ''''."),
        (numeric, &none, "$.50", "this, set currency_symbol '$'."),
        (numeric, &none, "-£5", "this, set currency_symbol '£'."),
        (numeric, &none, "12,50 €", "this, set decimal_separator ',' and set currency_symbol '€'."),
        (numeric, &commas, "1.250", "this, set thousands_separator '.'."),
        (numeric, &commas, "1.25", "this, set decimal_separator '.'."),
        (numeric, &grouped, "1,5", "set decimal_separator ','"),
        (numeric, &none, "n/a", "null_values '{n/a}'."),
        (None, &none, "\\N", r#"null_values '{"\\N"}'."#),
        (numeric, &none, " NA", r#"null_values '{" NA"}'."#),
        (numeric, &none, "#DIV/0!", "null_values '{#DIV/0!}'."),
        (numeric, &none, "12%", "this, set currency_symbol '%'."),
        (numeric, &none, "($5.00)", "this, set currency_symbol '$'."),
        (numeric, &none, "(5.00)", "as text"),
        (numeric, &none, "5.00-", "as text"),
        (numeric, &none, "# paused", "comment '#'"),
        (Some(Type::Date), &none, "Total:", "skip_footer"),
        (Some(Type::Date), &none, "45293", "1899-12-30"),
        (numeric, &none, "twelve", "on_error"),
        (Some(Type::Int4), &none, "1.5", "as numeric."),
        (Some(Type::Int4), &none, "3000000000", "bigint"),
        (Some(Type::Numeric(Some((3, 1)))), &none, "100", "greater precision"),
        (Some(Type::Text(Some(1))), &none, "NA", "greater length"),
        (
            Some(Type::Date),
            &none,
            "01/02/2024",
            "date_order to the order of day, month and year in this file: 'DMY' or",
        ),
        (Some(Type::Date), &month_first, "13/02/2024", "file: 'DMY'."),
        (Some(Type::Date), &none, "2024-02-30", "no such date"),
        (Some(Type::Timestamp(6)), &none, "31 of May 2024, 10h30", "date_format"),
    ] {
        let hint = hint(ty, spelling, text.as_bytes());
        assert!(hint.contains(expected), "{text}: {hint}");
    }
}
