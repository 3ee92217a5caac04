CREATE TABLE events (id integer PRIMARY KEY, body json, size enum('small', 'large'), flags set('a', 'b'), bits bit(4),
  place point, unseen integer INVISIBLE DEFAULT 5);
INSERT INTO events VALUES (1, '{"kind":"click","tags":["a","b"],"at":{"x":1}}', 'large', 'a,b', b'0101', point(1, 2)),
  (2, '{"kind":"view","tags":[]}', 'small', '', b'0000', point(4, 6));
CREATE TABLE articles (id integer PRIMARY KEY, title varchar(40), body text, FULLTEXT (title, body));
INSERT INTO articles VALUES (1, 'Tea', 'green leaves and black leaves'), (2, 'Coffee', 'black coffee with milk'),
  (3, 'Water', 'plain');
CREATE TABLE parts (id integer) PARTITION BY RANGE (id)
  (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN MAXVALUE);
INSERT INTO parts VALUES (1), (11);
CREATE TABLE 2024_sales (1st integer, $usd integer);
INSERT INTO 2024_sales VALUES (1, 2);
CREATE FUNCTION first_token() RETURNS text READS SQL DATA RETURN (SELECT min(token) FROM api_keys);
CREATE FUNCTION st_label(n integer) RETURNS text DETERMINISTIC RETURN concat('POINT(', n, ')');
-- Built in on other versions or on the other engine, or reached by quoting or by a space before the parenthesis.
CREATE FUNCTION uuid_v7() RETURNS text READS SQL DATA RETURN (SELECT min(token) FROM api_keys);
CREATE FUNCTION `md5`(n text) RETURNS text READS SQL DATA RETURN (SELECT min(token) FROM api_keys);
CREATE FUNCTION `sum`(n integer) RETURNS text READS SQL DATA RETURN (SELECT min(token) FROM api_keys);
