-- Makes the table csv over the files at :path.
\set ECHO queries
SELECT csvfdw_create_table('csv', :'path');
\set ECHO none
\d csv
\set ECHO queries
SELECT * FROM csv LIMIT 5;
