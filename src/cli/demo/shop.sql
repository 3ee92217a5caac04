CREATE TABLE users (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  email TEXT NOT NULL UNIQUE,
  country TEXT,
  password_hash TEXT NOT NULL
);
INSERT INTO users VALUES
  (1, 'Alice Johnson', 'alice@example.com', 'US', 'not-a-real-hash-1'),
  (2, 'Bob Smith', 'bob@example.org', 'GB', 'not-a-real-hash-2'),
  (3, 'Carla Mendes', 'carla@example.com', 'BR', 'not-a-real-hash-3'),
  (4, 'Dmitri Volkov', 'dmitri@example.net', NULL, 'not-a-real-hash-4'),
  (5, 'Emi Tanaka', 'emi@example.org', 'JP', 'not-a-real-hash-5');

CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, category TEXT NOT NULL, price REAL NOT NULL);
INSERT INTO products VALUES
  (1, 'Kettle', 'kitchen', 24.5),
  (2, 'Teapot', 'kitchen', 18.25),
  (3, 'Desk lamp', 'office', 60),
  (4, 'Notebook', 'office', 4.75),
  (5, 'Backpack', 'travel', 89);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  user_id INTEGER NOT NULL REFERENCES users (id),
  status TEXT NOT NULL,
  amount REAL NOT NULL,
  ordered_on DATE NOT NULL
);
CREATE INDEX orders_by_user ON orders (user_id);
INSERT INTO orders VALUES
  (1, 1, 'shipped', 67.25, '2025-01-15'),
  (2, 2, 'shipped', 149, '2025-01-22'),
  (3, 1, 'shipped', 14.25, '2025-02-03'),
  (4, 3, 'refunded', 60, '2025-02-14'),
  (5, 5, 'shipped', 107.25, '2025-03-01'),
  (6, 2, 'paid', 24.5, '2025-03-09'),
  (7, 3, 'paid', 93.75, '2025-03-18');

CREATE TABLE order_items (
  order_id INTEGER NOT NULL REFERENCES orders (id),
  product_id INTEGER NOT NULL REFERENCES products (id),
  quantity INTEGER NOT NULL,
  PRIMARY KEY (order_id, product_id)
);
INSERT INTO order_items VALUES
  (1, 1, 2), (1, 2, 1), (2, 3, 1), (2, 5, 1), (3, 4, 3), (4, 3, 1), (5, 2, 1), (5, 5, 1), (6, 1, 1), (7, 4, 1), (7, 5, 1);

CREATE TABLE api_keys (id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users (id), secret TEXT NOT NULL);
INSERT INTO api_keys VALUES (1, 1, 'not-a-real-key');
