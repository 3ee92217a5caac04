-- From PostgreSQL's manual: functions and operators.
-- on: postgres

-- Calls
SELECT make_interval(days => 2, hours := 3), make_date(2025, day => 2, month => 1)
SELECT concat_ws('-', VARIADIC ARRAY['a', 'b']), format('%s %I %L', VARIADIC ARRAY['a', 'b c', 'd'])
SELECT "upper"('a'), PG_CATALOG.UPPER('a'), lower('A'), lower(int4range(1, 2)), pg_catalog.count(*)

-- Mathematics and strings
SELECT |/ 16, ||/ 27, @ -5, 5 # 3, ~ 5, @ -5 + 1, 2 ^ 2 ^ 3, |/ 16 + 9
SELECT round(2.567, 1), trunc(2.5), ceil(2.1), floor(-2.1), div(7, 2), gcd(4, 6), log(2, 8), width_bucket(5, 0, 10, 5), factorial(4)
SELECT 'abc' ^@ 'a', 'abc' ~~ 'a%', 'abc' !~~* 'X%', 'abc' !~ 'x', 'abc' !~* 'X', 'a' ~<~ 'b'
SELECT substring('abc' FOR 2), substring('abc' FROM 'b.'), substring('abc' SIMILAR 'a#"b#"c' ESCAPE '#'), substring('abc', 2, 1), substring('abc' FOR 1 FROM 2)
SELECT trim(BOTH FROM 'xax', 'x'), trim('xax', 'x'), trim(FROM ' a '), overlay('abc' PLACING 'xy' FROM 1 FOR 1), collation for ('a'::text)
SELECT split_part('a,b', ',', -1), initcap('a b'), lpad('1', 3, '0'), translate('abc', 'ab', 'x'), md5('a'), encode(sha256('a'), 'base64'), starts_with('ab', 'a')
SELECT regexp_replace('aa', 'a', 'b', 'g'), regexp_match('a1', '(\d)'), regexp_count('aa', 'a'), regexp_substr('a1', '\d'), regexp_split_to_array('a b', '\s')
SELECT m[1], w FROM regexp_matches('a1b2', '\d', 'g') m, regexp_split_to_table('a b', ' ') w
SELECT to_char(1234.5, 'FM9,999.00'), to_number('1,2', '9,9'), pg_size_pretty(2048::bigint), hashtext('a'), num_nulls(1, NULL), convert_from('\x41', 'UTF8')
SELECT random() < 2, gen_random_uuid() IS NULL, now() = transaction_timestamp(), clock_timestamp() IS NULL, version()

-- Dates and times
SELECT extract(isodow FROM born), extract('year' FROM born), extract(EPOCH FROM born), extract(millennium FROM born), extract(doy FROM born), extract(days FROM born) FROM users
SELECT date_part('week', born), age(DATE '2025-01-01', born), to_char(born, 'Dy, DD Mon'), born + 1, born - DATE '1970-01-01', isfinite(born) FROM users
SELECT date_bin('15 minutes', created_at, '2025-01-01'), date_trunc('week', created_at), timezone('UTC', created_at), justify_days(INTERVAL '35 days') FROM orders
SELECT d::date FROM generate_series(DATE '2025-01-01', DATE '2025-03-01', INTERVAL '1 month') d
SELECT to_timestamp(0), to_date('2025-02', 'YYYY-MM'), make_timestamp(2025, 1, 2, 3, 4, 5), current_date - current_date, localtimestamp(2) IS NULL

-- Arrays and ranges
SELECT grid[1][2], grid[1:1], grid[:1][2:], tags[:], tags[id], tags[(SELECT 1)], (tags || 'c'::text)[3], (string_to_array('a,b', ','))[2] FROM events
SELECT ARRAY[[1, 2], [3, 4]], ARRAY[ARRAY[1], ARRAY[2]], ARRAY(SELECT id FROM a ORDER BY id DESC), ARRAY[1] <@ ARRAY[1, 2], ARRAY[1] && ARRAY[2]
SELECT cardinality(tags), array_length(grid, 2), array_position(tags, 'b'), array_to_string(tags, '+'), array_cat(tags, tags), array_remove(tags, 'a') FROM events
SELECT during @> DATE '2025-01-10', upper(during), isempty(during), during -|- daterange('2025-02-01', NULL), during * during, during << during, during &< during FROM events
SELECT range_agg(int4range(id, id + 1)), int4multirange(int4range(1, 2)) FROM a

-- JSON
SELECT body -> 'tags' -> -1, body ->> 'kind' = 'click', body #> '{at,x}', body #- '{at}', body - 'tags' || '{"n":1}', body['at']['x'] FROM events
SELECT body ?| ARRAY['at'], body ?& ARRAY['at', 'kind'], body <@ body, body @? '$.tags[*]', body @@ '$.at.x == 1', body?'at' FROM events
SELECT (body -> 'at' ->> 'x')::int + 1, body->>'kind', body->'tags'->>0, jsonb_exists(body, 'at') FROM events
SELECT jsonb_path_query(body, '$.tags[*] ? (@ == $t)', '{"t":"a"}'), jsonb_set(body, '{kind}', '1'), jsonb_typeof(body), jsonb_pretty(body) FROM events
SELECT jsonb_object_agg(id, x), json_agg(json_build_object('id', id) ORDER BY id), json_object('{a,1}') FROM a
SELECT json_object('a': 1, 'b' VALUE NULL ABSENT ON NULL), json_object('a': 1 WITH UNIQUE KEYS RETURNING jsonb), json_object()
SELECT json_array(1, NULL NULL ON NULL), json_array(SELECT id FROM a ORDER BY id), json_array('[1]' FORMAT JSON RETURNING text)
SELECT json_arrayagg(x ORDER BY id NULL ON NULL RETURNING jsonb), json_objectagg(id: x), json_objectagg(id VALUE x ABSENT ON NULL) FROM a
SELECT json('{"a":1}'), json_scalar(1), json_serialize('{"a":1}' RETURNING text)
SELECT json_value(body, '$.kind'), json_value(body, '$.at.x' RETURNING int DEFAULT 0 ON EMPTY NULL ON ERROR) FROM events
SELECT json_exists(body, '$.tags[$n]' PASSING 1 AS n), json_query(body, '$.tags[*]' WITH CONDITIONAL WRAPPER), json_query(body, '$.kind' OMIT QUOTES) FROM events
SELECT t.* FROM events, json_table(body, '$' COLUMNS (n FOR ORDINALITY, kind text, placed boolean EXISTS PATH '$.at',
  NESTED PATH '$.tags[*]' COLUMNS (tag text PATH '$'))) t

-- XML
SELECT xmlelement(NAME item, xmlattributes(id, name AS "Title"), price), xmlforest(id, name AS n), xmlconcat('<a/>', xmlcomment('c')) FROM products
SELECT xmlserialize(CONTENT xmlparse(DOCUMENT '<a>1</a>') AS text), xmlpi(NAME php, 'x'), xmlexists('//a' PASSING BY REF '<a/>'), xpath('/a/text()', '<a>1</a>')
SELECT xmlagg(xmlelement(NAME n, id) ORDER BY id) FROM a
SELECT * FROM xmltable('/r/i' PASSING '<r><i n="1"><w>a</w></i></r>' COLUMNS n int PATH '@n', w text, place FOR ORDINALITY) t

-- Text search, geometry and networks
SELECT ts_rank(to_tsvector(name), q), ts_headline('english', name, q), !! q, q <-> q, q && q FROM products, websearch_to_tsquery('english'::regconfig, 'lamps') q
SELECT point(0, 0) <-> point '(3,4)', box '((0,0),(2,2))' @> point(1, 1), @@ circle '((1,1),2)', @-@ lseg '[(0,0),(1,0)]', # path '((0,0),(1,1))', (point(1, 2))[0]
SELECT point(0, 0) ?- point(1, 0), point(0, 0) ~= point(0, 0), box '((0,0),(1,1))' <<| box '((3,3),(4,4))', lseg '[(0,0),(0,1)]' ?-| lseg '[(0,0),(1,0)]'
SELECT inet '10.1.2.3' <<= inet '10.0.0.0/8', inet '10.0.0.0/8' >> '10.1.2.3', host('10.1.2.3/8'), masklen('10.1.2.3/8')

-- Aggregates
SELECT bool_and(x > 0), every(y > 1), corr(x, y), regr_slope(x, y), stddev(y), bit_xor(id), any_value(1) FROM a

-- Extensions
SELECT id FROM events WHERE handle = 'ada' OR handle LIKE 'br%'
SELECT replace(handle, 'A', '-'), strpos(handle, 'D'), max(handle) OVER (), 'X'::citext = 'x' FROM events
SELECT similarity(name, 'kettel'), name % 'kettel', name <-> 'kettel', 'ket' <% name, public.word_similarity('ket', name) FROM products
SELECT extra -> 'k', extra ? 'k', akeys(extra), hstore('a', 'b'), extra['k'], %% extra FROM events
SELECT e.key, e.value FROM events, each(extra) e
SELECT place <@ 'top', place ~ 'top.*{1}'::lquery, nlevel(place), subpath(place, 0, 1) FROM events
