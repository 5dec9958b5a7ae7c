//! Has the steps of tasks taken by the pool, or by the backend if no worker gets there first.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::task::{Rules, Task};
use crate::error::{Error, INTERNAL};
use crate::pool;

const LONGEST_WAIT: Duration = Duration::from_millis(10);

type Stepped = Result<Task, Error>;

struct Queue {
    tasks: Mutex<VecDeque<Task>>,
    rules: Rules,
}

impl Queue {
    fn step_next(&self) -> Option<Stepped> {
        let mut task = pool::lock(&self.tasks).pop_front()?;
        let stepped = catch_unwind(AssertUnwindSafe(|| task.step(&self.rules).map(|()| task)));
        Some(stepped.unwrap_or_else(|panic| {
            let text = pool::panic_message(&*panic).unwrap_or("no message");
            Err(Error::new(INTERNAL, format!("could not merge groups: {text}")))
        }))
    }
}

pub struct Crew {
    workers: usize,
    queue: Arc<Queue>,
    sender: Sender<Stepped>,
    receiver: Receiver<Stepped>,
}

impl Crew {
    pub fn new(workers: usize, rules: Rules) -> Self {
        let (sender, receiver) = channel();
        Self { workers, queue: Arc::new(Queue { tasks: Mutex::default(), rules }), sender, receiver }
    }

    pub fn rules(&self) -> &Rules {
        &self.queue.rules
    }

    pub fn submit(&mut self, task: Task) {
        pool::lock(&self.queue.tasks).push_back(task);
        let (queue, sender) = (Arc::clone(&self.queue), self.sender.clone());
        let job = move || {
            if let Some(stepped) = queue.step_next() {
                // Nobody listens once the query has ended.
                drop(sender.send(stepped));
            }
        };
        if self.workers > 0 && !pool::spawn(self.workers, job) {
            self.workers = 0;
        }
    }

    /// A task that a worker has stepped.
    pub fn poll(&self) -> Option<Stepped> {
        self.receiver.try_recv().ok()
    }

    /// Takes a step on this thread or, if none is left to take, waits briefly for a worker's.
    pub fn help(&self) -> Option<Stepped> {
        self.queue.step_next().or_else(|| self.receiver.recv_timeout(LONGEST_WAIT).ok())
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        pool::lock(&self.queue.tasks).clear();
    }
}
