//! What the numbers come to.

use partwise_model::Constants;

use super::document::{duration, whole};
use super::{Calibration, Explanation, Layout};
use crate::message::{counted, size};

/// A cluster takes minutes to start and days to look after, so shorter work has no use for one.
const PATIENT_SECONDS: f64 = 600.0;
/// Nor is it worth less than this gain over the threads at hand.
const WORTHWHILE_GAIN: f64 = 2.0;

/// `across_machines` prices a cluster, since calibration can only measure this process.
pub(super) fn of(explanation: &Explanation, across_machines: Constants) -> String {
    let scale = match &explanation.calibration {
        Some(calibration) => in_seconds(explanation, calibration, across_machines),
        None => in_units(explanation),
    };
    let shuffles = explanation.steps.iter().any(|step| step.kind == "shuffle");
    let sparing = explanation
        .layouts
        .iter()
        .filter(|layout| shuffles && layout.aligned_by_key);
    match cheapest(sparing) {
        Some(Layout { key, .. }) => format!(
            "{scale} If you ask this often, `partwise partition` by {key} spares it the shuffle."
        ),
        None => scale,
    }
}

fn cheapest<'l>(layouts: impl IntoIterator<Item = &'l Layout>) -> Option<&'l Layout> {
    layouts
        .into_iter()
        .min_by(|a, b| a.total.total_cmp(&b.total))
}

fn in_units(explanation: &Explanation) -> String {
    let rows = counted(explanation.rows, "row");
    let Some(best) = cheapest(&explanation.layouts).filter(|_| explanation.rows > 0) else {
        return format!("There is nothing to partition among {rows}.");
    };
    if let Some(ratio) = best.ratio.filter(|&ratio| ratio > 1.0) {
        return format!(
            "The cheapest layout is by {}: {ratio:.1} times cheaper than one thread, if each of its \
             {} has a thread. This machine gives {}. Units cannot say that more machines are \
             needed: --calibrate predicts the seconds here.",
            best.key,
            counted(best.partitions, "partition"),
            explanation.threads,
        );
    }
    let thresholds = explanation.layouts.iter();
    let earliest = thresholds
        .filter_map(|layout| Some((layout.break_even_rows?, &layout.key)))
        .min();
    let (opening, outlook) = match earliest {
        Some((rows, key)) => (
            "This is not big",
            format!(
                " The first to pay is by {key}, from {}.",
                counted(rows, "row")
            ),
        ),
        None => ("None of these layouts pays at any size", String::new()),
    };
    format!(
        "{opening}: one thread costs {} for {rows}, and the cheapest layout, by {}, costs {}.{outlook}",
        whole(explanation.constants.touch * explanation.rows as f64),
        best.key,
        whole(best.total),
    )
}

fn in_seconds(
    explanation: &Explanation,
    calibration: &Calibration,
    across_machines: Constants,
) -> String {
    let memory =
        (calibration.predicted_memory_bytes).map(|memory| format!(" and {}", size(memory)));
    let fact = format!(
        "One machine does this in about {}{}, on {}.",
        duration(calibration.predicted_seconds),
        memory.unwrap_or_default(),
        counted(explanation.threads as u64, "thread"),
    );
    if calibration.predicted_seconds < PATIENT_SECONDS {
        return format!("{fact} It needs no cluster.");
    }
    let gains = explanation.layouts.iter().filter_map(|layout| {
        let units = across_machines.price_at(layout.scaling.as_ref()?, explanation.rows);
        Some((units.ratio()? / explanation.threads as f64, layout))
    });
    match gains.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((gain, layout)) if gain >= WORTHWHILE_GAIN => format!(
            "{fact} With a core for each of the {} by {}, a larger machine or a cluster could be \
             up to {gain:.0} times faster.",
            counted(layout.partitions, "partition"),
            layout.key,
        ),
        _ => format!("{fact} On none of these layouts would a cluster be twice as fast."),
    }
}

#[cfg(test)]
mod tests {
    use partwise_model::Constants;

    use crate::{ExplainOptions, Options, Progress, Session};

    #[test]
    fn a_cluster_needs_both_a_long_wait_and_a_gain() {
        let options = ExplainOptions {
            by: vec!["hash(subscriber_id, 32)".into()],
            calibrate: true,
            ..ExplainOptions::default()
        };
        let session = Session::new(Options::default()).unwrap();
        let sql = "SELECT count(*) FROM meters";
        let mut explanation = session
            .explain(sql, &options, &Progress::default())
            .unwrap();
        explanation.threads = 2;
        for (seconds, coordinate, words) in [
            (599.0, 1.0, "needs no cluster"),
            (3600.0, 1.0, "a cluster could be up to 3 times faster"),
            (3600.0, 2000.0, "On none of these layouts"),
        ] {
            explanation.calibration.as_mut().unwrap().predicted_seconds = seconds;
            let constants = Constants {
                coordinate,
                ..Constants::default()
            };
            let verdict = super::of(&explanation, constants);
            assert!(verdict.contains(words), "{verdict}");
        }
    }
}
