CREATE EXTENSION vector;
CREATE TABLE embeddings (id integer PRIMARY KEY, embedding vector(3));
INSERT INTO embeddings VALUES (1, '[1,0,0]'), (2, '[1,2,0]'), (3, '[5,5,5]');
