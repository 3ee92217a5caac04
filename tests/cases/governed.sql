-- Queries that once went wrong under masks and filters.
-- rule: mask = { "users.born" = "year", "users.email" = "email" }

-- expect: rows [[2]]
SELECT count(*) FROM users GROUP BY email HAVING email = '***@example.com'
SELECT count(*) FROM (SELECT email FROM users) d GROUP BY d.email HAVING d.email = '***@example.com'
-- expect: rows [[1]]
SELECT count(*) FROM users u GROUP BY u.born HAVING u.born > 1990

-- rule: filter.a = "id > 0"
-- expect: answer
SELECT x FROM a GROUP BY x, y HAVING x NOT IN (SELECT id FROM b WHERE y > 1)

-- rule: filter.orders = "id > 0"
-- rule: filter."event*" = "id > 0"
-- on: mysql mariadb
SELECT year(created_at), month(created_at), sum(amount) FROM orders GROUP BY year(created_at), month(created_at) WITH ROLLUP
SELECT (upper(status)) AS s, count(*) FROM orders GROUP BY upper(status) WITH ROLLUP
SELECT upper(status), count(*) FROM (SELECT * FROM orders) o GROUP BY (upper(status)), (id + 1) WITH ROLLUP
-- on: mariadb
SELECT day(created_at), count(*) FROM orders GROUP BY dayofmonth(created_at) WITH ROLLUP
SELECT (year(created_at)) + 1, count(*) FROM orders GROUP BY year(created_at) + 1 WITH ROLLUP
SELECT upper(status), count(*) FROM orders GROUP BY upper(status) DESC WITH ROLLUP

-- on: postgres
-- Grouping by the primary key.
SELECT id, status, note, sum(amount) FROM orders GROUP BY id, ROLLUP (status)
SELECT id, status, grouping(status), (SELECT status), note FROM orders GROUP BY id, CUBE (2, tenant_id)
SELECT id, upper(status), status FROM orders GROUP BY id, ROLLUP (upper(status))
SELECT id, note, status FROM orders GROUP BY GROUPING SETS ((id), (id, status))
SELECT id, percentile_cont(amount / 1000) WITHIN GROUP (ORDER BY tenant_id) FROM orders GROUP BY id
SELECT id, body, tags, grid, mood, home, during, handle, extra, place, doc, docs, e FROM events e GROUP BY id
SELECT id, (SELECT max(e.doc::text)), (SELECT max(a.id || e.doc::text) FROM a) FROM events e GROUP BY id
SELECT id, doc ->> 'k', count(*) FROM events GROUP BY id, ROLLUP (doc ->> 'k')
SELECT id, doc ->> 'k', doc FROM events GROUP BY id, 2

-- A whole row keeps its type.
SELECT user_id, (array_agg(o ORDER BY created_at DESC))[1].amount FROM orders o GROUP BY user_id
SELECT (lag(o) OVER (ORDER BY id)).status, (jsonb_populate_record(o, '{"note":"z"}')).note, pg_typeof(o) FROM orders o
SELECT x.id FROM unnest((SELECT array_agg(o ORDER BY id) FROM orders o)) x
SELECT u.id, to_json(o), (coalesce(o, NULL)).id FROM users u LEFT JOIN orders o ON o.id = u.id + 4 AND length(o.status) > 0
SELECT id FROM jsonb_populate_recordset(NULL::orders, '[{"id":3}]')

-- A string that fits one integer type need not fit the one that it is joined to.
SELECT b.id FROM big b LEFT JOIN orders o ON o.id = b.id AND length(o.status) > 0 WHERE b.id IN ('1', '9999999999')

-- expect: unsupported repeatable
SELECT id FROM orders TABLESAMPLE BERNOULLI (50) REPEATABLE (1)

-- rule: hide = ["orders.note"]
-- expect: unsupported field column first
SELECT (array_agg(o))[1].amount FROM orders o
-- expect: function_not_allowed type
SELECT NULL::orders
SELECT ((NULL::shipment).sent).*
SELECT to_json(jsonb_populate_record(NULL::key_row, '{}'))
