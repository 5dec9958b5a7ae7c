//! Estimates for the planner, from short runs of rows spread over a few of a table's files.
//!
//! It reads a bounded number of bytes, of regular files only, and passes over whatever it cannot make sense of.

use std::path::{Path, PathBuf};

use bumpalo::Bump;

use super::file::{FileView, Identity, TOP_BYTES, read_top};
use super::job::{Inputs, Job};
use super::spread::Spread;
use crate::options::TableOptions;
use crate::scan::{Ending, Index, Rules, guess_record_start};
use crate::source::{self, PlainFile, Source, Stamp, Stream};
use crate::summary::Store;
use crate::text::{PADDING, Text};
use crate::value::{BATCH_ROWS, Batch, Window};

const MEASURED_FILES: usize = 64;
const SAMPLED_FILES: usize = 8;
const SAMPLED_STREAMS: usize = 2;
/// Places to look at, over all the files, and the rows wanted from each.
const PROBES: usize = 32;
const PROBE_ROWS: usize = 64;
const LEAST_PROBE_BYTES: usize = 2 << 10;
/// For all probes together. It is too little for a file to be mapped.
const MOST_BYTES: usize = 512 << 10;
/// Just short of one zstd block, so that little is unpacked and then not seen.
const STREAM_BYTES: usize = (128 << 10) - 64;

/// How much there is of a table.
pub struct Extent {
    pub files: usize,
    pub bytes: f64,
    /// The files to sample, each with the part of all the bytes that it stands for.
    chosen: Vec<(PathBuf, f64)>,
}

impl Extent {
    /// `None` unless they are regular files. Of many files, only some are measured.
    pub fn of(paths: &[PathBuf]) -> Option<Self> {
        let count = paths.len().min(MEASURED_FILES);
        let measure = |nth: usize| {
            let path = &paths[(2 * nth + 1) * paths.len() / (2 * count)];
            source::regular_size(path).map(|size| (path, size as f64))
        };
        let measured: Vec<_> = (0..count).map(measure).collect::<Option<_>>()?;
        let total: f64 = measured.iter().map(|&(_, size)| size).sum();
        // Marks at equal distances along all the bytes choose the files that they fall in.
        let marks_before = |offset: f64| (offset / total * SAMPLED_FILES as f64).round();
        let (mut offset, mut chosen) = (0.0, Vec::new());
        for (path, size) in measured {
            let marks = marks_before(offset + size) - marks_before(offset);
            let part = if count <= SAMPLED_FILES { size / total } else { marks / SAMPLED_FILES as f64 };
            chosen.extend((part > 0.0).then(|| (path.clone(), part)));
            offset += size;
        }
        Some(Self { files: paths.len(), bytes: total * paths.len() as f64 / count.max(1) as f64, chosen })
    }

    /// The table's rows, if its sampled files have summaries. It is exact if they are all its files.
    pub fn summarised_rows(&self, store: &Store, options: &TableOptions) -> Option<f64> {
        let rows_for = |(path, part): &(PathBuf, f64)| {
            let stamp = Stamp::of(path).ok()?;
            Some(store.row_count(stamp, options)? as f64 * part * self.bytes / stamp.size as f64)
        };
        self.chosen.iter().map(rows_for).sum::<Option<f64>>().filter(|_| !self.chosen.is_empty())
    }

    /// The inputs of the job to give to [`Sample::take`].
    pub fn inputs(&self) -> Inputs {
        Inputs::Files(self.chosen.iter().map(|(path, _)| path.clone()).collect())
    }
}

#[derive(Default)]
pub struct Sample {
    /// Of the whole table.
    pub rows: f64,
    pub text_bytes: f64,
    /// The part of that text which must be unpacked or decoded, from start to end.
    pub streamed_bytes: f64,
    /// The part of the rows that pass the job's filter.
    pub passing: f64,
    /// The sampled rows that the filter decided, those that passed, and the places they came from.
    pub tried: usize,
    pub passed: usize,
    pub places: usize,
    /// Whether every row was seen.
    pub is_complete: bool,
    /// For each of the job's carried columns.
    pub columns: Vec<(usize, Spread)>,
}

impl Sample {
    /// `None` if no row could be read.
    pub fn take(job: &Job, extent: &Extent) -> Option<Self> {
        let mut sampler = Sampler::new(job, extent);
        for (number, (path, part)) in extent.chosen.iter().enumerate() {
            (job.settings.tick)();
            let read = sampler.file(number, path, part * extent.bytes);
            sampler.sample.is_complete &= read.is_some();
        }

        let Sampler { mut sample, covered_bytes, decided_rows, passing_rows, .. } = sampler;
        let scale = extent.bytes / covered_bytes;
        [&mut sample.rows, &mut sample.text_bytes, &mut sample.streamed_bytes]
            .into_iter()
            .for_each(|sum| *sum *= scale);
        sample.passing = if sample.tried > 0 { passing_rows / decided_rows } else { 1.0 };
        (sample.places > 0).then_some(sample)
    }
}

struct Sampler<'a> {
    job: &'a Job,
    sample: Sample,
    files: usize,
    streams: usize,
    /// What the rows that were seen stand for.
    covered_bytes: f64,
    decided_rows: f64,
    passing_rows: f64,
    index: Index,
    arena: Bump,
}

impl<'a> Sampler<'a> {
    fn new(job: &'a Job, extent: &Extent) -> Self {
        let columns = job.carried.iter().map(|&column| (column, Spread::default())).collect();
        let files = extent.chosen.len();
        let sample = Sample { columns, is_complete: extent.files == files, ..Sample::default() };
        let (streams, covered_bytes, decided_rows, passing_rows, index, arena) = Default::default();
        Self { job, sample, files, streams, covered_bytes, decided_rows, passing_rows, index, arena }
    }

    /// Samples a file that stands for `bytes` of the table's.
    fn file(&mut self, number: usize, path: &Path, bytes: f64) -> Option<()> {
        if self.streams >= SAMPLED_STREAMS {
            return None;
        }
        let source = source::open(path, self.job.table.options.encoding, None, self.job.settings.tick).ok()?;
        let stamp = source.stamp()?;
        let (identity, weight) = (Identity::new(path.as_os_str(), number, Some(stamp)), bytes / stamp.size as f64);
        match source {
            Source::File(file) => self.plain(&identity, &file, weight),
            Source::Stream(stream) => self.stream(&identity, stream, bytes),
        }
    }

    /// `weight` is how many of the table's bytes each of the file's stands for.
    fn plain(&mut self, identity: &Identity, file: &PlainFile, weight: f64) -> Option<()> {
        let (range, mut buffer) = (file.range(), Vec::new());
        let top = file.read(range.start..TOP_BYTES as u64, &mut buffer).ok()?;
        let ending = if range.end <= TOP_BYTES as u64 { Ending::Final } else { Ending::More };
        let (view, body) = read_top(self.job, identity, top, ending)?;
        let start = range.start + (top.len() - body.len()) as u64;
        // A small file among others gives only its share of the rows.
        if ending == Ending::Final {
            self.index(&view, body, ending, usize::MAX)?;
            self.look(&view, body, PROBES * PROBE_ROWS / self.files, (range.end - start) as f64 * weight, 1.0);
            self.covered_bytes += start as f64 * weight;
            return Some(());
        }

        self.sample.is_complete = false;
        let row_bytes = self.index(&view, body, ending, PROBE_ROWS).unwrap_or(TOP_BYTES);
        let budget = MOST_BYTES / self.files;
        let size = (row_bytes * (PROBE_ROWS + 2)).min((budget / (PROBES / self.files)).max(4 * row_bytes));
        let size = size.clamp(LEAST_PROBE_BYTES, budget) as u64;
        let probes = (PROBES / self.files).min(budget / size as usize) as u64;
        let probes = probes.min((range.end - start) / size).max(1);
        let stride = (range.end - start) / probes;
        for probe in 0..probes {
            // Steps of the golden ratio keep clear of any period that the rows have.
            let shift = ((probe as f64 * 0.618_034 + 0.5).fract() * stride.saturating_sub(size) as f64) as u64;
            let offset = start + probe * stride + shift;
            let text = file.read(offset..offset + size, &mut buffer).ok()?;
            let text = text.slice(guess_record_start(&text, &view.layout.rules.dialect)..text.len());
            if self.index(&view, text, Ending::More, PROBE_ROWS).is_some() {
                self.look(&view, text, PROBE_ROWS, stride as f64 * weight, 1.0);
            }
        }
        Some(())
    }

    fn stream(&mut self, identity: &Identity, mut stream: Stream, bytes: f64) -> Option<()> {
        self.streams += 1;
        let mut buffer = Vec::new();
        let ending = if stream.fill(&mut buffer, STREAM_BYTES).ok()? { Ending::Final } else { Ending::More };
        let length = buffer.len();
        buffer.extend([0; PADDING]);
        let (view, body) = read_top(self.job, identity, Text::new(&buffer, length), ending)?;
        self.index(&view, body, ending, usize::MAX)?;
        let growth = body.len() as f64 / stream.bytes_used().max(1) as f64;
        self.look(&view, body, PROBES * PROBE_ROWS / self.files.min(SAMPLED_STREAMS), bytes, growth);
        self.sample.streamed_bytes += bytes * growth;
        self.sample.is_complete &= ending == Ending::Final;
        Some(())
    }

    /// Indexes `text`, and returns the mean length of its rows if it has any.
    fn index(&mut self, view: &FileView, text: Text, ending: Ending, wanted: usize) -> Option<usize> {
        let rules = Rules { survives_flaws: true, footer: 0, only_counts: false, ..view.layout.rules.clone() };
        self.index.build(text.slice(0..ending.usable_length(&text)), &rules, ending, wanted);
        self.index.consumed.checked_div(self.index.rows.len()).filter(|&length| length > 0)
    }

    /// Takes in up to `wanted` of the indexed rows. They stand for `bytes` of the table's files, each of which
    /// unpacks to `growth` of text.
    fn look(&mut self, view: &FileView, text: Text, wanted: usize, bytes: f64, growth: f64) {
        let (found, sample) = (self.index.rows.len(), &mut self.sample);
        let rows = bytes * growth * found as f64 / self.index.consumed as f64;
        (sample.rows, sample.text_bytes) = (sample.rows + rows, sample.text_bytes + bytes * growth);
        self.covered_bytes += bytes;

        let (runs, run, step) = match found <= wanted {
            true => (found.div_ceil(BATCH_ROWS), BATCH_ROWS, BATCH_ROWS),
            false => (wanted / PROBE_ROWS, PROBE_ROWS, found / (wanted / PROBE_ROWS)),
        };
        let row_weight = rows / found.min(runs * run) as f64;
        sample.is_complete &= found <= wanted;
        let window = Window::new(text, &self.index, &view.layout.rules.dialect, &view.readers, view.first_line);
        for start in (0..runs).map(|nth| nth * step) {
            self.arena.reset();
            let batch = Batch::new(&window, start..found.min(start + run), &self.arena);
            let mut evaluator = self.job.evaluator(batch);
            let all = evaluator.batch.all_rows();
            let passed = self.job.query.filter.iter().fold(all, |rows, condition| evaluator.select(condition, rows));
            let decided = evaluator.batch.decided(all).len();
            (sample.tried, sample.passed) = (sample.tried + decided, sample.passed + passed.len());
            self.decided_rows += row_weight * decided as f64;
            self.passing_rows += row_weight * passed.len() as f64;
            sample.places += 1;
            sample.columns.iter_mut().for_each(|(column, spread)| spread.add(&mut evaluator.batch, *column));
        }
    }
}
