//! Bytes to records: masks, field offsets, chunk boundaries and the header.

mod binding;
mod boundary;
mod collect;
mod dialect;
mod flaws;
mod head;
mod header;
mod index;
mod layout;
mod masks;
mod names;
mod records;
mod simd;
mod skim;
mod tail;
mod utf8;
mod walk;

pub use boundary::{LOOK_AHEAD, guess_record_start};
pub use dialect::{Dialect, after_line_end, count_lines, find_line_end, is_line_end};
pub use flaws::{BadRecord, TEXT_AFTER_QUOTE, UNTERMINATED_QUOTE, sound_but_too_long, uncertain_resumption};
pub use head::{Head, HeadReader};
pub use header::{DELIMITERS, HEADER_SEARCH};
pub use index::{Flaw, Flawed, Index, LineCounter, QuoteFault, Record, Row, Span};
pub use layout::Layout;
pub use masks::Forms;
pub use names::{Wanted, fold_name};
pub use records::{Ending, Rules};
pub use simd::{InstructionSet, Kernel, Simd};
