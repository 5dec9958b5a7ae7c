//! ORDER BY with LIMIT.

use csvfdw_engine::expr::Comparison;
use csvfdw_engine::sink::{SortKey, TopN};
use pgrx::pg_sys;

use super::calls::{check_collation, comparison_named, for_sorting};
use super::expr::{Translated, type_of};
use super::{Refusal, Translator};
use crate::pg::node::Node;
use crate::pg::types;
use crate::plan::Role;

pub struct Ordering {
    pub keys: Vec<(Node, &'static pg_sys::SortGroupClause)>,
    pub limit: Node,
    pub offset: Option<Node>,
    pub with_ties: bool,
}

/// Pushes as many of the leading keys as it can; ties on those are all kept for PostgreSQL to order.
pub fn push_top_n(translator: &mut Translator, ordering: &Ordering) -> Result<TopN, (Option<Node>, Refusal)> {
    if ordering.offset.into_iter().chain([ordering.limit]).any(|count| count.is_volatile() || count.is_tied_to_plan()) {
        return Err((None, Refusal::Volatile));
    }
    let mut keys = Vec::new();
    for &(key, clause) in &ordering.keys {
        match sort_key(translator, key, clause) {
            Ok(key) => keys.push(key),
            Err(refusal) if keys.is_empty() => return Err((Some(key), refusal)),
            Err(_) => break,
        }
    }
    let mut count = |node| translator.argument(node, Role::Value).map_err(|refusal| (None, refusal));
    let keeps_ties = ordering.with_ties || keys.len() < ordering.keys.len();
    Ok(TopN { keys, keeps_ties, limit: count(ordering.limit)?, offset: ordering.offset.map(count).transpose()? })
}

fn sort_key(translator: &mut Translator, key: Node, clause: &pg_sys::SortGroupClause) -> Translated<SortKey> {
    let ty = type_of(key)?;
    let order =
        types::built_in_operator(clause.sortop).and_then(|name| comparison_named(&name)).ok_or(Refusal::Function)?;
    check_collation(ty, key.collation(), false)?;
    let expr = for_sorting(translator.translate(key)?, ty)?;
    Ok(SortKey { expr, descending: order == Comparison::Greater, nulls_first: clause.nulls_first })
}
