//! Decides what a free thread does next, and keeps the results in file order.
//!
//! Every task has a place in that order from the moment it is handed out. Read-ahead is bounded twice: by the memory
//! of results that wait, and by the number of tasks, which starts at one and grows as the backend takes results.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::feed::Context;
use super::file::{self, Opened, PlainLane};
use super::output::{Output, Totals};
use super::stream::{Block, Feeder};
use super::worker::Worker;
use crate::pool::lock;
use crate::scan::Ending;

const WAITING_BYTES_PER_THREAD: usize = 2 << 20;
const MOST_TASKS_AHEAD: usize = 4096;
/// How many blocks of one stream may wait to be scanned.
const WAITING_BLOCKS: usize = 4;

/// A file's number, and a number that grows with each task.
type Place = (usize, u64);

pub struct Task {
    place: Place,
    work: Work,
}

enum Work {
    Open,
    Chunk(Arc<PlainLane>, u64),
    Read(Box<Feeder>),
    Block(Block),
}

pub struct Done {
    place: Place,
    product: Product,
    /// For tasks that held their file's supply, what is left of it.
    supply: Option<Supply>,
}

enum Product {
    Output(Output),
    /// It takes over the task's place, and has yet to be scanned.
    Block(Block),
}

impl Task {
    pub fn run(self, worker: &mut Worker, context: &Context) -> Done {
        let Context { job, spares, stopped } = *context;
        let (product, supply) = match self.work {
            Work::Chunk(lane, chunk) => (Product::Output(worker.scan_chunk(context, &lane, chunk)), None),
            Work::Block(block) => (Product::Output(worker.scan_block(context, block)), None),
            Work::Open => match file::open(job, self.place.0, &mut worker.own.buffers[0], stopped) {
                Ok(Opened::Plain(lane)) => (Product::Output(Output::default()), Some(Supply::Plain(lane))),
                Ok(Opened::Stream(feeder)) => (Product::Output(Output::default()), Some(Supply::Stream(feeder))),
                Ok(Opened::Passed(totals)) => (Product::Output(worker.pass_file(job, totals)), Some(Supply::Spent)),
                Ok(Opened::Nothing { bytes }) => (Product::Output(empty_file(bytes)), Some(Supply::Spent)),
                Err(error) => (Product::Output(Output::failed(error)), Some(Supply::Spent)),
            },
            Work::Read(mut feeder) => {
                let bytes = lock(&spares.blocks).pop().unwrap_or_default();
                match feeder.read(job, bytes, stopped) {
                    Ok(Some(block)) if block.ending == Ending::More => {
                        (Product::Block(block), Some(Supply::Stream(feeder)))
                    }
                    Ok(Some(last)) => (Product::Block(last), Some(Supply::Spent)),
                    Ok(None) => {
                        let passed = feeder.passed.map(|totals| worker.pass_file(job, totals));
                        (Product::Output(passed.unwrap_or_else(|| empty_file(Some(0)))), Some(Supply::Spent))
                    }
                    Err(error) => (Product::Output(Output::failed(error)), Some(Supply::Spent)),
                }
            }
        };
        Done { place: self.place, product, supply }
    }
}

fn empty_file(bytes: Option<u64>) -> Output {
    let totals = Totals { files: u64::from(bytes.is_some()), bytes: bytes.unwrap_or(0), ..Totals::default() };
    Output { totals, ..Output::default() }
}

/// Where an open file's next task comes from.
enum Supply {
    Plain(Arc<PlainLane>),
    Stream(Box<Feeder>),
    /// A thread is opening or reading it.
    Held,
    Spent,
}

pub struct Schedule {
    threads: usize,
    files: std::ops::Range<usize>,
    /// The open files that have more to hand out, by number.
    open: BTreeMap<usize, Supply>,
    blocks: VecDeque<(Place, Block)>,
    /// `None` while the task is under way.
    outputs: BTreeMap<Place, Option<Output>>,
    tasks: u64,
    delivered: usize,
    waiting_bytes: usize,
}

impl Schedule {
    pub fn new(files: usize, threads: usize) -> Self {
        let (open, blocks, outputs) = Default::default();
        Self { threads, files: 0..files, open, blocks, outputs, tasks: 0, delivered: 0, waiting_bytes: 0 }
    }

    /// Whether read-ahead is below this fraction of its bounds.
    fn has_room(&self, divisor: usize) -> bool {
        let allowed = (self.delivered * 2).min(MOST_TASKS_AHEAD);
        self.outputs.len() * divisor < allowed && self.waiting_bytes * divisor < WAITING_BYTES_PER_THREAD * self.threads
    }

    /// Whether another thread would be kept busy for a while. A file's opening and its first chunk need none.
    pub fn wants_help(&self) -> bool {
        self.delivered >= 2
            && (!self.blocks.is_empty() || self.has_room(2) && !(self.open.is_empty() && self.files.is_empty()))
    }

    /// Whether a running task may soon make more.
    pub fn expects_work(&self) -> bool {
        self.open.values().any(|supply| matches!(supply, Supply::Held))
    }

    pub fn is_finished(&self) -> bool {
        self.outputs.is_empty() && self.open.is_empty() && self.files.is_empty()
    }

    /// Reading a stream comes first, as only one thread at a time can do it.
    pub fn next_task(&mut self, is_backend: bool) -> Option<Task> {
        let (has_room, first_open) = (self.has_room(1), self.open.keys().next().copied());
        // The file that the backend waits for goes on even when later ones have used up the room.
        let awaited = first_open.filter(|&file| self.outputs.keys().next().is_none_or(|place| place.0 > file));
        let may_read = self.blocks.len() < WAITING_BLOCKS.max(self.threads);
        let next = self.open.iter().find(|&(&file, supply)| match supply {
            _ if !has_room && Some(file) != awaited => false,
            Supply::Stream(feeder) => may_read && (is_backend && Some(file) == first_open || !feeder.waits()),
            Supply::Plain(_) => self.blocks.is_empty(),
            Supply::Held | Supply::Spent => false,
        });
        let (file, work) = if let Some((&file, _)) = next {
            match self.open.insert(file, Supply::Held)? {
                Supply::Stream(feeder) => (file, Work::Read(feeder)),
                Supply::Plain(lane) => {
                    let chunk = lane.claim();
                    let has_more = chunk.is_some_and(|chunk| !lane.is_last(chunk));
                    self.resupply(file, if has_more { Supply::Plain(lane.clone()) } else { Supply::Spent });
                    let Some(chunk) = chunk else { return self.next_task(is_backend) };
                    (file, Work::Chunk(lane, chunk))
                }
                Supply::Held | Supply::Spent => return None,
            }
        } else if let Some((place, block)) = self.blocks.pop_front() {
            return Some(Task { place, work: Work::Block(block) });
        } else if self.open.len() < self.threads && (has_room || self.outputs.is_empty()) {
            let file = self.files.next()?;
            self.open.insert(file, Supply::Held);
            (file, Work::Open)
        } else {
            return None;
        };
        self.tasks += 1;
        self.outputs.insert((file, self.tasks), None);
        Some(Task { place: (file, self.tasks), work })
    }

    fn resupply(&mut self, file: usize, supply: Supply) {
        match supply {
            Supply::Spent => self.open.remove(&file),
            supply => self.open.insert(file, supply),
        };
    }

    pub fn complete(&mut self, Done { place, product, supply }: Done) {
        supply.into_iter().for_each(|supply| self.resupply(place.0, supply));
        match product {
            Product::Output(output) => {
                self.waiting_bytes += output.memory();
                self.outputs.insert(place, Some(output));
            }
            Product::Block(block) => self.blocks.push_back((place, block)),
        }
    }

    /// The next result in file order, if it is ready.
    pub fn take_output(&mut self) -> Option<Output> {
        let first = self.outputs.first_entry().filter(|entry| entry.get().is_some())?;
        if self.open.keys().next().is_some_and(|&file| file < first.key().0) {
            return None;
        }
        let output = first.remove()?;
        self.waiting_bytes -= output.memory();
        self.delivered += 1;
        Some(output)
    }
}
