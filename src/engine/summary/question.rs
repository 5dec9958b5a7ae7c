//! What a query asks of each block, whatever the file.

use std::time::SystemTime;

use bumpalo::Bump;

use super::condition::{Check, FALSE, NULL, TRUE, Test};
use super::format::Block;
use super::rank::{self, Rank};
use super::statistics::Statistics;
use super::store::Store;
use crate::expr::{self, Argument, Comparison, Expr};
use crate::value::{Column, Zone};

/// Bounds the memory that one scan's statistics take.
const MOST_COLUMNS: usize = 12;

/// The parts of a query that bear on which blocks it needs.
#[derive(Clone, Copy)]
pub struct Asking<'a> {
    pub columns: &'a [Column],
    pub filter: &'a [Expr],
    pub arguments: &'a [Argument],
    pub zone: Option<&'a Zone>,
    pub ascii_only: bool,
    /// The columns whose bad values `on_error` must count in every row.
    pub checked: &'a [usize],
    /// Whether it needs nothing of a row that passes but that it exists.
    pub only_counts: bool,
}

/// What statistics are kept of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Column(usize),
    /// Only whether all their values are good.
    Checked(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Read,
    Skip,
    /// All its rows count, and need no look.
    Count,
}

pub struct Question {
    pub(super) store: Store,
    /// Before any file was opened.
    pub(super) asked_at: SystemTime,
    pub(super) subjects: Vec<Subject>,
    pub(super) only_counts: bool,
    pub(super) ascii_only: bool,
    /// The subject that must be good throughout a block for it to be passed over.
    pub(super) checked: Option<usize>,
    tests: Vec<Test>,
}

impl Question {
    pub fn new(store: Store, asking: Asking) -> Self {
        let Asking { only_counts, ascii_only, .. } = asking;
        let mut compiler = Compiler { asking, subjects: Vec::new(), arena: Bump::new() };
        // No block is passed over on account of a condition that comes after one that may raise.
        let mut tests: Vec<_> = asking.filter.iter().map_while(|condition| compiler.usable_test(condition)).collect();
        tests.extend((tests.len() < asking.filter.len()).then_some(Test::MayRaise));
        let checked = (!asking.checked.is_empty()).then(|| compiler.subject(Subject::Checked(asking.checked.to_vec())));
        let subjects = compiler.subjects;
        let mut question =
            Self { store, asked_at: SystemTime::now(), subjects, only_counts, ascii_only, checked, tests };
        // Such a query still leaves the row counts for others.
        if !question.can_gain() {
            question.subjects.clear();
        }
        question
    }

    /// Whether any summary could spare the query a block.
    pub(super) fn can_gain(&self) -> bool {
        let judges = |test: &Test| !matches!(test, Test::Harmless(_) | Test::MayRaise);
        self.tests.iter().any(judges) || self.only_counts && self.tests.is_empty()
    }

    /// Only for a question that [can gain](Self::can_gain).
    pub(super) fn verdict(&self, block: &Block, of: &impl Fn(usize) -> Statistics) -> Verdict {
        if block.has_flaws || self.checked.is_some_and(|subject| of(subject).nulls().is_none()) {
            return Verdict::Read;
        }
        let mut is_counted = self.only_counts;
        for test in &self.tests {
            match test.results(block.rows, of) {
                None => return Verdict::Read,
                Some(results) if results & TRUE == 0 => return Verdict::Skip,
                Some(results) => is_counted &= results == TRUE,
            }
        }
        if is_counted { Verdict::Count } else { Verdict::Read }
    }
}

struct Compiler<'a> {
    asking: Asking<'a>,
    subjects: Vec<Subject>,
    arena: Bump,
}

impl Compiler<'_> {
    fn subject(&mut self, subject: Subject) -> usize {
        self.subjects.iter().position(|known| *known == subject).unwrap_or_else(|| {
            self.subjects.push(subject);
            self.subjects.len() - 1
        })
    }

    fn usable_test(&mut self, condition: &Expr) -> Option<Test> {
        let (known, test) = (self.subjects.len(), self.test(condition));
        if matches!(test, Test::MayRaise) || self.subjects.len() > MOST_COLUMNS {
            self.subjects.truncate(known);
            return None;
        }
        Some(test)
    }

    fn test(&mut self, condition: &Expr) -> Test {
        let mut map = |images, inner| Test::Map(images, Box::new(self.test(inner)));
        match condition {
            Expr::Not(inner) => map([FALSE, TRUE, NULL], inner),
            Expr::Is(true, inner) => map([TRUE, FALSE, FALSE], inner),
            Expr::Is(false, inner) => map([FALSE, TRUE, FALSE], inner),
            Expr::And(arms) | Expr::Or(arms) => Test::Connect {
                settling: if matches!(condition, Expr::Or(_)) { TRUE } else { FALSE },
                arms: arms.iter().map(|arm| self.test(arm)).collect(),
            },
            _ => self.of_values(condition).unwrap_or_else(|| self.opaque(condition)),
        }
    }

    fn of_values(&mut self, condition: &Expr) -> Option<Test> {
        let (value, check, of_null) = match condition {
            Expr::Column(_) => (condition, Check::Compare(Comparison::NotEqual, rank::of_int(0)), NULL),
            Expr::IsNull(value) => (&**value, Check::Always(FALSE), TRUE),
            Expr::Compare(comparison, sides) => match (self.constant(&sides[0]), self.constant(&sides[1])) {
                (_, Some(constant)) => (&sides[0], Check::Compare(*comparison, constant), NULL),
                (constant, None) => (&sides[1], Check::Compare(comparison.flipped(), constant?), NULL),
            },
            Expr::In { value, list } => {
                let Argument::List(list) = &self.asking.arguments[*list] else { return None };
                let mut members: Vec<_> = list.members().map(rank::of_value).collect::<Option<_>>()?;
                members.sort_unstable();
                let otherwise = if list.has_null { NULL } else { FALSE };
                // Even NULL is not in an empty list.
                let of_null = if members.is_empty() { otherwise } else { NULL };
                (&**value, Check::Among { members, otherwise }, of_null)
            }
            Expr::Like { value, pattern } => {
                let Argument::Pattern { source, .. } = &self.asking.arguments[*pattern] else { return None };
                let prefix = source.split(|byte| b"%_\\".contains(byte)).next().filter(|prefix| !prefix.is_empty())?;
                (&**value, Check::OnlyWithin(rank::of_bytes(prefix, 0), rank::of_bytes(prefix, 0xff)), NULL)
            }
            _ => return None,
        };
        let column = self.plain_column(value)?;
        Some(Test::Values { subject: self.subject(Subject::Column(column)), check, of_null })
    }

    fn plain_column(&self, value: &Expr) -> Option<usize> {
        let &Expr::Column(column) = value else { return None };
        self.asking.columns[column].fast_type().map(|_| column)
    }

    fn constant(&self, expr: &Expr) -> Option<Rank> {
        rank::of_value(&expr::constant(expr, self.asking.arguments, self.asking.zone, &self.arena)?.value(0))
    }

    fn opaque(&mut self, condition: &Expr) -> Test {
        let Asking { columns, arguments, ascii_only, .. } = self.asking;
        let needs_postgresql = |part: &Expr| match *part {
            Expr::Column(column) => columns[column].fast_type().is_none(),
            Expr::Opaque(_) => true,
            _ => part.argument().is_some_and(|number| matches!(arguments[number], Argument::Unknown)),
        };
        if condition.can_fail() || condition.any(needs_postgresql) {
            return Test::MayRaise;
        }
        let doubted = condition.columns().into_iter().filter(|&column| columns[column].can_be_bad(ascii_only));
        Test::Harmless(doubted.map(|column| self.subject(Subject::Column(column))).collect())
    }
}
