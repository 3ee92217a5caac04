-- Small tables whose column names overlap, for cases on name resolution.
CREATE TABLE a (id integer PRIMARY KEY, x integer, y integer, only_a varchar(10));
INSERT INTO a VALUES (1, 10, 3, 'a1'), (2, 20, 2, 'a2'), (3, NULL, 1, 'a3'), (4, 20, NULL, NULL);
CREATE TABLE b (x integer, id integer PRIMARY KEY, z integer, only_b varchar(10));
INSERT INTO b VALUES (10, 1, 7, 'b1'), (30, 2, 8, 'b2'), (NULL, 5, 9, 'b5'), (20, 4, 7, NULL);
CREATE TABLE c (z integer, y integer, id integer PRIMARY KEY);
INSERT INTO c VALUES (7, 3, 1), (9, 2, 5), (8, 8, 6);

CREATE TABLE words ("member" integer, "top" integer, "key" integer, "value" integer, "date" integer, "user" integer,
  "order" integer, "Mixed Case" integer, "a.b" integer, "größe" integer, "year" integer, "text" integer);
INSERT INTO words VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12), (21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32);
