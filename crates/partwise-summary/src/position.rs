//! The definition of a continuous quantile, shared by the exact and the approximate one.

/// Where a quantile lies among sorted values, whose ranks count from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    /// The rank of the value at or before the quantile.
    pub below: u64,
    /// The rank of the value at or after it: `below` or the next.
    pub above: u64,
    fraction: f64,
}

impl Position {
    /// Rank `(count - 1) * quantile`, as in SQL's `quantile_cont`. `None` without values, or for a
    /// quantile outside `0..=1`.
    #[inline]
    pub fn new(count: u64, quantile: f64) -> Option<Self> {
        let last = count
            .checked_sub(1)
            .filter(|_| (0.0..=1.0).contains(&quantile))?;
        let rank = last as f64 * quantile;
        let below = (rank as u64).min(last);
        let fraction = rank - below as f64;
        Some(Self {
            below,
            above: (below + u64::from(fraction > 0.0)).min(last),
            fraction,
        })
    }

    /// The quantile, given the values at ranks `below` and `above`. It never lies outside them.
    #[inline]
    pub fn interpolate(self, below: f64, above: f64) -> f64 {
        if self.below == self.above {
            return below;
        }
        // Fused, which gives the same last digit as DuckDB.
        let value = below.mul_add(1.0 - self.fraction, above * self.fraction);
        if below <= above {
            value.clamp(below, above)
        } else {
            value
        }
    }
}
