//! Evaluating expressions with PostgreSQL's executor, and the memory of one row.

use csvfdw_engine::value::{Type, Value};
use pgrx::pg_sys::{self, Datum, Oid};

use super::node::{Kind, Node, list};
use super::slot::Slot;
use super::{Result, catch, types};

/// Memory that is current while one row is worked on, and emptied before the next.
#[derive(Clone, Copy)]
pub struct RowMemory(pg_sys::MemoryContext);

impl RowMemory {
    /// Runs `work` with new memory of this kind, which is gone afterwards.
    pub fn temporary<T>(work: impl FnOnce(Self) -> T) -> T {
        let mut context = pgrx::PgMemoryContexts::new("csvfdw row");
        // SAFETY: `work` does not outlive the context.
        unsafe { context.switch_to(|context| work(Self(context.value()))) }
    }

    /// Runs `work` with this as the current memory.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: it is a live context.
        unsafe { pgrx::PgMemoryContexts::For(self.0).switch_to(|_| work()) }
    }

    /// Frees all that was allocated for the last row.
    pub fn reset(self) {
        // SAFETY: it is a live context.
        unsafe { pg_sys::MemoryContextReset(self.0) };
    }
}

/// Where a plan node evaluates expressions.
#[derive(Clone, Copy)]
pub struct Context(*mut pg_sys::ExprContext);

/// An expression that is ready to run.
pub struct Prepared {
    state: *mut pg_sys::ExprState,
    node: Node,
    sql_type: (Oid, i32),
}

/// Conditions that must all hold.
pub struct Conditions(*mut pg_sys::ExprState);

fn executable(node: Node) -> Node {
    let copy = node.copy();
    // SAFETY: it is an expression, and this copy is ours to change.
    unsafe { pg_sys::fix_opfuncids(copy.as_ptr()) };
    copy
}

impl Prepared {
    /// With no parent plan, it reads columns from whichever slot it is given.
    pub fn new(node: Node) -> Self {
        // SAFETY: it is an expression.
        let state = unsafe { pg_sys::ExecInitExpr(executable(node).as_ptr(), std::ptr::null_mut()) };
        Self { state, node, sql_type: node.sql_type() }
    }
}

impl Conditions {
    pub fn new(nodes: &[Node]) -> Self {
        // SAFETY: they are boolean expressions.
        Self(unsafe { pg_sys::ExecInitQual(list(nodes.iter().copied().map(executable)), std::ptr::null_mut()) })
    }
}

impl Context {
    /// # Safety
    /// `context` must outlive the result.
    pub unsafe fn new(context: *mut pg_sys::ExprContext) -> Self {
        Self(context)
    }

    pub fn row_memory(self) -> RowMemory {
        // SAFETY: the context is alive.
        RowMemory(unsafe { (*self.0).ecxt_per_tuple_memory })
    }

    /// `row` has the columns that the conditions refer to.
    pub fn holds(self, conditions: &Conditions, row: Slot) -> Result<bool> {
        Ok(conditions.0.is_null() || self.datum(conditions.0, row)?.is_some_and(|holds| holds.value() as u8 != 0))
    }

    fn datum(self, state: *mut pg_sys::ExprState, row: Slot) -> Result<Option<Datum>> {
        let mut is_null = false;
        // SAFETY: this is `ExecEvalExprSwitchContext`. The executor checks the slot's column types on first use.
        let datum = unsafe {
            let (evaluate, memory) = ((*state).evalfunc.expect("a prepared expression"), pg_sys::CurrentMemoryContext);
            ((*self.0).ecxt_scantuple, pg_sys::CurrentMemoryContext) = (row.as_ptr(), self.row_memory().0);
            let datum = catch(|| evaluate(state, self.0, &mut is_null));
            pg_sys::CurrentMemoryContext = memory;
            datum?
        };
        Ok((!is_null).then_some(datum))
    }

    /// Whether the query may go on after `expr`, evaluated now, has refused a value.
    pub fn survives_failure_of(self, expr: &Prepared) -> bool {
        // SAFETY: a plan's parameters are all in this array.
        expr.node.fails_cleanly(|id| unsafe { (*(*self.0).ecxt_param_exec_vals.add(id as usize)).execPlan.is_null() })
    }

    /// The expression must be of a type that the engine has.
    pub fn value(self, expr: &Prepared, row: Slot) -> Result<Value> {
        self.result(expr, row).map(Constant::value)
    }

    /// It lasts until the row's memory is reset.
    pub fn result(self, expr: &Prepared, row: Slot) -> Result<Constant> {
        Ok(Constant { datum: self.datum(expr.state, row)?, sql_type: expr.sql_type })
    }
}

/// A datum with its type.
#[derive(Clone, Copy)]
pub struct Constant {
    datum: Option<Datum>,
    sql_type: (Oid, i32),
}

impl Constant {
    /// `None` unless the node is a constant.
    pub fn of(node: Node) -> Option<Self> {
        let Kind::Const(constant) = node.kind() else { return None };
        Some(Self { datum: (!constant.constisnull).then_some(constant.constvalue), sql_type: node.sql_type() })
    }

    pub fn value(self) -> Value {
        // SAFETY: the datum is of this type.
        unsafe { types::to_value(self.datum, engine_type(self.sql_type)) }
    }

    pub fn values(self) -> Option<Vec<Value>> {
        let element = types::element_type(self.sql_type.0);
        // SAFETY: the datum is of this type.
        self.datum.map(|array| unsafe { types::to_values(array, element, engine_type((element, -1))) })
    }
}

fn engine_type(sql_type: (Oid, i32)) -> Type {
    types::fast_type(sql_type).expect("only the engine's types are pushed down")
}
