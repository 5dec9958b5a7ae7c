//! GROUP BY, SELECT DISTINCT and aggregates.

use csvfdw_engine::expr::Expr;
use csvfdw_engine::options::OnError;
use csvfdw_engine::sink::aggregate::{Call, Function, Spec};
use csvfdw_engine::value::Type;
use pgrx::pg_sys::{self, AggSplit, NodeTag};

use super::calls::check_collation;
use super::expr::{Translated, type_of};
use super::{Refusal, Translator};
use crate::pg::node::{self, Kind, Node, Visit, items};
use crate::pg::types;

pub struct GroupingRequest {
    /// Each with its equality operator.
    pub keys: Vec<(Node, pg_sys::Oid)>,
    /// All that is computed from the groups: the output, and HAVING.
    pub outputs: Vec<Node>,
}

pub struct PushedGrouping {
    pub spec: Spec,
    pub keys: Vec<Expr>,
    pub arg_exprs: Vec<Option<Expr>>,
    pub aggregates: Vec<Node>,
    /// What each aggregate takes from a row, with its FILTER applied.
    pub args: Vec<Option<Node>>,
}

/// A refusal comes with the expression at fault, if there is one.
pub fn push_grouping(
    translator: &mut Translator,
    request: &GroupingRequest,
) -> Result<PushedGrouping, (Option<Node>, Refusal)> {
    let (table, aggregates) = (&translator.table.engine, find_aggregates(request)?);
    // A type that only PostgreSQL converts sends it every row, and then it is the faster.
    let has_slow_column = table.columns.iter().any(|column| column.datum_type().is_none());
    if table.options.on_error != OnError::Stop && has_slow_column {
        return Err((None, Refusal::UncheckedColumn));
    }
    let (mut spec, mut keys, mut exprs, mut args) =
        (Spec { keys: Vec::new(), calls: Vec::new() }, Vec::new(), Vec::new(), Vec::new());
    for &(key, equality) in &request.keys {
        let mut translate = || {
            let ty = type_of(key)?;
            types::built_in_operator(equality).ok_or(Refusal::Function)?;
            check_collation(ty, key.collation(), true)?;
            Ok((ty, translator.translate(key)?))
        };
        let (ty, expr) = translate().map_err(|refusal| (Some(key), refusal))?;
        spec.keys.push(ty);
        keys.push(expr);
    }
    for &aggregate in &aggregates {
        let mut translate = || {
            if let Some(counted) = plainly_counted(aggregate)
                && let Kind::Var(var) = counted.kind()
                && let Some(column) = translator.column(var).filter(|&column| table.columns[column].builder.is_some())
            {
                let call = Call { function: Function::Count, input: Type::Bool };
                return Ok((call, Some(node::true_unless_null(counted)), Some(Expr::Opaque(column))));
            }
            let (call, arg) = describe(aggregate)?;
            Ok((call, arg, arg.map(|arg| translator.translate(arg)).transpose()?))
        };
        let (call, arg, expr) = translate().map_err(|refusal| (Some(aggregate), refusal))?;
        spec.calls.push(call);
        args.push(arg);
        exprs.push(expr);
    }
    Ok(PushedGrouping { spec, keys, arg_exprs: exprs, aggregates, args })
}

/// The distinct aggregates in the outputs, which must read the table through those and the keys alone.
fn find_aggregates(request: &GroupingRequest) -> Result<Vec<Node>, (Option<Node>, Refusal)> {
    let mut aggregates: Vec<Node> = Vec::new();
    let mut visit = |node: Node| {
        if node.is(NodeTag::T_Aggref) {
            aggregates.extend((!aggregates.iter().any(|known| known.equals(node))).then_some(node));
            Visit::Skip
        } else if request.keys.iter().any(|(key, _)| key.equals(node)) {
            Visit::Skip
        } else if [NodeTag::T_Var, NodeTag::T_PlaceHolderVar, NodeTag::T_GroupingFunc]
            .into_iter()
            .any(|tag| node.is(tag))
        {
            Visit::Found
        } else {
            Visit::Children
        }
    };
    match request.outputs.iter().find(|output| output.search(&mut visit)) {
        Some(&output) => Err((Some(output), Refusal::Ungrouped)),
        None => Ok(aggregates),
    }
}

/// The argument of `count(x)`, if it has no other clause.
fn plainly_counted(aggregate: Node) -> Option<Node> {
    let Kind::Aggref(aggregate) = aggregate.kind() else { return None };
    let is_plain = aggregate.aggdistinct.is_null() && aggregate.aggorder.is_null() && aggregate.aggfilter.is_null();
    argument_of(aggregate)
        .ok()?
        .filter(|_| is_plain && types::built_in_function(aggregate.aggfnoid).as_deref() == Some("count"))
}

fn argument_of(aggregate: &pg_sys::Aggref) -> Translated<Option<Node>> {
    match items(aggregate.args).iter().map(|entry| entry.kind()).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [Kind::TargetEntry(entry)] => Ok(Some(Node::of(entry.expr))),
        _ => Err(Refusal::Function),
    }
}

/// What the engine is to compute, and from what.
fn describe(aggregate: Node) -> Translated<(Call, Option<Node>)> {
    let Kind::Aggref(aggregate) = aggregate.kind() else { return Err(Refusal::Construct) };
    let name = types::built_in_function(aggregate.aggfnoid)
        .filter(|_| aggregate.aggkind as u8 == b'n')
        .ok_or(Refusal::Function)?;
    let arg = argument_of(aggregate)?;
    let (input, is_distinct) = (arg.map_or(Ok(Type::Bool), type_of)?, !aggregate.aggdistinct.is_null());
    // Every aggregate here passes over NULLs, so FILTER is a CASE.
    let arg =
        Node::new(aggregate.aggfilter).map(|filter| node::case_when(filter, arg.unwrap_or_else(Node::truth))).or(arg);
    let function = match name.as_str() {
        "count" if is_distinct => Function::CountDistinct,
        "count" => arg.map_or(Function::CountRows, |_| Function::Count),
        "sum" if input == Type::Float4 => return Err(Refusal::RealSum),
        "sum" if input.is_number() => Function::Sum,
        "avg" if input.is_number() => Function::Avg,
        "min" | "bool_and" | "every" => Function::Min,
        "max" | "bool_or" => Function::Max,
        _ => return Err(Refusal::Function),
    };
    if !aggregate.aggorder.is_null() || is_distinct && matches!(function, Function::Sum | Function::Avg) {
        return Err(Refusal::OrderedAggregate);
    }
    if matches!(function, Function::CountDistinct | Function::Min | Function::Max) {
        check_collation(input, aggregate.inputcollid, function == Function::CountDistinct)?;
    }
    // A partial aggregate gives its state, which for the others is its result.
    let has_internal_state =
        function == Function::Avg || function == Function::Sum && matches!(input, Type::Int8 | Type::Numeric(_));
    if aggregate.aggsplit != AggSplit::AGGSPLIT_SIMPLE && has_internal_state {
        return Err(Refusal::PartialState);
    }
    Ok((Call { function, input }, arg))
}
