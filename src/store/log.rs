//! One file of the write-ahead log.
//!
//! After an 8-byte header with the format version come frames: a marker, the payload's length, its
//! checksum and the payload. The marker lets a reader find the next frame after damage. The checksum
//! is seeded with the writer's random name, so that bytes inside a span can never pass for a frame.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use super::batch::{self, KnownLabels};
use super::reading::NormaliserStamp;
use super::{FORMAT, Record, StampedNormaliser, failpoint, local};

const MAGIC: &[u8; 7] = b"TMWALOG";
const HEADER_BYTES: usize = MAGIC.len() + 1;
const MARKER: &[u8; 4] = b"\xf7TM\xf7";
pub const FRAME_HEADER_BYTES: usize = 12;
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
        let trial = tempfile::tempfile_in(&self.path);
        trial.and_then(|mut file| io::copy(&mut io::repeat(0).take(bytes), &mut file)).is_ok()
    }

    /// Fills in the header, for which `frame` starts with room.
    pub fn seal(&self, mut frame: Vec<u8>) -> Result<Vec<u8>> {
        let (header, payload) = frame.split_at_mut(FRAME_HEADER_BYTES);
        let length = u32::try_from(payload.len()).context("a batch of spans is over 4 GiB")?;
        header.copy_from_slice(
            [*MARKER, length.to_le_bytes(), self.checksum(payload).to_le_bytes()].as_flattened(),
        );
        Ok(frame)
    }

    fn checksum(&self, payload: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.seed);
        hasher.update(payload);
        hasher.finalize()
    }

    /// Decodes a file's content, into records in the order of a segment.
    pub fn decode(&self, number: u64, content: Bytes, reading: &StampedNormaliser) -> Result<Contents> {
        let version =
            content.strip_prefix(MAGIC).and_then(<[u8]>::first).map_or(0, |version| u32::from(*version));
        ensure!(
            version <= FORMAT,
            "{} is from a newer tracemend; upgrade to read it",
            self.file(number).display()
        );
        let (payloads, mut damaged) = self.payloads(&content);
        let (mut records, mut stamps, mut labels) = (Vec::new(), Vec::new(), KnownLabels::default());
        records.reserve(content.len() / USUAL_RECORD_BYTES);
        for payload in payloads {
            let before = records.len();
            let Ok(stamp) = batch::decode(&content.slice_ref(payload), &mut labels, &mut records) else {
                records.truncate(before);
                damaged = true;
                continue;
            };
            if reading.outdates(stamp) {
                records[before..].iter_mut().for_each(|record| reading.derive_again(record));
            }
            stamps.push(stamp);
        }
        Record::arrange(&mut records);
        let facts_unchanged = reading.keeps_facts(&stamps);
        Ok(Contents { records, facts_unchanged, stamp: reading.stamp_after(stamps), damaged })
    }

    /// The sound payloads, and whether anything but a torn tail had to be skipped.
    fn payloads<'a>(&self, content: &'a [u8]) -> (Vec<&'a [u8]>, bool) {
        let (mut payloads, mut damaged) = (Vec::new(), false);
        let mut rest = content.get(HEADER_BYTES..).unwrap_or_default();
        while !rest.is_empty() {
            let next =
                memchr::memmem::find_iter(rest, MARKER).find_map(|at| Some((at, self.payload(&rest[at..])?)));
            let Some((skipped, payload)) = next else {
                return (payloads, damaged || !is_torn(rest));
            };
            damaged |= skipped > 0;
            payloads.push(payload);
            rest = &rest[skipped + FRAME_HEADER_BYTES + payload.len()..];
        }
        (payloads, damaged)
    }

    fn payload<'a>(&self, frame: &'a [u8]) -> Option<&'a [u8]> {
        let payload = frame.get(FRAME_HEADER_BYTES..)?.get(..word(frame, 4)? as usize)?;
        (self.checksum(payload) == word(frame, 8)?).then_some(payload)
    }
}

fn word(frame: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*frame.get(at..)?.first_chunk()?))
}

/// A write that was cut short leaves the start of a frame, or the zeros of blocks never written.
fn is_torn(tail: &[u8]) -> bool {
    let cut_short = || word(tail, 4).is_none_or(|length| tail.len() < FRAME_HEADER_BYTES + length as usize);
    (tail.iter().zip(MARKER).all(|(a, b)| a == b) && cut_short()) || tail.iter().all(|byte| *byte == 0)
}

pub struct Contents {
    pub records: Vec<Record>,
    pub stamp: NormaliserStamp,
    /// All frames had one stamp, and no facts were derived again.
    pub facts_unchanged: bool,
    pub damaged: bool,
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
        file.write_all_at(&[&MAGIC[..], &[FORMAT as u8]].concat(), 0)
            .and_then(|()| local::sync_dir(&folder.path))
            .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        let length = AtomicU64::new(HEADER_BYTES as u64);
        Ok(Self { number, opened: Instant::now(), file, length, synced: Mutex::new(Some(0)) })
    }

    pub fn length(&self) -> u64 {
        self.length.load(Ordering::Acquire)
    }

    /// Somebody deleted the file, so nothing that is written to it would ever be read.
    pub fn is_gone(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    /// Gives the offset at which the frame ends. Callers take turns.
    pub fn append(&self, frame: &[u8]) -> io::Result<u64> {
        let start = self.length();
        // The next frame overwrites a failed one even if cutting it off fails too.
        failpoint::reach("log-write")
            .and_then(|()| self.file.write_all_at(frame, start))
            .inspect_err(|_| drop(self.file.set_len(start)))?;
        let end = start + frame.len() as u64;
        self.length.store(end, Ordering::Release);
        Ok(end)
    }

    /// Returns once everything up to `end` is on the disk. One sync serves all who wait meanwhile;
    /// the caller who made it gets its duration.
    pub fn sync_through(&self, end: u64) -> io::Result<Option<std::time::Duration>> {
        let mut synced = self.synced.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match *synced {
            Some(through) if through >= end => return Ok(None),
            None => return Err(io::Error::other("an earlier sync of this file failed")),
            Some(_) => *synced = None,
        }
        let (through, started) = (self.length(), Instant::now());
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
        folder.seal([&[0; FRAME_HEADER_BYTES], payload].concat()).unwrap()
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
