//! Which segments to merge because they hold the same long runs.
//!
//! A segment keeps each chunk once, but needs no other file. So a run that lasts for many log files leaves its history
//! in each of their segments:
//!
//! ```text
//! segment 1    A: 4 MB
//! segment 2    A: 5 MB   B: 1 MB
//! segment 3    A: 6 MB   B: 2 MB       merged, they take about 6 + 2 of these 18 MB
//! ```
//!
//! A trace's largest piece is taken to hold what its others do. Segments are merged when that would halve them. So a merge
//! writes no more than it frees, and a run takes at most about twice its size. If the pieces turn out to share nothing,
//! the trace has doubled, and so is rewritten only a few times.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::handle::Store;
use super::manifest::path_of;
use super::record::TraceKey;
use super::segment::SegmentInfo;
use super::segment_reader::SegmentTail;

/// A new segment is compared with this many of the last that have chunks.
const RECENT_SEGMENTS: usize = 256;
/// A segment whose chunks unpack to this size is left alone, which bounds a merge's memory. It is twice the largest
/// span, so it holds more than one history.
const MAX_INPUT_CHUNK_BYTES: u64 = 128 << 20;

/// One trace's share of a segment's packed chunks.
#[derive(Clone, Copy)]
struct Piece {
    key: TraceKey,
    bytes: u64,
}

/// The long traces of one writer's recent segments, by the segment's name.
#[derive(Default)]
pub struct Overlaps(BTreeMap<String, Vec<Piece>>);

impl Overlaps {
    /// The segments to merge now that `new` is among `segments`; none if no merge is due.
    pub fn due_for_merge<'a>(
        &mut self,
        store: &Store,
        writer: &str,
        segments: &[&'a SegmentInfo],
        new: &str,
    ) -> Vec<&'a SegmentInfo> {
        let may_be_input = |segment: &&SegmentInfo| (1..MAX_INPUT_CHUNK_BYTES).contains(&segment.chunk_bytes);
        let recent: Vec<_> =
            segments.iter().copied().rev().filter(may_be_input).take(RECENT_SEGMENTS).collect();
        let mut known = std::mem::take(&mut self.0);
        for segment in &recent {
            // One that cannot be read is left out here. Its readers report it.
            let pieces = known.remove(&segment.name).or_else(|| read_pieces(store, writer, segment).ok());
            self.0.extend(pieces.map(|pieces| (segment.name.clone(), pieces)));
        }
        let names = worth_merging(&self.0, new);
        recent.into_iter().filter(|segment| names.contains(&segment.name.as_str())).collect()
    }
}

fn read_pieces(store: &Store, writer: &str, segment: &SegmentInfo) -> Result<Vec<Piece>> {
    let tail = segment.tail_start..segment.bytes;
    let tail = store.objects.get_ranges(&path_of(writer, &segment.name), &[tail])?.pop().unwrap_or_default();
    let index = SegmentTail::decode(segment, tail)?.index;
    let packed_bytes: u64 = index.chunk_blocks.iter().map(|block| block.end - block.start).sum();
    let pieces = index
        .long_traces
        .iter()
        .map(|trace| Piece { key: trace.key, bytes: trace.chunk_bytes * packed_bytes / segment.chunk_bytes });
    Ok(pieces.collect())
}

fn worth_merging<'a>(segments: &'a BTreeMap<String, Vec<Piece>>, new: &str) -> Vec<&'a str> {
    let new_keys: HashSet<_> = segments.get(new).into_iter().flatten().map(|piece| piece.key).collect();
    let mut inputs: Vec<(&str, &[Piece])> = Vec::new();
    for (name, pieces) in segments {
        if pieces.iter().any(|piece| new_keys.contains(&piece.key)) {
            inputs.push((name, pieces));
        }
    }

    // A segment that is mostly of other runs would add much to the cost, and little to the gain.
    let traces = sizes_by_trace(&inputs);
    inputs.retain(|(_, pieces)| {
        let shared = pieces.iter().filter(|piece| traces[&piece.key].len() > 1);
        2 * shared.map(|piece| piece.bytes).sum::<u64>() >= pieces.iter().map(|piece| piece.bytes).sum()
    });

    let traces = sizes_by_trace(&inputs);
    let bytes_before: u64 = traces.values().flatten().sum();
    let bytes_after: u64 = traces.values().filter_map(|sizes| sizes.iter().max()).sum();
    if inputs.len() < 2 || 2 * bytes_after > bytes_before {
        return Vec::new();
    }
    inputs.into_iter().map(|(name, _)| name).collect()
}

fn sizes_by_trace(segments: &[(&str, &[Piece])]) -> HashMap<TraceKey, Vec<u64>> {
    let mut sizes = HashMap::<_, Vec<_>>::default();
    for piece in segments.iter().flat_map(|(_, pieces)| *pieces) {
        sizes.entry(piece.key).or_default().push(piece.bytes);
    }
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each segment is its traces' keys and sizes, and is named by its position. The last one is new.
    #[track_caller]
    fn check(segments: &[&[(TraceKey, u64)]], merged: &[&str]) {
        let mut by_name = BTreeMap::new();
        for (position, pieces) in segments.iter().enumerate() {
            let pieces = pieces.iter().map(|&(key, bytes)| Piece { key, bytes });
            by_name.insert(position.to_string(), pieces.collect());
        }
        assert_eq!(worth_merging(&by_name, &(segments.len() - 1).to_string()), merged);
    }

    #[test]
    fn pieces_are_merged_once_that_halves_them() {
        check(&[&[(1, 4)], &[(1, 5), (2, 1)]], &[]);
        check(&[&[(1, 4)], &[(1, 5), (2, 1)], &[(1, 6), (2, 2)]], &["0", "1", "2"]);
    }

    #[test]
    fn a_large_piece_is_not_rewritten_for_a_few_small_ones() {
        check(&[&[(1, 100)], &[(1, 5)], &[(1, 5)], &[(1, 5)]], &[]);
    }

    #[test]
    fn segments_of_other_runs_neither_take_part_nor_stand_in_the_way() {
        check(&[&[(2, 900)], &[(1, 1), (3, 900)], &[(1, 4)], &[(1, 5)], &[(1, 6)]], &["2", "3", "4"]);
    }
}
