//! The plots of predictions, importance, the projection and a search.

use propstar_core::{Outcome, Targets};
use propstar_eval::{Trial, Tuned, auc};

use super::chart::{Axis, COLOURS, Chart, INK, label, svg};
use super::held_out::{HeldOut, by_frequency};
use super::{Plot, count};
use crate::explain::{Short, draw};
use crate::{Overall, Vectors};

const MAX_DOTS: usize = 2000;
const MAX_CURVES: usize = 6;
/// From low numbers to high.
const RAMP: [&str; 5] = ["#e8b923", "#6cbf54", "#21918c", "#3b528b", "#440154"];

fn radius(dots: usize) -> f64 {
    (40.0 / (dots as f64).sqrt()).clamp(1.8, 4.5)
}

pub(super) fn of_predictions(held_out: &HeldOut) -> [Plot; 2] {
    match &held_out.numbers[..] {
        [] => [roc(held_out), calibration(held_out)],
        numbers => errors(numbers),
    }
}

fn unit_square(x: &str, y: &str) -> Chart {
    let mut chart = Chart::new(Axis::around(x, [0.0, 1.0]), Axis::around(y, [0.0, 1.0]));
    chart.guide(1.0);
    chart
}

/// Of two classes, the rarer: it is usually the one that is looked for.
fn positive(held_out: &HeldOut) -> Option<usize> {
    held_out.commonest().pop().filter(|_| held_out.classes.len() == 2)
}

fn roc(held_out: &HeldOut) -> Plot {
    let mut chart = unit_square("False positive rate", "True positive rate");
    let classes = positive(held_out).map_or_else(|| held_out.commonest(), |class| vec![class]);
    for (&class, colour) in classes.iter().zip(COLOURS).take(MAX_CURVES) {
        let rows = held_out.guesses.iter().map(|g| (g.probabilities[class], g.truth == class));
        let Some(area) = auc(rows.clone()) else { continue };
        let mut rows: Vec<(f64, bool)> = rows.collect();
        rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let hits = |rows: &[(f64, bool)]| rows.iter().filter(|row| row.1).count() as f64;
        let (positives, negatives) = (hits(&rows), rows.len() as f64 - hits(&rows));
        let curve = rows.chunk_by(|a, b| a.0 == b.0).scan((0.0, 0.0), |(x, y), tie| {
            (*x, *y) = (*x + tie.len() as f64 - hits(tie), *y + hits(tie));
            Some((*x / negatives, *y / positives))
        });
        chart.line([(0.0, 0.0)].into_iter().chain(curve), colour);
        chart.key(colour, format!("{} (AUC {area:.2})", held_out.classes[class]));
    }
    let which = match classes.len() {
        ..=1 => "For the rarer class. ",
        2..=MAX_CURVES => "Each class against the rest. ",
        _ => "The commonest classes, each against the rest. ",
    };
    chart.finish(
        "roc",
        "ROC curve",
        &format!("{which}All folds are pooled. The dashed line is chance."),
    )
}

fn calibration(held_out: &HeldOut) -> Plot {
    let class = positive(held_out);
    let mut chart = match class.map(|class| &held_out.classes[class]) {
        Some(name) => unit_square(&format!("Predicted probability of “{name}”"), "Observed share"),
        None => unit_square("Probability of the predicted class", "Share that is right"),
    };
    let size = if held_out.guesses.len() < 300 { 5 } else { 10 };
    let mut bins = vec![(0usize, 0.0, 0.0); size];
    for guess in &held_out.guesses {
        let class = class.unwrap_or(guess.best);
        let p = guess.probabilities[class];
        let (rows, sum, hits) = &mut bins[((p * size as f64) as usize).min(size - 1)];
        (*rows, *sum, *hits) = (*rows + 1, *sum + p, *hits + f64::from(guess.truth == class));
    }
    bins.retain(|bin| bin.0 > 0);
    let point = |&(rows, sum, hits): &(usize, f64, f64)| (sum / rows as f64, hits / rows as f64);
    chart.line(bins.iter().map(point), COLOURS[0]);
    for bin in &bins {
        let radius = 2.5 + 8.0 * (bin.0 as f64 / held_out.guesses.len() as f64).sqrt();
        chart.dot(point(bin), radius, COLOURS[0], &format!("{} predictions", count(bin.0)));
    }
    let caption = "On the dashed line, probabilities mean what they say. A larger dot holds more predictions.";
    chart.finish("calibration", "Calibration", caption)
}

fn errors(numbers: &[(f64, f64)]) -> [Plot; 2] {
    let shown: Vec<_> = draw(numbers.len(), MAX_DOTS, 0).iter().map(|&row| numbers[row]).collect();
    let both = || shown.iter().flat_map(|&(predicted, truth)| [predicted, truth]);
    let mut fit = Chart::new(Axis::around("Predicted", both()), Axis::around("Actual", both()));
    let mut residuals = Chart::new(
        Axis::around("Predicted", shown.iter().map(|pair| pair.0)),
        Axis::around("Actual minus predicted", shown.iter().flat_map(|(a, b)| [b - a, a - b])),
    );
    for &(predicted, truth) in &shown {
        fit.dot((predicted, truth), radius(shown.len()), COLOURS[0], "");
        residuals.dot((predicted, truth - predicted), radius(shown.len()), COLOURS[0], "");
    }
    fit.guide(1.0);
    residuals.guide(0.0);
    let (shown, all) = (count(shown.len()), count(numbers.len()));
    let caption =
        format!("{shown} of {all} held-out predictions. On the dashed line they are exact.");
    let advice = "A slope or a curve shows bias; a fan shows errors that grow with the prediction.";
    [
        fit.finish("fit", "Actual against predicted", &caption),
        residuals.finish("residuals", "Residuals", advice),
    ]
}

pub(super) fn projection(points: &Vectors, targets: &Targets) -> Plot {
    let along = |axis| points.values.column(axis).into_iter().map(|&value| f64::from(value));
    let [x, y] = [0, 1].map(|axis| Axis::around("", along(axis)).without_ticks());
    let mut chart = Chart::new(x, y);
    let looks: Vec<(&str, String)> = match targets.outcome() {
        Outcome::Classes(classes) => {
            let (names, ids) = (classes.names(), classes.ids().iter().map(|&id| id as usize));
            let (mut order, other) = (by_frequency(names.len(), ids.clone()), COLOURS.len() - 1);
            let rest = order.split_off(order.len().min(other));
            order
                .iter()
                .zip(COLOURS)
                .for_each(|(&id, colour)| chart.key(colour, names[id].clone()));
            if !rest.is_empty() {
                chart.key(COLOURS[other], format!("{} more", rest.len()));
            }
            let rank = |id: usize| order.iter().position(|&class| class == id).unwrap_or(other);
            ids.map(|id| (COLOURS[rank(id)], names[id].clone())).collect()
        }
        Outcome::Numbers(numbers) => {
            let mut sorted = numbers.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            let top =
                |k: usize| sorted.get((k * sorted.len()).div_ceil(RAMP.len()).checked_sub(1)?);
            let mut tops: Vec<f64> = (1..=RAMP.len()).filter_map(top).copied().collect();
            tops.dedup();
            tops.iter()
                .zip(RAMP)
                .for_each(|(&top, colour)| chart.key(colour, format!("≤ {}", Short(top))));
            let look =
                |&y: &f64| (RAMP[tops.partition_point(|&top| top < y)], Short(y).to_string());
            numbers.iter().map(look).collect()
        }
    };
    for ((point, key), (colour, truth)) in along(0).zip(along(1)).zip(&points.names).zip(looks) {
        chart.dot(point, radius(targets.len()), colour, &format!("{key}: {truth}"));
    }
    let caption = format!(
        "{} instances by UMAP, coloured by their true target. Near points have similar features; \
         the axes and the distances between clusters mean nothing.",
        count(targets.len())
    );
    chart.finish("projection", "Instances by their features", &caption)
}

pub(super) fn importance(overall: &Overall) -> Plot {
    let (title, mut body, mut y) = ("Important features", String::new(), 0.0);
    for feature in &overall.features {
        let width = 500.0 * feature.value / overall.features[0].value;
        body += &label((0.0, y + 14.0), &format!("fill=\"{INK}\""), &feature.name, 86);
        body += &format!(
            "<path d=\"M0 {}h{width:.1}\" stroke=\"{}\" stroke-width=\"8\"/>",
            y + 24.0,
            COLOURS[0]
        );
        body += &label((width + 6.0, y + 28.0), "", &Short(feature.value).to_string(), 12);
        y += 34.0;
    }
    let caption = "The mean size of each feature's contribution.".into();
    Plot {
        name: "importance".into(),
        title: title.into(),
        caption,
        svg: svg(title, (600.0, y + 2.0), &body),
    }
}

impl Plot {
    /// For each parameter of a search, every trial's score against its value.
    pub fn sensitivity<M>(tuned: &Tuned<M>) -> Vec<Self> {
        let mut names: Vec<&str> = Vec::new();
        for (name, _) in tuned.trials.iter().flat_map(|trial| &trial.choices) {
            names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
        }
        (1..).zip(names).map(|(number, name)| sensitivity(tuned, number, name)).collect()
    }
}

fn sensitivity<M>(tuned: &Tuned<M>, number: usize, name: &str) -> Plot {
    fn value<'a>(trial: &'a Trial, name: &str) -> Option<&'a str> {
        trial.choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1.as_str())
    }
    let mut values: Vec<&str> =
        tuned.trials.iter().filter_map(|trial| value(trial, name)).collect();
    let size = |value: &str| value.parse().unwrap_or(f64::NAN);
    values.sort_by(|a, b| size(a).total_cmp(&size(b)).then(a.cmp(b)));
    values.dedup();
    let scores = tuned.trials.iter().map(|trial| trial.score.mean);
    let (metric, gain) = (super::tables::metric_name(tuned.metric), tuned.metric.is_gain());
    let title = format!("{metric} ({} is better)", if gain { "higher" } else { "lower" });
    let mut chart = Chart::new(Axis::of_names(name, &values), Axis::around(&title, scores));
    let best = |(place, &wanted): (usize, &&str)| {
        let trials = tuned.trials.iter().filter(|trial| value(trial, name) == Some(wanted));
        let scores = trials.map(|trial| trial.score.mean);
        Some((place as f64, scores.reduce(if gain { f64::max } else { f64::min })?))
    };
    chart.line(values.iter().enumerate().filter_map(best), COLOURS[0]);
    for (position, trial) in tuned.trials.iter().enumerate() {
        let Some(place) = values.iter().position(|&v| Some(v) == value(trial, name)) else {
            continue;
        };
        let (radius, colour) =
            if position == tuned.best { (6.5, COLOURS[1]) } else { (3.5, COLOURS[0]) };
        let choices = Vec::from_iter(trial.choices.iter().map(|(name, v)| format!("{name}={v}")));
        chart.dot((place as f64, trial.score.mean), radius, colour, &choices.join(" "));
    }
    chart.key(COLOURS[0], "a trial".into());
    chart.key(COLOURS[1], "the one chosen".into());
    let caption = "Scores on inner folds. The line joins the best trial of each value.";
    chart.finish(&format!("sensitivity-{number}"), name, caption)
}
