//! The result of a grouping by two keys.

use std::hash::Hash;

use foldhash::HashMap;

/// Values by an outer key and then by an inner one, such as sums by finding and then by version.
///
/// There may be tens of thousands of outer keys with one inner key each, so the inner level is a sorted list. A map
/// for each would take ten times the memory.
pub struct Nested<A, B, V>(HashMap<A, Vec<(B, V)>>);

impl<A: Hash + Eq, B: Ord, V> Nested<A, B, V> {
    /// From the three columns of a table.
    pub fn of(outer: Vec<A>, inner: Vec<B>, values: Vec<V>) -> Self {
        let mut map = HashMap::<A, Vec<(B, V)>>::default();
        for (outer, entry) in outer.into_iter().zip(inner.into_iter().zip(values)) {
            map.entry(outer).or_insert_with(|| Vec::with_capacity(1)).push(entry);
        }
        for entries in map.values_mut() {
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        Self(map)
    }

    /// In order of the inner key.
    pub fn under(&self, outer: &A) -> &[(B, V)] {
        self.0.get(outer).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, outer: &A, inner: &B) -> Option<&V> {
        let entries = self.under(outer);
        entries.binary_search_by(|(key, _)| key.cmp(inner)).ok().map(|at| &entries[at].1)
    }

    /// For sums: those of no runs, where there are none.
    pub fn get_or_zero(&self, outer: &A, inner: &B) -> V
    where
        V: Copy + Default,
    {
        self.get(outer, inner).copied().unwrap_or_default()
    }

    /// In no fixed order.
    pub fn iter(&self) -> impl Iterator<Item = (&A, &[(B, V)])> {
        self.0.iter().map(|(outer, entries)| (outer, entries.as_slice()))
    }
}
