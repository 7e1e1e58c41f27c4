//! How far the server's float sums and variances can be from the true ones.

use partwise_query::aggregate::{Approximation, Function};

/// The relative error of one float operation.
const UNIT: f64 = f64::EPSILON / 2.0;

/// The true value lies within both of these distances of the server's.
#[derive(Clone, Copy, Default)]
pub(super) struct Bound {
    absolute: f64,
    pub(super) relative: f64,
}

impl Bound {
    fn around(value: f64, absolute: f64) -> Self {
        let room = value.abs() - absolute;
        let relative = match absolute {
            0.0 => 0.0,
            _ if room > 0.0 => absolute / room,
            _ => f64::INFINITY,
        };
        Self { absolute, relative }
    }

    pub(super) fn worst(self, other: Self) -> Self {
        Self {
            absolute: self.absolute.max(other.absolute),
            relative: self.relative.max(other.relative),
        }
    }

    /// The receipt's words for this bound on an answer of `function`, unless it is exact.
    pub(super) fn approximation(self, function: &Function) -> Option<Approximation> {
        // Two digits are shown, and they must not understate it.
        let [absolute, relative] = [self.absolute, self.relative].map(|bound| bound * 1.05);
        let error = match function {
            Function::Sum | Function::Avg => {
                format!("at most {absolute:.1e}, and {relative:.1e} of the server's value")
            }
            _ => format!("at most {relative:.1e} of the server's value"),
        };
        let method = "floats added by PostgreSQL".into();
        (self.absolute > 0.0).then_some(Approximation { method, error })
    }
}

/// What the server says of the floats of one group.
#[derive(Clone, Copy, Default)]
pub(super) struct Floats {
    pub(super) count: f64,
    pub(super) sum: f64,
    /// At least the sum of their magnitudes, up to rounding.
    pub(super) magnitudes: f64,
    /// The sum of their squared distances from the mean.
    pub(super) m2: f64,
}

impl Floats {
    /// With the magnitudes that the variance implies, by the Cauchy-Schwarz inequality.
    pub(super) fn of_variance(count: f64, sum: f64, variance: f64) -> Self {
        // What underflows in a square is below the last term.
        let root_mean_square = (sum / count).hypot((variance + f64::MIN_POSITIVE).sqrt());
        Self {
            count,
            sum,
            magnitudes: count * root_mean_square,
            m2: count * variance,
        }
    }

    /// The bound on the answer of `function`.
    pub(super) fn bound(&self, function: &Function) -> Bound {
        let Self {
            count,
            sum,
            magnitudes,
            m2,
        } = *self;
        // The server fails where a sum overflows, so only NaN or an infinity makes one of those.
        if count <= 1.0 || !sum.is_finite() {
            return Bound::default();
        }
        // In any order of addition: Higham, "The accuracy of floating point summation" (1993). The
        // last factor covers the higher terms below 10^13 values, and our own rounding.
        let of_sum = count * UNIT * magnitudes * 1.01;
        // An underflow here must not pass for exactness.
        let of_sum = if magnitudes > 0.0 {
            of_sum.max(f64::from_bits(1))
        } else {
            of_sum
        };
        match function {
            Function::Count => Bound::default(),
            Function::Sum => Bound::around(sum, of_sum),
            Function::Avg => Bound::around(sum / count, of_sum / count),
            _ => {
                // The server adds the square of each value's distance from the running mean (Youngs
                // and Cramer, 1971). The errors of those distances, its workers' merges included,
                // make a vector no longer than this.
                let drift = 3.0 * UNIT * (count + 3.0) * magnitudes / count.sqrt();
                let of_distances = drift * (2.0 * m2.sqrt() + 3.0 * drift);
                let of_adding = 2.0 * (count + 8.0) * UNIT * m2 + count * f64::MIN_POSITIVE;
                Bound::around(m2, of_distances + of_adding)
            }
        }
    }
}
