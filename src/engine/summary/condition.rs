//! What a condition may come to in a block, judging by the block's statistics.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::rank::{self, Rank};
use super::statistics::Statistics;
use crate::expr::Comparison;

/// A set of the results that a block's rows may give.
pub type Results = u8;
pub const TRUE: Results = 1;
pub const FALSE: Results = 2;
pub const NULL: Results = 4;
const ANY: Results = TRUE | FALSE | NULL;

/// A condition on subjects, which are columns by their number in the question.
#[derive(Debug)]
pub enum Test {
    /// Of one column's values. It gives `of_null` for a NULL.
    Values {
        subject: usize,
        check: Check,
        of_null: Results,
    },
    /// Gives the first, second or third for a result of true, false or NULL.
    Map([Results; 3], Box<Test>),
    /// AND, which the first false arm settles, or OR, which the first true one does.
    Connect {
        settling: Results,
        arms: Vec<Test>,
    },
    /// Says nothing, but raises no error if these subjects' values are good.
    Harmless(Vec<usize>),
    MayRaise,
}

#[derive(Debug)]
pub enum Check {
    Always(Results),
    Compare(Comparison, Rank),
    /// The members are in order. Any other value gives `otherwise`.
    Among {
        members: Vec<Rank>,
        otherwise: Results,
    },
    /// False outside these ranks.
    OnlyWithin(Rank, Rank),
}

fn when(condition: bool, results: Results) -> Results {
    if condition { results } else { 0 }
}

impl Test {
    /// `None` if some row may raise an error, or needs PostgreSQL.
    pub fn results(&self, rows: u64, of: &impl Fn(usize) -> Statistics) -> Option<Results> {
        Some(match self {
            Self::Values { subject, check, of_null } => {
                let statistics = of(*subject);
                let nulls = statistics.nulls()?;
                let of_values = match statistics {
                    Statistics::Bounded { least, greatest, .. } => check.results(least, greatest),
                    _ => check.results(Rank::MIN, Rank::MAX),
                };
                when(nulls > 0, *of_null) | when(nulls < rows, of_values)
            }
            Self::Map(images, inner) => {
                let results = inner.results(rows, of)?;
                [TRUE, FALSE, NULL]
                    .iter()
                    .zip(images)
                    .fold(0, |all, (one, &image)| all | when(results & one != 0, image))
            }
            Self::Connect { settling, arms } => {
                let neutral = settling ^ (TRUE | FALSE);
                let mut all = neutral;
                for arm in arms {
                    let arm = arm.results(rows, of)?;
                    if arm == *settling {
                        return Some(arm);
                    }
                    all = (all | arm) & (settling | NULL) | all & arm & neutral;
                }
                all
            }
            Self::Harmless(subjects) => subjects.iter().all(|&subject| of(subject).nulls().is_some()).then_some(ANY)?,
            Self::MayRaise => return None,
        })
    }
}

impl Check {
    fn results(&self, least: Rank, greatest: Rank) -> Results {
        match *self {
            Self::Always(results) => results,
            Self::Compare(comparison, constant) => {
                let is_vague = !rank::is_exact(constant);
                let result = |order| if comparison.holds(order) { TRUE } else { FALSE };
                when(least < constant || least == constant && is_vague, result(Less))
                    | when((least..=greatest).contains(&constant), result(Equal))
                    | when(greatest > constant || greatest == constant && is_vague, result(Greater))
            }
            Self::Among { ref members, otherwise } => {
                let next = members.get(members.partition_point(|&member| member < least));
                let may_match = next.is_some_and(|&member| member <= greatest);
                let must_match = may_match && least == greatest && rank::is_exact(least);
                when(may_match, TRUE) | when(!must_match, otherwise)
            }
            Self::OnlyWithin(low, high) => FALSE | when(low <= greatest && least <= high, TRUE),
        }
    }
}
