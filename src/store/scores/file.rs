//! A file of scores: a header, and then a line for each score. Every line starts with its own checksum, so damage
//! costs only the lines that it touches.
//!
//! ```text
//! CHECKSUM {"format":2,"scores":1,"nonce":7}
//! CHECKSUM ARRIVED_NS FINGERPRINT IDENTITY [{"run_id":"r1"},{"name":"thumbs","value":0,…}]
//! ```

use anyhow::{Context, Result};
use bytes::Bytes;
use foldhash::HashSet;
use hex::FromHex;
use serde::{Deserialize, Serialize};

use super::layout::{FOLDER, LOSS_NOTE_START};
use crate::score::{Score, ScoreTarget};
use crate::store::format::FORMAT;
use crate::store::handle::Store;

/// A checksum has 8 hex digits, and each of the three numbers 16. A space follows each.
const CHECKSUM_BYTES: usize = 9;
const NUMBER_BYTES: usize = 17;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    /// It shows that a file was cut off between two lines.
    scores: usize,
    /// A bucket tells a file's versions apart by their content, so no two may be equal.
    nonce: u64,
}

#[derive(Clone)]
pub struct ScoreLine {
    pub arrived_ns: u64,
    /// Equal for a score and its repeats.
    pub fingerprint: u64,
    /// Equal for a score and its corrections.
    pub identity: u64,
    /// The whole line, without its line break.
    text: Bytes,
}

/// The default stands for a file that is not there.
#[derive(Default)]
pub struct ScoreFile {
    pub lines: Vec<ScoreLine>,
    /// Names the file, and says what is lost.
    pub damage: Option<String>,
}

impl ScoreLine {
    pub fn new(
        target: &ScoreTarget,
        score: &Score,
        arrived_ns: u64,
        fingerprint: u64,
        identity: u64,
    ) -> Result<Self> {
        let json = serde_json::to_string(&(target, score))?;
        let text = with_checksum(&format!("{arrived_ns:016x} {fingerprint:016x} {identity:016x} {json}"));
        Ok(Self { arrived_ns, fingerprint, identity, text: text.into() })
    }

    fn parse(text: Bytes) -> Option<Self> {
        let content = checked(&text)?;
        let number = |index: usize| {
            let digits = content.get(index * NUMBER_BYTES..(index + 1) * NUMBER_BYTES)?.strip_suffix(b" ")?;
            FromHex::from_hex(digits).ok().map(u64::from_be_bytes)
        };
        Some(Self { arrived_ns: number(0)?, fingerprint: number(1)?, identity: number(2)?, text })
    }

    pub fn score(&self) -> Result<(ScoreTarget, Score)> {
        serde_json::from_slice(&self.text[CHECKSUM_BYTES + 3 * NUMBER_BYTES..])
            .context("a stored score is whole, but this release cannot read it; upgrade tracemend")
    }
}

/// Sorts by arrival, and keeps the first copy of each score.
pub fn drop_repeats(lines: &mut Vec<ScoreLine>) {
    lines.sort_by_key(|line| (line.arrived_ns, line.fingerprint));
    let mut seen = HashSet::with_capacity_and_hasher(lines.len(), Default::default());
    lines.retain(|line| seen.insert(line.fingerprint));
}

pub fn encode(lines: &[ScoreLine]) -> Result<Vec<u8>> {
    let header = Header { format: FORMAT, scores: lines.len(), nonce: rand::random() };
    let mut content = with_checksum(&serde_json::to_string(&header)?).into_bytes();
    content.reserve(lines.iter().map(|line| line.text.len() + 1).sum::<usize>() + 1);
    content.push(b'\n');
    for line in lines {
        content.extend_from_slice(&line.text);
        content.push(b'\n');
    }
    Ok(content)
}

impl Store {
    pub(super) fn decode_scores(&self, path: &str, content: Option<Bytes>) -> Result<ScoreFile> {
        let Some(content) = content else { return Ok(ScoreFile::default()) };
        let mut texts = Vec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &content).chain([content.len()]) {
            texts.push(content.slice(start..end));
            start = end + 1;
        }
        let header = checked(&texts[0]).unwrap_or_default();
        self.refuse_newer(header)?;
        let header = serde_json::from_slice::<Header>(header).ok();
        let filled = texts.iter().skip(1).filter(|text| !text.is_empty()).count();
        let lines: Vec<_> = texts.into_iter().filter_map(ScoreLine::parse).collect();
        let loss = match header {
            Some(header) if lines.len() < header.scores => Some(format!(
                "{} of its {} scores cannot be read",
                header.scores - lines.len(),
                header.scores
            )),
            Some(_) if lines.len() < filled => Some("it has lines that are not scores".to_owned()),
            Some(_) => None,
            None => Some(format!("{} of its scores can be read, and it may have had more", lines.len())),
        };
        let damage = loss.map(|loss| format!("{} is damaged: {loss}", self.name_of(path)));
        Ok(ScoreFile { lines, damage })
    }

    /// For a file that is about to be replaced. Its damaged lines go, since nobody could tell whose they are when a
    /// user is to be forgotten. A note takes their place, so that readers still learn of the loss.
    pub(super) fn salvage_scores(&self, path: &str, content: Option<Bytes>) -> Result<ScoreFile> {
        let file = self.decode_scores(path, content.clone())?;
        if let (Some(damage), Some(content)) = (&file.damage, content) {
            let note = format!("{FOLDER}/{LOSS_NOTE_START}{:08x}.txt", crc32fast::hash(&content));
            self.objects.put(&note, damage.clone().into_bytes())?;
        }
        Ok(file)
    }
}

fn with_checksum(content: &str) -> String {
    format!("{:08x} {content}", crc32fast::hash(content.as_bytes()))
}

/// What follows the checksum, if that is right.
fn checked(line: &[u8]) -> Option<&[u8]> {
    let (checksum, content) = line.split_at_checked(CHECKSUM_BYTES)?;
    let checksum = u32::from_be_bytes(FromHex::from_hex(checksum.strip_suffix(b" ")?).ok()?);
    (checksum == crc32fast::hash(content)).then_some(content)
}
