//! What the planner tells the executor: plain data, with no pointer, fact of a file or setting in it.

use csvfdw_engine::run::Query;
use pgrx::pg_sys;
use serde::{Deserialize, Serialize};

use crate::pg::node::{Node, items, list};
use crate::pushdown::{Refusal, Role};

/// One of a plan's expressions, by number.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NodeId(usize);

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub table: u32,
    /// The table's place in the range table when the expressions were planned.
    pub planned_as: u32,
    pub query: Query,
    pub roles: Vec<Role>,
    /// The pushed conditions in PostgreSQL's order, for undecided rows.
    pub filter: Vec<NodeId>,
    /// Conditions that the scan tries, but that PostgreSQL has the last word on.
    pub rechecked: Vec<NodeId>,
    /// Conditions that a file passes or fails as a whole.
    pub file_filter: Vec<NodeId>,
    pub grouping: Option<Grouping>,
    pub sort_keys: Vec<NodeId>,
    /// What was not pushed down, and why.
    pub refusals: Vec<(Subject, Refusal)>,
    /// Expressions that read the table's columns. They are not among `fdw_exprs`, where the planner would point
    /// their columns at the scan's output.
    #[serde(skip)]
    nodes: Vec<Node>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Grouping {
    pub keys: Vec<NodeId>,
    pub aggregates: Vec<NodeId>,
    /// What each aggregate takes from a row, with its FILTER applied.
    pub args: Vec<Option<NodeId>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Subject {
    Expression(NodeId),
    Clause(String),
}

impl Plan {
    pub fn new(table: pg_sys::Oid, planned_as: u32, query: Query) -> Self {
        let (roles, filter, file_filter, grouping, sort_keys, refusals, nodes) = Default::default();
        Self {
            table: table.to_u32(),
            planned_as,
            query,
            roles,
            filter,
            rechecked: Vec::new(),
            file_filter,
            grouping,
            sort_keys,
            refusals,
            nodes,
        }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node.copy());
        NodeId(self.nodes.len() - 1)
    }

    pub fn add_all(&mut self, nodes: impl IntoIterator<Item = Node>) -> Vec<NodeId> {
        nodes.into_iter().map(|node| self.add(node)).collect()
    }

    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.0]
    }

    pub fn nodes(&self, ids: &[NodeId]) -> Vec<Node> {
        ids.iter().map(|&id| self.node(id)).collect()
    }

    /// Records a refusal of `node`, or of `clause` if there is no node that EXPLAIN can show.
    pub fn refuse(&mut self, clause: &str, node: Option<Node>, reason: Refusal) {
        let subject = match node.filter(|node| !node.is_tied_to_plan()) {
            Some(node) => Subject::Expression(self.add(node)),
            None => Subject::Clause(clause.to_owned()),
        };
        self.refusals.push((subject, reason));
    }

    /// As a plan's `fdw_private`.
    pub fn to_list(&self) -> *mut pg_sys::List {
        let data = Node::from_bytes(&postcard::to_stdvec(self).expect("a plan is plain data"));
        list(std::iter::once(data).chain(self.nodes.iter().copied()))
    }

    pub fn from_list(private: *mut pg_sys::List) -> Self {
        let mut nodes = items(private);
        let data = nodes.remove(0).to_bytes().expect("a plan starts with its data");
        Self { nodes, ..postcard::from_bytes(data).expect("this library wrote the plan") }
    }
}
