//! Bytes that must be waited for: a program's output, a FIFO or a device.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::failure::{self, Origin};
use super::program::Program;
use super::sys;
use crate::error::Error;

/// The longest wait between two ticks.
const TICK: Duration = Duration::from_millis(10);
/// A program usually exits just after its output ends, so the wait for that starts short.
const FIRST_EXIT_WAIT: Duration = Duration::from_micros(50);
/// How long a program whose output is damaged is given to fail.
const TIME_TO_FAIL: Duration = Duration::from_secs(1);
const PIPE_SIZE: i32 = 1 << 20;
const DRAIN_SIZE: usize = 64 << 10;
const STDERR_KEPT: usize = 2000;

pub struct Pipe {
    /// `None` once it has ended.
    output: Option<OwnedFd>,
    stderr: Option<OwnedFd>,
    stderr_tail: Vec<u8>,
    program: Option<Program>,
    exit_wait: Duration,
    origin: Origin,
    bytes_read: u64,
    tick: fn(),
}

impl Pipe {
    pub fn from_file(file: File, origin: Origin, tick: fn()) -> Self {
        Self::new(file.into(), None, origin, tick)
    }

    pub fn from_program(command: &OsStr, tick: fn()) -> Result<Self, Error> {
        let name = command.to_string_lossy().into_owned();
        let start = || {
            let ((output, output_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
            sys::widen_pipe(&output, PIPE_SIZE);
            Ok((output, Program::start(command, output_end.as_fd(), stderr_end.as_fd())?, stderr))
        };
        let (output, program, stderr) =
            start().map_err(|error| failure::from_os(format_args!("could not execute command \"{name}\""), &error))?;
        Ok(Self::new(output.into(), Some((program, stderr.into())), Origin::Program(name), tick))
    }

    fn new(output: OwnedFd, program: Option<(Program, OwnedFd)>, origin: Origin, tick: fn()) -> Self {
        let (program, stderr) = program.unzip();
        let (output, stderr_tail) = (Some(output), Vec::new());
        Self { output, stderr, stderr_tail, program, exit_wait: FIRST_EXIT_WAIT, origin, bytes_read: 0, tick }
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// Waits for the first byte, but not long for the rest, so that a slow writer's rows are not held up.
    pub fn read(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool, Error> {
        let start = buffer.len();
        let mut first_arrival = None;
        loop {
            if self.step(buffer, start + wanted - buffer.len())? {
                return Ok(true);
            }
            let count = buffer.len() - start;
            if count == wanted || (count > 0 && first_arrival.get_or_insert_with(Instant::now).elapsed() >= TICK) {
                return Ok(false);
            }
        }
    }

    /// Throws output away for a moment, to see whether the program is about to fail.
    pub fn imminent_failure(&mut self) -> Option<Error> {
        let (started, mut waste) = (Instant::now(), Vec::new());
        while self.program.is_some() && started.elapsed() < TIME_TO_FAIL {
            waste.clear();
            match self.step(&mut waste, DRAIN_SIZE) {
                Ok(false) => {}
                outcome => return outcome.err(),
            }
        }
        None
    }

    /// Waits for one tick at most. Returns true once the output has ended and any program has succeeded.
    fn step(&mut self, buffer: &mut Vec<u8>, limit: usize) -> Result<bool, Error> {
        (self.tick)();
        let status = self.receive(buffer, limit).map_err(|error| failure::cannot_read(&self.origin, &error))?;
        match (status, &self.origin) {
            (Some(status), Origin::Program(command)) if !status.success() => {
                Err(program_failed(command, status, &self.stderr_tail))
            }
            _ => Ok(status.is_some()),
        }
    }

    /// Returns the exit status when all is over. That of a file is success.
    fn receive(&mut self, buffer: &mut Vec<u8>, limit: usize) -> io::Result<Option<ExitStatus>> {
        if self.output.is_some() {
            self.read_ready(buffer, limit, TICK)?;
            return Ok(None);
        }
        let Some(program) = &self.program else { return Ok(Some(ExitStatus::default())) };
        let status = program.status()?;
        // After the exit, this collects the program's last words without waiting.
        self.read_ready(buffer, limit, if status.is_some() { Duration::ZERO } else { self.exit_wait })?;
        self.exit_wait = TICK.min(self.exit_wait * 2);
        Ok(status)
    }

    /// Reads stderr too, since a program that fills that pipe would never finish its output.
    fn read_ready(&mut self, buffer: &mut Vec<u8>, limit: usize, timeout: Duration) -> io::Result<()> {
        // Polling comes first because a FIFO that has had no writer yet reads as ended, but does not poll so.
        let [output, stderr] =
            sys::readable([&self.output, &self.stderr].map(|fd| fd.as_ref().map(AsFd::as_fd)), timeout)?;
        if stderr {
            read_or_close(&mut self.stderr, &mut self.stderr_tail, PIPE_SIZE as usize)?;
            self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_KEPT));
        }
        if output {
            self.bytes_read += read_or_close(&mut self.output, buffer, limit)? as u64;
        }
        Ok(())
    }
}

fn read_or_close(pipe: &mut Option<OwnedFd>, buffer: &mut Vec<u8>, limit: usize) -> io::Result<usize> {
    let Some(fd) = pipe else { return Ok(0) };
    match sys::read_into(fd, None, buffer, limit) {
        Ok(0) => *pipe = None,
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
        result => return result,
    }
    Ok(0)
}

fn program_failed(command: &str, status: ExitStatus, stderr: &[u8]) -> Error {
    let mut detail = match status.code() {
        Some(126) => "command is not executable".to_owned(),
        Some(127) => "command not found".to_owned(),
        Some(code) => format!("child process exited with exit code {code}"),
        None => format!("child process was terminated by signal {}", status.signal().unwrap_or_default()),
    };
    let stderr = String::from_utf8_lossy(stderr.trim_ascii()).replace('\0', " ");
    if !stderr.is_empty() {
        detail = format!("{detail}\n{stderr}");
    }
    let hint = "The command runs on the database server, in its data directory and as its operating system user.";
    Error::new("38000", format!("program \"{command}\" failed")).detail(detail).hint(hint)
}
