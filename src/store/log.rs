//! One file of the write-ahead log.
//!
//! ```text
//! "TMWALOG", format              8 bytes
//! marker, length, checksum       12 bytes  ┐ a frame: one request
//! payload                                  ┘
//! …more frames
//! ```
//!
//! A crash can cut the last frame short. That is no damage, since its request was never acknowledged. After a bad
//! frame in the middle, the marker lets a reader find the next one. The checksum is seeded with the writer's random
//! name, so that bytes inside a span can never pass for a frame.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use parking_lot::Mutex;

use super::batch_reader::{self, LabelsCache};
use super::format::{FORMAT, FRAME_HEADER_BYTES};
use super::normaliser::{NormaliserStamp, StampedNormaliser};
use super::record::Record;
use super::{failpoint, local};

const MAGIC: &[u8; 7] = b"TMWALOG";
const HEADER_BYTES: usize = MAGIC.len() + 1;
const MARKER: &[u8; 4] = b"\xf7TM\xf7";
/// The offsets in a frame's header.
const LENGTH_AT: usize = 4;
const CHECKSUM_AT: usize = 8;
const USUAL_RECORD_BYTES: usize = 250;

/// The folder of one writer's log files.
#[derive(Clone)]
pub struct LogFolder {
    pub path: PathBuf,
    seed: u32,
}

impl LogFolder {
    pub fn new(logs: &Path, writer: &str) -> Self {
        Self { path: logs.join(writer), seed: crc32fast::hash(writer.as_bytes()) }
    }

    pub fn file(&self, number: u64) -> PathBuf {
        self.path.join(format!("{number:012}.log"))
    }

    /// The numbers of the files, rising.
    pub fn numbers(&self) -> io::Result<Vec<u64>> {
        Ok(local::names_in(&self.path)?
            .iter()
            .filter_map(|name| name.strip_suffix(".log")?.parse().ok())
            .collect())
    }

    /// Whether a frame of this size could be written now. Only trying also meets quotas and limits on file size.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        let Ok(mut trial) = tempfile::tempfile_in(&self.path) else { return false };
        io::copy(&mut io::repeat(0).take(bytes), &mut trial).is_ok()
    }

    /// `frame` is space for the header, and then the payload.
    pub fn fill_in_header(&self, frame: &mut [u8]) -> Result<()> {
        let (header, payload) = frame.split_at_mut(FRAME_HEADER_BYTES);
        let length = u32::try_from(payload.len()).context("a batch of spans is over 4 GiB")?;
        header[..LENGTH_AT].copy_from_slice(MARKER);
        header[LENGTH_AT..CHECKSUM_AT].copy_from_slice(&length.to_le_bytes());
        header[CHECKSUM_AT..].copy_from_slice(&self.checksum(payload).to_le_bytes());
        Ok(())
    }

    fn checksum(&self, payload: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.seed);
        hasher.update(payload);
        hasher.finalize()
    }

    /// Decodes a file's content, into records in the order of a segment.
    pub fn decode(&self, number: u64, content: Bytes, normaliser: &StampedNormaliser) -> Result<DecodedLog> {
        if let Some([format, ..]) = content.strip_prefix(MAGIC) {
            ensure!(
                u32::from(*format) <= FORMAT,
                "{} is from a newer tracemend; upgrade to read it",
                self.file(number).display()
            );
        }
        let (payloads, mut is_damaged) = self.payloads(&content);
        let mut records = Vec::with_capacity(content.len() / USUAL_RECORD_BYTES);
        let mut stamps = Vec::new();
        let mut labels = LabelsCache::default();
        for payload in payloads {
            let first = records.len();
            let Ok(stamp) = batch_reader::decode(&content.slice_ref(payload), &mut labels, &mut records)
            else {
                records.truncate(first);
                is_damaged = true;
                continue;
            };
            if normaliser.outdates(stamp) {
                normaliser.derive_again(&mut records[first..]);
            }
            stamps.push(stamp);
        }
        Record::sort_and_dedup(&mut records);
        Ok(DecodedLog {
            records,
            stamp: normaliser.stamp_after(&stamps),
            facts_unchanged: normaliser.keeps_facts(&stamps),
            is_damaged,
        })
    }

    /// The sound payloads, and whether anything but a torn tail had to be skipped.
    fn payloads<'a>(&self, content: &'a [u8]) -> (Vec<&'a [u8]>, bool) {
        let mut payloads = Vec::new();
        let mut is_damaged = false;
        let mut rest = content.get(HEADER_BYTES..).unwrap_or_default();
        while let Some((start, payload)) = self.next_sound_frame(rest) {
            is_damaged |= start > 0;
            payloads.push(payload);
            rest = &rest[start + FRAME_HEADER_BYTES + payload.len()..];
        }
        (payloads, is_damaged || !is_torn_tail(rest))
    }

    /// Where the first sound frame starts, and its payload.
    fn next_sound_frame<'a>(&self, bytes: &'a [u8]) -> Option<(usize, &'a [u8])> {
        for start in memchr::memmem::find_iter(bytes, MARKER) {
            if let Some(payload) = self.sound_payload(&bytes[start..]) {
                return Some((start, payload));
            }
        }
        None
    }

    fn sound_payload<'a>(&self, frame: &'a [u8]) -> Option<&'a [u8]> {
        let length = u32_at(frame, LENGTH_AT)? as usize;
        let payload = frame.get(FRAME_HEADER_BYTES..)?.get(..length)?;
        (self.checksum(payload) == u32_at(frame, CHECKSUM_AT)?).then_some(payload)
    }
}

fn u32_at(frame: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*frame.get(at..)?.first_chunk()?))
}

/// A write that was cut short leaves nothing, the start of a frame, or the zeros of disk blocks never written.
fn is_torn_tail(tail: &[u8]) -> bool {
    let starts_like_a_frame = MARKER.starts_with(&tail[..tail.len().min(MARKER.len())]);
    let is_cut_short =
        u32_at(tail, LENGTH_AT).is_none_or(|length| tail.len() < FRAME_HEADER_BYTES + length as usize);
    (starts_like_a_frame && is_cut_short) || tail.iter().all(|byte| *byte == 0)
}

pub struct DecodedLog {
    pub records: Vec<Record>,
    pub stamp: NormaliserStamp,
    /// All frames had one stamp, and no facts were derived again.
    pub facts_unchanged: bool,
    pub is_damaged: bool,
}

/// The log file that takes appends.
pub struct OpenLog {
    pub number: u64,
    pub opened: Instant,
    file: File,
    length: AtomicU64,
    /// How much is on the disk; `None` once a sync failed, since a second one would report a false success.
    synced: Mutex<Option<u64>>,
}

impl OpenLog {
    pub fn create(folder: &LogFolder, number: u64) -> io::Result<Self> {
        let path = folder.file(number);
        let file = local::open_private(&path, File::options().create_new(true))?;
        let header = [&MAGIC[..], &[FORMAT as u8]].concat();
        if let Err(error) = file.write_all_at(&header, 0).and_then(|()| local::sync_dir(&folder.path)) {
            let _ = std::fs::remove_file(&path);
            return Err(error);
        }
        let length = AtomicU64::new(HEADER_BYTES as u64);
        Ok(Self { number, opened: Instant::now(), file, length, synced: Mutex::new(Some(0)) })
    }

    pub fn length(&self) -> u64 {
        self.length.load(Ordering::Acquire)
    }

    /// Somebody deleted the file, so nothing that is written to it would ever be read.
    pub fn is_deleted(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    /// Gives the offset at which the frame ends. Callers take turns.
    pub fn append(&self, frame: &[u8]) -> io::Result<u64> {
        let start = self.length();
        if let Err(error) = failpoint::reach("log-write").and_then(|()| self.file.write_all_at(frame, start))
        {
            // If cutting it off fails too, the next frame overwrites it.
            let _ = self.file.set_len(start);
            return Err(error);
        }
        let end = start + frame.len() as u64;
        self.length.store(end, Ordering::Release);
        Ok(end)
    }

    /// Returns once everything up to `end` is on the disk. One sync serves all who wait meanwhile;
    /// the caller who made it gets its duration.
    pub fn sync_through(&self, end: u64) -> io::Result<Option<Duration>> {
        let mut synced = self.synced.lock();
        match *synced {
            Some(through) if through >= end => return Ok(None),
            None => return Err(io::Error::other("an earlier sync of this file failed")),
            Some(_) => {}
        }
        // It stays so if any of the next steps fails.
        *synced = None;
        let through = self.length();
        let started = Instant::now();
        failpoint::reach("log-before-sync")?;
        self.file.sync_data()?;
        failpoint::reach("log-after-sync")?;
        *synced = Some(through);
        Ok(Some(started.elapsed()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(folder: &LogFolder, payload: &[u8]) -> Vec<u8> {
        let mut frame = [&[0; FRAME_HEADER_BYTES], payload].concat();
        folder.fill_in_header(&mut frame).unwrap();
        frame
    }

    fn log_of(folder: &LogFolder, payloads: &[&str]) -> (Vec<u8>, Vec<usize>) {
        let (mut content, mut ends) = (vec![0; HEADER_BYTES], Vec::new());
        for payload in payloads {
            content.extend(frame(folder, payload.as_bytes()));
            ends.push(content.len());
        }
        (content, ends)
    }

    #[test]
    fn a_log_cut_anywhere_keeps_its_whole_frames_and_is_not_called_damaged() {
        let folder = LogFolder::new(Path::new("logs"), "w");
        let (content, ends) = log_of(&folder, &["a", "second", "the third"]);
        for cut in 0..=content.len() {
            let (payloads, damaged) = folder.payloads(&content[..cut]);
            assert_eq!(
                (payloads.len(), damaged),
                (ends.iter().filter(|end| **end <= cut).count(), false),
                "{cut}"
            );
        }
    }

    #[test]
    fn a_flipped_byte_costs_one_frame_and_is_reported() {
        let folder = LogFolder::new(Path::new("logs"), "w");
        let (content, ends) = log_of(&folder, &["a", "second", "the third"]);
        for at in HEADER_BYTES..ends[1] {
            let mut content = content.clone();
            content[at] ^= 0x10;
            let (payloads, damaged) = folder.payloads(&content);
            assert_eq!((payloads.len(), damaged), (2, true), "{at}");
        }
    }

    #[test]
    fn another_writers_frame_inside_a_torn_payload_is_not_a_frame() {
        let (ours, theirs) = (LogFolder::new(Path::new("logs"), "w"), LogFolder::new(Path::new("logs"), "x"));
        let frame = frame(&ours, &[frame(&theirs, b"smuggled"), vec![1]].concat());
        let content = [&[0; HEADER_BYTES], &frame[..frame.len() - 1]].concat();
        assert_eq!(ours.payloads(&content), (vec![], false));
    }
}
