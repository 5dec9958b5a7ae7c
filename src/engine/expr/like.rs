//! PostgreSQL's LIKE, on UTF-8.
//!
//! The pattern is cut at each `%`. The first segment must match at the start and the last at the end. Each one
//! between them takes its leftmost match, which leaves the most room for the rest, so nothing is ever undone.

use memchr::memmem::Finder;

use crate::text::{PADDING, Text, TextBuf};

#[derive(Clone, Debug)]
pub struct Like(Route);

#[derive(Clone, Debug)]
enum Route {
    Exact(TextBuf),
    Prefix(TextBuf),
    Suffix(TextBuf),
    Contains(Box<Finder<'static>>),
    /// There is always at least one.
    Segments(Vec<Segment>),
}

/// What stands between two `%`.
#[derive(Clone, Debug)]
struct Segment {
    /// Each is a number of `_` and the literal bytes after them. There is always at least one.
    parts: Vec<(usize, Vec<u8>)>,
    /// Finds the first part's literal.
    finder: Finder<'static>,
    characters: usize,
}

impl Like {
    /// `None` if the pattern ends in a lone backslash, which PostgreSQL refuses for some texts only.
    pub fn new(mut pattern: &[u8]) -> Option<Self> {
        let mut segments = Vec::new();
        let (mut parts, mut any, mut literal) = (Vec::new(), 0, Vec::new());
        loop {
            match pattern.split_off_first() {
                end @ (None | Some(b'%')) => {
                    parts.push((std::mem::take(&mut any), std::mem::take(&mut literal)));
                    segments.push(Segment::new(std::mem::take(&mut parts)));
                    if end.is_none() {
                        break;
                    }
                }
                Some(b'_') if literal.is_empty() => any += 1,
                Some(b'_') => parts.push((std::mem::replace(&mut any, 1), std::mem::take(&mut literal))),
                Some(b'\\') => literal.push(*pattern.split_off_first()?),
                Some(&byte) => literal.push(byte),
            }
        }
        let literals: Option<Vec<_>> = segments.iter().map(Segment::literal).collect();
        Some(Self(match literals.as_deref() {
            Some([whole]) => Route::Exact(TextBuf::new(whole)),
            Some([prefix, b""]) => Route::Prefix(TextBuf::new(prefix)),
            Some([b"", suffix]) => Route::Suffix(TextBuf::new(suffix)),
            Some([b"", needle, b""]) => Route::Contains(Box::new(Finder::new(needle).into_owned())),
            _ => Route::Segments(segments),
        }))
    }

    #[inline(always)]
    pub fn matches(&self, text: Text) -> bool {
        match &self.0 {
            Route::Exact(whole) => text == whole.text(),
            Route::Prefix(prefix) => text.slice(0..prefix.text().len()) == prefix.text(),
            Route::Suffix(suffix) => {
                text.slice(text.len().saturating_sub(suffix.text().len())..text.len()) == suffix.text()
            }
            Route::Contains(finder) => find(finder, text).is_some(),
            Route::Segments(segments) => match_segments(segments, text).is_some(),
        }
    }
}

fn match_segments(segments: &[Segment], text: Text) -> Option<()> {
    let (first, others) = segments.split_first()?;
    let mut rest = first.strip(text)?;
    let Some((last, middle)) = others.split_last() else { return rest.is_empty().then_some(()) };
    for segment in middle {
        rest = segment.strip_leftmost(rest)?;
    }
    let Some(others) = last.characters.checked_sub(1) else { return Some(()) };
    let start = (0..rest.len()).rev().filter(|&at| starts_character(rest[at])).nth(others)?;
    last.strip(from(rest, start))?.is_empty().then_some(())
}

impl Segment {
    fn new(parts: Vec<(usize, Vec<u8>)>) -> Self {
        let count = |literal: &[u8]| literal.iter().filter(|&&byte| starts_character(byte)).count();
        let characters = parts.iter().map(|(any, literal)| any + count(literal)).sum();
        Self { finder: Finder::new(&parts[0].1).into_owned(), parts, characters }
    }

    fn literal(&self) -> Option<&[u8]> {
        if let [(0, literal)] = &self.parts[..] { Some(literal) } else { None }
    }

    /// What follows the segment, if `text` starts with it.
    fn strip<'t>(&self, text: Text<'t>) -> Option<Text<'t>> {
        strip_parts(&self.parts, text)
    }

    /// What follows the segment's first occurrence.
    fn strip_leftmost<'t>(&self, text: Text<'t>) -> Option<Text<'t>> {
        let ((any, literal), others) = self.parts.split_first()?;
        let mut rest = skip_characters(text, *any)?;
        loop {
            rest = from(rest, find(&self.finder, rest)?);
            match strip_parts(others, from(rest, literal.len())) {
                Some(after) => return Some(after),
                None => rest = skip_characters(rest, 1)?,
            }
        }
    }
}

fn strip_parts<'t>(parts: &[(usize, Vec<u8>)], text: Text<'t>) -> Option<Text<'t>> {
    parts.iter().try_fold(text, |text, (any, literal)| {
        let rest = skip_characters(text, *any)?;
        (literal.is_empty() || rest.starts_with(literal)).then(|| from(rest, literal.len()))
    })
}

fn skip_characters(text: Text, count: usize) -> Option<Text> {
    let mut starts = (0..=text.len()).filter(|&at| at == 0 || text.get(at).is_none_or(|&byte| starts_character(byte)));
    starts.nth(count).map(|at| from(text, at))
}

#[inline(always)]
fn find(finder: &Finder, text: Text) -> Option<usize> {
    // memchr only uses vectors on a haystack that is a vector longer than the needle, so the padding is lent to it.
    let needle_len = finder.needle().len();
    let searched = text.len().max((needle_len + 16).min(PADDING));
    finder.find(&text.padded()[..searched]).filter(|at| at + needle_len <= text.len())
}

fn from(text: Text, start: usize) -> Text {
    text.slice(start..text.len())
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::tests::seeded;

    fn naive(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['%', rest @ ..] => (0..=text.len()).any(|skipped| naive(rest, &text[skipped..])),
            ['_', rest @ ..] => !text.is_empty() && naive(rest, &text[1..]),
            ['\\', literal, rest @ ..] | [literal, rest @ ..] => {
                text.first() == Some(literal) && naive(rest, &text[1..])
            }
        }
    }

    fn matches(pattern: &str, text: &str) -> bool {
        // Padding that could continue a match shows up any reading past the end.
        let padded = format!("{text}{}", "ab".repeat(PADDING));
        Like::new(pattern.as_bytes()).unwrap().matches(Text::new(padded.as_bytes(), text.len()))
    }

    #[test]
    fn refuses_a_trailing_backslash() {
        assert!(Like::new(br"a%\").is_none());
        assert!(matches(r"a%\\", r"ab\"));
    }

    #[test]
    fn many_wildcards_do_not_hang() {
        let (pattern, text) = ("%a".repeat(1000) + "%b", "a".repeat(100_000));
        assert!(!matches(&pattern, &text));
        assert!(matches(&pattern, &(text + "b")));
    }

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn agrees_with_backtracking(
            pattern in r"([ab€%_]|[a%]|\\[%_a\\]){0,6}",
            texts in prop::collection::vec(r"[ab€]{0,5}|[ab€é%_\\]{0,20}", 10),
        ) {
            let characters = |text: &str| text.chars().collect::<Vec<_>>();
            for text in texts {
                prop_assert_eq!(matches(&pattern, &text), naive(&characters(&pattern), &characters(&text)), "{}", text);
            }
        }
    }
}
