-- From PostgreSQL's manual: syntax. postgres_functions.sql has its functions and operators.
-- on: postgres

-- Names
SELECT "Mixed Case", "a.b", "order", "user", U&"gr\00F6\00DFe" FROM words
SELECT {database}.public.a.id, public.a.x FROM {database}.public.a
SELECT public.a.id, billing.a.elsewhere FROM public.a, billing.a
SELECT billing.invoices.*, invoices.total FROM billing.invoices
WITH a AS (SELECT 99 AS id) SELECT p.id, a.id FROM public.a p, a
SELECT * FROM a AS t (p, q)
SELECT x, id FROM a t (x, id)
SELECT * FROM (a JOIN b USING (id)) AS j (p, q)
SELECT j.id, j.* FROM a JOIN b USING (id) AS j
SELECT 1 AS select, 2 AS from, 3 table, 4 desc, 5 AS and
SELECT * FROM ONLY animals
SELECT * FROM ONLY (animals) t
SELECT * FROM animals *
TABLE ONLY animals
SELECT FROM a
SELECT
SELECT * FROM no_columns
SELECT 1 AS n WHERE EXISTS (SELECT FROM a WHERE x = 10)

-- Labels
SELECT 1, 'a', TRUE, NULL, 1 + 1, -1, (1), 1::int, '1'::text::int, id::text, (id + 1)::bigint, cast(1 AS double precision) FROM a
SELECT CASE WHEN TRUE THEN 1 END, CASE WHEN TRUE THEN 1 ELSE id END, coalesce(1), nullif(1, 2), greatest(1), ARRAY[1], ROW(1), (1, 2) FROM a
SELECT (SELECT max(id) FROM a), (SELECT 1 AS one), EXISTS (SELECT 1), ARRAY(SELECT 1), (SELECT 1)::text, (VALUES (1))
SELECT tags[1], (home).street, (body)['kind'], handle COLLATE "C", at AT TIME ZONE 'UTC', tags[1]::varchar(3) FROM events
SELECT trim(' a'), trim(LEADING FROM ' a'), trim(TRAILING 'a' FROM 'ba'), extract(day FROM DATE '2025-01-02'), overlay('abc' PLACING 'x' FROM 2)
SELECT DATE '2025-01-01', INTERVAL '1 day', TIMESTAMP WITH TIME ZONE '2025-01-01 00:00+02', int '1', numeric(3, 1) '1.25', bool 't'
SELECT current_user, session_user, user, current_role, current_catalog, current_schema, current_schema(), current_database()
SELECT 'a'::char, 'a'::character varying, '1'::smallint, '1'::real, '1'::float(10), '1'::dec, 't'::boolean, '{1}'::int[], '1'::bit varying

-- Whole rows and composite values
SELECT a FROM a
SELECT t, t::text, (t).x, (t.*).y, ROW(t.*, 1), t IS NULL, t.* IS NOT NULL FROM a t
SELECT (t).* FROM a t
SELECT to_json(t), json_agg(t) OVER (ORDER BY id) FROM (SELECT id, x AS "Big X" FROM a) t
SELECT a.id, to_jsonb(b), b IS NULL, b FROM a LEFT JOIN b USING (id)
SELECT count(b), count(b.*), count(DISTINCT b) FROM a LEFT JOIN b ON a.x = b.x
SELECT jsonb_agg(to_jsonb(c) - 'id' ORDER BY c) FROM c
SELECT x FROM a x
SELECT t FROM c t GROUP BY t ORDER BY t DESC
SELECT (array_agg(a ORDER BY id DESC))[1].x FROM a
SELECT (d.whole).only_a FROM (SELECT a AS whole FROM a) d
SELECT (home).*, (e.home).number + 1 FROM events e
SELECT ROW('High', 1)::address, ('(Low,2)'::address).street, (ROW(1, 2)).f2
SELECT (jsonb_each(body)).*, (jsonb_each_text(body)).key FROM events
SELECT * FROM unnest(ARRAY[ROW('High', 1)::address])
SELECT h.street FROM events, unnest(ARRAY[home]) h
SELECT h.* FROM events, unnest(array_prepend(NULL, ARRAY[home])) WITH ORDINALITY h
SELECT h.* FROM events, unnest('{}' || ARRAY[home]) h
SELECT h.*, (CASE WHEN id > 1 THEN home END).street FROM events, unnest(CASE WHEN id > 0 THEN ARRAY[home] END) WITH ORDINALITY h
SELECT v.* FROM a, LATERAL (VALUES (a.*, 1)) v

-- Literals and casts
SELECT E'\x41\101\u0041\U00000041\\\'', U&'d\0061t\+000061', U&'d!0061t' UESCAPE '!', $a$ $b$ ' \ $a$, B'101' || X'F'
SELECT -1::text::int, - 2147483648, (-1)::text, 1.5::int::text, '1'::int + 1, -'1'::int
SELECT '1 day 2 hours'::interval hour, INTERVAL '1-2' YEAR TO MONTH, INTERVAL '1.234' SECOND(1), INTERVAL(1) '1.25 seconds', INTERVAL '2' DAY * 2
SELECT '2025-01-01 10:00:00.789'::timestamp(1) without time zone, '10:00+02'::time with time zone, '10:00:00.55'::time(1), TIMESTAMPTZ '2025-01-01'
SELECT 'abcdef'::varchar(3), 'abcdef'::char(2), 'abc'::"char", 'abc'::bpchar, 'abc'::name, 'abc'::national character(2), 1234.5::numeric(3, -1), 5::bit(4)
SELECT '{{1}}'::integer[][], '{1}'::int ARRAY, '{1}'::int[3], '{a}'::pg_catalog.text[], ARRAY[]::text[], '{1}'::_int4
SELECT 'glad'::mood, mood 'sad', 'fine'::public.mood > mood, 3::positive, '{sad}'::mood[], enum_range(NULL::mood) FROM events
SELECT text(1), int4('2'), float8(1), date(created_at), "numeric"(1) FROM orders
SELECT '10.0.0.0/8'::cidr, '\x00ff'::bytea, '12.5'::money, 'NaN'::float8, '-Infinity'::numeric, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
SELECT name FROM products ORDER BY name COLLATE "C" DESC, name COLLATE pg_catalog."default"

-- Conditions
SELECT id FROM a WHERE y BETWEEN SYMMETRIC 3 AND 2 OR y NOT BETWEEN ASYMMETRIC 0 AND 9
SELECT name FROM users WHERE name SIMILAR TO '(A|E)%' AND name NOT SIMILAR TO '%#%' ESCAPE '#' AND name NOT ILIKE 'x%'
SELECT name FROM users WHERE name LIKE ANY (ARRAY['A%', 'B%']) AND name NOT ILIKE ALL ('{x%}') AND name ~ ANY (SELECT 'a')
SELECT id FROM events WHERE 'a' = ANY (tags) AND id <> ALL ('{7,8}'::int[]) AND id = ANY ((SELECT ARRAY[1])::int[])
SELECT (DATE '2025-01-01', DATE '2025-02-01') OVERLAPS (DATE '2025-01-15', INTERVAL '1 day')
SELECT 'é' IS NORMALIZED, 'é' IS NOT NFD NORMALIZED, normalize('é', NFD), '<a/>'::xml IS DOCUMENT
SELECT '{}' IS JSON, '[1]' IS NOT JSON OBJECT, '1' IS JSON SCALAR, '{"a":1,"a":2}' IS JSON WITH UNIQUE KEYS
SELECT 1 OPERATOR(pg_catalog.+) 2 * 3, OPERATOR(pg_catalog.-) 1, 'a' OPERATOR(pg_catalog.~) 'a'
SELECT at AT TIME ZONE 'Europe/Paris' + INTERVAL '1 hour', at AT LOCAL, at AT TIME ZONE INTERVAL '2 hours' FROM events

-- Grouping, windows, ordering and limits
SELECT tenant_id, status, sum(amount), grouping(tenant_id, status) FROM orders GROUP BY ROLLUP (tenant_id, status)
SELECT tenant_id, status, user_id, count(*) FROM orders GROUP BY CUBE ((tenant_id, status), user_id)
SELECT x, y, count(*) FROM a GROUP BY DISTINCT ROLLUP (x), ROLLUP (x, y)
SELECT x, y, count(*) FROM a GROUP BY ALL x, GROUPING SETS (y, ROLLUP (y), ())
SELECT x + 1 AS n, y, count(*) FROM a GROUP BY ROLLUP (n, 2)
SELECT x, y FROM a GROUP BY (x, y)
SELECT count(*) FROM a GROUP BY ()
SELECT mode() WITHIN GROUP (ORDER BY x), percentile_disc(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY y DESC), rank(15) WITHIN GROUP (ORDER BY x) FROM a
SELECT array_agg(DISTINCT x ORDER BY x DESC NULLS LAST) FILTER (WHERE id > 1) FROM a
SELECT id, count(*) OVER (ORDER BY created_at RANGE BETWEEN INTERVAL '30 days' PRECEDING AND '1 day' FOLLOWING) FROM orders
SELECT id, sum(id) OVER (ORDER BY id ROWS (SELECT 1) PRECEDING) FROM a
SELECT DISTINCT ON (1) x AS n, id FROM a ORDER BY n, id DESC
SELECT DISTINCT ON (n, y > 1) x + 1 AS n FROM a
SELECT id FROM a ORDER BY id USING >
SELECT id FROM a ORDER BY id OFFSET 1 LIMIT 2
SELECT id FROM a ORDER BY id LIMIT NULL OFFSET NULL
SELECT id FROM a ORDER BY id LIMIT 1.5
SELECT id FROM a ORDER BY id FETCH FIRST (1 + 1) ROWS ONLY
SELECT id FROM a ORDER BY id FETCH FIRST 2 ROWS ONLY OFFSET 1
SELECT (SELECT array_agg(id) FROM (SELECT id FROM b ORDER BY id LIMIT a.y) t) FROM a
(SELECT id FROM a ORDER BY id) LIMIT 2
(SELECT id FROM a ORDER BY id LIMIT 2) OFFSET 1
VALUES (2), (1), (3) ORDER BY column1 DESC LIMIT 2
SELECT NULL AS n UNION SELECT 1
SELECT '1' UNION ALL SELECT 2

-- FROM
SELECT id / 2 FROM users LEFT JOIN products AS p (n, label, kind, id) USING (id)
SELECT id / 2 FROM products AS p (n, label, kind, id) RIGHT JOIN users USING (id)
SELECT pg_typeof(min(id)) FROM users JOIN products AS p (n, label, kind, id) USING (id)
SELECT * FROM generate_series(1, 2)
SELECT generate_series, generate_series.generate_series FROM generate_series(1, 2)
SELECT g, g.g, g.* FROM generate_series(1, 2) g
SELECT g, n FROM pg_catalog.generate_series(1, 2) AS g (n)
SELECT * FROM unnest(ARRAY[5, 6]) WITH ORDINALITY
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a']) AS t (n, word)
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a'])
SELECT * FROM unnest(to_tsvector('simple', 'two words'))
SELECT * FROM ROWS FROM (generate_series(1, 3), jsonb_each('{"a":1}')) WITH ORDINALITY t
SELECT * FROM ROWS FROM (json_to_recordset('[{"a":1}]') AS (a int), generate_series(1, 2)) AS t (p, q)
SELECT * FROM jsonb_to_record('{"a":1,"b":[2]}') AS t (a int, b int[], "C" varchar(3))
SELECT * FROM json_to_recordset('[{"a":1}]') AS (a numeric(3, 1))
SELECT * FROM jsonb_populate_record(NULL::address, '{"street":"High"}')
SELECT e.id, tag, tag.value, tag ->> 0 FROM events e, jsonb_array_elements(e.body -> 'tags') tag
SELECT id, t FROM events LEFT JOIN LATERAL unnest(tags) t ON TRUE
SELECT kv, kv.key FROM events, jsonb_each_text(body) kv
SELECT * FROM upper('a'), abs(-1) AS n, coalesce(NULL, 2)
SELECT generate_series(1, y), unnest(ARRAY[id, x]) FROM a
SELECT count(*) FROM a t TABLESAMPLE BERNOULLI (50 + 50) REPEATABLE (1)
SELECT * FROM a, LATERAL (VALUES ('x', x), ('y', y)) v (name, n)
WITH RECURSIVE t AS (SELECT id FROM users WHERE id = 1 UNION ALL SELECT u.id FROM users u JOIN t ON u.referrer_id = t.id)
  SEARCH DEPTH FIRST BY id SET place SELECT * FROM t ORDER BY place
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n % 3 + 1 FROM t) CYCLE n SET looped USING path SELECT * FROM t
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n % 2 + 1 FROM t) SEARCH BREADTH FIRST BY n SET place
  CYCLE n SET looped TO 'y' DEFAULT 'n' USING path SELECT n, looped FROM t
SELECT json_array(SELECT id FROM a ORDER BY id DESC LIMIT 3 RETURNING jsonb)::text

-- The engine alone reads freed memory on these.
-- expect: rows [[2]]
SELECT count(*) FROM (SELECT repeat('x', id * 30), jsonb_set_lax(body, '{a}', NULL) AS j FROM events OFFSET 0) e WHERE j -> 'a' = 'null'
SELECT count(*) FROM events, (SELECT NULL::jsonb AS v) n WHERE jsonb_set_lax(body, '{a}', replacement => v) -> 'a' = 'null'
SELECT count(*) FROM events WHERE jsonb_set_lax(to_jsonb(ARRAY[repeat('@', id * 37)]), '{0}', VARIADIC NULL) = '[null]'
-- expect: answer
SELECT jsonb_set_lax(body, '{a}', '1'), jsonb_set_lax(body, '{kind}', NULL, true, 'delete_key') FROM events
