//! Infers a table, and writes its `CREATE FOREIGN TABLE` statement.

use csvfdw_engine::error::{Error, SUCCESS};
use csvfdw_engine::infer::{self, DescribedColumn, Entry, GivenType, Request};
use csvfdw_engine::options::Pairs;
use pgrx::pg_sys::Oid;

use crate::pg::session::{self, ReservedDescriptors};
use crate::pg::{self, Result, catalog, ddl};
use crate::{options, settings};

/// Only a user who may read files can make one.
pub struct Inference {
    server: Oid,
    pub options: Vec<(String, String)>,
    pub types: Vec<GivenType>,
}

pub struct Statement {
    pub sql: String,
    /// The columns, as SQL, whose types the user gave.
    pub given_columns: Vec<String>,
}

impl Inference {
    pub fn on_server(server: Oid) -> Result<Self> {
        session::require_file_access("infer a table from files")?;
        Ok(Self { server, options: Vec::new(), types: Vec::new() })
    }

    pub fn list_folder(&self, folder: &str) -> Result<Vec<Entry>> {
        Ok(infer::list_folder(folder, ddl::is_reserved, pg::check_for_interrupts)?)
    }

    /// `name` is SQL. Each notice starts with `preface`.
    pub fn statement(&self, name: &str, path: &str, preface: &str) -> Result<Statement> {
        options::check_values(&self.options)?;
        let settings = settings::for_scan();
        let _descriptors = ReservedDescriptors::new(2 * settings.threads);
        let table = infer::infer(&Request {
            path,
            server_options: &catalog::server_options(self.server),
            options: &self.options,
            types: &self.types,
            is_reserved: ddl::is_reserved,
            settings,
        })?;
        for notice in table.notices {
            pg::notice(Error::new(SUCCESS, format!("{preface}{}", notice.message)).hint(notice.hint));
        }
        let column = |column: &DescribedColumn| {
            Ok(format!(
                "    {} {}{}",
                ddl::identifier(&column.name)?,
                column.type_name,
                options_clause(&column.options)?
            ))
        };
        let columns = table.columns.iter().map(column).collect::<Result<Vec<_>>>()?.join(",\n");
        let (server, options) = (ddl::identifier(&ddl::server_name(self.server))?, options_clause(&table.options)?);
        let given = table.columns.iter().filter(|column| column.is_type_given);
        Ok(Statement {
            sql: format!("CREATE FOREIGN TABLE {name} (\n{columns}\n) SERVER {server}{options};"),
            given_columns: given.map(|column| ddl::identifier(&column.name)).collect::<Result<_>>()?,
        })
    }
}

fn options_clause(options: &Pairs) -> Result<String> {
    let option = |(name, value): &(String, String)| Ok(format!("{} {}", ddl::identifier(name)?, ddl::literal(value)?));
    let options = options.iter().map(option).collect::<Result<Vec<_>>>()?;
    Ok(if options.is_empty() { String::new() } else { format!(" OPTIONS ({})", options.join(", ")) })
}
