-- From SQLite's manual.
-- on: sqlite

-- A FULL JOIN's shared column keeps its affinity and collation.
SELECT * FROM plans FULL JOIN results USING (year) WHERE year >= 2024
SELECT owner FROM (SELECT * FROM plans) FULL JOIN results USING (owner) WHERE owner IN ('ann', 'CY')
SELECT count(*), max(year) FROM plans FULL JOIN results USING (year, owner) GROUP BY owner
SELECT * FROM (SELECT id FROM a FULL JOIN b USING (id) FULL JOIN c USING (id)) WHERE id = '5'

-- Names
SELECT rowid, oid, _rowid_, ROWID FROM loose
SELECT rowid, a.oid, _rowid_ AS r FROM a ORDER BY rowid DESC
SELECT rowid, oid FROM own_rowid
SELECT l.rowid FROM loose l JOIN keyed ON n = l.rowid
SELECT main.a.id, "main"."a"."x" FROM main.a
WITH a AS (SELECT 99 AS id) SELECT id FROM main.a
SELECT [Mixed Case], "mixed case", `a.b`, [order] FROM words
SELECT 't'.id FROM 'a' AS 't'
SELECT id 'label', x "other" FROM a
SELECT "count(*)" FROM (SELECT count(*) FROM a)
SELECT "id:1" FROM (SELECT a.id, b.id FROM a, b)
SELECT true, false FROM (SELECT 5 AS "true")
SELECT key, user FROM words
SELECT id AS left, x AS "natural" FROM a ORDER BY left
SELECT "abs"(-1), [upper]('a')
SELECT id FROM orders INDEXED BY orders_by_time WHERE created_at > '2025-03'
SELECT id FROM orders AS o NOT INDEXED WHERE id = 1

-- Operators
SELECT name FROM users WHERE name NOT GLOB '[A-C]*' AND name GLOB '*' || 's'
SELECT like('a%', 'abc'), like('a!%', 'a%', '!'), glob('a*', 'abc')
SELECT id FROM a WHERE x IS y OR x IS NOT (SELECT 20) AND x NOT NULL
WITH ids AS (SELECT id FROM b) SELECT id FROM a WHERE id IN ids
SELECT 1 WHERE (7, 3, 1) IN c AND (0, 0, 0) NOT IN main.c
SELECT label FROM loose WHERE label = 'ONE'
SELECT label FROM loose WHERE label COLLATE BINARY = 'one' OR label = 'two  ' COLLATE RTRIM
SELECT count(*) FROM (SELECT label FROM loose) GROUP BY label
SELECT name AS n FROM products ORDER BY n COLLATE NOCASE DESC
SELECT name FROM products UNION SELECT 'apple' ORDER BY 1 COLLATE NOCASE
SELECT name FROM products UNION SELECT 'apple' ORDER BY name COLLATE NOCASE
SELECT id = '1', +id = '1', (id) = '1' FROM a
SELECT v, typeof(v), v = 1, v = '1' FROM loose
SELECT -'3x', 'a' || 1 + 2, - 1 || 2, ~1 || 1, 1 || 2 -> '$'

-- Casts
SELECT cast('12abc' AS integer), cast(1 AS text), cast('1.0' AS numeric), cast(1 AS real), cast('a' AS blob)
SELECT cast(1.5 AS unsigned big int), cast(1 AS varchar(3)), cast('1' AS double precision), cast('1.5' AS decimal(5, 2))
SELECT cast('2025-01-02' AS date), cast('1' AS boolean), cast('1.5' AS whatever), cast('1' AS "text"), cast(2 AS floating point)

-- Joins, grouping and limits
SELECT a.id FROM a CROSS JOIN b ON a.id = b.id
SELECT * FROM a CROSS JOIN b USING (id)
SELECT a.id FROM a, b ON a.id = b.id
SELECT * FROM a, b USING (id)
SELECT count(*) FROM a JOIN b LEFT JOIN c
SELECT * FROM a LEFT NATURAL JOIN b
SELECT count(*) FROM (a, b), (c)
SELECT status, id, max(amount) FROM orders GROUP BY status
SELECT max(x, y), min(x, y, id) FROM a
SELECT group_concat(DISTINCT x), group_concat(id, '' ORDER BY id DESC), total(x) FROM a
SELECT id FROM a ORDER BY id LIMIT -5
SELECT id FROM a ORDER BY id LIMIT 2 OFFSET -1
SELECT id FROM a ORDER BY id LIMIT 1 + 0, 4 / 2
SELECT id FROM a ORDER BY id LIMIT 2.0
VALUES (1) UNION ALL VALUES (2), (3)
SELECT (VALUES (4)), EXISTS (VALUES (1))
WITH n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 5) SELECT * FROM n
WITH n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT i FROM n LIMIT 3
WITH RECURSIVE t (id, depth) AS (SELECT 1, 0 UNION ALL SELECT u.id, depth + 1 FROM users u, t WHERE referrer_id = t.id
  ORDER BY 2 DESC) SELECT * FROM t

-- Functions
SELECT char(72, 105), unicode('é'), hex('é'), unhex('41'), quote('it''s'), zeroblob(2), octet_length('é'), sign(-2)
SELECT concat(1, NULL, 'a'), concat_ws('-', 1, 2), format('%,d', 1234567), ifnull(NULL, 1), if(0, 1, 2), iif(0, 1, 1, 2, 3)
SELECT trim('xxaxx', 'x'), ltrim('  a'), rtrim('a..', '.'), substring('abc', 2), substring('abc', 2, 1), replace('aa', 'a', 'b')
SELECT likely(1), unlikely(0), likelihood(1, 0.5), soundex('Robert'), unistr('\u00e9'), length(randomblob(4)), typeof(random())
SELECT date('2025-01-31', '+1 month', 'floor'), time('12:00', '+90 minutes'), datetime(0, 'unixepoch'), unixepoch('2025-01-01')
SELECT timediff('2025-03-01', '2024-01-15'), strftime('%W %j', '2025-06-01'), length(current_date), length(CURRENT_TIMESTAMP)
SELECT body -> 'kind', body ->> 'kind', body -> '$.tags' ->> 0, body -> 'at' -> 'x' + 1 FROM events
SELECT json_extract(body, '$.tags[#-1]'), json_type(body, '$.at'), json_array_length(body, '$.tags'), json_valid(body) FROM events
SELECT json_object('a', json_array(1, json('{}')), 'b', body -> 'tags'), json_patch('{"a":1}', '{"b":2}') FROM events
SELECT json_group_array(json_object('id', id)), json_group_object(only_a, x) FROM a WHERE id < 3
SELECT json(jsonb_set(jsonb('{}'), '$.a', 1)), json_remove('[1,2]', '$[0]'), json_pretty('[1]'), json_quote('a')
SELECT e.id, t.value FROM events e, json_each(e.body, '$.tags') t
SELECT events.id, json_each.value FROM events LEFT JOIN json_each(body -> 'tags') ON json_each.key > 0
SELECT key, type, atom, fullkey, path, root FROM json_tree('{"a":[1]}')
SELECT * FROM json_each('{"a":1}')
SELECT value FROM json_each WHERE json = '[1,2]'
SELECT id FROM events WHERE EXISTS (SELECT 1 FROM json_each(body, '$.tags') WHERE value = 'a')
SELECT value, start, step FROM generate_series(1, 10, 4)
SELECT a.id, s.value FROM a JOIN generate_series(1, a.y) AS s

-- Full-text search and R-Tree
SELECT title FROM articles WHERE articles MATCH 'black' ORDER BY rank, rowid
SELECT rowid, * FROM articles WHERE body MATCH 'tea OR milk'
SELECT title FROM articles('coffee')
SELECT title FROM articles WHERE articles = 'green'
SELECT bm25(articles), bm25(articles, 10.0, 1.0), highlight(articles, 1, '[', ']'), snippet(articles, 1, '<', '>', '…', 3)
  FROM articles WHERE articles MATCH 'black'
SELECT d.title, a.x, rank FROM articles d JOIN a ON a.id = d.rowid WHERE d.articles MATCH 'tea'
SELECT docid, snippet(old_articles), offsets(old_articles), matchinfo(old_articles) FROM old_articles WHERE old_articles MATCH 'milk'
SELECT * FROM boxes WHERE west <= 5 AND east >= 5

-- Functions that sqlward's connections add to the bundled library
-- expect: rows [[1, 1, 1, 1, 1, 1, 1, 1, 1]]
SELECT sin(0) = 0, cos(0) = 1, tan(0) = 0, asin(0) = 0, acos(1) = 0, atan(0) = 0, atan2(0, 1) = 0, degrees(pi()) = 180, radians(180) = pi()
SELECT sinh(0) = 0, cosh(0) = 1, tanh(0) = 0, asinh(0) = 0, acosh(1) = 0, atanh(0) = 0, exp(0) = 1, ln(1) = 0, sqrt(9) = 3
SELECT ceil(1.2) = 2, ceiling(-1.2) = -1, floor(-1.2) = -2, trunc(-1.7) = -1, log(100) = 2, log10(10) = 1, log2(8) = 3, mod(7, 4) = 3, pow(2, 3) = power(2, 3)
-- expect: rows [[1, 1, 1, 1]]
SELECT median(id) = 2.5, percentile(id, 100) = 4, percentile_cont(id, 0.5) = 2.5, percentile_disc(id, 0.5) = 2 FROM a
SELECT 'abc' REGEXP '^a.c$', 'abc' NOT REGEXP 'x', regexp('b', 'abc'), NULL REGEXP 'a' IS NULL

-- on: all
-- expect: answer
SELECT 2 IS NOT DISTINCT FROM TRUE, 2 IS (TRUE), 2 IS DISTINCT FROM TRUE, 2 IS TRUE + 1, 1 IS NULL + 1
SELECT column1 IS TRUE, column1 IS NOT TRUE, column1 IS FALSE, column1 IS NOT FALSE
    FROM (VALUES (NULL), (0), (2), (0.5), ('a'), ('1a'), (x'31'))

-- In a later join in parentheses, the columns that NATURAL shares come first.
-- expect: answer
SELECT * FROM (SELECT 0 AS z) JOIN ((SELECT 1 AS p, 2 AS q, 3 AS r) l NATURAL JOIN (SELECT 3 AS r, 4 AS s, 1 AS p) m)

-- There a name in ORDER BY means the shared column, and not the one that `m.*` shows.
-- expect: rows [["a"], [null], ["z"]]
SELECT m.* FROM (SELECT 0 AS z)
    JOIN ((SELECT 'z' AS p UNION SELECT 'k' UNION SELECT 'a') l NATURAL LEFT JOIN (SELECT 'a' AS p UNION SELECT 'z') m)
    ORDER BY p

-- And `m.*` shows a column that is not the first of its name as `p:1`.
-- expect: answer
SELECT count(*) FROM (SELECT 1 AS p UNION SELECT 2) NATURAL JOIN
    (SELECT m.* FROM (SELECT 0 AS z) JOIN ((SELECT 1 AS p) l JOIN (SELECT 1 AS p UNION SELECT 2) m))
SELECT x.`p:2` FROM (SELECT m.* FROM (SELECT 0 AS z) JOIN ((SELECT 7 AS p) l JOIN (SELECT 7 AS p) m USING (p))) x
