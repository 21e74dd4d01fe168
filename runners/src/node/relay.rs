//! Reports of runners that take no hook. They come over the channel, each line as `FORMAT PROCESS TEXT`,
//! so that they count beside those of a hooked runner in the same command.

use std::collections::BTreeMap;

use crate::event::Event;
use crate::junit;
use crate::tap::Tap;
use crate::toolchain::Reader;

/// What is relayed is bounded by the output limit. This bounds the readers.
const MOST_PROCESSES: usize = 1_000;

enum Stream {
    Tap(Tap),
    Junit(String),
}

#[derive(Default)]
pub(super) struct Relay {
    places: BTreeMap<String, usize>,
    /// In the order that they began, so that repeated names are numbered alike in every run.
    streams: Vec<(String, Stream)>,
}

impl Relay {
    fn stream(&mut self, format: &str, process: &str) -> Option<&mut Stream> {
        let id = format!("{format} {process}");
        if !self.places.contains_key(&id) {
            let stream = match format {
                _ if self.streams.len() == MOST_PROCESSES => return None,
                "tap" => Stream::Tap(Tap::new(&id)),
                "junit" => Stream::Junit(String::new()),
                _ => return None,
            };
            self.places.insert(id.clone(), self.streams.len());
            self.streams.push((id.clone(), stream));
        }
        Some(&mut self.streams[self.places[&id]].1)
    }
}

impl Reader for Relay {
    fn channel_line(&mut self, line: &str, events: &mut Vec<Event>) {
        let mut parts = line.splitn(3, ' ');
        let [format, process, text] = [(); 3].map(|()| parts.next().unwrap_or_default());
        match self.stream(format, process) {
            Some(Stream::Tap(tap)) => tap.output_line(text, events),
            Some(Stream::Junit(xml)) => xml.extend([text, "\n"]),
            // It may have been a failure, so the run must not look complete.
            None => events.push(Event::load_error("the runner reported something unreadable")),
        }
    }

    fn finish(&mut self, events: &mut Vec<Event>) {
        for (id, stream) in self.streams.drain(..) {
            match stream {
                Stream::Tap(mut tap) => tap.finish(events),
                Stream::Junit(xml) => {
                    let never_ended =
                        || vec![Event::Begin { id: id.clone(), runner: "junit".to_owned(), canary: false }];
                    events.extend(junit::events(&id, xml.trim_start()).unwrap_or_else(|_| never_ended()));
                }
            }
        }
    }
}
