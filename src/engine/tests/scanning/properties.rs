//! Generated files against the oracle.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;
use crate::support::{Choices, Form};

/// The choices that make one line.
type Line = [u8; 16];

/// How far a file strays from plain rows. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mess {
    Plain,
    Quotes,
    Oddities,
    QuotedLineBreaks,
}

/// Fields are written with `,` for the delimiter, `"` for the quote and `^` for its escape.
const FIELDS: [(Mess, &[&str]); 4] = [
    (
        Mess::Plain,
        &["a", "", "NA", "-", "bc", "é€", "a field that is long enough to reach into another block of 64 bytes"],
    ),
    (Mess::Quotes, &["\"a\"", "\"\"", "\"NA\"", "\"a,b\"", "\"^\"\"", "\"a^\"b^\"^\",\"", "\"\\\\\"", "\" é \""]),
    (Mess::Oddities, &["24\"", "a\"b\"c", " a ", " ", " \"a,\"", "\"a\"  ", "  \"^\"\" ", "a\\", "\"\\a\"", "#", "/"]),
    (
        Mess::QuotedLineBreaks,
        &["\"\n\"", "\"a\r\nb\r\"", "\"\na,b\na,b,c\n^\"a^\",^\"b^\"\n\"", "\",\n#,\n//\n,\n\n\""],
    ),
];
const ODD_LINES: [&str; 8] = ["", "", "  ", "#", "# \"a,b", "//,\"", "/", "#\n#"];
const BAD_FIELDS: [&[u8]; 10] =
    [b"\"", b"\"a", b"\"a\"b", b"\"a\" \"", b"\"a\"\"", b"a,a", b"\xFF", b"\xC3", b"a\0", b",,,,,,\""];

fn body(form: &Form, style: [u8; 4], lines: &[Line]) -> Vec<u8> {
    let mut style = Choices(&style);
    let mess = style.pick(&[Mess::Plain, Mess::Quotes, Mess::Oddities, Mess::Oddities, Mess::QuotedLineBreaks]);
    let line_ends = style.pick(&[&["\n"][..], &["\r\n"], &["\r"], &["\n", "\r\n", "\r"]]);
    // Out of 256 lines.
    let damaged = style.pick(&[0, 0, 1, 4, 60]);
    let fields: Vec<_> = FIELDS.iter().filter(|(level, _)| *level <= mess).flat_map(|(_, fields)| *fields).collect();
    let fields: Vec<_> =
        fields.into_iter().filter(|field| form.table.quote.is_some() || !field.contains([',', '\n'])).collect();

    let mut text = Vec::new();
    for (number, [luck, choices @ ..]) in lines.iter().enumerate() {
        let mut choices = Choices(choices);
        let (kind, place) =
            (choices.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2]), choices.pick(&[0, 1, 2, 3, 4]) % form.width);
        let mut row: Vec<_> = (0..form.width).map(|_| choices.pick(&fields).as_bytes()).collect();
        if !luck < damaged {
            match kind {
                0 => row[place] = choices.pick(&BAD_FIELDS),
                1 => row.truncate(place),
                _ => row = vec![b""; place + 2],
            }
        } else if mess >= Mess::Oddities && kind == 1 {
            let odd = choices.pick(&ODD_LINES);
            let is_comment = form.table.comment.as_ref().is_some_and(|comment| odd.starts_with(comment));
            if is_comment || odd.trim().is_empty() || damaged > 0 {
                row = vec![odd.as_bytes()];
            }
        } else if mess >= Mess::Oddities && kind == 2 {
            row.fill(b"");
        }
        text.extend(row.join(&b','));
        if number + 1 < lines.len() || style.pick(&[true, true, false]) {
            text.extend(choices.pick(line_ends).as_bytes());
        }
    }
    in_dialect(form, text)
}

fn in_dialect(form: &Form, text: Vec<u8>) -> Vec<u8> {
    let quote = form.table.quote.unwrap_or(b'"');
    let spell = |byte| match byte {
        b',' => form.delimiter,
        b'"' => quote,
        b'^' => form.table.escape.unwrap_or(quote),
        other => other,
    };
    text.into_iter().map(spell).collect()
}

fn check(form: &Form, bodies: impl IntoIterator<Item = Vec<u8>>, ways: [[u8; 5]; 3]) {
    let files: Vec<_> = bodies.into_iter().map(|body| form.file(&body)).collect();
    form.check(&files, &ways.map(|way| Choices(&way).way(files.iter().map(Vec::len).sum())));
}

fn forms() -> impl Strategy<Value = Form> {
    any::<[u8; Form::CHOICES]>().prop_map(|choices| Form::new(&mut Choices(&choices)))
}

/// Lines that repeat, so that a long file is quick to make and to shrink.
fn many_lines(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Line>> {
    let spread = |(lines, count): (Vec<Line>, usize)| {
        let luck = |number: usize, line: Line| line[0].wrapping_add((number / lines.len() * 37) as u8);
        let mut all: Vec<_> = lines.iter().copied().cycle().take(count).collect();
        all.iter_mut().enumerate().for_each(|(number, line)| line[0] = luck(number, *line));
        all
    };
    (vec(any::<Line>(), 1..40), count).prop_map(spread)
}

proptest! {
    #![proptest_config(seeded(1200))]

    #[test]
    fn short_files(form in forms(), style: [u8; 4], lines in vec(any::<Line>(), 0..12), ways: [[u8; 5]; 3]) {
        check(&form, [body(&form, style, &lines)], ways);
    }

    #[test]
    fn noise(form in forms(), text in vec(prop::sample::select(&b"a,,\"\"^\n\n\r #/\\\xFF"[..]), 0..150), ways: [[u8; 5]; 3]) {
        check(&form, [in_dialect(&form, text)], ways);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn files_of_many_strips(form in forms(), style: [u8; 4], lines in many_lines(200..2500), ways: [[u8; 5]; 3]) {
        check(&form, [body(&form, style, &lines)], ways);
    }

    #[test]
    fn several_files(form in forms(), files in vec((any::<[u8; 4]>(), many_lines(0..300)), 0..6), ways: [[u8; 5]; 3]) {
        check(&form, files.iter().map(|(style, lines)| body(&form, *style, lines)), ways);
    }

    /// Runs that cross the ends of blocks, strips and chunks.
    #[test]
    fn long_runs(
        form in forms(),
        runs in vec((prop::sample::select(&["a", ",", "\"", "^\"", "\n", "\r\n", " ", "#", "\\", "é", "a,a\n", ",\""][..]),
            prop_oneof![6 => 1..3_usize, 2 => 60..70_usize, 1 => 4085..4100_usize, 1 => 8180..8200_usize]), 0..14),
        ways: [[u8; 5]; 3],
    ) {
        check(&form, [in_dialect(&form, runs.iter().flat_map(|(text, times)| text.repeat(*times).into_bytes()).collect())], ways);
    }
}
