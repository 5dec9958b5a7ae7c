//! Compares the engine with the oracle. The fuzz target `scanner` includes this module too.

pub mod driver;
pub mod oracle;

use csvfdw_engine::options::{ColumnOptions, EmptyRows, HeaderMode, OnError, RaggedRows, TableOptions};
use csvfdw_engine::scan::InstructionSet;
use csvfdw_engine::value::Type;

use driver::Way;
use oracle::{Event, Oracle};

/// Turns arbitrary bytes into decisions. A zero picks the first and plainest option.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[usize::from(self.0.split_off_first().copied().unwrap_or(0)) % options.len()]
    }

    fn seldom(&mut self) -> bool {
        self.pick(&[false, false, false, true])
    }

    /// Chunks are as small as a file of `size` bytes can afford.
    pub fn way(&mut self, size: usize) -> Way {
        Way {
            instructions: self.pick(&InstructionSet::available().collect::<Vec<_>>()),
            threads: self.pick(&[1, 2, 3, 4]),
            chunk_size: self
                .pick(&[256 << 10, 1, 2, 3, 7, 16, 63, 64, 65, 200, 1000, 4096, 9000, 20_000])
                .max(size / 400),
            gzip: self.seldom(),
            shared: self.seldom(),
        }
    }
}

/// A table of text columns, and the form of its files.
#[derive(Debug)]
pub struct Form {
    pub table: TableOptions,
    pub column: ColumnOptions,
    pub delimiter: u8,
    pub width: usize,
    spaced: bool,
    byte_order_mark: bool,
}

impl Form {
    pub const CHOICES: usize = 24;

    pub fn new(choices: &mut Choices) -> Self {
        let (delimiter, width) = (choices.pick(b",,,;\t| "), choices.pick(&[2, 1, 3, 5]));
        let header = choices.pick(&[HeaderMode::Absent, HeaderMode::Find, HeaderMode::First, HeaderMode::Match]);
        let is_revealed = choices.seldom() && header != HeaderMode::Absent && width > 1 && delimiter != b' ';
        let quote = choices.pick(&[Some(b'"'), Some(b'"'), Some(b'"'), Some(b'"'), Some(b'\''), None]);
        let table = TableOptions {
            header,
            delimiter: (!is_revealed).then_some(delimiter),
            quote,
            escape: quote.and(choices.seldom().then_some(b'\\')),
            skip: choices.pick(&[0, 0, 0, 1, 3]),
            skip_after_header: choices.pick(&[0, 0, 0, 0, 1, 3]),
            skip_footer: choices.pick(&[0, 0, 0, 0, 1, 3]),
            comment: choices.pick(&[None, None, Some("#"), Some("//")]).map(str::to_owned),
            empty_rows: choices.pick(&[
                EmptyRows::SkipTrailing,
                EmptyRows::SkipTrailing,
                EmptyRows::Keep,
                EmptyRows::Skip,
            ]),
            growing: choices.seldom(),
            ragged_rows: choices.pick(&[RaggedRows::Error, RaggedRows::Error, RaggedRows::Pad, RaggedRows::Fit]),
            on_error: choices.pick(&[OnError::Stop, OnError::Ignore]),
            max_record_size: choices.pick(&[64 << 20, 64 << 20, 64 << 20, 64 << 20, 24, 64, 300, 10_000]),
            ..TableOptions::default()
        };
        let column = ColumnOptions {
            null: choices.pick(&["", "", "NA"]).to_owned(),
            null_values: choices
                .pick(&[&[][..], &[], &["a", "-"], &[""]])
                .iter()
                .map(|&marker| marker.to_owned())
                .collect(),
            force_null: choices.seldom(),
            force_not_null: choices.seldom(),
            trim: choices.seldom(),
            ..ColumnOptions::default()
        };
        let spaced = choices.seldom() && delimiter != b' ';
        Self { table, column, delimiter, width, spaced, byte_order_mark: choices.seldom() }
    }

    fn names(&self) -> Vec<String> {
        (0..self.width).map(|nth| format!("c{nth}")).collect()
    }

    /// `body`, under the lines to skip and the header.
    pub fn file(&self, body: &[u8]) -> Vec<u8> {
        let mut top = if self.byte_order_mark { "\u{feff}" } else { "" }.to_owned();
        top.extend(["a \"title\r\n", "\n", "\",\n"].into_iter().take(self.table.skip as usize));
        if self.table.header != HeaderMode::Absent {
            top += &self.names().join(&format!("{}{}", char::from(self.delimiter), if self.spaced { " " } else { "" }));
            top += "\r\n";
        }
        [top.as_bytes(), body].concat()
    }

    /// Panics unless each way of reading `files` gives the oracle's answer, and the same errors word for word.
    pub fn check(&self, files: &[Vec<u8>], ways: &[Way]) {
        let oracle = Oracle { table: &self.table, column: &self.column, delimiter: self.delimiter, width: self.width };
        let mut expected = Vec::new();
        for (number, file) in files.iter().enumerate() {
            if !matches!(expected.last(), Some((_, Event::Failed(..)))) {
                expected.extend(oracle.read(file).into_iter().map(|event| (number, event)));
            }
        }
        let columns =
            self.names().iter().map(|name| driver::column(name, Type::Text(None), self.column.clone())).collect();
        let table = driver::table(self.table.clone(), columns);
        let story = |way: &Way| {
            let files: Vec<_> = files.iter().map(|file| format!("b\"{}\"", file.escape_ascii())).collect();
            format!("{way:?}\n{self:?}\n{}", files.join("\n"))
        };

        let mut first_errors = None;
        for way in ways {
            let outcome = driver::select_all(&table, files, *way);
            let agreed = outcome.events.iter().zip(&expected).take_while(|(got, expected)| got == expected).count();
            assert_eq!(outcome.events.get(agreed), expected.get(agreed), "{}", story(way));
            let errors = first_errors.get_or_insert_with(|| outcome.errors.clone());
            errors.iter().zip(&outcome.errors).for_each(|(first, this)| assert_eq!(first, this, "{}", story(way)));
        }

        let expected_count = match expected.last() {
            Some((_, Event::Failed(..))) => Err(first_errors.and_then(|mut errors| errors.pop()).unwrap()),
            _ => Ok(expected.iter().filter(|(_, event)| matches!(event, Event::Row(..))).count() as u64),
        };
        assert_eq!(driver::count(&table, files, ways[0]), expected_count, "{}", story(&ways[0]));
    }
}
