-- The sample at :path as the table sales, and as demo.sales through file_fdw for comparison.
\echo
\set ECHO queries
CREATE FOREIGN TABLE sales (id int, day date, city text, product text, quantity int, amount numeric)
  SERVER csvfdw OPTIONS (filename :'path');
\set ECHO none
\echo

CREATE SCHEMA demo;
CREATE EXTENSION file_fdw;
CREATE SERVER file_fdw FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE demo.sales (id int, day date, city text, product text, quantity int, amount numeric)
  SERVER file_fdw OPTIONS (filename :'path', format 'csv', header 'true');

-- Summaries are off, so that the time is that of a first scan.
CREATE FUNCTION demo.run(query text, schema text, OUT answer text[], OUT ms numeric)
LANGUAGE plpgsql SET csvfdw.enable_summaries = off SET search_path = public AS $$
DECLARE
  start timestamptz := clock_timestamp();
BEGIN
  PERFORM set_config('search_path', schema, true);
  EXECUTE format('SELECT array_agg(q::text) FROM (%s) AS q', query) INTO answer;
  ms := 1000 * extract(epoch FROM clock_timestamp() - start);
END $$;

CREATE FUNCTION demo.race(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  ours record := demo.run(query, 'public');
  theirs record := demo.run(query, 'demo');
BEGIN
  IF ours.answer IS DISTINCT FROM theirs.answer THEN
    RAISE 'csvfdw answers %, and file_fdw %', ours.answer, theirs.answer;
  END IF;
  RETURN format('csvfdw %s ms, file_fdw %s ms: the same answer, %s times as fast',
                round(ours.ms, 1), round(theirs.ms, 1), round(theirs.ms / ours.ms, 1));
END $$;
