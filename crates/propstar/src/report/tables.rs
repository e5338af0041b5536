//! The parts of the page that are HTML and not SVG, so that long names wrap.

use propstar_eval::{Evaluation, Metric, correlated_t_test};

use super::held_out::{Example, HeldOut};
use super::{count, text};
use crate::explain::Short;

/// The confusion matrix joins the classes beyond this many.
const MAX_CLASSES: usize = 15;

pub(super) fn metric_name(metric: Metric) -> String {
    match metric {
        Metric::Accuracy => "Accuracy".into(),
        Metric::LogLoss => "Log loss".into(),
        Metric::R2 => "R²".into(),
        _ => metric.to_string().to_uppercase(),
    }
}

/// A score: to three decimals, unless it is in the target's units.
pub(super) fn score(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Mae | Metric::Rmse if value >= 1000.0 => count(value.round() as usize),
        Metric::Mae | Metric::Rmse => Short(value).to_string(),
        _ => format!("{value:.3}"),
    }
}

/// A card for each metric, with the baseline and the chance that the model is better.
pub(super) fn scores(evaluation: &Evaluation, folds: usize) -> String {
    let mut html = String::new();
    for (&metric, spread) in &evaluation.metrics {
        let sign = if metric.is_gain() { 1.0 } else { -1.0 };
        let gains = evaluation.folds.iter().filter_map(|fold| {
            Some(sign * (fold.metrics.get(&metric)? - fold.baseline.get(&metric)?))
        });
        let verdict = match correlated_t_test(&Vec::from_iter(gains), folds, 0.0).map(|v| v.second)
        {
            Ok(0.995..) => "<p class=good>Better, with probability over 0.99</p>".into(),
            Ok(p @ 0.95..) => format!("<p class=good>Better, with probability {p:.2}</p>"),
            Ok(p) => format!("<p class=unsure>Not clearly better: probability {p:.2}</p>"),
            Err(_) => String::new(),
        };
        let deviation = match evaluation.folds.len() {
            1 => String::new(),
            _ => format!(" <small>± {}</small>", score(metric, spread.std)),
        };
        let baseline = evaluation.baseline.get(&metric).map(|base| score(metric, base.mean));
        html += &format!(
            "<div class=card><h3>{} <small>{} is better</small></h3><p class=figure>{}{deviation}</p>\
             <p>Baseline {}</p>{verdict}</div>",
            metric_name(metric),
            if metric.is_gain() { "higher" } else { "lower" },
            score(metric, spread.mean),
            baseline.unwrap_or_default(),
        );
    }
    format!("<div class=scores>{html}</div>")
}

/// Rows of a name, a bar and the value as text.
pub(super) fn bars<'a>(rows: impl Iterator<Item = (&'a str, f64, String)> + Clone) -> String {
    let largest = rows.clone().map(|row| row.1).fold(f64::MIN_POSITIVE, f64::max);
    let row = |(name, value, shown): (&str, f64, String)| {
        let (name, width) = (text(name), 100.0 * value / largest);
        format!(
            "<li><code>{name}</code><span class=track><i style=\"width:{width:.1}%\"></i></span><b>{shown}</b>"
        )
    };
    format!("<ul class=bars>{}</ul>", rows.map(row).collect::<String>())
}

pub(super) fn confusion(held_out: &HeldOut) -> String {
    let mut classes = held_out.commonest();
    classes.extend(Vec::from_iter((0..held_out.classes.len()).filter(|c| !classes.contains(c))));
    let rest = classes.split_off(classes.len().min(MAX_CLASSES));
    let mut names: Vec<String> =
        classes.iter().map(|&class| text(&held_out.classes[class])).collect();
    names.extend((!rest.is_empty()).then(|| format!("{} more", rest.len())));
    let place = |class: usize| classes.iter().position(|&c| c == class).unwrap_or(classes.len());
    let (mut counts, mut hits) = (vec![vec![0; names.len()]; names.len()], vec![0; names.len()]);
    for guess in &held_out.guesses {
        counts[place(guess.truth)][place(guess.best)] += 1;
        hits[place(guess.truth)] += usize::from(guess.truth == guess.best);
    }
    // Many columns have no room for names, and go by number.
    let numbered = names.len() > 4;
    let mut html =
        "<div class=scroll><table class=confusion><tr><th scope=row>true ╲ predicted".to_owned();
    for (number, name) in (1..).zip(&names) {
        html += &if numbered {
            format!("<th title=\"{name}\">{number}")
        } else {
            format!("<th>{name}")
        };
    }
    html += "<th>recall";
    for (row, (name, counts)) in names.iter().zip(&counts).enumerate() {
        let number = if numbered { format!(" <small>{}</small>", row + 1) } else { String::new() };
        html += &format!("<tr><th scope=row>{name}{number}");
        let total = counts.iter().sum::<usize>() as f64;
        for (column, &cases) in counts.iter().enumerate() {
            let colour = if row == column { "37,99,201" } else { "224,123,0" };
            let strength = 0.08 + 0.42 * cases as f64 / total;
            html += &match cases {
                0 => "<td class=zero>0".into(),
                _ => format!(
                    "<td style=\"background:rgba({colour},{strength:.2})\">{}",
                    count(cases)
                ),
            };
        }
        html += &if total > 0.0 {
            format!("<td>{:.2}", hits[row] as f64 / total)
        } else {
            "<td>".into()
        };
    }
    html + "</table></div>"
}

pub(super) fn example(table: &str, Example { title, truth, explanation }: &Example) -> String {
    let side = |value: f64| if value < 0.0 { "down" } else { "up" };
    let (mut columns, mut features) = (String::new(), String::new());
    for column in &explanation.columns {
        let width = 50.0 * (column.value / explanation.columns[0].value).abs();
        columns += &format!(
            "<li><code>{}</code><span class=\"track both\"><i class={} style=\"width:{width:.1}%\"></i></span><b>{:+}</b>",
            text(&column.name),
            side(column.value),
            Short(column.value)
        );
    }
    let mut feature = |value: f64, words: String| {
        features +=
            &format!("<li><b class={}>{:+}</b><div>{words}</div>", side(value), Short(value));
    };
    for part in &explanation.contributions {
        let rows: String =
            part.evidence.iter().map(|e| format!("<small>{}</small>", text(e))).collect();
        feature(
            part.value,
            format!("<code>{}</code> <em>{}</em>{rows}", text(&part.feature), text(&part.state)),
        );
    }
    feature(explanation.rest, "All other features".into());
    let (output, base) = (Short(explanation.output), Short(explanation.base));
    let predicted = match &explanation.class {
        Some(class) => format!("<strong>{}</strong> with probability {output}", text(class)),
        None => format!("<strong>{output}</strong>"),
    };
    format!(
        "<div class=card><h3>{title} <small>{} {}</small></h3><p>Predicted {predicted}, from a base of {base}. \
         The truth is <strong>{}</strong>.</p><h4>By column</h4><ul class=bars>{columns}</ul>\
         <h4>By feature</h4><ul class=\"bars why\">{features}</ul></div>",
        text(table),
        text(&explanation.key),
        text(truth)
    )
}
