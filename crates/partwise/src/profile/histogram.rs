//! A small histogram, read from a sketch of quantiles.

use partwise_query::Type;
use partwise_summary::Distribution;

/// As many as a year has months.
const BINS: u32 = 12;

/// The upper end and the count of each bin.
pub(super) fn of(distribution: &Distribution, ty: Type) -> Vec<(f64, u64)> {
    let Some((min, max)) = distribution.finite_range() else {
        return Vec::new();
    };
    // Bins that held unequal numbers of whole values would show a comb that is not in the data.
    let is_whole = ty != Type::Float && ty.scale() == 0;
    let bins = f64::from(BINS);
    let inner_end = |bin: u32| match f64::from(bin) {
        bin if is_whole => min - 1.0 + bin * ((max - min + 1.0) / bins).ceil(),
        // In halves, since the whole range may be more than a float holds.
        bin => (min / 2.0 + (max / 2.0 - min / 2.0) / bins * bin) * 2.0,
    };
    let inner = (1..BINS).map(inner_end);
    let mut ends: Vec<_> = inner.filter(|end| (min..max).contains(end)).collect();
    ends.push(max);
    ends.dedup();

    let count_up_to = |value: f64| {
        let share = distribution.share_up_to(value).unwrap_or_default();
        (share * distribution.count() as f64).round() as u64
    };
    let mut before = count_up_to(min.next_down());
    let bin = |end: f64| {
        // A digest takes its values for continuous, so a whole one reaches to the next half.
        let reach = if is_whole { end + 0.5 } else { end };
        let count = count_up_to(reach).saturating_sub(before);
        before += count;
        (end, count)
    };
    ends.into_iter().map(bin).collect()
}
