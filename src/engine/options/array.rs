//! PostgreSQL's literals for one-dimensional arrays of text, except that a bare NULL is just that word.

use std::iter::Peekable;
use std::str::Chars;

pub fn array_literal(items: &[&str]) -> String {
    let is_special = |character| is_space(character) || matches!(character, '{' | '}' | ',' | '"' | '\\');
    let spell = |&item: &&str| {
        if item.is_empty() || item.contains(is_special) || item.eq_ignore_ascii_case("null") {
            format!("\"{}\"", item.replace('\\', "\\\\").replace('"', "\\\""))
        } else {
            item.to_owned()
        }
    };
    format!("{{{}}}", items.iter().map(spell).collect::<Vec<_>>().join(","))
}

/// `None` if the literal is malformed.
pub(super) fn parse(literal: &str) -> Option<Vec<String>> {
    let inside = literal.trim_matches(is_space).strip_prefix('{')?.strip_suffix('}')?;
    let mut items = Vec::new();
    if inside.chars().all(is_space) {
        return Some(items);
    }
    let mut rest = inside.chars().peekable();
    loop {
        skip_spaces(&mut rest);
        items.push(if rest.next_if_eq(&'"').is_some() { quoted(&mut rest)? } else { bare(&mut rest)? });
        skip_spaces(&mut rest);
        match rest.next() {
            None => return Some(items),
            Some(',') => {}
            Some(_) => return None,
        }
    }
}

fn quoted(rest: &mut Peekable<Chars<'_>>) -> Option<String> {
    let mut item = String::new();
    loop {
        match rest.next()? {
            '"' => return Some(item),
            '\\' => item.push(rest.next()?),
            character => item.push(character),
        }
    }
}

fn bare(rest: &mut Peekable<Chars<'_>>) -> Option<String> {
    let (mut item, mut len_without_spaces) = (String::new(), 0);
    while let Some(character) = rest.next_if(|&character| character != ',') {
        match character {
            '"' | '{' | '}' => return None,
            '\\' => item.push(rest.next()?),
            _ => item.push(character),
        }
        if !is_space(character) {
            len_without_spaces = item.len();
        }
    }
    item.truncate(len_without_spaces);
    (!item.is_empty()).then_some(item)
}

fn skip_spaces(rest: &mut Peekable<Chars<'_>>) {
    while rest.next_if(|&character| is_space(character)).is_some() {}
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}
