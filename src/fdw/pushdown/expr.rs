//! The structure of expressions: columns, constants, logic and conditionals.

use csvfdw_engine::expr::Expr;
use csvfdw_engine::value::Type;
use pgrx::pg_sys::{self, BoolExprType, BoolTestType, NodeTag, NullTestType};

use super::{Refusal, Role};
use crate::pg::node::{Kind, Node, items};
use crate::pg::types;
use crate::table::ForeignTable;

/// Bounds on one expression, which keep the evaluator's stack and memory small.
const DEEPEST: usize = 64;
const MOST_NODES: usize = 10_000;

pub type Translated<T = Expr> = Result<T, Refusal>;

#[derive(Clone)]
pub struct Translator<'a> {
    pub table: &'a ForeignTable,
    relation: u32,
    /// The relation whose current row a nested loop passes in.
    pub outer_relation: Option<u32>,
    /// What PostgreSQL evaluates once for each scan.
    pub arguments: Vec<(Node, Role)>,
    /// The `x` of the `CASE x WHEN` whose condition is being translated.
    case_subject: Option<Node>,
    /// Whether SQL promises to evaluate what is being translated only for the rows that need it.
    is_conditional: bool,
    depth: usize,
    nodes: usize,
}

pub fn type_of(node: Node) -> Translated<Type> {
    types::fast_type(node.sql_type()).ok_or(Refusal::Type)
}

impl<'a> Translator<'a> {
    pub fn new(table: &'a ForeignTable, relation: u32, arguments: Vec<(Node, Role)>) -> Self {
        Self {
            table,
            relation,
            outer_relation: None,
            arguments,
            case_subject: None,
            is_conditional: false,
            depth: 0,
            nodes: 0,
        }
    }

    /// Translates a whole expression. A refused one leaves no arguments behind.
    pub fn translate(&mut self, node: Node) -> Translated {
        if node.is_volatile() {
            return Err(Refusal::Volatile);
        }
        if node.is_tied_to_plan() {
            return Err(Refusal::Subquery);
        }
        if node.returns_set() {
            return Err(Refusal::Construct);
        }
        self.nodes = 0;
        self.expr(node)
    }

    /// The engine's number for a column of this table.
    pub fn column(&self, var: &pg_sys::Var) -> Option<usize> {
        self.table.column_of(var.varattno).filter(|_| var.varno as u32 == self.relation && var.varlevelsup == 0)
    }

    pub(super) fn expr(&mut self, node: Node) -> Translated {
        let (ty, known_arguments) = (type_of(node)?, self.arguments.len());
        self.nodes += 1;
        if self.depth >= DEEPEST || self.nodes > MOST_NODES {
            return Err(Refusal::TooLarge);
        }
        self.depth += 1;
        // The engine raises nothing for rows that never reach an expression, so it is asked first.
        let translated = self.structure(node, ty);
        self.depth -= 1;
        translated.or_else(|refusal| {
            self.arguments.truncate(known_arguments);
            match self.argument(node, Role::Value) {
                Ok(number) => Ok(Expr::Argument(number, ty)),
                Err(Refusal::VaryingOperand) => Err(refusal),
                Err(own) => Err(own),
            }
        })
    }

    /// Has PostgreSQL evaluate `node`, if it is the same for every row.
    pub fn argument(&mut self, node: Node, role: Role) -> Translated<usize> {
        let reads_subject = self.case_subject.is_some() && node.contains(&[NodeTag::T_CaseTestExpr]);
        let reads_row = node.vars().iter().any(|var| Some(var.varno as u32) != self.outer_relation);
        if reads_subject || reads_row || node.contains(&[NodeTag::T_Aggref]) {
            return Err(Refusal::VaryingOperand);
        }
        // Arguments are evaluated before any row is read, and only a clean failure can be put off.
        if self.is_conditional && !node.fails_cleanly(|_| false) {
            return Err(Refusal::Conditional);
        }
        self.arguments.push((node, role));
        Ok(self.arguments.len() - 1)
    }

    /// Translates a branch of CASE or COALESCE, which every row reaches if it `is_first`.
    fn branch(&mut self, node: Node, is_first: bool) -> Translated {
        let outer = self.is_conditional;
        self.is_conditional |= !is_first;
        let translated = self.expr(node);
        self.is_conditional = outer;
        translated
    }

    fn boxed(&mut self, node: *mut pg_sys::Expr) -> Translated<Box<Expr>> {
        self.expr(Node::of(node)).map(Box::new)
    }

    fn all(&mut self, list: *mut pg_sys::List) -> Translated<Vec<Expr>> {
        items(list).into_iter().map(|node| self.expr(node)).collect()
    }

    fn structure(&mut self, node: Node, ty: Type) -> Translated {
        let negated_if = |negate: bool, test: Expr| if negate { Expr::Not(Box::new(test)) } else { test };
        Ok(match node.kind() {
            Kind::Var(var) => Expr::Column(self.column(var).ok_or(Refusal::NotAColumn)?),
            Kind::RelabelType(relabel) => self.expr(Node::of(relabel.arg))?,
            Kind::OpExpr(call) => self.operator(call, ty)?,
            Kind::FuncExpr(call) => self.function(call, ty)?,
            Kind::ScalarArrayOpExpr(call) => self.membership(call)?,
            Kind::DistinctExpr(call) => Expr::IsDistinct(self.equality(call)?),
            Kind::NullIfExpr(call) => {
                let equal = Expr::Compare(csvfdw_engine::expr::Comparison::Equal, self.equality(call)?);
                let differs = Expr::Not(Box::new(Expr::Is(true, Box::new(equal))));
                Expr::Case { arms: vec![[differs, self.expr(items(call.args)[0])?]], otherwise: None }
            }
            Kind::BoolExpr(logic) => match logic.boolop {
                BoolExprType::AND_EXPR => Expr::And(self.all(logic.args)?),
                BoolExprType::OR_EXPR => Expr::Or(self.all(logic.args)?),
                _ => negated_if(true, self.expr(items(logic.args)[0])?),
            },
            Kind::NullTest(test) => {
                negated_if(test.nulltesttype == NullTestType::IS_NOT_NULL, Expr::IsNull(self.boxed(test.arg)?))
            }
            Kind::BooleanTest(test) => {
                use BoolTestType::*;
                let (kind, value) = (test.booltesttype, self.boxed(test.arg)?);
                let plain = match kind {
                    IS_UNKNOWN | IS_NOT_UNKNOWN => Expr::IsNull(value),
                    _ => Expr::Is(matches!(kind, IS_TRUE | IS_NOT_TRUE), value),
                };
                negated_if(matches!(kind, IS_NOT_TRUE | IS_NOT_FALSE | IS_NOT_UNKNOWN), plain)
            }
            Kind::CoalesceExpr(coalesce) => {
                let arms = items(coalesce.args).into_iter().enumerate();
                Expr::Coalesce(arms.map(|(nth, arm)| self.branch(arm, nth == 0)).collect::<Translated<_>>()?)
            }
            Kind::CaseExpr(case) => self.case(case)?,
            Kind::Other(NodeTag::T_CaseTestExpr) => {
                let subject = self.case_subject.take().ok_or(Refusal::Construct)?;
                let translated = self.expr(subject);
                self.case_subject = Some(subject);
                translated?
            }
            _ => return Err(Refusal::Construct),
        })
    }

    fn case(&mut self, case: &pg_sys::CaseExpr) -> Translated {
        let arm = |(nth, node): (usize, Node)| {
            let Kind::CaseWhen(arm) = node.kind() else { return Err(Refusal::Construct) };
            let outer_subject = std::mem::replace(&mut self.case_subject, Node::new(case.arg));
            let condition = self.branch(Node::of(arm.expr), nth == 0);
            self.case_subject = outer_subject;
            Ok([condition?, self.branch(Node::of(arm.result), false)?])
        };
        let arms = items(case.args).into_iter().enumerate().map(arm).collect::<Translated<_>>()?;
        Ok(Expr::Case { arms, otherwise: Some(Box::new(self.branch(Node::of(case.defresult), false)?)) })
    }
}
