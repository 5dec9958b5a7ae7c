//! Expression trees and lists.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use pgrx::pg_guard;
use pgrx::pg_sys::{self, NodeTag, Oid};

use super::types;

/// A node that PostgreSQL made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node(NonNull<pg_sys::Node>);

macro_rules! kinds {
    ($($kind:ident $tag:ident),*) => {
        pub enum Kind {
            $($kind(&'static pg_sys::$kind),)*
            Other(NodeTag),
        }

        impl Node {
            pub fn kind(self) -> Kind {
                // SAFETY: a node's tag tells its type.
                unsafe {
                    match self.0.as_ref().type_ {
                        $(NodeTag::$tag => Kind::$kind(self.0.cast().as_ref()),)*
                        other => Kind::Other(other),
                    }
                }
            }
        }
    };
}

kinds!(
    Var T_Var, Const T_Const, Param T_Param, OpExpr T_OpExpr, DistinctExpr T_DistinctExpr, NullIfExpr T_NullIfExpr, FuncExpr T_FuncExpr,
    ScalarArrayOpExpr T_ScalarArrayOpExpr, BoolExpr T_BoolExpr, NullTest T_NullTest, BooleanTest T_BooleanTest,
    RelabelType T_RelabelType, CaseExpr T_CaseExpr, CaseWhen T_CaseWhen, CoalesceExpr T_CoalesceExpr, Aggref T_Aggref,
    TargetEntry T_TargetEntry, SortGroupClause T_SortGroupClause, RestrictInfo T_RestrictInfo, DefElem T_DefElem
);

/// Types whose values all start with a node tag. Pointers to them in PostgreSQL's own structures are nodes or null.
pub trait Tagged {}
impl Tagged for pg_sys::Node {}
impl Tagged for pg_sys::Expr {}
impl Tagged for pg_sys::List {}
impl Tagged for pg_sys::Const {}

/// What a visitor wants next.
#[derive(PartialEq)]
pub enum Visit {
    Children,
    Skip,
    Found,
}

impl Node {
    /// `pointer` comes from a field of one of PostgreSQL's structures.
    pub fn new<T: Tagged>(pointer: *mut T) -> Option<Self> {
        NonNull::new(pointer.cast()).map(Self)
    }

    /// For a field that is never null.
    pub fn of<T: Tagged>(pointer: *mut T) -> Self {
        Self::new(pointer).expect("a required node")
    }

    pub fn as_ptr<T>(self) -> *mut T {
        self.0.as_ptr().cast()
    }

    pub fn is(self, tag: NodeTag) -> bool {
        // SAFETY: every node has a tag.
        unsafe { self.0.as_ref().type_ == tag }
    }

    /// Of an expression, with its modifier.
    pub fn sql_type(self) -> (Oid, i32) {
        // SAFETY: these raise an error for a node that is no expression.
        unsafe { (pg_sys::exprType(self.as_ptr()), pg_sys::exprTypmod(self.as_ptr())) }
    }

    pub fn collation(self) -> Oid {
        // SAFETY: as above.
        unsafe { pg_sys::exprCollation(self.as_ptr()) }
    }

    pub fn equals(self, other: Self) -> bool {
        // SAFETY: both are nodes.
        unsafe { pg_sys::equal(self.as_ptr(), other.as_ptr()) }
    }

    pub fn copy(self) -> Self {
        // SAFETY: it is a node.
        Self::of(unsafe { pg_sys::copyObjectImpl(self.as_ptr()) }.cast::<pg_sys::Node>())
    }

    pub fn is_mutable(self) -> bool {
        // SAFETY: it is a node.
        unsafe { pg_sys::contain_mutable_functions(self.as_ptr()) }
    }

    pub fn is_volatile(self) -> bool {
        // SAFETY: it is a node.
        unsafe { pg_sys::contain_volatile_functions(self.as_ptr()) }
    }

    pub fn returns_set(self) -> bool {
        // SAFETY: it is a node.
        unsafe { pg_sys::expression_returns_set(self.as_ptr()) }
    }

    /// Whether evaluating it runs only PostgreSQL's own scalar functions, which hold nothing when they refuse a
    /// value. `is_computed` tells of a parameter of the plan that reading it runs no subquery.
    pub fn fails_cleanly(self, is_computed: impl Fn(i32) -> bool) -> bool {
        use NodeTag::*;
        #[pg_guard]
        unsafe extern "C-unwind" fn is_foreign(function: Oid, _context: *mut c_void) -> bool {
            !types::is_internal_function(function)
        }

        !self.search(|node| {
            let is_clean = match node.kind() {
                Kind::Param(param) => param.paramkind == pg_sys::ParamKind::PARAM_EXTERN || is_computed(param.paramid),
                Kind::Const(_) | Kind::CaseWhen(_) | Kind::Other(T_List | T_CaseTestExpr | T_SQLValueFunction) => true,
                Kind::Other(tag) if ![T_CoerceViaIO, T_ArrayExpr, T_ArrayCoerceExpr, T_MinMaxExpr].contains(&tag) => {
                    false
                }
                _ => {
                    // SAFETY: it is a node.
                    let calls_foreign =
                        unsafe { pg_sys::check_functions_in_node(node.as_ptr(), Some(is_foreign), null_mut()) };
                    types::is_plain_data(node.sql_type().0) && !calls_foreign
                }
            };
            if is_clean { Visit::Children } else { Visit::Found }
        })
    }

    /// Visits this node and those under it until one is found.
    pub fn search(self, mut visit: impl FnMut(Node) -> Visit) -> bool {
        type Visitor<'a> = &'a mut dyn FnMut(Node) -> Visit;

        #[pg_guard]
        unsafe extern "C-unwind" fn step(node: *mut pg_sys::Node, visitor: *mut c_void) -> bool {
            // SAFETY: `visitor` is the one below, which outlives the walk.
            unsafe {
                match Node::new(node).map_or(Visit::Skip, &mut *visitor.cast::<Visitor>()) {
                    Visit::Children => pg_sys::expression_tree_walker(node, Some(step), visitor),
                    other => other == Visit::Found,
                }
            }
        }

        let first = visit(self);
        let mut visitor: Visitor = &mut visit;
        // SAFETY: it is a node, and `step` is handed the visitor that it expects.
        let mut under =
            || unsafe { pg_sys::expression_tree_walker(self.as_ptr(), Some(step), (&raw mut visitor).cast()) };
        first == Visit::Found || first == Visit::Children && under()
    }

    pub fn contains(self, tags: &[NodeTag]) -> bool {
        self.search(|node| if tags.iter().any(|&tag| node.is(tag)) { Visit::Found } else { Visit::Children })
    }

    /// Whether it holds anything that means something only at its own place in a finished plan.
    pub fn is_tied_to_plan(self) -> bool {
        use NodeTag::*;
        self.contains(&[
            T_SubPlan,
            T_AlternativeSubPlan,
            T_SubLink,
            T_PlaceHolderVar,
            T_GroupingFunc,
            T_WindowFunc,
            T_CurrentOfExpr,
        ])
    }

    /// Whether it holds a value from another part of the plan, which a rescan may find changed.
    pub fn varies_between_scans(self) -> bool {
        self.search(|node| match node.kind() {
            Kind::Param(param) if param.paramkind == pg_sys::ParamKind::PARAM_EXEC => Visit::Found,
            _ => Visit::Children,
        })
    }

    pub fn vars(self) -> Vec<&'static pg_sys::Var> {
        let mut vars = Vec::new();
        self.search(|node| {
            vars.extend(if let Kind::Var(var) = node.kind() { Some(var) } else { None });
            Visit::Children
        });
        vars
    }

    pub fn null_of_type(like: Node) -> Self {
        let (ty, modifier) = like.sql_type();
        // SAFETY: the type is an expression's.
        Self::of(unsafe { pg_sys::makeNullConst(ty, modifier, like.collation()) })
    }

    pub fn truth() -> Self {
        // SAFETY: it only allocates.
        Self::of(unsafe { pg_sys::makeBoolConst(true, false) })
    }

    /// A `bytea` constant, which a plan can be copied with.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let datum = pgrx::rust_byte_slice_to_bytea(bytes).into_pg().into();
        // SAFETY: the datum is a bytea in the current memory context.
        Self::of(unsafe { pg_sys::makeConst(pg_sys::BYTEAOID, -1, pg_sys::InvalidOid, -1, datum, false, false) })
    }

    pub fn to_bytes(self) -> Option<&'static [u8]> {
        let Kind::Const(constant) = self.kind() else { return None };
        let is_bytea = constant.consttype == pg_sys::BYTEAOID && !constant.constisnull;
        // SAFETY: it is a bytea.
        is_bytea.then(|| unsafe { types::bytes_of(constant.constvalue) })
    }
}

/// The nodes of a list that is a field of one of PostgreSQL's structures.
pub fn items(list: *mut pg_sys::List) -> Vec<Node> {
    // SAFETY: an empty list is null, and any other has this many cells, which hold pointers if its tag says so.
    unsafe {
        let Some(list) = list.as_ref().filter(|list| list.type_ == NodeTag::T_List) else { return Vec::new() };
        let cells = std::slice::from_raw_parts(list.elements, list.length as usize);
        cells.iter().map(|cell| Node::of(cell.ptr_value.cast::<pg_sys::Node>())).collect()
    }
}

/// A list in the current memory context.
pub fn list(nodes: impl IntoIterator<Item = Node>) -> *mut pg_sys::List {
    // SAFETY: the list is null or `lappend`'s last result.
    nodes.into_iter().fold(null_mut(), |list, node| unsafe { pg_sys::lappend(list, node.as_ptr()) })
}

/// A boolean that is NULL just where `value` is.
pub fn true_unless_null(value: Node) -> Node {
    // SAFETY: the test starts zeroed, and so takes even a composite value as a whole.
    let mut test = unsafe { pgrx::PgBox::<pg_sys::NullTest>::alloc_node(NodeTag::T_NullTest) };
    (test.arg, test.nulltesttype, test.location) = (value.as_ptr(), pg_sys::NullTestType::IS_NOT_NULL, -1);
    case_when(Node::of(test.into_pg().cast::<pg_sys::Node>()), Node::truth())
}

/// `CASE WHEN condition THEN result END`.
pub fn case_when(condition: Node, result: Node) -> Node {
    // SAFETY: both nodes start zeroed, and every field that must not be zero is set.
    let (mut arm, mut case) = unsafe {
        (
            pgrx::PgBox::<pg_sys::CaseWhen>::alloc_node(NodeTag::T_CaseWhen),
            pgrx::PgBox::<pg_sys::CaseExpr>::alloc_node(NodeTag::T_CaseExpr),
        )
    };
    (arm.expr, arm.result, arm.location) = (condition.as_ptr(), result.as_ptr(), -1);
    (case.casetype, case.casecollid, case.location) = (result.sql_type().0, result.collation(), -1);
    case.args = list([Node::of(arm.into_pg().cast::<pg_sys::Node>())]);
    case.defresult = Node::null_of_type(result).as_ptr();
    Node::of(case.into_pg().cast::<pg_sys::Node>())
}
