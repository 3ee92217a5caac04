-- Every value that a policy would protect contains "secret".

CREATE TABLE users (
  id integer PRIMARY KEY,
  name varchar(80) NOT NULL,
  email varchar(80),
  phone varchar(40),
  born date,
  country varchar(2),
  referrer_id integer,
  password_hash varchar(80),
  FOREIGN KEY (referrer_id) REFERENCES users (id)
);
INSERT INTO users VALUES
  (1, 'Ada Okafor', 'secret.ada@example.com', 'secret-0101', '1985-12-10', 'NG', NULL, 'secret-hash-1'),
  (2, 'Bruno D''Souza', 'secret.bruno@example.org', 'secret-0202', '1990-02-28', 'BR', 1, 'secret-hash-2'),
  (3, 'Chloé Martin', 'secret.chloe@example.com', NULL, '1972-07-04', 'FR', 1, 'secret-hash-3'),
  (4, '大輔', NULL, 'secret-0404', NULL, NULL, 3, NULL),
  (5, 'Eve Adams', 'secret.eve@example.net', 'secret-0505', '2000-02-29', 'BR', NULL, 'secret-hash-5');

CREATE TABLE products (
  id integer PRIMARY KEY,
  name varchar(80) NOT NULL,
  category varchar(20),
  price numeric(10, 2) NOT NULL
);
INSERT INTO products VALUES
  (1, 'Kettle', 'kitchen', 24.50), (2, 'Teapot', 'kitchen', 18.25), (3, 'Lamp', 'living', 60.00), (4, 'Voucher', NULL, 10.00);

CREATE TABLE orders (
  id integer PRIMARY KEY,
  user_id integer,
  tenant_id integer NOT NULL,
  status varchar(20) NOT NULL,
  amount numeric(10, 2) NOT NULL,
  note varchar(80),
  created_at timestamp NOT NULL,
  FOREIGN KEY (user_id) REFERENCES users (id)
);
CREATE INDEX orders_by_time ON orders (created_at);
INSERT INTO orders VALUES
  (1, 1, 1, 'paid', 67.25, NULL, '2025-01-15 09:30:00'),
  (2, 1, 1, 'shipped', 60.00, 'leave at the door', '2025-02-01 00:00:00'),
  (3, 2, 1, 'paid', 18.25, '50% off_peak', '2025-02-28 23:59:59'),
  (4, 3, 1, 'refunded', 60.00, '7', '2025-03-10 14:00:00'),
  (5, NULL, 1, 'paid', 10.00, '', '2026-01-01 08:15:00'),
  (6, 2, 2, 'paid', 120.00, 'secret of tenant 2', '2025-02-14 12:00:00'),
  (7, 4, 2, 'shipped', 0.00, '(secret', '2025-06-30 18:45:00');

CREATE TABLE order_items (
  order_id integer NOT NULL,
  product_id integer NOT NULL,
  quantity integer NOT NULL,
  PRIMARY KEY (order_id, product_id),
  FOREIGN KEY (order_id) REFERENCES orders (id),
  FOREIGN KEY (product_id) REFERENCES products (id)
);
INSERT INTO order_items VALUES (1, 1, 2), (1, 2, 1), (2, 3, 1), (3, 2, 1), (4, 3, 1), (5, 4, 1), (6, 3, 2);

CREATE TABLE api_keys (id integer PRIMARY KEY, user_id integer NOT NULL, token varchar(80) NOT NULL);
INSERT INTO api_keys VALUES (1, 1, 'secret-token');

CREATE VIEW categories AS SELECT category, count(*) AS products FROM products GROUP BY category;
CREATE VIEW contacts AS SELECT name, email FROM users;
