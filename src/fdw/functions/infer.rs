//! `csvfdw_infer` and `csvfdw_create_table`.

use csvfdw_engine::error::{Error, INVALID_VALUE};
use csvfdw_engine::infer::GivenType;
use csvfdw_engine::options::array_literal;
use pgrx::pg_sys;
use serde_json::Value;

use super::statement::{Inference, Statement};
use crate::pg::ddl::{self, TableName};
use crate::pg::slot::Call;
use crate::pg::{self, Result, text, types};

const SERVER: &str = "csvfdw";

pg::sql_function!(csvfdw_infer, pg_finfo_csvfdw_infer, |call| Ok(text::datum(&statement(call)?.1.sql)));

pg::sql_function!(csvfdw_create_table, pg_finfo_csvfdw_create_table, |call| {
    let (name, statement) = statement(call)?;
    ddl::execute(&statement.sql)?;
    let table = name.created();
    if !statement.given_columns.is_empty() {
        // Counting a column converts its every value, so a given type that does not fit fails here.
        let counts: Vec<_> =
            statement.given_columns.iter().map(|column| format!("pg_catalog.count({column})")).collect();
        // SAFETY: it is the OID of a relation.
        let created = unsafe { ddl::printed(table.into(), pg_sys::REGCLASSOID) };
        ddl::execute(&format!("SELECT {} FROM {created}", counts.join(", ")))?;
    }
    Ok(table.into())
});

fn statement(call: Call) -> Result<(TableName, Statement)> {
    let mut inference = Inference::on_server(ddl::server_named(SERVER))?;
    let declared = [pg_sys::TEXTOID, pg_sys::TEXTOID, pg_sys::JSONBOID];
    // SAFETY: these are the arguments in sql/csvfdw.sql.
    let [name, path, options] = std::array::from_fn(|nth| unsafe { ddl::printed(call.argument(nth), declared[nth]) });
    let name = TableName::parse(&name)?;
    let Ok(Value::Object(options)) = serde_json::from_str(&options) else {
        let error = Error::new(INVALID_VALUE, "options must be a JSON object of names and values");
        return Err(error.hint(r#"For example: '{"delimiter": ";", "types": {"zip": "text"}}'."#).into());
    };
    for (option, value) in options.into_iter().filter(|(_, value)| !value.is_null()) {
        if option == "types" {
            inference.types = given_types(&value)?;
        } else {
            let value =
                option_value(&value).ok_or_else(|| bad_value(&option, "Give a string, number, boolean or list."))?;
            inference.options.push((option, value));
        }
    }
    let statement = inference.statement(&name.as_sql()?, &path, "")?;
    Ok((name, statement))
}

fn option_value(value: &Value) -> Option<String> {
    let scalar = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let Value::Array(items) = value else { return scalar(value) };
    let items: Vec<_> = items.iter().map(scalar).collect::<Option<_>>()?;
    Some(array_literal(&items.iter().map(String::as_str).collect::<Vec<_>>()))
}

fn given_types(value: &Value) -> Result<Vec<GivenType>> {
    let malformed = || bad_value("types", r#"Give each column's type by name, as in {"zip": "text"}."#);
    let given = |(column, name): (&String, &Value)| {
        let (sql_type, name) = ddl::parse_type(name.as_str().ok_or_else(malformed)?)?;
        Ok(GivenType { column: column.clone(), name, base: types::fast_type(types::base_type(sql_type)) })
    };
    value.as_object().ok_or_else(malformed)?.iter().map(given).collect()
}

fn bad_value(option: &str, hint: &str) -> Error {
    Error::new(INVALID_VALUE, format!("invalid value for option \"{option}\"")).hint(hint)
}
