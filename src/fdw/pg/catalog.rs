//! What the catalogs say of a foreign table.

use pgrx::pg_sys::{self, Oid};

use super::node::{Kind, items};
use super::{text, version};

pub type Pairs = Vec<(String, String)>;

pub struct Description {
    pub owner: Oid,
    pub server_options: Pairs,
    pub options: Pairs,
    /// Those that take a value from the file: not dropped or generated ones.
    pub attributes: Vec<Attribute>,
}

pub struct Attribute {
    pub name: String,
    pub number: i16,
    pub sql_type: (Oid, i32),
    pub options: Pairs,
}

/// A list of options, as the catalogs and the parser hold them.
pub fn pairs(options: *mut pg_sys::List) -> Pairs {
    let pair = |option: super::node::Node| {
        let Kind::DefElem(definition) = option.kind() else { return None };
        // SAFETY: both are C strings.
        unsafe { Some((text::read(definition.defname)?, text::read(pg_sys::defGetString(option.as_ptr()))?)) }
    };
    items(options).into_iter().filter_map(pair).collect()
}

/// Locks the table for reading, if it is not already. Raises an error if it is no foreign table.
pub fn describe(table: Oid) -> Description {
    // SAFETY: the relation is open while its descriptor is read, and the lookups return valid results or raise.
    unsafe {
        let relation = pg_sys::table_open(table, pg_sys::AccessShareLock as i32);
        let (foreign, descriptor) = (&*pg_sys::GetForeignTable(table), (*relation).rd_att);
        let all = (0..(*descriptor).natts as usize).map(|index| version::attribute(descriptor, index));
        let attributes =
            all.filter(|attribute| !attribute.attisdropped && attribute.attgenerated == 0).map(|attribute| Attribute {
                name: text::read(attribute.attname.data.as_ptr()).unwrap_or_default(),
                number: attribute.attnum,
                sql_type: (attribute.atttypid, attribute.atttypmod),
                options: pairs(pg_sys::GetForeignColumnOptions(table, attribute.attnum)),
            });
        let description = Description {
            owner: (*(*relation).rd_rel).relowner,
            server_options: server_options(foreign.serverid),
            options: pairs(foreign.options),
            attributes: attributes.collect(),
        };
        pg_sys::table_close(relation, pg_sys::NoLock as i32);
        description
    }
}

pub fn server_options(server: Oid) -> Pairs {
    // SAFETY: it returns a server or raises.
    pairs(unsafe { (*pg_sys::GetForeignServer(server)).options })
}

/// `None` if there is no such relation.
pub fn relation_name(relation: Oid) -> Option<String> {
    // SAFETY: it returns null or a C string.
    unsafe { text::read(pg_sys::get_rel_name(relation)) }
}

/// Whether a relation is a foreign table that this library reads.
pub fn is_ours(relation: Oid) -> bool {
    // SAFETY: a foreign table has a server, whose wrapper has a handler function or InvalidOid.
    unsafe {
        pg_sys::get_rel_relkind(relation) as u8 == pg_sys::RELKIND_FOREIGN_TABLE && {
            let server = pg_sys::GetForeignServer(pg_sys::GetForeignServerIdByRelId(relation));
            let handler = (*pg_sys::GetForeignDataWrapper((*server).fdwid)).fdwhandler;
            text::read(pg_sys::get_func_name(handler)).is_some_and(|name| name == "csvfdw_handler")
        }
    }
}
