//! For those who read a file again as it grows, and have to recognise it.

use std::io::Read;
use std::path::Path;

use partwise_query::{Error, Result};

use super::input::Input;
use super::{CsvFile, CsvOptions};

impl CsvFile {
    /// As [`Self::open`], as if the stored file ended after `length` bytes.
    ///
    /// # Errors
    /// As [`Self::open`].
    pub fn open_up_to(path: &Path, length: u64, options: &CsvOptions) -> Result<Self> {
        let mut input = Input::open(path, &options.format)?;
        input.length = length;
        Self::new(input, options)
    }

    /// As [`Self::stdin`], for any text that can be read only once.
    ///
    /// # Errors
    /// As [`Self::open`].
    pub fn piped(name: &str, pipe: impl Read, options: &CsvOptions) -> Result<Self> {
        Self::new(Input::spool(name.into(), pipe, &options.format)?, options)
    }

    /// The file's text, decompressed and decoded.
    ///
    /// # Errors
    /// If it cannot be opened again.
    pub fn text(&self) -> Result<impl Read + use<>> {
        self.input.text(0).map_err(|cause| self.fault(cause))
    }

    /// The [`Self::text`] at `path`, which is not parsed, and whether [`Self::with_range`] applies.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn text_at(path: &Path, options: &CsvOptions) -> Result<(impl Read + use<>, bool)> {
        let input = Input::open(path, &options.format)?;
        let text = input
            .text(0)
            .map_err(|cause| Error::input(&input.name, cause))?;
        Ok((text, input.is_extensible()))
    }

    /// The length of the whole records in `text`, which starts with a record of this dialect.
    pub fn whole_records(&self, text: &[u8]) -> usize {
        self.layout.whole_records(text)
    }
}
