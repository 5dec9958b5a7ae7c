//! A stream's bytes as they arrive, before they are unpacked or decoded.

use super::failure::Origin;
use super::pipe::Pipe;
use super::snapshot::Snapshot;
use crate::error::Error;

pub enum Input {
    File { snapshot: Box<Snapshot>, offset: u64 },
    Pipe(Pipe),
}

impl Input {
    pub fn file(snapshot: Box<Snapshot>) -> Self {
        Self::File { snapshot, offset: 0 }
    }

    /// Appends up to `wanted` bytes, and returns true at the end. Before that it appends at least one.
    pub fn read(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool, Error> {
        match self {
            Self::File { snapshot, offset } => {
                *offset += snapshot.append_from(*offset, buffer, wanted)? as u64;
                Ok(*offset == snapshot.stamp().size)
            }
            Self::Pipe(pipe) => pipe.read(buffer, wanted),
        }
    }

    /// The failure of a program, which explains any damage to its output.
    pub fn cause_of_damage(&mut self) -> Option<Error> {
        match self {
            Self::File { .. } => None,
            Self::Pipe(pipe) => pipe.imminent_failure(),
        }
    }

    pub fn waits(&self) -> bool {
        matches!(self, Self::Pipe(_))
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::File { snapshot, .. } => Some(snapshot),
            Self::Pipe(_) => None,
        }
    }

    pub fn bytes_read(&self) -> u64 {
        match self {
            Self::File { offset, .. } => *offset,
            Self::Pipe(pipe) => pipe.bytes_read(),
        }
    }

    pub fn origin(&self) -> Origin {
        match self {
            Self::File { snapshot, .. } => Origin::File(snapshot.path().to_owned()),
            Self::Pipe(pipe) => pipe.origin().clone(),
        }
    }
}
