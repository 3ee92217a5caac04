//! Keeps work on a large schema off the thread that answers calls, of which stdio has only one.

use crate::catalog::Catalog;
use crate::refusal::Refusal;

/// From here on, a pass over the whole schema takes longer than several lookups.
const MANY_TABLES: usize = 500;

pub fn is_large(catalog: &Catalog) -> bool {
    catalog.tables.len() >= MANY_TABLES
}

/// Runs `work`, which may look at every table.
pub async fn over_schema<T: Send + 'static>(
    catalog: &Catalog,
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    if !is_large(catalog) {
        return work();
    }
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(ended) => {
            ended.try_into_panic().map_or(Err(Refusal::cancelled()), |panic| std::panic::resume_unwind(panic))
        }
    }
}
