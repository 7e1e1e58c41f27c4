//! Connections that all see one snapshot, lent to one worker at a time.

use std::sync::{Condvar, Mutex, PoisonError};

use partwise_query::sync::lock;

pub(super) struct Pool<C> {
    idle: Mutex<Vec<C>>,
    returned: Condvar,
}

impl<C> Pool<C> {
    pub(super) fn new(connections: Vec<C>) -> Self {
        Self {
            idle: Mutex::new(connections),
            returned: Condvar::new(),
        }
    }

    /// Lends `work` an idle connection, else one from `open_another`, else the next to come back.
    pub(super) fn with<T>(
        &self,
        open_another: impl FnOnce() -> Option<C>,
        work: impl FnOnce(&mut C) -> T,
    ) -> T {
        let idle = lock(&self.idle).pop();
        let connection = idle.or_else(open_another).or_else(|| {
            let idle = self
                .returned
                .wait_while(lock(&self.idle), |idle| idle.is_empty());
            idle.unwrap_or_else(PoisonError::into_inner).pop()
        });
        let mut loan = Loan {
            pool: self,
            connection,
        };
        work(loan.connection.as_mut().expect("one came back"))
    }
}

/// Gives the connection back even in a panic, so that no other worker waits for ever.
struct Loan<'p, C> {
    pool: &'p Pool<C>,
    connection: Option<C>,
}

impl<C> Drop for Loan<'_, C> {
    fn drop(&mut self) {
        lock(&self.pool.idle).extend(self.connection.take());
        self.pool.returned.notify_one();
    }
}
