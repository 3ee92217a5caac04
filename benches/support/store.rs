//! A small warehouse of sales, with queries and policies for it. All run on every engine.

pub const TABLES: usize = 5;
const DOCUMENT_FIELDS: usize = 60;

pub const OPEN: &str = "allow = ['*']";
/// Every row is tenant 1's, so both policies give as many rows.
pub const GOVERNED: &str = "allow = ['*']\nhide = ['customers.password_hash']\nmask = { 'customers.email' = 'email' }\n\
    filter = { sales = 'tenant_id = 1', documents = 'tenant_id = 1' }";
pub const POLICIES: [(&str, &str); 2] = [("open", OPEN), ("governed", GOVERNED)];

pub const LOOKUP: &str = "SELECT id, channel, amount FROM sales WHERE id = 7";
pub const JOIN: &str = "SELECT c.name, c.email, sum(s.amount) AS total FROM customers c
    JOIN sales s ON s.customer_id = c.id WHERE c.id BETWEEN 5 AND 9 GROUP BY c.name, c.email ORDER BY c.name";
/// In the manner of TPC-DS: star joins, unions, windows and subqueries.
pub const REPORT: &str = include_str!("report.sql");

pub fn script() -> String {
    let fields: String = (0..DOCUMENT_FIELDS).map(|field| format!(", field_{field} varchar(30)")).collect();
    let texts = |id| (0..DOCUMENT_FIELDS).map(|field| format!(", 'text {field} of document {id}'")).collect::<String>();
    [
        format!(
            "CREATE TABLE customers (id integer PRIMARY KEY, name varchar(40) NOT NULL, email varchar(80),
               country varchar(2), password_hash varchar(80));
             CREATE TABLE products (id integer PRIMARY KEY, name varchar(40) NOT NULL, category varchar(20),
               price numeric(10, 2) NOT NULL);
             CREATE TABLE days (id integer PRIMARY KEY, year_number integer NOT NULL, month_number integer NOT NULL);
             CREATE TABLE sales (id integer PRIMARY KEY, tenant_id integer NOT NULL, customer_id integer NOT NULL,
               product_id integer NOT NULL, day_id integer NOT NULL, channel varchar(10) NOT NULL,
               quantity integer NOT NULL, amount numeric(10, 2) NOT NULL,
               FOREIGN KEY (customer_id) REFERENCES customers (id), FOREIGN KEY (product_id) REFERENCES products (id),
               FOREIGN KEY (day_id) REFERENCES days (id));
             CREATE INDEX sales_by_customer ON sales (customer_id);
             CREATE TABLE documents (id integer PRIMARY KEY, tenant_id integer NOT NULL{fields});"
        ),
        insert("customers", 20, |id| format!("'customer {id}', 'c{id}@example.com', '{}', 'x'", ["BR", "FR"][id % 2])),
        insert("products", 30, |id| format!("'product {id}', 'category {}', {}.50", id % 3, 5 + id)),
        insert("days", 730, |id| format!("{}, {}", 2024 + id / 365, 1 + id % 365 / 31)),
        insert("sales", 500, |id| {
            let (channel, day) = (["shop", "web", "phone"][id % 3], id * 37 % 730);
            format!("1, {}, {}, {day}, '{channel}', {}, {}.25", id % 20, id * 7 % 29, 1 + id % 5, 10 + id * 13 % 97)
        }),
        insert("documents", 200, |id| format!("1{}", texts(id))),
    ]
    .concat()
}

fn insert(table: &str, rows: usize, values_after_id: impl Fn(usize) -> String) -> String {
    let rows: Vec<_> = (0..rows).map(|id| format!("({id}, {})", values_after_id(id))).collect();
    format!("INSERT INTO {table} VALUES {};", rows.join(", "))
}
