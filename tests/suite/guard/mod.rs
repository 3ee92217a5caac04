//! The guard, against the real engines.

mod accounts;
mod allowlists;
mod cases;
mod fences;
mod filtered_rows;
mod found;

mod full_text;
mod leaks;
mod masks;
mod mysql_8;
mod opinions;
mod planners;
mod printing;
mod properties;
mod row_order;
mod served;
mod sizes;
mod stale_rows;
mod world;
