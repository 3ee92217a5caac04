-- Valid SQL that the guard refuses or reads otherwise, as docs/tools.md lists it.

-- on: mysql mariadb
-- expect: unsupported oj
SELECT a.id, b.id FROM { OJ a LEFT OUTER JOIN b ON a.id = b.id }
-- on: mysql
-- expect: unsupported not
SELECT !!5
-- on: mariadb
-- expect: answer
SELECT !!5
-- expect: unsupported restrict
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n % 3 + 1 FROM t) CYCLE n RESTRICT SELECT * FROM t
-- on: postgres
-- expect: unsupported alias
SELECT row_to_json(j) FROM (a JOIN c USING (id)) j
-- expect: unsupported cast
SELECT * FROM cast(1 AS text) AS t

-- MySQL lets a CTE be seen outside its own query. The guard scopes these as the standard and the other engines do.
-- on: sqlite postgres mariadb
-- expect: agreement
WITH t AS (SELECT id FROM a) SELECT * FROM (WITH a AS (SELECT 99 AS id) SELECT * FROM t) d
(WITH a AS (SELECT 99 AS id) SELECT id FROM a) UNION SELECT id FROM a
