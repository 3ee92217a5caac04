-- SELECT as all four engines, or most of them, read it.

-- Select lists
SELECT ALL name FROM products
SELECT DISTINCT status, tenant_id FROM orders
SELECT DISTINCT(status) FROM orders
SELECT DISTINCT (tenant_id) + 1 AS next, status FROM orders
SELECT *, id FROM a
SELECT a.*, a.*, b.* FROM a, b WHERE a.id = b.id
SELECT id, id, id AS id FROM a
SELECT (id), ((x)), (a.y) FROM a
SELECT NULL, TRUE, FALSE, NULL AS nothing_at_all
SELECT a . id, a. x, a .y FROM a
SELECT/**/id/**/FROM/**/a/**/WHERE/**/id=1
SELECT(1)AS one,'x'AS two FROM a WHERE(id)IN(1)
SELECT * FROM categories
SELECT c.products FROM categories c WHERE category IS NULL
sElEcT Id FrOm a wHeRe X iS nOt NuLl

-- Conditions
SELECT id FROM a WHERE x NOT IN (10, 30)
SELECT id FROM a WHERE x NOT IN (SELECT x FROM b)
SELECT id FROM a WHERE x IN ((SELECT max(x) FROM a), 10)
SELECT id FROM a WHERE id IN (1 + 1, y, NULL)
SELECT id FROM a WHERE x NOT BETWEEN 5 AND 15 AND y BETWEEN 1 AND 2
SELECT id FROM a WHERE NOT NOT x = 10
SELECT id FROM a WHERE NOT x IS NULL AND NOT y IN (1, 2) OR NOT EXISTS (SELECT 1 FROM b WHERE b.id = a.id)
SELECT (x > 10) IS TRUE, (x > 10) IS NOT TRUE, (x > 10) IS FALSE, (x > 10) IS NOT FALSE FROM a
SELECT id FROM a WHERE (x, y) = (20, 2) OR (x, y) < (10, 4)
SELECT id FROM a WHERE (x, y) <> (20, 2) AND x != 5
SELECT id FROM a WHERE (id, x) IN ((1, 10), (2, 99))
SELECT id FROM a WHERE (id, x) = (SELECT id, x FROM b WHERE z = 7 ORDER BY id LIMIT 1)
SELECT id FROM a WHERE (id, x) NOT IN (SELECT id, x FROM b WHERE x IS NOT NULL)
SELECT id FROM orders WHERE note NOT LIKE '%door' AND note LIKE '%#_%' ESCAPE '#'
SELECT CASE x WHEN 10 THEN 'ten' WHEN 20 THEN 'twenty' END FROM a
SELECT CASE WHEN x IS NULL THEN CASE y WHEN 1 THEN -1 END ELSE CASE WHEN y > 2 THEN x END END FROM a
SELECT CASE (SELECT max(id) FROM a) WHEN id THEN 'last' ELSE only_a END AS which FROM a
SELECT EXISTS (SELECT * FROM a), NOT EXISTS (SELECT * FROM a WHERE 1 = 0)
SELECT id FROM orders WHERE created_at >= '2025-02-01' AND created_at < '2025-03-01'

-- Joins
SELECT a.id, b.id FROM a INNER JOIN b ON a.x = b.x
SELECT a.id, b.id FROM a LEFT OUTER JOIN b ON a.x = b.x AND b.z = 7
SELECT a.id, b.id FROM a RIGHT OUTER JOIN b ON a.x = b.x WHERE a.id IS NULL
SELECT a.id, b.id FROM a CROSS JOIN b
SELECT a.id, b.id, c.id FROM a LEFT JOIN (b JOIN c ON b.z = c.z) ON a.id = b.id
SELECT a.id, b.id, c.id FROM ((a LEFT JOIN b ON a.id = b.id) LEFT JOIN c ON b.z = c.z)
SELECT a.id, b.id, c.id FROM a JOIN b ON a.id = b.id RIGHT JOIN c ON c.z = b.z
SELECT a.id, b.id, c.id FROM a, b LEFT JOIN c ON c.z = b.z WHERE a.id = 1
SELECT child.name, parent.name FROM users child LEFT JOIN users parent ON parent.id = child.referrer_id
SELECT a.id, d.n FROM a JOIN (SELECT x, count(*) AS n FROM b GROUP BY x) AS d ON d.x = a.x
SELECT a.id FROM a JOIN b ON b.id = (SELECT min(id) FROM b inner_b WHERE inner_b.x = a.x)
SELECT a.id, b.id FROM a JOIN b ON TRUE WHERE a.x < b.x
SELECT * FROM ((SELECT id FROM a) d JOIN b ON d.id = b.id)

-- Grouping
SELECT count(*), count(x), count(DISTINCT x), count(ALL x), sum(DISTINCT x), min(only_a), avg(y) FROM a
SELECT count(*) FROM a WHERE id < 0
SELECT count(*) FROM a HAVING count(*) > 1
SELECT x + 1, count(*) FROM a GROUP BY x + 1
SELECT x + 1 AS bumped, count(*) FROM a GROUP BY bumped
SELECT substr(name, 1, 1), count(*) FROM users GROUP BY substr(name, 1, 1)
SELECT CASE WHEN amount > 50 THEN 'big' ELSE 'small' END AS size, sum(amount) FROM orders
  GROUP BY CASE WHEN amount > 50 THEN 'big' ELSE 'small' END
SELECT tenant_id, status, count(*) FROM orders GROUP BY 2, 1 ORDER BY 3 DESC, 2, 1
SELECT status FROM orders GROUP BY status HAVING max(amount) > (SELECT avg(amount) FROM orders) ORDER BY min(id)
SELECT u.id, u.name, count(o.id) FROM users u LEFT JOIN orders o ON o.user_id = u.id GROUP BY u.id
SELECT x, (SELECT count(*) FROM b WHERE b.x = a.x) FROM a GROUP BY x
SELECT * FROM c GROUP BY 1, 2, 3

-- Windows
SELECT id, row_number() OVER (ORDER BY id DESC), dense_rank() OVER (ORDER BY x), ntile(2) OVER (ORDER BY id) FROM a
SELECT id, lag(x) OVER (ORDER BY id), lead(x, 2) OVER (ORDER BY id), count(*) OVER () FROM a
SELECT id, first_value(x) OVER w, last_value(x) OVER w, nth_value(x, 2) OVER w FROM a
  WINDOW w AS (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
SELECT id, sum(y) OVER (ORDER BY id ROWS 1 PRECEDING), sum(y) OVER (ORDER BY id ROWS CURRENT ROW) FROM a
SELECT id, sum(y) OVER (ORDER BY id RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM a
SELECT id, sum(y) OVER (w ORDER BY id), sum(y) OVER v FROM a WINDOW w AS (PARTITION BY x), v AS (w ORDER BY id DESC)
SELECT status, sum(amount), sum(sum(amount)) OVER (), rank() OVER (ORDER BY count(*) DESC) FROM orders GROUP BY status
SELECT id, percent_rank() OVER (ORDER BY id), cume_dist() OVER (ORDER BY id) FROM a
SELECT id FROM a ORDER BY row_number() OVER (ORDER BY id DESC)
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY user_id ORDER BY amount DESC, id) AS n FROM orders) t WHERE n = 1
SELECT id, sum(id) OVER W FROM a WINDOW w AS (ORDER BY id)
SELECT id, sum(id) OVER a FROM a WINDOW a AS (ORDER BY id)

-- Set operations, CTEs and limits
SELECT id FROM a UNION SELECT x FROM b ORDER BY id
SELECT id AS first_name FROM a UNION ALL SELECT id AS second_name FROM b ORDER BY first_name DESC LIMIT 3 OFFSET 1
SELECT id FROM a EXCEPT SELECT id FROM b UNION SELECT id FROM c INTERSECT SELECT 5
SELECT * FROM c UNION SELECT id, x, y FROM a
SELECT * FROM (SELECT id FROM a UNION SELECT id FROM b ORDER BY 1 DESC LIMIT 2) t
SELECT id FROM a WHERE id IN (SELECT id FROM b UNION SELECT y FROM c)
SELECT (SELECT id FROM a INTERSECT SELECT id FROM c) AS shared
WITH one AS (SELECT id FROM a), two AS (SELECT id + 1 AS id FROM one) SELECT * FROM one JOIN two USING (id)
WITH t AS (SELECT id FROM a) SELECT * FROM t p, t q WHERE p.id = q.id + 1
WITH unused AS (SELECT 1) SELECT 2 AS n
WITH t AS (SELECT id FROM a) SELECT id FROM t UNION ALL SELECT id * 10 FROM t ORDER BY 1
SELECT * FROM (WITH t AS (SELECT id FROM a) SELECT * FROM t) d
SELECT (WITH t AS (SELECT max(id) AS m FROM a) SELECT m FROM t) AS m
SELECT id FROM b WHERE id IN (WITH t AS (SELECT id FROM a) SELECT id FROM t)
WITH outer_one AS (WITH inner_one AS (SELECT 7 AS n) SELECT n FROM inner_one) SELECT * FROM outer_one
WITH RECURSIVE chain AS (SELECT id, 0 AS depth FROM users WHERE referrer_id IS NULL
  UNION ALL SELECT u.id, depth + 1 FROM users u JOIN chain ON u.referrer_id = chain.id) SELECT * FROM chain
WITH RECURSIVE plain AS (SELECT 3 AS top_value), n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n, plain WHERE i < top_value)
  SELECT sum(i) FROM n
SELECT id FROM a ORDER BY id LIMIT 100
SELECT id FROM a ORDER BY id LIMIT 9223372036854775807 OFFSET 1
SELECT id FROM a ORDER BY id LIMIT 2 OFFSET 100
SELECT id FROM a ORDER BY x IS NULL, x DESC, id ASC
SELECT id FROM a ORDER BY (SELECT count(*) FROM b WHERE b.id > a.id), id
SELECT DISTINCT x FROM a WHERE x > 0 ORDER BY a.x DESC
SELECT DISTINCT id + 1 FROM a ORDER BY id + 1

-- on: postgres mysql mariadb
SELECT id FROM a WHERE x > ALL (SELECT z FROM b) AND x = ANY (SELECT x FROM b) AND x <> SOME (SELECT x FROM b)
SELECT x FROM a INTERSECT ALL SELECT x FROM a EXCEPT ALL SELECT x FROM b
SELECT id FROM a UNION DISTINCT SELECT id FROM b
SELECT id FROM a EXCEPT (SELECT id FROM b EXCEPT SELECT id FROM c)
(SELECT id FROM a UNION SELECT id FROM b) INTERSECT SELECT id FROM c
((SELECT id FROM a))
(SELECT id FROM a) ORDER BY id DESC LIMIT 2
(SELECT id FROM a ORDER BY id LIMIT 2)
SELECT * FROM ((SELECT id FROM a) UNION (SELECT id FROM b)) t
SELECT id FROM a WHERE id IN ((SELECT id FROM b) UNION (SELECT id FROM c))
SELECT id FROM a WHERE id IN ((SELECT id FROM b))
SELECT a.id, b.id, c.id FROM a LEFT JOIN b JOIN c ON b.z = c.z ON a.id = b.id
SELECT (x > 10) IS UNKNOWN, (x > 10) IS NOT UNKNOWN FROM a
SELECT DATE '2025-01-31', TIME '10:00:00', TIMESTAMP '2025-01-31 10:00:00', DATE '2025-01-31' + INTERVAL '1' MONTH
SELECT extract(year FROM born), position('a' IN name), substring(name FROM 2), substring(name FROM 2 FOR 2) FROM users
SELECT trim(LEADING 'A' FROM name), trim(TRAILING FROM name), trim(BOTH FROM name), trim('s' FROM name) FROM users
SELECT left(name, 2), right(name, 2), greatest(id, 3), least(id, 3), mod(id, 2), char_length(name) FROM users
SELECT cast(amount AS decimal(6, 1)), cast(created_at AS date), cast(id AS char(3)), cast(created_at AS time) FROM orders
SELECT ROW(1, 2) = ROW(1, 2), stddev_pop(y), var_samp(y), bit_or(y) FROM a
SELECT current_date = current_date, current_timestamp(0) IS NULL, localtime IS NULL, current_user IS NULL

-- on: sqlite postgres
SELECT a.id, b.id FROM a FULL OUTER JOIN b ON a.x = b.x
SELECT id FROM a ORDER BY x DESC NULLS LAST, y NULLS FIRST
SELECT id FROM a WHERE x IS NOT DISTINCT FROM NULL OR y IS DISTINCT FROM 2 AND id > 1
SELECT x ISNULL, x NOTNULL FROM a
SELECT id, sum(id) FILTER (WHERE y > 1) OVER (ORDER BY id) FROM a
SELECT id, sum(id) OVER (ORDER BY x GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM a
SELECT sum(id) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW), sum(id) OVER w FROM a
  WINDOW w AS (ORDER BY x RANGE CURRENT ROW EXCLUDE GROUP)
SELECT sum(id) OVER (ORDER BY id ROWS 1 PRECEDING EXCLUDE NO OTHERS), lag(x, 1, -1) OVER (ORDER BY id) FROM a
WITH t AS NOT MATERIALIZED (SELECT id FROM a), u AS MATERIALIZED (SELECT id FROM t) SELECT * FROM u
SELECT string_agg(only_a, '-' ORDER BY id DESC) FROM a
SELECT column2, column1 FROM (VALUES (1, 'a'), (2, 'b')) AS v
SELECT id FROM a ORDER BY id LIMIT 1 + 1 OFFSET (SELECT min(id) FROM b)
SELECT id FROM a ORDER BY id LIMIT (SELECT count(*) FROM c)
SELECT id FROM a ORDER BY id LIMIT '2'
SELECT "id", "a"."x" FROM "a"
SELECT 1_000 + 0x10 AS n

-- on: sqlite postgres mariadb
VALUES (1, 'a'), (2, NULL)
WITH t (n, word) AS (VALUES (1, 'a'), (2, 'b')) SELECT word FROM t WHERE n = 2
SELECT id FROM a UNION VALUES (9)
SELECT id FROM a WHERE (id, x) IN (VALUES (1, 10), (2, 30))

-- on: postgres mariadb
SELECT id FROM a ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY
SELECT id FROM a ORDER BY id FETCH FIRST ROW ONLY
SELECT id FROM a ORDER BY id OFFSET 3 ROWS
SELECT tenant_id FROM orders ORDER BY tenant_id DESC FETCH FIRST 1 ROWS WITH TIES

-- on: postgres mysql
SELECT * FROM (SELECT id, x FROM a) AS d (p, q) WHERE q = 20
SELECT a.id, l.z FROM a LEFT JOIN LATERAL (SELECT z FROM b WHERE b.x = a.x) l ON TRUE
SELECT * FROM a CROSS JOIN LATERAL (SELECT x + y AS s) p CROSS JOIN LATERAL (SELECT s * 2 AS d) q
TABLE c ORDER BY id DESC LIMIT 2
TABLE c UNION ALL TABLE c
SELECT * FROM (TABLE c) t WHERE (z, y, id) IN (TABLE c)
WITH t AS (TABLE c) TABLE t
