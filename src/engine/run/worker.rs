//! One thread's work on one chunk: index it, feed its rows to the sink, and see that the file still has them.

use super::chunk::{Scratch, index_block, index_chunk};
use super::feed::{Context, Feed};
use super::file::{PlainLane, blaming_changes};
use super::job::Job;
use super::lookup::Excerpt;
use super::output::{Output, Totals};
use super::stream::Block;
use super::turn::Confirmed;
use super::warm;
use crate::options::EmptyRows;
use crate::pool::lock;
use crate::scan::{Ending, Rules};
use crate::sink::aggregate::Partial;
use crate::summary::Survey;

#[derive(Default)]
pub struct Worker {
    pub own: Scratch,
    for_others: Scratch,
    feed: Feed,
}

impl Worker {
    pub fn new(partial: Option<Partial>) -> Self {
        Self { feed: Feed::new(partial), ..Self::default() }
    }

    pub fn take_partial(&mut self) -> Option<Partial> {
        self.feed.partial.take()
    }

    pub fn scan_chunk(&mut self, context: &Context, lane: &PlainLane, chunk: u64) -> Output {
        let (job, route) = (context.job, lane.course.route.as_ref());
        let stop = route.map(|route| &route.stops[chunk as usize]);
        let mut survey = lane.course.recorder.as_ref().map(|recorder| recorder.survey(chunk));
        let scan = || {
            let confirmed = match stop {
                Some(stop) => {
                    warm::index_stop(job, lane, stop, &mut self.own.index, &mut self.own.buffers[0]).map(Some)
                }
                None => index_chunk(
                    job,
                    lane,
                    chunk,
                    &mut self.own.index,
                    &mut self.own.buffers,
                    &mut self.for_others,
                    context.stopped,
                ),
            };
            self.feed.take_window(context, &lane.view, &self.own.index, chunk, confirmed, survey.as_mut())
        };
        let mut output = blaming_changes(&lane.file, scan).unwrap_or_else(Output::failed);
        let bytes = if chunk == 0 { 0 } else { lane.nominal_start(chunk) }..lane.nominal_start(chunk + 1);
        output.totals.bytes = bytes.end - bytes.start;
        output.totals.files = u64::from(chunk == 0);
        lane.file.release(stop.map(|stop| lane.rows.start + stop.offset).map_or(bytes, |start| start..start));
        if let Some(route) = route {
            warm::account(&mut output.totals, route, chunk);
            self.feed.count(job, output.totals.passed.counted_rows as usize);
        }
        self.shrink();
        // Whatever was made of bytes that the file no longer has, faults included, is void.
        let has_grown = match lane.file.verify() {
            Ok(has_grown) => has_grown,
            Err(error) => return Output::failed(error),
        };
        submit(survey.filter(|_| !has_grown), context, &output, lane.is_last(chunk));
        output
    }

    /// For a file that need not be read.
    pub fn pass_file(&mut self, job: &Job, totals: Totals) -> Output {
        self.feed.count(job, totals.passed.counted_rows as usize);
        Output { totals, ..Output::default() }
    }

    pub fn scan_block(&mut self, context: &Context, block: Block) -> Output {
        let confirmed =
            index_block(context.job, &block, &mut self.own.index, &mut self.own.buffers[1], context.stopped);
        let mut survey = block.lane.recorder.as_ref().map(|recorder| recorder.survey(block.number));
        let mut output =
            self.feed.take_window(context, &block.lane.view, &self.own.index, block.number, confirmed, survey.as_mut());
        submit(survey, context, &output, block.ending != Ending::More);
        output.totals.bytes = block.source_bytes;
        output.totals.files = u64::from(block.number == 0);
        lock(&context.spares.blocks).push(block.bytes);
        self.shrink();
        output
    }

    pub fn scan_excerpt(&mut self, context: &Context, Excerpt { view, text, line }: &Excerpt) -> Output {
        // It is known to be a row, wherever in the file it stands.
        let rules = Rules { footer: 0, empty_rows: EmptyRows::Keep, ..view.layout.rules.clone() };
        self.own.index.build(text.text(), &rules, Ending::Final, 1);
        let confirmed = Confirmed { text: text.text(), first_line: *line, error: None };
        let mut output = self.feed.take_window(context, view, &self.own.index, 0, Ok(Some(confirmed)), None);
        output.totals.bytes = text.text().len() as u64;
        output
    }

    fn shrink(&mut self) {
        self.own.shrink();
        self.for_others.shrink();
        self.feed.shrink();
    }
}

/// A chunk that failed or was given up keeps its file from being recorded.
fn submit(survey: Option<Survey>, context: &Context, output: &Output, is_last: bool) {
    if let Some(survey) = survey.filter(|_| output.error.is_none() && !(context.stopped)()) {
        survey.submit(is_last);
    }
}
