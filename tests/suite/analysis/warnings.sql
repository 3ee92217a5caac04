-- One query a line, on the shop. Each raises exactly the warning that heads its section, on the engines named there.

-- expect: fan_out
SELECT sum(o.amount) FROM orders o JOIN order_items i ON i.order_id = o.id
SELECT sum(o.amount) FROM order_items i JOIN orders o ON o.id = i.order_id WHERE i.quantity > 0
SELECT u.name, avg(o.amount) FROM users u, orders o, order_items i WHERE o.user_id = u.id AND i.order_id = o.id GROUP BY u.name
SELECT o.status FROM orders o JOIN order_items i ON i.order_id = o.id GROUP BY o.status HAVING sum(o.amount) > 1
SELECT sum(CASE WHEN i.quantity > 1 THEN o.amount ELSE 0 END) FROM orders o JOIN order_items i ON i.order_id = o.id
WITH j AS (SELECT o.amount * 2 AS twice FROM orders o LEFT JOIN order_items i ON i.order_id = o.id), k AS (SELECT * FROM j) SELECT sum(twice) FROM k
SELECT sum(o.amount) FROM (SELECT * FROM orders) o JOIN (SELECT order_id FROM order_items) i ON i.order_id = o.id
SELECT sum(t.total) FROM (SELECT user_id, sum(amount) AS total FROM orders GROUP BY user_id) t JOIN orders o ON o.user_id = t.user_id
SELECT sum(a.amount) FROM users u JOIN orders a ON a.user_id = u.id JOIN users r ON r.referrer_id = u.id
SELECT sum(u.id) FROM users u JOIN orders o ON o.user_id = u.id JOIN order_items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id
SELECT sum(o.amount) OVER (PARTITION BY o.status) FROM orders o JOIN order_items i ON i.order_id = o.id

-- expect: none
SELECT u.name, sum(o.amount) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id, u.name
SELECT sum(o.amount) OVER (PARTITION BY i.product_id), sum(i.quantity) OVER () FROM orders o JOIN order_items i ON i.order_id = o.id
SELECT sum(p.price * i.quantity), max(p.price), count(DISTINCT p.id) FROM products p JOIN order_items i ON i.product_id = p.id
SELECT sum(o.amount) FROM orders o JOIN order_items i ON i.order_id = o.id AND i.product_id = 3
SELECT i.product_id, sum(o.amount) FROM orders o JOIN order_items i ON i.order_id = o.id GROUP BY i.product_id
SELECT o.id, avg(o.amount) FROM orders o JOIN order_items i ON i.order_id = o.id GROUP BY o.id
SELECT sum(CASE WHEN o.status = 'paid' THEN 1 ELSE 0 END) FROM orders o JOIN order_items i ON i.order_id = o.id
SELECT sum(o.amount) FROM orders o JOIN (SELECT DISTINCT order_id FROM order_items) i ON i.order_id = o.id
SELECT sum(o.amount) FROM orders o JOIN (SELECT order_id, count(*) AS n FROM order_items GROUP BY 1) i ON i.order_id = o.id
SELECT sum(o.amount) FROM orders o LEFT JOIN order_items i ON i.order_id = o.id WHERE i.order_id IS NULL
SELECT sum(o.amount) FROM orders o JOIN (SELECT order_id, row_number() OVER (PARTITION BY order_id ORDER BY quantity) AS n FROM order_items) i ON i.order_id = o.id WHERE i.n = 1
SELECT sum(amount) FROM (SELECT DISTINCT o.id, o.amount FROM orders o JOIN order_items i ON i.order_id = o.id) t
SELECT sum(u.id) FROM users u JOIN orders o ON o.user_id = u.id WHERE o.created_at = (SELECT max(created_at) FROM orders WHERE user_id = u.id)

-- expect: cross_join
SELECT u.name, o.id FROM users u, orders o WHERE o.amount > 1
SELECT 1 FROM users u JOIN orders o ON o.user_id = u.id JOIN products p ON o.user_id = u.id
WITH big AS (SELECT * FROM orders WHERE amount > 50) SELECT name FROM users, big

-- expect: none
SELECT u.id FROM users u CROSS JOIN products
SELECT u.id FROM users u JOIN products p ON 1 = 1
SELECT u.id FROM users u, orders o WHERE u.id = 1
SELECT o.id FROM orders o, (SELECT avg(amount) AS a FROM orders) m
SELECT o.id FROM orders o, (SELECT name FROM users ORDER BY id LIMIT 1) m
SELECT o.id FROM orders o, products p WHERE EXISTS (SELECT 1 FROM order_items i WHERE i.order_id = o.id AND i.product_id = p.id)
SELECT a.price - b.price FROM products a, products b WHERE a.name = 'Lamp' AND b.name = 'Kettle'

-- expect: null_comparison
SELECT id FROM orders WHERE note = NULL
SELECT id FROM (SELECT id FROM orders WHERE NULL <> note) t
SELECT id FROM orders WHERE note IN ('7', NULL)
SELECT CASE note WHEN NULL THEN 1 END FROM orders

-- expect: not_in_nullable
SELECT name FROM users WHERE id NOT IN (SELECT user_id FROM orders)
SELECT name FROM users WHERE NOT id IN (SELECT id FROM products UNION SELECT user_id FROM orders)
WITH buyers AS (SELECT user_id AS id FROM orders) SELECT name FROM users WHERE id NOT IN (SELECT id FROM buyers)
SELECT id FROM orders WHERE id NOT IN (SELECT o.id FROM users u LEFT JOIN orders o ON o.user_id = u.id)
SELECT id FROM orders WHERE id NOT IN (1, NULL)

-- expect: none
SELECT name FROM users WHERE id NOT IN (SELECT user_id FROM orders WHERE user_id IS NOT NULL)
SELECT name FROM users WHERE id NOT IN (SELECT user_id FROM orders WHERE user_id > 1)
SELECT name FROM users WHERE id NOT IN (SELECT o.user_id FROM orders o JOIN users u ON u.id = o.user_id)
SELECT name FROM users WHERE id NOT IN (SELECT coalesce(user_id, 0) FROM orders)
SELECT id FROM orders WHERE id NOT IN (SELECT order_id FROM order_items)

-- expect: outer_join_filtered
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id WHERE o.amount > 30
SELECT u.name FROM orders o RIGHT JOIN users u ON o.user_id = u.id WHERE lower(o.status) = 'paid' OR o.amount > 1
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id JOIN order_items i ON i.order_id = o.id
WITH j AS (SELECT u.name, o.status FROM users u LEFT JOIN orders o ON o.user_id = u.id) SELECT name FROM j WHERE status <> 'paid'

-- expect: none
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id AND o.amount > 30 WHERE u.id > 1
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id WHERE o.id IS NULL OR o.amount > 30
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id WHERE coalesce(o.amount, 0) < 30
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id WHERE o.id IS NOT NULL
SELECT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id LEFT JOIN order_items i ON i.order_id = o.id

-- expect: join_off_key
SELECT u.name FROM users u JOIN orders o ON o.id = u.id
SELECT u.name FROM users u JOIN orders o USING (id)
WITH o AS (SELECT * FROM orders) SELECT u.name FROM users u, o WHERE o.tenant_id = u.id
SELECT u.name FROM order_items i JOIN users u ON u.id = i.order_id

-- expect: none
SELECT u.name FROM users u JOIN orders o ON o.user_id = u.id AND o.id = u.id
SELECT u.name FROM users u JOIN orders o ON o.user_id = u.referrer_id
SELECT u.name, v.name FROM orders o JOIN users u ON u.id = o.user_id JOIN users v ON v.id = o.tenant_id
SELECT u.name FROM users u JOIN api_keys k ON k.user_id = u.id

-- expect: integer_division sqlite postgres
SELECT sum(quantity) / count(*) FROM order_items
SELECT 100 * count(note) / count(*) FROM orders
WITH t AS (SELECT count(*) AS n FROM orders) SELECT n / 12 FROM t

-- expect: none mysql mariadb
SELECT sum(quantity) / count(*) FROM order_items

-- expect: none postgres
SELECT sum(n) / count(*) FROM (SELECT count(*) AS n FROM orders GROUP BY status) t

-- expect: none
SELECT 100.0 * sum(quantity) / count(*), avg(quantity) / 2 FROM order_items
SELECT id / 10 * 10, floor(id / 3), (id - 1) / 3, 60 / 12 FROM orders
SELECT id / 60, id % 60 FROM orders
SELECT id / 10, count(*) FROM orders GROUP BY 1

-- expect: ungrouped_column sqlite mariadb
SELECT status, count(*) FROM orders GROUP BY user_id
SELECT status, count(*) FROM orders
SELECT u.id, o.note FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id
SELECT user_id FROM orders GROUP BY user_id ORDER BY created_at

-- expect: none mariadb
SELECT user_id, sum(amount) FROM orders GROUP BY user_id DESC

-- expect: none sqlite mariadb
SELECT u.name, count(*) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY o.user_id
SELECT status, count(*) FROM orders WHERE status = 'paid'
SELECT upper(lower(status)), count(*) FROM orders GROUP BY lower(status)

-- expect: none mysql
SELECT status, count(*) FROM orders GROUP BY ROLLUP (status)

-- expect: none sqlite
SELECT status, max(amount) FROM orders GROUP BY user_id
