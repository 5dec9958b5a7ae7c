//! ORDER BY with LIMIT.

use csvfdw_engine::expr::{Comparison, Expr};
use csvfdw_engine::sink::aggregate::Spec;
use csvfdw_engine::sink::{LARGEST_TOP_N, SortKey, TopN};
use csvfdw_engine::value::{Type, Value};
use pgrx::pg_sys;

use super::calls::{check_collation, comparison_named, for_sorting};
use super::expr::{Translated, type_of};
use super::{Refusal, Role, Translator};
use crate::pg::eval::Constant;
use crate::pg::node::Node;
use crate::pg::types;
use crate::settings;

pub struct Ordering {
    pub keys: Vec<(Node, &'static pg_sys::SortGroupClause)>,
    pub limit: Node,
    pub offset: Option<Node>,
    pub with_ties: bool,
}

#[derive(Clone, Copy)]
pub enum Ranked<'a> {
    Rows,
    /// With the expression of each of the spec's keys and calls.
    Groups(&'a Spec, &'a [Node]),
}

/// Pushes as many of the leading keys as it can, and gives those too. Ties on them are all kept for PostgreSQL to
/// order. A refusal leaves no arguments behind.
pub fn push_top_n(
    translator: &mut Translator,
    ordering: &Ordering,
    ranked: Ranked,
) -> Result<(TopN, Vec<Node>), (Option<Node>, Refusal)> {
    let counts = || ordering.offset.into_iter().chain([ordering.limit]);
    let known = |count| if let Some(Value::Int(count)) = Constant::of(count).map(Constant::value) { count } else { 0 };
    let obstacles = [
        (!settings::TOP_N_PUSHDOWN.get(), Refusal::TopNOff),
        (counts().any(|count| count.is_volatile() || count.is_tied_to_plan()), Refusal::Volatile),
        (counts().map(known).fold(0, i64::saturating_add) > LARGEST_TOP_N as i64, Refusal::LargeLimit),
    ];
    if let Some((_, refusal)) = obstacles.into_iter().find(|&(applies, _)| applies) {
        return Err((None, refusal));
    }
    let (mut attempt, mut keys, mut nodes) = (translator.clone(), Vec::new(), Vec::new());
    for &(key, clause) in &ordering.keys {
        match sort_key(&mut attempt, key, clause, ranked) {
            Ok(key) => keys.push(key),
            Err(refusal) if keys.is_empty() => return Err((Some(key), refusal)),
            Err(_) => break,
        }
        nodes.push(key);
    }
    let mut count = |node| attempt.argument(node, Role::Value).map_err(|refusal| (None, refusal));
    let keeps_ties = ordering.with_ties || keys.len() < ordering.keys.len();
    let top = TopN { keys, keeps_ties, limit: count(ordering.limit)?, offset: ordering.offset.map(count).transpose()? };
    *translator = attempt;
    Ok((top, nodes))
}

fn sort_key(
    translator: &mut Translator,
    key: Node,
    clause: &pg_sys::SortGroupClause,
    ranked: Ranked,
) -> Translated<SortKey> {
    let ty = type_of(key)?;
    let order =
        types::built_in_operator(clause.sortop).and_then(|name| comparison_named(&name)).ok_or(Refusal::Function)?;
    check_collation(ty, key.collation(), false)?;
    let expr = match ranked {
        Ranked::Rows => for_sorting(translator.translate(key)?, ty)?,
        Ranked::Groups(spec, outputs) => {
            // A `char` sorts without the padding that its column has.
            let nth = outputs.iter().position(|output| output.equals(key)).filter(|_| !matches!(ty, Type::Char(_)));
            Expr::Column(nth.and_then(|nth| spec.column_of(nth)).ok_or(Refusal::NotAResult)?)
        }
    };
    Ok(SortKey { expr, descending: order == Comparison::Greater, nulls_first: clause.nulls_first })
}
