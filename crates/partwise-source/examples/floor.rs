//! Reads a file and decompresses it with the usual libraries, and does nothing with its bytes. The
//! benchmark sets this beside a query: `floor THREADS FILE [PARQUET-COLUMN]...`

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use parquet::file::reader::{FileReader, SerializedFileReader};

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

fn drain(mut input: impl Read) -> Outcome {
    let mut buffer = vec![0; 128 << 10];
    while black_box(input.read(&mut buffer)?) > 0 {}
    Ok(())
}

/// Does the share of `thread`, which is one of `threads`.
fn read_share(path: &str, columns: &[String], thread: usize, threads: usize) -> Outcome {
    let mut file = File::open(path)?;
    match path.rsplit('.').next() {
        Some("parquet") => {
            let file = SerializedFileReader::new(file)?;
            let schema = file.metadata().file_metadata().schema_descr();
            let is_wanted = |&at: &usize| columns.iter().any(|it| it == schema.column(at).name());
            for group in (thread..file.num_row_groups()).step_by(threads) {
                for column in (0..schema.num_columns()).filter(is_wanted) {
                    for page in file.get_row_group(group)?.get_column_page_reader(column)? {
                        black_box(page?);
                    }
                }
            }
            Ok(())
        }
        // One stream cannot be shared out.
        Some("gz" | "zst") if thread > 0 => Ok(()),
        Some("gz") => {
            let stored = BufReader::with_capacity(64 << 10, file);
            drain(sirocco::inflate::Reader::new(sirocco::Format::Gzip, stored))
        }
        Some("zst") => drain(zstd::Decoder::new(file)?),
        _ => {
            let share = file.metadata()?.len().div_ceil(threads as u64);
            file.seek(SeekFrom::Start(share * thread as u64))?;
            drain(file.take(share))
        }
    }
}

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [threads, path, columns @ ..] = &arguments[..] else {
        return Err(io::Error::other("usage: floor THREADS FILE [PARQUET-COLUMN]...").into());
    };
    let threads = threads.parse()?;
    std::thread::scope(|scope| {
        let start = |thread| scope.spawn(move || read_share(path, columns, thread, threads));
        let workers = Vec::from_iter((0..threads).map(start));
        (workers.into_iter()).try_for_each(|worker| worker.join().expect("no worker panics"))
    })
}
