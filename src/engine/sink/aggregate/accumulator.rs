//! The states of one call for all groups: a typed vector, updated in a tight loop over group numbers.

use std::ops::Range;

use bumpalo::Bump;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::memory::make_room;
use crate::cache::load_all;
use crate::error::Error;
use crate::text::Text;
use crate::value::{Decimal, Scalar, Type, Value, Vector, Wide};
use crate::with_values;

/// A column of keys or arguments.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Vector(Vector<'a>),
    /// No argument, as in `count(*)`.
    Rows,
    /// Nothing but NULL.
    Null,
    /// One row, holding a [`Value::Wide`].
    Wide(&'a str),
}

impl<'a> Input<'a> {
    pub fn of_value(value: &'a Value, arena: &'a Bump) -> Self {
        fn single<'a, T: Scalar<'a>>(value: T, arena: &'a Bump) -> Input<'a> {
            Input::Vector(Vector::new(arena.alloc([value]), None))
        }
        match value {
            Value::Null => Self::Null,
            Value::Int(value) => single(*value, arena),
            Value::Float(value) => single(*value, arena),
            Value::Decimal(value) => single(*value, arena),
            Value::Wide(text) => Self::Wide(text),
            Value::Bytes(bytes) => single(Text::copied_into(arena, bytes), arena),
        }
    }

    /// Whether all rows are known to be equal.
    pub fn is_constant(self) -> bool {
        let Self::Vector(vector) = self else { return true };
        vector.nulls.is_none_or(|nulls| !nulls.contains(&true))
            && with_values!(vector.values, values => values.iter().all(|value| value.equals(values[0])))
    }

    pub fn first_row(self) -> Self {
        if let Self::Vector(vector) = self { Self::Vector(vector.rows(0..1)) } else { self }
    }
}

/// Which group each row belongs to.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    Only { group: u32, rows: usize },
    Each(&'a [u32]),
}

/// What a call keeps for one group.
pub trait State: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Takes in rows, and returns how many bytes the states' heap memory grew by.
    fn update(states: &mut [Self], targets: Targets, input: Input, arena: &Bump) -> isize;

    fn merge(&mut self, other: Self);

    /// The value of the call's result column number `part`, which has type `ty`.
    fn result(&self, part: usize, ty: Type) -> Result<Value, Error>;

    fn heap(&self) -> usize {
        0
    }
}

/// Makes a change, and returns how many bytes the state's heap memory grew by.
#[inline(always)]
pub fn heap_growth<S: State>(state: &mut S, change: impl FnOnce(&mut S)) -> isize {
    let before = state.heap();
    change(state);
    state.heap() as isize - before as isize
}

/// A [`State::update`] that gives `add` each value but NULL, and sums what it returns.
#[inline(always)]
pub fn add_each<'a, S: State, T: Scalar<'a>>(
    states: &mut [S],
    targets: Targets,
    input: Input<'a>,
    arena: &Bump,
    add: impl Fn(&mut S, T) -> isize,
) -> isize {
    let Input::Vector(vector) = input else { return 0 };
    let values = T::unwrap(vector.values);
    let present = vector.nulls.map(|nulls| rows_present(nulls, arena).iter().map(|&row| row as usize));
    match (targets, present) {
        (Targets::Each(groups), None) => {
            groups.iter().zip(values).map(|(&group, &value)| add(&mut states[group as usize], value)).sum()
        }
        (Targets::Each(groups), Some(rows)) => {
            rows.map(|row| add(&mut states[groups[row] as usize], values[row])).sum()
        }
        (Targets::Only { group, .. }, rows) => {
            // A local can stay in registers.
            let mut state = std::mem::take(&mut states[group as usize]);
            let grown = match rows {
                None => values.iter().map(|&value| add(&mut state, value)).sum(),
                Some(rows) => rows.map(|row| add(&mut state, values[row])).sum(),
            };
            states[group as usize] = state;
            grown
        }
    }
}

/// [`add_each`] for numerics, with `of_wide` to make the state of one wide value.
#[inline(always)]
pub fn add_each_numeric<S: State>(
    states: &mut [S],
    targets: Targets,
    input: Input,
    arena: &Bump,
    add: impl Fn(&mut S, Decimal) -> isize,
    of_wide: impl FnOnce(Box<Wide>) -> S,
) -> isize {
    let Input::Wide(text) = input else { return add_each(states, targets, input, arena, add) };
    let group = match targets {
        Targets::Only { group, .. } => group,
        Targets::Each(groups) => groups[0],
    };
    let wide = Wide::parse(text).expect("a wide value is a numeric as PostgreSQL prints it");
    heap_growth(&mut states[group as usize], |state| state.merge(of_wide(Box::new(wide))))
}

/// Found without a branch, since a FILTER leaves NULLs that no predictor foresees.
fn rows_present<'a>(nulls: &[bool], arena: &'a Bump) -> &'a [u32] {
    let rows = arena.alloc_slice_fill_copy(nulls.len(), 0);
    let mut count = 0;
    for (row, &null) in nulls.iter().enumerate() {
        rows[count] = row as u32;
        count += usize::from(!null);
    }
    &rows[..count]
}

/// [`States`] of any kind.
pub trait Accumulator: Send + Sync {
    fn resize(&mut self, groups: usize);
    fn update(&mut self, targets: Targets, input: Input, arena: &Bump);
    fn write(&self, groups: &[u32], out: &mut Vec<u8>);
    /// Merges one written state into each of `groups`, and returns the bytes that follow them.
    fn absorb<'a>(&mut self, groups: &[u32], bytes: &'a [u8]) -> &'a [u8];
    /// Each group's [`State::result`].
    fn results<'a>(&self, groups: Range<usize>, part: usize, ty: Type, arena: &'a Bump) -> Result<Outcome<'a>, Error>;
    /// Brings the states into the cache.
    fn load(&self);
    fn memory(&self) -> usize;
}

/// One result column of some groups.
pub struct Outcome<'a> {
    pub vector: Vector<'a>,
    /// The numerics that the vector cannot hold, each with its position.
    pub wide: Vec<(usize, String)>,
}

#[derive(Default)]
pub struct States<S> {
    states: Vec<S>,
    heap: isize,
}

impl<S: State> Accumulator for States<S> {
    fn resize(&mut self, groups: usize) {
        make_room(&mut self.states, groups);
        self.states.resize_with(groups, S::default);
    }

    fn update(&mut self, targets: Targets, input: Input, arena: &Bump) {
        self.heap += S::update(&mut self.states, targets, input, arena);
    }

    fn write(&self, groups: &[u32], out: &mut Vec<u8>) {
        for &group in groups {
            postcard::to_io(&self.states[group as usize], &mut *out).expect("a vector takes any state");
        }
    }

    fn absorb<'a>(&mut self, groups: &[u32], mut bytes: &'a [u8]) -> &'a [u8] {
        for &group in groups {
            let (other, rest) = postcard::take_from_bytes(bytes).expect("states read back as they were written");
            self.heap += heap_growth(&mut self.states[group as usize], |state| state.merge(other));
            bytes = rest;
        }
        bytes
    }

    fn results<'a>(&self, groups: Range<usize>, part: usize, ty: Type, arena: &'a Bump) -> Result<Outcome<'a>, Error> {
        let results = match ty {
            Type::Float4 | Type::Float8 => results::<S, f64>,
            Type::Numeric(_) => results::<S, Decimal>,
            Type::Text(_) | Type::Char(_) | Type::Uuid => results::<S, Text>,
            _ => results::<S, i64>,
        };
        results(&self.states[groups], part, ty, arena)
    }

    fn load(&self) {
        load_all(&self.states);
    }

    fn memory(&self) -> usize {
        self.states.capacity() * size_of::<S>() + self.heap as usize
    }
}

fn results<'a, S: State, T: Scalar<'a>>(
    states: &[S],
    part: usize,
    ty: Type,
    arena: &'a Bump,
) -> Result<Outcome<'a>, Error> {
    let values = arena.alloc_slice_fill_copy(states.len(), T::default());
    let nulls = arena.alloc_slice_fill_copy(states.len(), false);
    let mut wide = Vec::new();
    for (row, state) in states.iter().enumerate() {
        match state.result(part, ty)? {
            Value::Null => nulls[row] = true,
            Value::Wide(text) => wide.push((row, text)),
            value => values[row] = T::from_value(&value, arena).expect("a result is of its column's type"),
        }
    }
    Ok(Outcome { vector: Vector::new(values, Vector::nulls_if_any(nulls)), wide })
}
