//! JSON text to the form that jsonb is stored in, which PostgreSQL keeps the same in every version.
//!
//! A container is a word with its kind and count, a word for each item, and then the items' bytes. An object's
//! items are its keys, shortest first, and then their values. A lone scalar is an array of one.

use jiter::{Jiter, Peek};

use crate::value::datum::append_numeric;
use crate::value::parse::number;

/// Threads have small stacks.
const DEEPEST: usize = 32;

const SCALAR: u32 = 0x1000_0000;
const OBJECT: u32 = 0x2000_0000;
const ARRAY: u32 = 0x4000_0000;

/// An item's word holds its length, but every so many hold where it ends, and have this flag.
const HAS_END: u32 = 0x8000_0000;
const END_STRIDE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    String = 0,
    Numeric = 0x1000_0000,
    False = 0x2000_0000,
    True = 0x3000_0000,
    Null = 0x4000_0000,
    Container = 0x5000_0000,
}

/// A finished value, and where its bytes wait for the container that will hold it.
#[derive(Clone, Copy)]
struct Item {
    kind: Kind,
    start: usize,
    end: usize,
}

#[derive(Default)]
pub struct Writer {
    ascii_only: bool,
    /// The items of all containers that are still open, and their bytes.
    items: Vec<Item>,
    bytes: Vec<u8>,
    members: Vec<[Item; 2]>,
    closed: Vec<u8>,
}

impl Writer {
    pub fn new(ascii_only: bool) -> Self {
        Self { ascii_only, ..Self::default() }
    }

    /// Appends a document's body, unless only PostgreSQL can judge it.
    pub fn write(&mut self, text: &[u8], out: &mut Vec<u8>) -> bool {
        self.items.clear();
        self.bytes.clear();
        let mut parser = Jiter::new(text);
        let flags = parser.peek().ok().and_then(|first| self.read_items(&mut parser, first, 0));
        flags.filter(|_| parser.finish().is_ok()).map(|flags| self.close(flags, 0, out)).is_some()
    }

    /// Adds the items of a container, or a scalar as the only one, and says which it was.
    fn read_items(&mut self, parser: &mut Jiter, first: Peek, depth: usize) -> Option<u32> {
        if first == Peek::Array {
            let mut next = parser.known_array().ok()?;
            while let Some(first) = next {
                self.read_value(parser, first, depth + 1)?;
                next = parser.array_step().ok()?;
            }
            Some(ARRAY)
        } else if first == Peek::Object {
            let mut next = parser.known_object().ok()?;
            while let Some(key) = next {
                self.add_string(key)?;
                let first = parser.peek().ok()?;
                self.read_value(parser, first, depth + 1)?;
                next = parser.next_key().ok()?;
            }
            Some(OBJECT)
        } else {
            self.read_value(parser, first, depth).map(|()| ARRAY | SCALAR)
        }
    }

    fn read_value(&mut self, parser: &mut Jiter, first: Peek, depth: usize) -> Option<()> {
        let start = self.bytes.len();
        let kind = match first {
            Peek::String => return self.add_string(parser.known_str().ok()?),
            Peek::Null => parser.known_null().ok().map(|()| Kind::Null)?,
            Peek::True | Peek::False => [Kind::False, Kind::True][usize::from(parser.known_bool(first).ok()?)],
            Peek::Array | Peek::Object if depth < DEEPEST => {
                let (from, mut closed) = (self.items.len(), std::mem::take(&mut self.closed));
                let flags = self.read_items(parser, first, depth)?;
                self.close(flags, from, &mut closed);
                self.bytes.truncate(start);
                self.bytes.append(&mut closed);
                self.closed = closed;
                Kind::Container
            }
            _ => {
                append_numeric(number::numeric(parser.known_number_bytes(first).ok()?)?, &mut self.bytes);
                Kind::Numeric
            }
        };
        self.items.push(Item { kind, start, end: self.bytes.len() });
        Some(())
    }

    /// An escape may have made a character that the database cannot hold.
    fn add_string(&mut self, text: &str) -> Option<()> {
        let (start, highest) = (self.bytes.len(), if self.ascii_only { 0x7f } else { 0xff });
        self.bytes.extend_from_slice(text.as_bytes());
        self.items.push(Item { kind: Kind::String, start, end: self.bytes.len() });
        text.bytes().fold(true, |all, byte| all & (1..=highest).contains(&byte)).then_some(())
    }

    /// Puts an object's items in their order. Of members with the same key, the last counts.
    fn sort_members(&mut self, from: usize) {
        let key = |[key, _]: &[Item; 2]| (key.end - key.start, &self.bytes[key.start..key.end]);
        self.members.clear();
        self.members.extend(self.items[from..].as_chunks().0.iter().rev());
        self.members.sort_by_key(key);
        self.members.dedup_by(|later, first| key(later) == key(first));
        self.items.truncate(from);
        self.items.extend(self.members.iter().map(|&[key, _]| key));
        self.items.extend(self.members.iter().map(|&[_, value]| value));
    }

    /// Appends the container of the items from number `from` on, and takes those away.
    fn close(&mut self, flags: u32, from: usize, out: &mut Vec<u8>) {
        if flags == OBJECT {
            self.sort_members(from);
        }
        let items = &self.items[from..];
        let count = if flags == OBJECT { items.len() / 2 } else { items.len() };
        out.extend_from_slice(&(flags | count as u32).to_le_bytes());
        let (words, data) = (out.len(), out.len() + 4 * items.len());
        out.resize(data, 0);
        for (nth, item) in items.iter().enumerate() {
            let start = out.len();
            if matches!(item.kind, Kind::Numeric | Kind::Container) {
                out.resize(data + (start - data).next_multiple_of(4), 0);
            }
            out.extend_from_slice(&self.bytes[item.start..item.end]);
            let size =
                if nth % END_STRIDE == 0 { (out.len() - data) as u32 | HAS_END } else { (out.len() - start) as u32 };
            out[words + 4 * nth..][..4].copy_from_slice(&(item.kind as u32 | size).to_le_bytes());
        }
        self.items.truncate(from);
    }
}
