//! Bytes on their way to the engine, made no faster than it takes them.

use std::io::{self, BufWriter, Read, Write};

use bytes::Bytes;
use futures_util::{Stream, stream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

const CHUNK: usize = 128 << 10;
const CHUNKS_IN_FLIGHT: usize = 4;

type Producer = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

/// A command's standard input.
pub struct Input(Producer);

impl Input {
    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self::from_writer(move |writer| writer.write_all(&bytes))
    }

    pub fn from_reader(mut reader: impl Read + Send + 'static) -> Self {
        Self::from_writer(move |writer| io::copy(&mut reader, writer).map(drop))
    }

    /// `produce` runs on a thread of its own. Its writes wait for the reader, and fail once the reader has gone.
    /// Flushing sends at once what was written.
    pub fn from_writer(produce: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static) -> Self {
        Self(Box::new(produce))
    }

    pub(crate) fn open(self) -> (mpsc::Receiver<Bytes>, Production) {
        let (sender, chunks) = mpsc::channel(CHUNKS_IN_FLIGHT);
        let task = tokio::task::spawn_blocking(move || {
            let mut writer = BufWriter::with_capacity(CHUNK, Pipe(&sender));
            match (self.0)(&mut writer).and_then(|()| writer.flush()) {
                // A reader may stop early, and reports its own reason.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe && sender.is_closed() => Ok(()),
                result => result,
            }
        });
        (chunks, Production(task))
    }

    /// For the body of a request.
    pub(crate) fn into_stream(self) -> (impl Stream<Item = Bytes> + Send, Production) {
        let (mut chunks, production) = self.open();
        (stream::poll_fn(move |context| chunks.poll_recv(context)), production)
    }
}

/// Tells whether the chunks ended because the input was complete.
pub(crate) struct Production(JoinHandle<io::Result<()>>);

impl Production {
    pub(crate) async fn finish(self) -> io::Result<()> {
        self.0.await?
    }
}

struct Pipe<'a>(&'a mpsc::Sender<Bytes>);

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK)];
        self.0.blocking_send(Bytes::copy_from_slice(chunk)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
