CREATE EXTENSION citext;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION hstore;
CREATE EXTENSION ltree;
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE address AS (street text, number integer);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TABLE events (id integer PRIMARY KEY, body jsonb, tags text[], grid integer[], mood mood, home address,
  during daterange, handle citext, extra hstore, place ltree, at timestamptz);
INSERT INTO events VALUES
  (1, '{"kind":"click","tags":["a","b"],"at":{"x":1}}', '{a,b}', '{{1,2},{3,4}}', 'glad', '(Main,7)',
    '[2025-01-01,2025-02-01)', 'Ada', 'k=>v', 'top.left', '2025-03-30 01:30+00'),
  (2, '{"kind":"view","tags":[]}', '{}', NULL, 'sad', NULL, 'empty', 'BRUNO', '', 'top', NULL);
CREATE SCHEMA billing;
CREATE TABLE billing.invoices (id integer PRIMARY KEY, total numeric);
INSERT INTO billing.invoices VALUES (1, 9.5);
CREATE TABLE billing.a (id integer, elsewhere text);
INSERT INTO billing.a VALUES (1, 'billing');
CREATE TABLE animals (name text);
CREATE TABLE cats (lives integer) INHERITS (animals);
INSERT INTO animals VALUES ('yak');
INSERT INTO cats VALUES ('tom', 9);
CREATE TABLE no_columns ();
INSERT INTO no_columns DEFAULT VALUES;
CREATE SEQUENCE tickets;
CREATE FUNCTION st_astext(integer) RETURNS text LANGUAGE sql AS $$ SELECT 'POINT(' || $1 || ')' $$;
CREATE FUNCTION first_token() RETURNS text LANGUAGE sql AS $$ SELECT min(token) FROM api_keys $$;
-- Better matches than any built-in, and one that `u.reveal` would call.
CREATE FUNCTION lower(integer) RETURNS text LANGUAGE sql AS $$ SELECT min(token) FROM api_keys $$;
CREATE FUNCTION reveal(users) RETURNS text LANGUAGE sql AS $$ SELECT min(token) FROM api_keys $$;
CREATE FUNCTION joined(integer, integer) RETURNS text LANGUAGE sql AS $$ SELECT min(token) FROM api_keys $$;
CREATE OPERATOR <+> (LEFTARG = integer, RIGHTARG = integer, FUNCTION = joined);
ALTER TABLE events ADD doc json DEFAULT '{"k":"v"}', ADD docs json[] DEFAULT '{1,2}';
CREATE TABLE big (id bigint);
INSERT INTO big VALUES (1), (9999999999);
CREATE TYPE shipment AS (sent orders[], home address);
CREATE DOMAIN key_row AS api_keys;
CREATE FUNCTION peek(anyelement) RETURNS text LANGUAGE sql AS $$ SELECT min(token) FROM api_keys $$;
