//! Stores a request that is too large to hold, as it arrives.
//!
//! An SDK sends 512 spans at a time, and those of a long run can add up to over a gigabyte. They cannot wait on the
//! disk, since they are not masked yet. So one thread inflates the body, cuts it into small requests, and stores those.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use axum::body::Body;
use bytes::{Buf, Bytes};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use super::body::{self, ReceivedBody};
use super::inflate::cannot_inflate;
use super::limits::{MAX_REQUEST_BYTES, WORK_WAIT};
use super::request::{Encoding, RequestFormat};
use super::status::Refusal;
use super::work::Worker;
use crate::ingest::Receipt;
use crate::otlp::{self, Export};

/// How many are stored at once. They have a budget of their own, so that they never keep the usual requests waiting.
const PLACES: usize = 2;
/// How far the network may be ahead of the thread. A frame has up to about 400 kB.
const WAITING_FRAMES: usize = 32;

pub struct LargeRequests {
    worker: Worker,
    places: Arc<Semaphore>,
}

impl LargeRequests {
    pub fn new(worker: Worker) -> Self {
        Self { worker, places: Arc::new(Semaphore::new(PLACES)) }
    }

    /// `start` is what has come of the body, and `rest` what is still to come.
    pub async fn store(
        &self,
        format: RequestFormat,
        start: Arc<ReceivedBody>,
        rest: Body,
    ) -> Result<Receipt, Refusal> {
        let Ok(Ok(place)) = timeout(WORK_WAIT, self.places.clone().acquire_owned()).await else {
            body::discard(rest);
            return Err(Refusal::busy());
        };
        let max_rest_bytes = format.max_body_bytes() - start.bytes.len() as u64;
        let (frames, arriving) = mpsc::channel(WAITING_FRAMES);
        let reader = FrameReader { frame: Bytes::from_owner(BodyStart(start)), arriving };
        let worker = self.worker.clone();
        let work = tokio::task::spawn_blocking(move || {
            let _place = place;
            store_as_it_arrives(&worker, format, reader)
        });
        let arrival = body::forward(rest, max_rest_bytes, frames).await;
        let stored = work.await.map_err(|error| Refusal::unwritable(&error.into()))?;
        // To the thread, any fault on the way looks like a body that is cut short.
        arrival.and(stored)
    }
}

fn store_as_it_arrives(
    worker: &Worker,
    format: RequestFormat,
    mut body: FrameReader,
) -> Result<Receipt, Refusal> {
    let head = format.message_head(&body.frame)?;
    body.frame.advance(head.start);
    let mut message = body.by_ref().take(head.bytes.unwrap_or(u64::MAX));
    let staged = worker.ingest.stage_in_pieces(|add| {
        let inflating = head.compression.reader(&mut message).map_err(refusal_for)?;
        let mut inflated = BufReader::with_capacity(256 << 10, inflating.take(MAX_REQUEST_BYTES + 1));
        let read = read_pieces(format, &mut inflated, add);
        if inflated.get_ref().limit() == 0 { Err(Refusal::too_large().into()) } else { read }
    });
    let receipt = worker.commit(staged.map_err(Refusal::of_staging)?)?;
    if head.bytes.is_some() && (message.limit() > 0 || !body.next_bytes().is_empty()) {
        return Err(Refusal::not_one_message());
    }
    Ok(receipt)
}

fn read_pieces(
    format: RequestFormat,
    request: &mut dyn BufRead,
    add: &mut dyn FnMut(Export) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut take = |piece: Vec<u8>| {
        let export = match format.encoding {
            Encoding::Json => otlp::json::decode_request(&piece)?,
            Encoding::Protobuf | Encoding::Grpc => {
                let signal = format.signal.unwrap_or_else(|| otlp::protobuf::signal_of(&piece));
                otlp::protobuf::decode(&piece, signal)?
            }
        };
        drop(piece);
        add(export).map_err(|error| io::Error::other(Refusal::of_staging(error)))
    };
    let split = match format.encoding {
        Encoding::Json => otlp::json::pieces::split_request(request, &mut take),
        Encoding::Protobuf | Encoding::Grpc => otlp::pieces::split_request(request, &mut take),
    };
    Ok(split.map_err(refusal_for)?)
}

fn refusal_for(error: io::Error) -> Refusal {
    let error = match error.downcast::<Refusal>() {
        Ok(refusal) => return refusal,
        Err(error) => error,
    };
    match error.downcast::<otlp::Error>() {
        Ok(senders_fault) => senders_fault.into(),
        Err(error) => cannot_inflate(&error),
    }
}

/// Gives the body's share of the budget back once it has been read.
struct BodyStart(Arc<ReceivedBody>);

impl AsRef<[u8]> for BodyStart {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

/// A body's frames, for a thread that may block.
struct FrameReader {
    frame: Bytes,
    arriving: mpsc::Receiver<Bytes>,
}

impl FrameReader {
    /// Empty at the end of the body.
    fn next_bytes(&mut self) -> &[u8] {
        while self.frame.is_empty() {
            let Some(frame) = self.arriving.blocking_recv() else { break };
            self.frame = frame;
        }
        &self.frame
    }
}

impl Read for FrameReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.next_bytes().read(buffer)?;
        self.frame.advance(read);
        Ok(read)
    }
}

impl BufRead for FrameReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.next_bytes())
    }

    fn consume(&mut self, bytes: usize) {
        self.frame.advance(bytes);
    }
}
