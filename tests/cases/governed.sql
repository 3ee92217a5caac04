-- Faults that the generator found under masks and filters.
-- rule: mask = { "users.born" = "year", "users.email" = "email" }

-- expect: rows [[2]]
SELECT count(*) FROM users GROUP BY email HAVING email = '***@example.com'
SELECT count(*) FROM (SELECT email FROM users) d GROUP BY d.email HAVING d.email = '***@example.com'
-- expect: rows [[1]]
SELECT count(*) FROM users u GROUP BY u.born HAVING u.born > 1990

-- rule: filter = { a = "id > 0" }
-- expect: answer
SELECT x FROM a GROUP BY x, y HAVING x NOT IN (SELECT id FROM b WHERE y > 1)
