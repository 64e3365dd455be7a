//! Running two polars queries at a time.
//!
//! Most queries here are small, and spend much of their time in steps that use one core. So two at a time take little
//! longer than one. They get plain threads: in rayon's pool they would hold up a scrape, and a worker that waits for
//! polars would start yet another query, and hold its data too.

use anyhow::Result;

pub fn in_parallel<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|threads| {
        let second = threads.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// The results are in the order of the items.
pub fn map_two_at_a_time<T: Sync, U: Send>(
    items: &[T],
    query: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let one_by_one = |items: &[T]| items.iter().map(&query).collect::<Result<Vec<U>>>();
    if items.len() < 2 {
        return one_by_one(items);
    }
    let (first_half, second_half) = items.split_at(items.len() / 2);
    let (first, second) = in_parallel(|| one_by_one(first_half), || one_by_one(second_half));
    let mut results = first?;
    results.extend(second?);
    Ok(results)
}
