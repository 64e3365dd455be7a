//! Shares out the traces of a flush, a merge or a prune over new segments.
//!
//! Traces with long bodies get segments of their own. Their pieces are merged again and again while the run goes on
//! (see `overlap`), and that must not drag other traces along.

use anyhow::Result;

use super::handle::Store;
use super::manifest::SegmentOrigin;
use super::normaliser::NormaliserStamp;
use super::record::Record;
use super::segment::{SegmentInfo, SegmentWriter};

/// A segment is closed once its chunks unpack to this size, which bounds the memory of its writer and its readers.
/// A single trace may be larger.
pub const FULL_CHUNK_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub enum TraceKind {
    Short,
    Long,
    /// A long trace that lay in several segments, and so is likely to grow on.
    Growing,
}

impl TraceKind {
    pub fn of(trace: &[Record], pieces: usize) -> Self {
        match (trace.iter().any(Record::is_long), pieces) {
            (false, _) => Self::Short,
            (true, ..=1) => Self::Long,
            (true, _) => Self::Growing,
        }
    }
}

/// No manifest names its files yet. Those that never get published are deleted as orphans.
pub struct NewSegments<'a> {
    store: &'a Store,
    writer: &'a str,
    stamp: NormaliserStamp,
    origin: SegmentOrigin,
    /// One for each [`TraceKind`].
    open: [Option<SegmentWriter>; 3],
    written: Vec<SegmentInfo>,
}

impl<'a> NewSegments<'a> {
    pub fn new(store: &'a Store, writer: &'a str, stamp: NormaliserStamp, origin: SegmentOrigin) -> Self {
        Self { store, writer, stamp, origin, open: Default::default(), written: Vec::new() }
    }

    /// Takes all the records of one trace key, with their OTLP. Keys must come in rising order.
    pub fn add(&mut self, kind: TraceKind, trace: impl IntoIterator<Item = Record>) -> Result<()> {
        let segment = match &mut self.open[kind as usize] {
            Some(segment) => segment,
            none => none.insert(SegmentWriter::new()?),
        };
        segment.add(trace)?;
        if segment.chunk_bytes() >= FULL_CHUNK_BYTES {
            self.close(kind)?;
        }
        Ok(())
    }

    /// Writes what is still open, and gives all the segments.
    pub fn finish(mut self) -> Result<Vec<SegmentInfo>> {
        for kind in [TraceKind::Short, TraceKind::Long, TraceKind::Growing] {
            self.close(kind)?;
        }
        Ok(self.written)
    }

    fn close(&mut self, kind: TraceKind) -> Result<()> {
        if let Some(segment) = self.open[kind as usize].take() {
            self.written.extend(self.store.put_segment(self.writer, segment, self.stamp, &self.origin)?);
        }
        Ok(())
    }
}
