WITH shop_sales AS (
  SELECT s.customer_id, p.category, d.year_number, sum(s.amount) AS revenue, sum(s.quantity) AS units,
         sum(CASE WHEN d.month_number BETWEEN 1 AND 6 THEN s.amount ELSE 0 END) AS first_half
  FROM sales s, products p, days d
  WHERE s.product_id = p.id AND s.day_id = d.id AND s.channel = 'shop' AND d.year_number IN (2024, 2025)
    AND (p.price BETWEEN 5 AND 20 AND s.quantity >= 1 OR p.price > 20 AND s.quantity BETWEEN 2 AND 5)
  GROUP BY s.customer_id, p.category, d.year_number
), remote_sales AS (
  SELECT s.customer_id, p.category, d.year_number, sum(s.amount) AS revenue, sum(s.quantity) AS units,
         sum(CASE WHEN d.month_number BETWEEN 1 AND 6 THEN s.amount ELSE 0 END) AS first_half
  FROM sales s
  JOIN products p ON p.id = s.product_id
  JOIN days d ON d.id = s.day_id
  WHERE s.channel IN ('web', 'phone') AND p.category LIKE 'category%'
    AND s.amount > (SELECT 0.2 * avg(amount) FROM sales WHERE channel <> 'shop')
  GROUP BY s.customer_id, p.category, d.year_number
), all_sales AS (
  SELECT 'shop' AS channel, customer_id, category, year_number, revenue, units, first_half FROM shop_sales
  UNION ALL
  SELECT 'remote', customer_id, category, year_number, revenue, units, first_half FROM remote_sales
), yearly AS (
  SELECT channel, customer_id, year_number, sum(revenue) AS revenue, sum(units) AS units,
         sum(first_half) AS first_half, count(DISTINCT category) AS categories
  FROM all_sales
  GROUP BY channel, customer_id, year_number
  HAVING sum(units) > 0
)
SELECT c.name, c.email, upper(substr(c.country, 1, 2)) AS country, recent.channel, recent.revenue,
       coalesce(earlier.revenue, 0) AS earlier_revenue,
       round(100.0 * recent.first_half / nullif(recent.revenue, 0), 1) AS first_half_share,
       CASE WHEN earlier.revenue IS NULL THEN 'new'
            WHEN recent.revenue > 1.1 * earlier.revenue THEN 'growing'
            WHEN recent.revenue < 0.9 * earlier.revenue THEN 'shrinking'
            ELSE 'steady' END AS trend,
       rank() OVER (PARTITION BY c.country, recent.channel ORDER BY recent.revenue DESC) AS place,
       sum(recent.units) OVER (PARTITION BY c.country) AS country_units
FROM yearly recent
JOIN customers c ON c.id = recent.customer_id
LEFT JOIN yearly earlier
  ON earlier.customer_id = recent.customer_id AND earlier.channel = recent.channel AND earlier.year_number = 2024
WHERE recent.year_number = 2025 AND recent.categories >= 1 AND c.country IN ('BR', 'FR', 'NG')
  AND EXISTS (SELECT 1 FROM sales s JOIN days d ON d.id = s.day_id WHERE s.customer_id = c.id AND d.month_number > 6)
  AND c.id NOT IN (SELECT customer_id FROM sales WHERE quantity > 100)
ORDER BY c.country, recent.channel, place, c.name
LIMIT 100
