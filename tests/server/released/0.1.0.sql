CREATE FUNCTION csvfdw_handler() RETURNS fdw_handler
    LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION csvfdw_handler() IS 'handler of the csvfdw foreign data wrapper';

CREATE FUNCTION csvfdw_validator(text[], oid) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION csvfdw_validator(text[], oid) IS 'checks the options of csvfdw servers, tables and columns';

CREATE FOREIGN DATA WRAPPER csvfdw HANDLER csvfdw_handler VALIDATOR csvfdw_validator;
COMMENT ON FOREIGN DATA WRAPPER csvfdw IS 'reads CSV files';

CREATE SERVER csvfdw FOREIGN DATA WRAPPER csvfdw;
COMMENT ON SERVER csvfdw IS 'reads CSV files; for default options, create a server of your own';

-- Naming a file takes pg_read_server_files, which is checked on every route.
GRANT USAGE ON FOREIGN SERVER csvfdw TO pg_read_server_files, pg_execute_server_program;

CREATE FUNCTION csvfdw_rejects("table" regclass)
    RETURNS TABLE (filename text, line bigint, column_name text, reason text, record text)
    LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION csvfdw_rejects(regclass) IS 'every fault in the files of a csvfdw table';

CREATE FUNCTION csvfdw_infer(name text, path text, options jsonb DEFAULT '{}') RETURNS text
    LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION csvfdw_infer(text, text, jsonb) IS 'the CREATE FOREIGN TABLE statement for a CSV file or glob';

CREATE FUNCTION csvfdw_create_table(name text, path text, options jsonb DEFAULT '{}') RETURNS regclass
    LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION csvfdw_create_table(text, text, jsonb) IS 'creates a foreign table for a CSV file or glob';
