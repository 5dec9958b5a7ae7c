//! The few shapes that a column's dates and times come in.
//!
//! Two texts that differ only in which digits they have share a [`Layout`]. So a layout is found once, the slow
//! way, and each further text needs only one comparison with the text that it was found in.

use super::layout::Layout;
use crate::text::Text;

const MAX_LEN: usize = 32;
const SLOTS: usize = 128;

#[derive(Clone, Copy)]
pub struct Shape {
    /// The text with zeros for digits.
    template: [u8; MAX_LEN],
    /// How far each byte may be from the template: 9 for a digit, 0 for another, and any way past the end.
    leeway: [u8; MAX_LEN],
    len: usize,
    pub layout: Layout,
}

impl Shape {
    fn new(text: Text, layout: Layout) -> Self {
        let mut shape = Self { template: [0; MAX_LEN], leeway: [u8::MAX; MAX_LEN], len: text.len(), layout };
        for (at, &byte) in text.iter().enumerate() {
            (shape.template[at], shape.leeway[at]) = if byte.is_ascii_digit() { (b'0', 9) } else { (byte, 0) };
        }
        shape
    }

    #[inline(always)]
    pub fn fits(&self, text: Text) -> bool {
        let bytes = text.window::<MAX_LEN>();
        let mut fits = true;
        for ((byte, template), &leeway) in bytes.iter().zip(&self.template).zip(&self.leeway) {
            fits &= byte ^ template <= leeway;
        }
        fits & (text.len() == self.len)
    }
}

pub struct Shapes {
    known: Vec<Shape>,
    /// Indexes into `known`.
    slots: [u8; SLOTS],
}

impl Shapes {
    pub fn learn<'a>(sample: impl Iterator<Item = Text<'a>>, layout_of: impl Fn(&[u8]) -> Option<Layout>) -> Self {
        let mut shapes = Self { known: Vec::new(), slots: [0; SLOTS] };
        for text in sample.filter(|text| (1..=MAX_LEN).contains(&text.len())) {
            let known = shapes.known.iter().position(|shape| shape.fits(text));
            let index = known.or_else(|| {
                shapes.known.push(Shape::new(text, layout_of(&text)?));
                Some(shapes.known.len() - 1)
            });
            if let Some(index) = index {
                shapes.slots[slot(text)] = index as u8;
            }
        }
        shapes
    }

    pub fn known(&self) -> &[Shape] {
        &self.known
    }

    /// The shape that `text` is likeliest to fit. At least one must be known.
    #[inline(always)]
    pub fn likeliest(&self, text: Text) -> &Shape {
        &self.known[usize::from(self.slots[slot(text)])]
    }
}

/// Tells apart dates with one- and two-digit parts, and AM from PM: bit 4 is set in digits and `P`, and clear in
/// separators and `A`.
#[inline(always)]
fn slot(text: Text) -> usize {
    let bytes = text.window::<MAX_LEN>();
    let bit = |at: usize| usize::from(bytes[at % MAX_LEN] & 0x10);
    bit(1) >> 1 | bit(4) | bit(6) << 1 | bit(text.len().wrapping_sub(2)) << 2 | (text.len() % 8)
}
