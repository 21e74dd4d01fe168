//! A web service on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

pub(crate) struct Site {
    /// `127.0.0.1:PORT`.
    pub(crate) domain: String,
    /// Each one whole, and sent before it is answered.
    pub(crate) requests: Receiver<String>,
}

impl Site {
    /// `answer` gives the status with any headers after it, and the body.
    pub(crate) fn start<B: AsRef<[u8]>>(answer: impl Fn(&str) -> (String, B) + Send + 'static) -> Self {
        let (listener, (seen, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let domain = listener.local_addr().unwrap().to_string();
        std::thread::spawn(move || {
            for connection in listener.incoming().map(Result::unwrap) {
                let (mut reader, mut request) = (BufReader::new(&connection), String::new());
                while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap() > 0 {}
                let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                drop(seen.send(request.clone()));
                let (head, body) = answer(&request);
                let head =
                    format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.as_ref().len());
                drop((&connection).write_all(&[head.as_bytes(), body.as_ref()].concat()));
            }
        });
        Self { domain, requests }
    }

    /// Answers with the request.
    pub(crate) fn echo() -> Self {
        Self::start(|request| ("200 OK".to_owned(), request.to_owned()))
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.domain)
    }
}
