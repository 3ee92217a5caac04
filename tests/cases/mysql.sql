-- From the manuals of MySQL and MariaDB.
-- on: mysql mariadb

-- Names
SELECT `Mixed Case`, `mixed case`, `a.b`, `order`, words.key, user FROM words
SELECT {database}.a.id, `{database}`.`a`.`x`, {database}.a.* FROM {database}.a
WITH a AS (SELECT 99 AS id) SELECT p.id FROM {database}.a p
SELECT 1st, $usd, 2024_sales.1st, s.1st FROM 2024_sales JOIN 2024_sales s USING (1st, $usd)
SELECT id "double", x 'single', y AS `back` FROM a ORDER BY `double` DESC
SELECT `count(*)`, t.`max(id) + 1`, `text` FROM (SELECT count(*), max(id) + 1, 'text' FROM a) t
SELECT x, count(*) FROM a GROUP BY x HAVING `count(*)` > 1
SELECT id, unseen FROM events
SELECT * FROM events
SELECT _rowid FROM a
(SELECT id FROM a ORDER BY id LIMIT 3) ORDER BY id DESC
SELECT 1 AS n FROM dual WHERE 1 = 1 LIMIT 1
SELECT `abs`(-1), ABS(-1)

-- Modifiers and hints
SELECT DISTINCTROW x FROM a
SELECT DISTINCT HIGH_PRIORITY STRAIGHT_JOIN SQL_SMALL_RESULT SQL_BUFFER_RESULT SQL_NO_CACHE a.x FROM a, b
SELECT SQL_BIG_RESULT x, count(*) FROM a GROUP BY x
SELECT /*+ NO_INDEX(orders) */ id FROM orders
SELECT id FROM orders o USE INDEX (orders_by_time, PRIMARY) IGNORE KEY FOR ORDER BY (PRIMARY) ORDER BY id
SELECT id FROM orders USE INDEX () WHERE id = 1
SELECT * FROM parts PARTITION (low) p

-- Joins, grouping and limits
SELECT a.id, b.id, c.id FROM a LEFT JOIN (b, c) ON b.id = a.id AND c.z = b.z
SELECT count(*) FROM a JOIN b INNER JOIN c
SELECT a.id FROM a CROSS JOIN b ON a.id = b.id
SELECT * FROM a CROSS JOIN b USING (id)
SELECT count(*) FROM (a, b) JOIN c ON c.y = a.y
SELECT tenant_id, status, sum(amount) FROM orders GROUP BY tenant_id, status WITH ROLLUP
SELECT upper(category), count(*) FROM categories GROUP BY upper(category) WITH ROLLUP
(SELECT a.id AS one, b.id AS other FROM a JOIN b ON a.x = b.x ORDER BY 1 LIMIT 3) ORDER BY other, one
SELECT id, (SELECT count(*) FROM json_table(e.body, '$.tags[*]' COLUMNS (tag text PATH '$')) t) AS tags FROM events e
SELECT b.id, count(*) FROM a LEFT JOIN b USING (id) GROUP BY id
SELECT 0 + 0 AS id, count(*) FROM users JOIN orders USING (id) GROUP BY id
WITH totals AS (SELECT status, count(*) AS n FROM orders GROUP BY status WITH ROLLUP) SELECT n, status FROM totals
WITH totals AS (SELECT DISTINCT count(*) AS n FROM orders GROUP BY id WITH ROLLUP HAVING n > 0) SELECT * FROM totals
SELECT * FROM (SELECT DISTINCT count(*) AS n FROM orders GROUP BY id WITH ROLLUP) t UNION ALL SELECT 0
SELECT ifnull(status, 'all') AS s, count(*) FROM orders GROUP BY status WITH ROLLUP LIMIT 10
SELECT count(DISTINCT x, y), group_concat(id, ':', x ORDER BY y DESC, id SEPARATOR ''), group_concat(DISTINCT x ORDER BY 1 DESC), std(y) FROM a
SELECT id FROM a ORDER BY id LIMIT 2, 18446744073709551615
SELECT id FROM a ORDER BY field(id, 3, 1) DESC, id
SELECT id FROM events ORDER BY size

-- Literals
SELECT "it's", "say ""hi""", 'a' "b" 'c' AS joined, '\'\"' AS quotes
SELECT _latin1'abc' AS p, _binary'abc' AS q, _utf8mb4 x'C3A9' AS r, _utf8mb4 0xC3A9 AS s, _utf8mb4'a' COLLATE utf8mb4_bin = 'A' AS t
SELECT 0x41, 0x41 + 0, x'41' = 'A', 0x141, b'1000001', 0b1000001 + 0, bits + 0, bits, flags FROM events
SELECT {d '2025-01-02'} AS d, {ts '2025-01-02 03:04:05'} AS t, {fn abs(-1)} AS n

-- Operators
SELECT name FROM users WHERE name SOUNDS LIKE 'Eve Adems' OR name RLIKE '^B' AND name NOT REGEXP 'x$' AND name NOT RLIKE 'y$'
SELECT name LIKE BINARY 'a%', BINARY name = 'ADA OKAFOR', name = 'ADA OKAFOR', name COLLATE 'utf8mb4_bin' LIKE 'A%' FROM users
SELECT !x, !(x > 10), NOT x <=> NULL, x DIV 3, x MOD 3, x % 3, x ^ 1, x XOR y, x && y, -x DIV 3 FROM a
SELECT interval(5, 1, 3, 7), isnull(NULL), strcmp('a', 'b'), 1 = '1abc', ROW(1, 2) <=> ROW(1, 2)

-- Casts
SELECT cast('1' AS signed), cast(-1 AS unsigned integer), cast('1' AS signed int), cast(1 AS char), cast('ab' AS binary(3)), cast(1.25 AS decimal), cast(1 AS double), cast(1 AS float)
SELECT cast('2025-01-02 03:04:05.678' AS datetime(2)), cast('é' AS char CHARACTER SET latin1), cast('abc' AS char(2) CHARSET utf8mb4) COLLATE utf8mb4_bin, cast('a' AS nchar)
SELECT convert('1', signed), convert(1.25, decimal(3, 1)), convert('a', char(5)), convert('é' USING latin1), convert('a' USING binary), charset(convert('a' USING 'ascii'))

-- Strings and numbers
SELECT char(72, 105), char(50089 USING utf8mb4), insert('abc', 2, 1, 'xx'), repeat('a', 2), replace('a', 'a', 'b'), mid('abc', 2, 1), substr('abc' FROM -2 FOR 1)
SELECT substring_index('a.b.c', '.', -1), locate('b', 'abc', 1), elt(2, 'a', 'b'), find_in_set('b', 'a,b'), format(1234.567, 2), format(1234.5, 1, 'de_DE'), quote('a''b')
SELECT hex(weight_string('a' AS CHAR(2))), to_base64('a'), sha2('a', 256), crc32('a'), conv('ff', 16, 2), truncate(1.29, 1), inet_aton('10.0.0.1'), collation('a')
SELECT regexp_replace('a1', '[0-9]', '#'), regexp_substr('a1', '\\d'), extractvalue('<a>1</a>', '/a'), rand(1), length(uuid())
SELECT database(), schema(), user() IS NULL, current_user(), version()

-- Dates and times
SELECT born + INTERVAL id DAY, INTERVAL 1 WEEK + born, born - INTERVAL id + 1 QUARTER, born + INTERVAL (id * 2) YEAR, born + INTERVAL -1 DAY + INTERVAL 1 HOUR FROM users
SELECT date_add(born, INTERVAL '1-2' YEAR_MONTH), date_sub(born, INTERVAL '1 2' DAY_HOUR), adddate(born, 3), subdate(born, INTERVAL 1.5 SECOND_MICROSECOND) FROM users
SELECT born + INTERVAL (SELECT max(id) FROM a) DAY > born, born + INTERVAL weekday(born) DAY FROM users
SELECT extract(YEAR_MONTH FROM created_at), extract(DAY_MINUTE FROM created_at), extract(QUARTER FROM created_at), extract(MICROSECOND FROM created_at) FROM orders
SELECT timestampadd(MONTH, 1, born), timestampdiff(year, born, '2025-01-01'), timestampdiff(SQL_TSI_DAY, born, '2025-01-01'), date_format(born, get_format(DATE, 'EUR')) FROM users
SELECT timestampdiff(year, '2020-01-01', '2025-01-01'), year, year('2025-01-01'), date('2025-01-01 10:00') FROM words
SELECT year(born), month(born), day(born), week(born, 3), yearweek(born), last_day(born), dayname(born), to_days(born), timestamp(born), time(born) FROM users
SELECT str_to_date('02/01/2025', '%d/%m/%Y'), convert_tz('2025-01-01', '+00:00', '+02:00'), from_unixtime(86400), sec_to_time(61), maketime(1, 2, 3), period_diff(202501, 202401)
SELECT utc_date = utc_date(), utc_timestamp IS NULL, utc_time(3) IS NULL, now(6) IS NULL, curdate() = current_date(), localtimestamp() IS NULL, sysdate() IS NULL

-- JSON, full-text search and geometry
SELECT json_extract(body, '$.tags[0]'), json_length(body), json_contains(body, '"a"', '$.tags'), json_keys(body), json_value(body, '$.kind'), json_search(body, 'one', 'b') FROM events
SELECT json_object('id', id, 'list', json_array(x, TRUE, NULL)), json_set('{}', '$.a', id) FROM a
SELECT json_length(json_arrayagg(id)), json_objectagg(id, x) FROM a
SELECT e.id, t.* FROM events e, json_table(e.body, '$' COLUMNS (n FOR ORDINALITY, kind varchar(9) PATH '$.kind' DEFAULT '"none"' ON EMPTY NULL ON ERROR,
  placed int EXISTS PATH '$.at', NESTED PATH '$.tags[*]' COLUMNS (tag char(1) CHARACTER SET utf8mb4 PATH '$'))) AS t
SELECT id, tag FROM events LEFT JOIN json_table(body, '$.tags[*]' COLUMNS (tag json PATH '$')) t ON TRUE
SELECT id, MATCH (title, body) AGAINST ('coffee') > 0 AS found FROM articles
SELECT id FROM articles d WHERE MATCH (d.title, d.body) AGAINST ('+black -milk' IN BOOLEAN MODE)
SELECT id FROM articles WHERE MATCH title, body AGAINST (concat('cof', 'fee') IN NATURAL LANGUAGE MODE)
SELECT id FROM articles WHERE MATCH (title, body) AGAINST ('milk' WITH QUERY EXPANSION)
SELECT st_astext(place), st_x(place), st_distance(place, point(0, 0)), st_contains(st_geomfromtext('POLYGON((0 0,3 0,3 3,0 3,0 0))'), place) FROM events

-- on: mysql
SELECT body -> '$.kind', body ->> '$.kind', e.body->>"$.tags[0]" = 'a', 'a' MEMBER OF (body -> '$.tags'), 'a' MEMBER (body -> '$.tags') FROM events e
SELECT json_value(body, '$.at.x' RETURNING decimal(3, 1) DEFAULT 0 ON EMPTY ERROR ON ERROR), cast('[1]' AS json), cast(2025 AS year) FROM events
SELECT cast(TIMESTAMP '2025-01-01 00:00:00' AT TIME ZONE '+00:00' AS datetime), st_astext(cast(point(1, 1) AS multipoint))
SELECT user_id AS one, user_id AS other, count(*) FROM orders GROUP BY one, other WITH ROLLUP
WITH totals AS (SELECT status, count(*) AS n FROM orders GROUP BY ROLLUP (status)) SELECT n FROM totals
SELECT status, grouping(status), count(*) FROM orders GROUP BY status WITH ROLLUP ORDER BY grouping(status), status
SELECT status, count(*) FROM orders GROUP BY ROLLUP (status)
VALUES ROW(1, 'a'), ROW(2, 'b')
SELECT column_1 FROM (VALUES ROW(1, 'a'), ROW(2, 'b')) v WHERE column_0 = 2
SELECT id FROM a WHERE (id, x) IN (VALUES ROW(1, 10))
SELECT id, lag(x, 1, 0) RESPECT NULLS OVER w, nth_value(x, 2) FROM FIRST OVER w FROM a WINDOW w AS (ORDER BY id)
SELECT id, count(*) OVER (ORDER BY created_at RANGE INTERVAL 1 MONTH PRECEDING) FROM orders
SELECT regexp_like('a', 'A', 'i'), bin_to_uuid(uuid_to_bin('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')), format_bytes(2048)
((SELECT id FROM a ORDER BY id LIMIT 3) ORDER BY id DESC LIMIT 2) ORDER BY id LIMIT 1

-- on: mariadb
SELECT median(y) OVER (PARTITION BY x), percentile_cont(0.5) WITHIN GROUP (ORDER BY id) OVER () FROM a
SELECT group_concat(id ORDER BY id DESC LIMIT 2), json_arrayagg(DISTINCT x ORDER BY x LIMIT 1) FROM a
SELECT x, count(*) FROM a GROUP BY x DESC
SELECT nvl(x, 0), nvl2(x, 1, 2), to_char(DATE '2025-01-02', 'YYYY'), add_months('2025-01-31', 1), chr(65), natural_sort_key('a10'), sformat('{}', id) FROM a
SELECT cast(1 AS integer), cast(1 AS varchar(3)), cast('::1' AS inet6), cast(90 AS INTERVAL DAY_SECOND(1))
SELECT column_get(column_create('n', 1), 'n' AS int), json_query(body, '$.at'), json_exists(body, '$.at') FROM events
SELECT UNIQUE x FROM a
WITH w AS (SELECT id FROM a) SELECT * FROM (VALUES (1) UNION SELECT id FROM w) v
WITH w AS (SELECT id FROM a) SELECT * FROM (VALUES (1), (9), (1) INTERSECT SELECT id FROM w EXCEPT SELECT 2) v
SELECT * FROM (WITH w AS (SELECT id FROM a) VALUES ((SELECT max(id) FROM w), 'x'), (0, NULL), (0, NULL)) v
SELECT * FROM (VALUES (1.5, DATE '2025-01-02', 1e0, x'41'), (3, NULL, 2, 'b'), (2, NULL, 3, 'c') ORDER BY 1 LIMIT 2) v

-- A subquery's aggregate of an outer alias is its own.
-- on: mysql mariadb
SELECT x AS s, (SELECT sum(s) FROM b) AS total FROM a
SELECT x AS s, (SELECT max(s)) AS most FROM a
SELECT x AS s FROM a GROUP BY s ORDER BY count(*) + (SELECT count(*) FROM b WHERE b.id * 10 = s), 1

-- Directly in a subquery's HAVING, an outer alias wins over the outer column.
SELECT id AS only_a, (SELECT 1 FROM b GROUP BY 1 HAVING only_a = 1) AS found FROM a
SELECT id AS only_a FROM a HAVING (SELECT 1 FROM b GROUP BY 1 HAVING only_a = 1)
SELECT id AS only_a FROM a ORDER BY (SELECT 1 FROM b GROUP BY 1 HAVING only_a = 1), 1
SELECT id AS y, (SELECT 1 FROM (SELECT 1) one GROUP BY 1 HAVING (SELECT y) = 1) AS found FROM a

-- HAVING passes over a column that is neither grouped nor selected.
SELECT id, (SELECT count(*) FROM b HAVING count(*) > id) AS more FROM a
SELECT id, (SELECT b.id AS own FROM b HAVING id = 1) AS first FROM a

-- An outer query's column in a subquery's HAVING.
-- on: mysql mariadb
-- expect: rows [[null, 1], [1, 2]]
SELECT (SELECT id FROM products GROUP BY id HAVING id = 1 AND u.id = 2), id FROM users u WHERE id < 3 ORDER BY 2
-- expect: rows [[2]]
SELECT id FROM users u GROUP BY id HAVING EXISTS (SELECT 1 FROM products p GROUP BY p.name HAVING u.id = 2)

-- A derived table passes over an alias, to the column further out.
-- on: mysql
-- expect: rows [[2]]
SELECT id FROM users WHERE EXISTS (SELECT 9 AS referrer_id FROM products GROUP BY name
  HAVING 1 IN (SELECT r FROM (SELECT referrer_id AS r) d)) ORDER BY id LIMIT 1
