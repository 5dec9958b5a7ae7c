//! Turns any text into an identifier that is legal, distinct and needs no quotes.

use std::collections::{HashMap, HashSet};

use crate::scan::fold_name;

const MOST_BYTES: usize = 63;
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// One identifier for each text. `unnamed` names the nth if it has no letter or digit.
pub fn identifiers(texts: &[&str], is_reserved: fn(&str) -> bool, unnamed: impl Fn(usize) -> String) -> Vec<String> {
    let plain = |(nth, text): (usize, &&str)| {
        let mut name = fold_name(text);
        name.retain(|c| c.is_alphanumeric() || c == '_');
        if !name.contains(char::is_alphanumeric) {
            name = unnamed(nth);
        } else if name.starts_with(|c: char| c.is_ascii_digit()) {
            name.insert(0, '_');
        } else if is_reserved(&name) || SYSTEM_COLUMNS.contains(&name.as_str()) {
            name.push('_');
        }
        shortened(&name, MOST_BYTES).to_owned()
    };
    let wished: Vec<_> = texts.iter().enumerate().map(plain).collect();
    // A numbered name must not take the one that a later text has by right.
    let mut taken: HashSet<_> = wished.iter().cloned().collect();
    let mut uses = HashMap::new();
    let distinct = |name: &String| {
        let number = uses.entry(name.clone()).or_insert(0);
        loop {
            *number += 1;
            if *number == 1 {
                return name.clone();
            }
            let suffix = format!("_{number}");
            let numbered = format!("{}{suffix}", shortened(name, MOST_BYTES - suffix.len()).trim_end_matches('_'));
            if taken.insert(numbered.clone()) {
                return numbered;
            }
        }
    };
    wished.iter().map(distinct).collect()
}

fn shortened(name: &str, bytes: usize) -> &str {
    if name.len() <= bytes { name } else { name[..name.floor_char_boundary(bytes)].trim_end_matches('_') }
}
