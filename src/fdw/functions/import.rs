//! `IMPORT FOREIGN SCHEMA`: a table for each CSV file in a folder.

use csvfdw_engine::error::{Error, SUCCESS};
use pgrx::pg_sys::{self, ImportForeignSchemaStmt, List, Oid};

use super::statement::Inference;
use crate::pg::{self, Result, catalog, ddl, text};

pub unsafe extern "C-unwind" fn import_schema(import: *mut ImportForeignSchemaStmt, server: Oid) -> *mut List {
    let body = || {
        // SAFETY: PostgreSQL passes a valid statement, and the name is a C string.
        let is_wanted =
            |table: &str| Ok(unsafe { pg_sys::IsImportableForeignTable(text::to_database(table.as_bytes())?, import) });
        // SAFETY: as above.
        let options = catalog::pairs(unsafe { (*import).options });
        statements(server, options, is_wanted)?.iter().try_fold(std::ptr::null_mut(), |list, statement| {
            // SAFETY: the result is to be a list of C strings.
            Ok(unsafe { pg_sys::lappend(list, text::to_database(statement.as_bytes())?.cast()) })
        })
    };
    // SAFETY: PostgreSQL calls this, and the frame has nothing to drop.
    unsafe { pg::guard(body) }
}

fn statements(server: Oid, options: catalog::Pairs, is_wanted: impl Fn(&str) -> Result<bool>) -> Result<Vec<String>> {
    let mut inference = Inference::on_server(server)?;
    let (directories, others): (Vec<_>, _) = options.into_iter().partition(|(name, _)| name == "directory");
    let [(_, directory)] = &directories[..] else {
        let error = Error::new("HV002", "IMPORT FOREIGN SCHEMA needs the option \"directory\", once");
        return Err(error.hint("Add OPTIONS (directory '/path/to/folder').").into());
    };
    inference.options = others;
    let entries = inference.list_folder(directory)?;
    if entries.is_empty() {
        let notice = Error::new(SUCCESS, format!("found no CSV file in \"{directory}\""));
        pg::notice(notice.hint("Only .csv and .tsv files, plain or compressed, are imported."));
    }
    let mut statements = Vec::new();
    for entry in entries {
        if is_wanted(&entry.table)? {
            let (name, preface) = (ddl::identifier(&entry.table)?, format!("table \"{}\": ", entry.table));
            let way_out = |mut error: Error| {
                let advice = format!("To import the other files, add EXCEPT ({name}).");
                error.hint = Some(error.hint.take().map_or(advice.clone(), |hint| format!("{hint} {advice}")));
                error
            };
            let statement = inference.statement(&name, entry.filename()?, &preface);
            statements.push(statement.map_err(|failure| failure.map(way_out))?.sql);
        }
    }
    Ok(statements)
}
