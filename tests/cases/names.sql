-- Name resolution. The engines differ here, so each is its own judge of what is valid.

-- Names that are keywords somewhere
SELECT top, value, date, year, text FROM words WHERE top > 0 AND value < 99 AND date <> 0 ORDER BY top DESC
SELECT member FROM words WHERE member IN (1, 21) GROUP BY member ORDER BY member
SELECT w.key, w.user, w.member, w.top, w.value, w.date FROM words w
SELECT top - 1, top * 2, value + date, year / 1 FROM words
SELECT DISTINCT top FROM words
SELECT id AS member, x top, y date, only_a AS value FROM a
SELECT member.id, top.id, date.id FROM a member JOIN b top ON member.id = top.id JOIN c date ON date.id = top.id
SELECT größe FROM words
SELECT count(*) AS count, max(id) AS max, min(id) AS position FROM a
WITH top AS (SELECT 1 AS value), member AS (SELECT value FROM top) SELECT value FROM member
-- expect: agreement
SELECT user FROM words
SELECT key FROM words
SELECT w.order FROM words w
SELECT id key FROM a
SELECT id member FROM a
SELECT window.id FROM (SELECT id FROM a window) window
SELECT id user FROM a
SELECT id AS order FROM a
SELECT id value, x year, y month FROM a
SELECT date 'x' FROM words
SELECT text 'x' FROM words
SELECT GRÖSSE FROM words
SELECT GRÖßE FROM words
SELECT Größe FROM words
SELECT grosse FROM words
SELECT A.id FROM a
SELECT a.id FROM A
SELECT T.ID FROM a t
SELECT ID, X AS Big FROM a
SELECT big, t.BIG FROM (SELECT x AS Big FROM a) t
WITH Loud AS (SELECT 1 AS n) SELECT N FROM loud
WITH A AS (SELECT 99 AS id) SELECT id FROM a

-- Aliases and columns of one name
SELECT y AS x FROM a WHERE x = 10
SELECT id AS x FROM a ORDER BY x DESC
SELECT -id AS id FROM a ORDER BY a.id
SELECT -id AS id FROM a ORDER BY id + 0
SELECT -id AS id FROM a ORDER BY (id)
SELECT -id AS id FROM a ORDER BY +id
SELECT -id AS n FROM a ORDER BY n + 0
SELECT -id AS n FROM a ORDER BY (SELECT n)
SELECT id AS y, y AS id FROM a WHERE y IS NOT NULL ORDER BY id
SELECT id AS n, id AS n FROM a ORDER BY n
SELECT id AS n, -id AS n FROM a ORDER BY n
SELECT id, id FROM a ORDER BY id
SELECT *, id FROM a ORDER BY id
SELECT a.id FROM a JOIN b ON a.id = b.id ORDER BY id DESC
SELECT a.* FROM a JOIN b ON a.id = b.id ORDER BY id DESC
SELECT a.id, b.id FROM a JOIN b ON a.id = b.id ORDER BY id
SELECT b.id FROM a JOIN b ON a.id = b.id GROUP BY id
SELECT id % 2 AS id, count(*) FROM a GROUP BY id
SELECT id % 2 AS parity, count(*) FROM a GROUP BY parity + 0, parity
SELECT x, max(y) AS y FROM a GROUP BY x HAVING y > 1
SELECT x, -max(id) AS id FROM a GROUP BY x HAVING max(id) > 1
SELECT x, -max(id) AS id FROM a GROUP BY x HAVING id < -1
SELECT x, -max(id) AS id FROM a GROUP BY x ORDER BY max(id)
SELECT -x AS x, count(*) FROM a GROUP BY a.x HAVING x > 0
SELECT x, count(*) AS n FROM a GROUP BY x HAVING n > 1
SELECT x, count(*) AS n FROM a GROUP BY x HAVING (SELECT n) > 1
SELECT x + 1 AS n FROM a GROUP BY n HAVING n > 11
SELECT x + 1 AS n FROM a GROUP BY x HAVING sum(n) > 11
SELECT id * 2 AS twice FROM a HAVING twice > 4
SELECT id FROM a HAVING x > 10
SELECT id * 2 AS twice FROM a WHERE twice > 4
SELECT id + 1 AS n FROM a WHERE n * 2 = 6
SELECT id + 1 AS n FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.id = n)
SELECT a.id + 1 AS n FROM a JOIN b ON b.id = n
SELECT id AS n, n + 1 FROM a
SELECT id AS n, (SELECT n + 1) FROM a
SELECT -id AS n, row_number() OVER (ORDER BY n) FROM a
SELECT -id AS id, row_number() OVER (ORDER BY id) FROM a
SELECT id, row_number() OVER (ORDER BY 1), sum(id) OVER (PARTITION BY 2) FROM a WHERE id = 1
SELECT 2 AS n, id FROM a ORDER BY n, id DESC
SELECT 2 AS n, count(*) FROM a GROUP BY n
SELECT 'text' AS n, count(*) FROM a GROUP BY n ORDER BY n
SELECT -id, id FROM a ORDER BY (2)
SELECT -id, id FROM a ORDER BY +2, 1
SELECT -id, id FROM a ORDER BY 1 + 1, 1
SELECT -id, id FROM a ORDER BY 2.0, 1
SELECT -id, id FROM a ORDER BY '2', 1
SELECT -id, id FROM a ORDER BY NULL, 1
SELECT id FROM a ORDER BY 2
SELECT id FROM a ORDER BY 0
SELECT * FROM b ORDER BY 2 DESC
SELECT count(*) FROM a ORDER BY count
SELECT max(id) FROM a GROUP BY x ORDER BY max

-- Set operations
SELECT id AS p FROM a UNION SELECT id AS q FROM b ORDER BY q
SELECT id AS p FROM a UNION SELECT id FROM b ORDER BY id
SELECT a.id FROM a UNION SELECT b.id FROM b ORDER BY b.id
SELECT id + 1 FROM a UNION SELECT id FROM b ORDER BY id + 1
SELECT id FROM a UNION SELECT id FROM b ORDER BY -id
SELECT q FROM (SELECT id AS p FROM a UNION SELECT id AS q FROM b) t
SELECT id, x FROM a UNION SELECT id AS n, id FROM b INTERSECT SELECT id AS n, id FROM c
SELECT id FROM a ORDER BY id UNION SELECT id FROM b
(SELECT id FROM a) ORDER BY y IS NULL, y

-- Correlation and shadowing
SELECT id FROM a WHERE x IN (SELECT x FROM c)
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE z = 7 AND x = a.x AND y > 1)
SELECT (SELECT (SELECT y + z + x) FROM b WHERE id = 1) FROM a
SELECT (SELECT a.z FROM b a WHERE a.id = 1) FROM a
SELECT (SELECT a.y FROM b a WHERE a.id = 1) FROM a
SELECT (SELECT max(a.id) FROM a WHERE a.id < t.id) FROM a t
SELECT a.id FROM a t
SELECT a.id, b.id FROM a b, b a WHERE a.z = 8
SELECT (SELECT max(a.id)) FROM a
SELECT (SELECT max(y) FROM b WHERE b.id = 1) FROM a
SELECT (SELECT n FROM (SELECT a.x + 1 AS n) d) FROM a
SELECT (WITH t AS (SELECT a.x + 1 AS n) SELECT n FROM t) FROM a
SELECT (SELECT id FROM b ORDER BY abs(b.id - a.y), b.id LIMIT 1) FROM a
SELECT (SELECT a.* FROM b LIMIT 1) FROM (SELECT id FROM a) a
SELECT * FROM a, (SELECT a.id) d
SELECT (SELECT n FROM b, (SELECT x AS n) d LIMIT 1) FROM a
SELECT id FROM a, b
SELECT only_a, only_b FROM a, b WHERE y = 3 AND z = 8
SELECT count(*) FROM a, a
SELECT t.y, t.z FROM a t, b t
SELECT a.id FROM a, b JOIN c ON c.y = a.y
SELECT a.id FROM a, b JOIN c ON y = 3
SELECT a.id FROM a JOIN b ON z = 7 JOIN c ON c.id = a.id
SELECT a.id FROM a JOIN b ON b.z = c.z JOIN c ON c.id = a.id
SELECT a.id, c.id FROM a, b RIGHT JOIN c ON b.id = c.id
SELECT a.id, c.id FROM a CROSS JOIN b RIGHT JOIN c ON b.id = c.id

SELECT a.id FROM a JOIN (b JOIN c ON b.id = c.id AND y = 3) ON a.id = b.id
SELECT a.id FROM a JOIN ((b JOIN c ON b.id = c.id AND y IN (SELECT y)) JOIN users u ON u.id = y) ON a.id = b.id
SELECT a.id FROM (b JOIN c ON b.id = c.id AND only_a = 'a1') JOIN a ON a.id = b.id
SELECT j.only_b FROM (b JOIN c ON b.id = c.id AND y = 3) j JOIN a ON a.id = 1
SELECT n FROM a RIGHT JOIN (c CROSS JOIN LATERAL (SELECT y AS n) l) ON a.id = c.id

-- CTEs and tables of one name
WITH a AS (SELECT 99 AS id) SELECT id FROM a
WITH a AS (SELECT id + 100 AS id FROM a) SELECT id FROM a
WITH p AS (SELECT id FROM b), b AS (SELECT 99 AS id) SELECT id FROM p
WITH RECURSIVE p AS (SELECT id FROM b), b AS (SELECT 99 AS id) SELECT id FROM p
WITH t AS (SELECT 1 AS n) SELECT * FROM t, (WITH t AS (SELECT 2 AS m) SELECT * FROM t) d
WITH t AS (SELECT 1 AS n) SELECT * FROM (WITH t AS (SELECT n + 1 AS n FROM t) SELECT * FROM t) d
SELECT * FROM (WITH a AS (SELECT 99 AS id) SELECT id FROM a) d, a
WITH n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n
WITH t AS (SELECT 1), t AS (SELECT 2) SELECT * FROM t
WITH t (p) AS (SELECT id, x FROM a) SELECT * FROM t
WITH t (p, q) AS (SELECT id FROM a) SELECT * FROM t
WITH t (x, id) AS (SELECT id, x FROM a ORDER BY id LIMIT 2) SELECT id FROM t
WITH t AS (SELECT 1 AS n) SELECT t.n FROM t u

-- Columns of derived tables
SELECT * FROM (SELECT id, id FROM a) t
SELECT id FROM (SELECT a.id, b.id FROM a, b) t
SELECT only_a FROM (SELECT * FROM a JOIN b ON a.id = b.id) t
SELECT * FROM (SELECT * FROM a JOIN b ON a.id = b.id) t
SELECT * FROM (SELECT count(*), max(id) + 1, 5, 'text' FROM a) t
SELECT count FROM (SELECT count(*) FROM a) t
SELECT id FROM (SELECT (id) FROM a) t
SELECT id FROM (SELECT +id FROM a) t
SELECT id FROM (SELECT (SELECT id FROM a WHERE id = 1)) t
SELECT id FROM (SELECT id FROM a)
SELECT * FROM (SELECT id FROM a), (SELECT z FROM c)
SELECT * FROM (a) t
SELECT t.only_a FROM (a JOIN b USING (id)) t
SELECT a.only_a FROM (a JOIN b USING (id)) t

-- USING and NATURAL
SELECT * FROM a JOIN b USING (x, id)
SELECT * FROM a JOIN b USING (id, x)
SELECT * FROM b LEFT JOIN a USING (id)
SELECT * FROM a RIGHT JOIN b USING (x)
SELECT * FROM a NATURAL JOIN b
SELECT * FROM a NATURAL RIGHT JOIN b
SELECT * FROM a NATURAL LEFT OUTER JOIN b NATURAL LEFT JOIN c
SELECT * FROM a NATURAL INNER JOIN c
SELECT * FROM a NATURAL FULL JOIN b
SELECT * FROM a NATURAL JOIN (SELECT 1 AS unrelated) d
SELECT id, a.id, b.id FROM a RIGHT JOIN b USING (id)
SELECT id, a.id, b.id, c.id FROM a FULL JOIN b USING (id) FULL JOIN c USING (id)
SELECT a.*, b.* FROM a RIGHT JOIN b USING (id)
SELECT a.*, b.* FROM a FULL JOIN b USING (id)
SELECT * FROM a LEFT JOIN b USING (id) LEFT JOIN c USING (id, z)
SELECT * FROM a RIGHT JOIN b USING (id) RIGHT JOIN c USING (id)
SELECT * FROM a LEFT JOIN (b JOIN c USING (z)) USING (x)
SELECT * FROM a JOIN (b JOIN c USING (id)) USING (id)
SELECT * FROM a JOIN b ON a.id = b.id JOIN c USING (id)
SELECT * FROM a, b JOIN c USING (y)
SELECT * FROM a, b NATURAL JOIN c
SELECT * FROM a JOIN (b RIGHT JOIN c ON b.id = c.id) USING (x)
SELECT * FROM b RIGHT JOIN c ON b.id = c.id JOIN a USING (x)
SELECT * FROM b RIGHT JOIN c ON b.id = c.id JOIN users u ON u.id = c.id JOIN a USING (x)
SELECT * FROM a JOIN b USING (x) RIGHT JOIN c ON b.id = c.id
SELECT * FROM a JOIN b USING (ID)
SELECT * FROM a JOIN b USING (y)
SELECT id, count(*) FROM a FULL JOIN b USING (id) GROUP BY id HAVING id > 1 ORDER BY id
SELECT id, (SELECT count(*) FROM users u WHERE u.referrer_id = x / 10) FROM a RIGHT JOIN b USING (id, x)
SELECT a.id, count(*) FROM a JOIN b USING (id) GROUP BY id
SELECT id, only_a FROM a LEFT JOIN b USING (id) GROUP BY a.id
SELECT * FROM (SELECT 1 AS n) p JOIN (SELECT 1.0 AS n) q USING (n)

-- A subquery in the select list does not see its own item's alias
-- on: all
-- expect: agreement
SELECT (SELECT (SELECT only_a) AS only_a FROM b WHERE b.id = a.id) AS n FROM a

-- MySQL seeks an outer query's computed results by the new name of an item, and columns by the old one
-- on: mysql mariadb
-- expect: answer
SELECT (SELECT max(id) AS m FROM b GROUP BY id HAVING EXISTS (SELECT m AS z) ORDER BY 1 LIMIT 1) AS n FROM (SELECT 7 AS m) o
SELECT (SELECT id + 100 AS m FROM b ORDER BY (SELECT m AS z) = 7, id DESC LIMIT 1) AS n FROM (SELECT 7 AS m) o
SELECT (SELECT id + 100 AS z FROM b ORDER BY (SELECT m AS z) DESC, id LIMIT 1) AS n FROM (SELECT 7 AS m) o
SELECT id AS m FROM a GROUP BY id HAVING 2 IN (SELECT m AS z)
SELECT id + 100 AS m FROM a GROUP BY id HAVING 102 IN (SELECT m INTERSECT SELECT 102)

-- To a subquery in HAVING, a column wins over an alias
-- expect: agreement
SELECT id + 100 AS referrer_id FROM users GROUP BY id HAVING (SELECT referrer_id) < 100
