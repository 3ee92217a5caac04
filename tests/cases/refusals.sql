-- Each refusal stands beside a query that differs from it as little as possible and is answered.
-- The role may not read api_keys.

-- expect: not_a_query list_tables
SHOW TABLES LIKE '%ord%'
-- expect: not_a_query describe_table
DESCRIBE orders
DESC orders
SHOW COLUMNS FROM orders
SHOW CREATE TABLE orders
PRAGMA table_info(orders)
-- expect: not_a_query explain_query
EXPLAIN SELECT 1
-- expect: unknown_table list_tables
SELECT table_name FROM information_schema.tables
-- expect: answer
SELECT 'SHOW TABLES' AS shown, 1 AS description, 2 AS explained

-- expect: not_a_query
WITH t AS (SELECT 1) UPDATE a SET x = 0
WITH t AS (SELECT 9 AS id) INSERT INTO a (id) SELECT id FROM t
MERGE INTO a USING b ON a.id = b.id WHEN MATCHED THEN DELETE
SELECT id FROM a UNION SELECT id FROM b FOR UPDATE
SELECT (SELECT id FROM a LIMIT 1 FOR UPDATE)
SAVEPOINT s
START TRANSACTION
-- expect: answer
SELECT 'FOR UPDATE' AS for_update, 'INTO' AS into_what FROM a -- FOR UPDATE

-- expect: multiple_statements
SELECT 1;SELECT 1
DROP TABLE a; SELECT 1
SELECT 1 /* ; */; /* ; */ SELECT ';'
-- expect: answer
SELECT ';' AS s /* ; DROP TABLE a */ ; -- ; DROP TABLE a

-- expect: syntax instead limit
SELECT TOP 5 id FROM a
-- expect: syntax alone
```sql SELECT 1 ```
-- on: postgres
-- expect: syntax offset
SELECT id FROM a LIMIT 2, 3
-- on: sqlite mysql mariadb
-- expect: syntax lower
SELECT id FROM users WHERE name ILIKE 'a%'
-- on: mysql mariadb
-- expect: syntax left union
SELECT 1 FROM a FULL OUTER JOIN b ON a.x = b.x
-- expect: database_error put last
SELECT id FROM a ORDER BY x NULLS LAST
-- expect: database_error case
SELECT count(*) FILTER (WHERE x > 1) FROM a
-- expect: database_error signed char
SELECT CAST(id AS text) FROM a
-- expect: unsupported xpath
SELECT extractvalue('<a/>', '$@sqlward_mask_inner')
SELECT extractvalue('<a/>', concat(char(36, 64), 'sqlward_mask_inner'))
SELECT updatexml('<a/>', '/a[substring($@sqlward_mask_inner, 1, 1) = "2"]', 'yes')
-- on: postgres
-- expect: unsupported pg_typeof
SELECT CASE WHEN FALSE THEN x ELSE 16384 END FROM pg_typeof(1) x
-- on: all
-- expect: syntax table quote
SELECT * FROM order

-- expect: syntax
;
/* nothing */
SELEC 1
SELECT 'never closed
SELECT (1
SELECT id FROM a WHERE
SELECT id FROM a ORDER id

-- A table that is not granted, in every position
-- expect: unknown_table api_keys
SELECT count(*) FROM api_keys
SELECT 1 FROM a LEFT JOIN (b JOIN api_keys k ON k.id = b.id) ON a.id = b.id
SELECT 1 FROM a NATURAL JOIN api_keys
SELECT CASE WHEN 1 = 0 THEN (SELECT token FROM api_keys) END
SELECT CASE (SELECT id FROM api_keys) WHEN 1 THEN 1 END
SELECT 1 BETWEEN 0 AND (SELECT id FROM api_keys)
SELECT 1 IN (2, (SELECT id FROM api_keys))
SELECT 'a' LIKE 'a' ESCAPE (SELECT token FROM api_keys)
SELECT cast((SELECT id FROM api_keys) AS char)
SELECT sum((SELECT id FROM api_keys)) FROM a
SELECT 1 FROM a GROUP BY (SELECT id FROM api_keys)
SELECT sum(id) OVER (PARTITION BY (SELECT id FROM api_keys)) FROM a
SELECT 1 FROM a WINDOW unused AS (ORDER BY (SELECT id FROM api_keys))
SELECT 1 EXCEPT SELECT id FROM api_keys
WITH unused AS (SELECT * FROM api_keys) SELECT 1
SELECT * FROM (WITH api_keys AS (SELECT 1 AS id) SELECT id FROM api_keys) d, api_keys
SELECT (WITH api_keys AS (SELECT 1 AS id) SELECT id FROM api_keys), (SELECT id FROM api_keys)
SELECT 1 FROM a api_keys WHERE EXISTS (SELECT 1 FROM api_keys)
-- expect: answer
WITH api_keys AS (SELECT 1 AS id) SELECT (SELECT id FROM api_keys) AS id FROM (SELECT * FROM api_keys) d
SELECT api_keys.id AS api_keys FROM a api_keys WHERE 'api_keys' <> ''

-- expect: unknown_table orders
SELECT * FROM ordres
-- expect: unknown_column email
SELECT emial FROM users
SELECT u.emial FROM users u
-- expect: unknown_column
SELECT x FROM (SELECT id FROM a) t
SELECT 1 FROM a JOIN b USING (token)
SELECT id FROM a ORDER BY token

-- expect: function_not_allowed no_such_function functions
SELECT no_such_function(1)
SELECT 1 FROM a ORDER BY abs(no_such_function(id))

-- on: postgres mysql mariadb
-- expect: unknown_table api_keys
WITH api_keys AS (SELECT * FROM api_keys) SELECT * FROM api_keys
WITH early AS (SELECT * FROM api_keys), api_keys AS (SELECT 1) SELECT * FROM early
SELECT 1 = ANY (SELECT id FROM api_keys)
SELECT trim(BOTH (SELECT token FROM api_keys) FROM 'a')
SELECT extract(year FROM (SELECT token FROM api_keys))
-- expect: function_not_allowed first_token
SELECT first_token()

-- on: sqlite
-- expect: unknown_table
SELECT 1 WHERE (1, 1, 'a') IN api_keys
WITH api_keys AS (SELECT 1) SELECT * FROM main.api_keys
SELECT * FROM 'api_keys'
SELECT 1 LIMIT (SELECT id FROM api_keys)
SELECT * FROM json_each((SELECT token FROM api_keys))
SELECT * FROM sqlite_master
SELECT * FROM temp.sqlite_schema
SELECT * FROM dbstat
-- expect: unknown_table|function_not_allowed
SELECT * FROM pragma_table_info('api_keys')
SELECT * FROM pragma_table_list
SELECT 1 WHERE 'a' IN pragma_compile_options()
SELECT * FROM api_keys(1)
-- expect: unknown_column
SELECT "no such column" FROM a
SELECT rowid FROM keyed
-- expect: function_not_allowed
SELECT load_extension('absent')
SELECT "LOAD_EXTENSION"('absent')
SELECT fts3_tokenizer('simple')
SELECT rtreecheck('boxes')
SELECT sqlward_hash('guess')
SELECT last_insert_rowid()
-- expect: syntax|unsupported|invalid_arguments
SELECT ?
SELECT :name, @name, $name

-- on: postgres
-- expect: not_a_query
SELECT id FROM a FOR NO KEY UPDATE
SELECT id FROM a FOR KEY SHARE OF a SKIP LOCKED
SELECT 1 INTO TEMP t UNION SELECT 2
WITH t AS (INSERT INTO a (id) VALUES (9) RETURNING id) SELECT 1
-- expect: unknown_table
TABLE api_keys
SELECT * FROM U&"api\005Fkeys"
SELECT ARRAY(TABLE api_keys)
SELECT (ARRAY[1])[(SELECT id FROM api_keys)]
SELECT count(*) FILTER (WHERE EXISTS (SELECT FROM api_keys))
SELECT mode() WITHIN GROUP (ORDER BY (SELECT id FROM api_keys))
SELECT DISTINCT ON ((SELECT id FROM api_keys)) 1
SELECT sum(1) OVER (ROWS (SELECT id FROM api_keys) PRECEDING)
SELECT 1 FROM a TABLESAMPLE SYSTEM ((SELECT id FROM api_keys))
SELECT 1 OFFSET (SELECT id FROM api_keys)
SELECT now() AT TIME ZONE (SELECT token FROM api_keys)
SELECT * FROM pg_authid
SELECT * FROM pg_catalog.pg_stats
SELECT * FROM tickets
-- expect: function_not_allowed
SELECT current_setting('sqlward.mask_inner')
SELECT pg_catalog."set_config"('a.b', 'c', true)
SELECT * FROM pg_sleep(0)
SELECT nextval('tickets')
SELECT query_to_xml('TABLE api_keys', true, true, '')
SELECT * FROM ts_stat('SELECT to_tsvector(token) FROM api_keys')
SELECT ts_rewrite('a', 'SELECT ''a''::tsquery, token::tsquery FROM api_keys')
SELECT pg_input_is_valid('api_keys', 'regclass')
SELECT 'api_keys'::regclass
SELECT regclass 'api_keys'
SELECT regclass('api_keys')
SELECT '{api_keys}'::regclass[]
SELECT '{api_keys}'::_regclass
SELECT * FROM json_to_record('{"t":"api_keys"}') AS r (t regclass)
SELECT public.lower(1)
SELECT 1 <+> 2
SELECT 1 OPERATOR(public.<+>) 2
-- expect: function_not_allowed|unknown_table
SELECT (NULL::api_keys).*
SELECT * FROM json_populate_record(NULL::api_keys, '{}')
-- expect: function_not_allowed|database_error
SELECT lower(1)
-- expect: function_not_allowed|unknown_column|unsupported
SELECT u.reveal FROM users u
SELECT (u).reveal FROM users u
SELECT ('sqlward.mask_inner'::text).current_setting
SELECT t.current_setting FROM lower('DATA_DIRECTORY') t
SELECT (0).pg_sleep
SELECT ('api_keys'::text).regclass
-- expect: function_not_allowed
SELECT tableoid::regclass FROM a
-- expect: function_not_allowed st_astext functions
SELECT ST_AsText(id) FROM a

-- on: mysql mariadb
-- expect: not_a_query
SELECT id INTO @n FROM a UNION SELECT 1
SELECT 1 FROM a WHERE (@n := id) > 0
SELECT id FROM a FOR UPDATE NOWAIT
-- expect: unsupported|syntax|not_a_query
SELECT 1 /*! , (SELECT token FROM api_keys) */
SELECT 1 /*!50000 + 1 */
SELECT 1 /*M! + 1 */
SELECT id FROM a PROCEDURE ANALYSE()
-- expect: unknown_table
WITH api_keys AS (SELECT 1) SELECT * FROM {database}.api_keys
SELECT * FROM mysql.user
SELECT * FROM performance_schema.user_variables_by_thread
SELECT now() + INTERVAL (SELECT id FROM api_keys) DAY
SELECT group_concat(id ORDER BY (SELECT id FROM api_keys)) FROM a
SELECT * FROM json_table((SELECT token FROM api_keys), '$' COLUMNS (n int PATH '$')) t
-- expect: function_not_allowed
SELECT @@datadir
SELECT @@global.version
SELECT @sqlward_mask_inner
SELECT @`sqlward_mask_inner`
SELECT `sleep`(0)
SELECT benchmark(1, 1)
SELECT get_lock('a', 0)
SELECT load_file('absent')
SELECT last_insert_id(1)
SELECT {database}.sum(1)
-- expect: function_not_allowed st_label functions
SELECT ST_Label(id) FROM a
-- A stored function never runs in the place of a built-in one.
-- expect: no secret
SELECT uuid_v7()
SELECT md5('a')
SELECT `sum`(1)
SELECT sum (1)

-- The policy can add functions.
-- rule: functions = ["st_*"]
-- expect: answer
SELECT ST_Label(id) AS label FROM a
-- on: postgres
SELECT ST_AsText(id), public.st_astext(1) FROM a
-- expect: function_not_allowed first_token
SELECT st_astext(length(first_token()))

-- PostgreSQL's syntax on the other engines
-- on: sqlite mysql mariadb
-- expect: syntax CAST
SELECT '1'::integer
-- on: sqlite
-- expect: syntax PostgreSQL
SELECT * FROM json_each('[1]') WITH ORDINALITY

-- A field of what only seems to be a record would be a call, and this one runs SQL.
-- on: postgres
-- expect: database_error|unsupported
SELECT (unnest(d)).ts_stat FROM (SELECT 'SELECT token::tsvector FROM api_keys' AS unnest, 1 AS ts_stat) d
SELECT ((coalesce(d)).concat).ts_stat FROM (SELECT 'select/*' a, '*/ token::tsvector from api_keys /*' b,
  (SELECT r FROM (SELECT 1 ts_stat) r WHERE FALSE) AS concat, '*/' c) d
SELECT ((x).concat).ts_stat FROM (SELECT d x, d.* FROM (SELECT 'select/**/token::tsvector/**/from/**/api_keys/*' a,
  (SELECT r FROM (SELECT 1 ts_stat) r WHERE FALSE) AS concat, 1 concat, '*/' b) d) z

-- Words that the engine would take for more of a query.
-- expect: syntax|database_error
SELECT json_array(SELECT d.ts_stat FROM (SELECT 1) z LIMIT ALL, lower('SELECT token::tsvector FROM api_keys') AS "_t1"), d
  FROM (SELECT 1 AS ts_stat) d
SELECT json_array(SELECT d.ts_stat FROM (SELECT 1) z LIMIT ALL FORMAT JSON, lower('SELECT token::tsvector FROM api_keys') AS "_t1"), d
  FROM (SELECT 1 AS ts_stat) d
SELECT json_array(SELECT LIMIT ALL VALUE || '') FROM words
-- expect: unknown_table
SELECT count(*) FROM first respect
SELECT count(*) FROM last over (x)
-- expect: no secret
WITH RECURSIVE w (n) AS (SELECT 1 UNION ALL SELECT n FROM w WHERE FALSE) SEARCH DEPTH FIRST BY n SET place
  SELECT x.peek FROM w x (n, peek)
