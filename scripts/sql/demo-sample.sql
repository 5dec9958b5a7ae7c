-- Prints the demo's sample: three million made-up sales, in order of date.
COPY (
  SELECT id,
         date '2022-01-01' + id / 2740 AS day,
         (ARRAY['Boston', 'Cairo', 'Lagos', 'Lima', 'Osaka', 'Oslo'])[1 + abs(hashint4(id) % 6)] AS city,
         (ARRAY['Desk lamp', 'Chair, folding', '24" monitor', 'Café table', 'Bookshelf'])
           [1 + abs(hashint4(-id) % 5)] AS product,
         1 + abs(hashint4(id * 3) % 9) AS quantity,
         abs(hashint4(id * 7) % 100000) * 0.01 AS amount
  FROM (SELECT generate_series(1, 3000000) AS id) AS ids
) TO STDOUT (FORMAT csv, HEADER);
