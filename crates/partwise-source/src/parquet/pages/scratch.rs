//! Page buffers that are used again, so that a page costs neither page faults nor zeroing.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The most that a thread keeps between uses.
const POOL_BYTES: usize = 8 << 20;
/// Smaller buffers are left to the allocator.
const SMALLEST: usize = 4096;

thread_local! {
    static POOL: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Bytes to be overwritten. Dropping them returns their memory to the thread's pool.
pub(super) struct Scratch {
    memory: Vec<u8>,
    len: usize,
}

impl Scratch {
    pub(super) fn new(len: usize) -> Self {
        // At most twice the size, since views into a page keep all of its buffer alive.
        let fits = |memory: &Vec<u8>| (len..=len.saturating_mul(2)).contains(&memory.len());
        let pooled = POOL.with_borrow_mut(|pool| Some(pool.remove(pool.iter().rposition(fits)?)));
        Self {
            // With room for the next page to be a little longer.
            memory: pooled.unwrap_or_else(|| vec![0; len + len / 8]),
            len,
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !(SMALLEST..=POOL_BYTES).contains(&self.memory.len()) {
            return;
        }
        // A thread that is ending has no pool any more.
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            pool.push(std::mem::take(&mut self.memory));
            while pool.iter().map(Vec::len).sum::<usize>() > POOL_BYTES {
                pool.remove(0);
            }
        });
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.len]
    }
}

impl AsRef<[u8]> for Scratch {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
