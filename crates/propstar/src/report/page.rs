//! The page, section by section.

use propstar_eval::Metric;

use super::{Findings, Plot, count, graph, tables, text};
use crate::Importance;
use crate::explain::Short;

const STYLE: &str = include_str!("style.css");
/// A list shows this many rows, and folds the others away.
const SHOWN: usize = 10;

fn card(title: &str, body: &str, caption: &str) -> String {
    format!(
        "<div class=card><h3>{}</h3>{body}<p class=caption>{}</p></div>",
        text(title),
        text(caption)
    )
}

fn figure(plot: &Plot) -> String {
    card(&plot.title, &plot.svg.replacen("<svg", "<svg class=chart", 1), &plot.caption)
}

fn section(title: &str, lead: &str, body: &str) -> String {
    format!("<section><h2>{title}</h2><p class=lead>{lead}</p>{body}</section>\n")
}

fn grid(cards: impl IntoIterator<Item = String>) -> String {
    format!("<div class=grid>{}</div>", String::from_iter(cards))
}

fn ranking(list: &[Importance], most: usize) -> String {
    tables::bars(
        list.iter().take(most).map(|row| (&*row.name, row.value, Short(row.value).to_string())),
    )
}

impl Findings<'_> {
    pub(super) fn page(&self) -> String {
        let scope = self.model.scope();
        let target =
            text(format!("{}.{}", scope.table, scope.target.as_deref().unwrap_or_default()));
        let sections =
            [self.scores(), self.importance(), self.examples(), self.search(), self.data()];
        format!(
            "<!doctype html>\n<html lang=en><meta charset=utf-8>\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
             <title>Predicting {target}</title>\n<style>{STYLE}</style>\n\
             <main><header><h1>Predicting <code>{target}</code></h1><p class=summary>{}</p></header>\n{}\
             <footer>Made by propstar {}, with seed {}.</footer></main></html>\n",
            self.summary(),
            sections.concat(),
            env!("CARGO_PKG_VERSION"),
            self.reporter.seed,
        )
    }

    fn plots(&self, prefixes: &[&str]) -> Vec<String> {
        let wanted = |plot: &&Plot| prefixes.iter().any(|prefix| plot.name.starts_with(prefix));
        self.plots.iter().filter(wanted).map(figure).collect()
    }

    fn summary(&self) -> String {
        let (kind, metric, name, constant) = match self.data.targets.classes() {
            Some(classes) => {
                let kind = format!("A classification into {} classes", classes.names().len());
                (kind, Metric::Accuracy, "accuracy", "commonest class")
            }
            None => ("A regression".into(), Metric::Mae, "mean absolute error", "median"),
        };
        let (rows, tables) =
            (count(self.data.targets.len()), self.data.instances.database().tables().len());
        let noun = if tables == 1 { "table" } else { "tables" };
        let mut summary = format!("{kind}, on {rows} instances in a database of {tables} {noun}.");
        let scores =
            self.evaluation.metrics.get(&metric).zip(self.evaluation.baseline.get(&metric));
        if let Some((own, base)) = scores {
            let [own, base] = [own, base].map(|spread| tables::score(metric, spread.mean));
            summary += &format!(
                " On held-out rows the {name} is <strong>{own}</strong>, against {base} for always guessing the {constant}."
            );
        }
        if let Some(column) = self.overall.columns.first() {
            let (what, name) = match column.name.strip_suffix(".*") {
                Some(table) => ("counts of ", table),
                None => ("", &*column.name),
            };
            summary += &format!(" The model leans most on {what}<code>{}</code>.", text(name));
        }
        summary
    }

    fn scores(&self) -> String {
        let (targets, folds) = (&self.data.targets, self.evaluation.folds.len());
        let protocol = match (targets.test_set(), targets.times(), targets.groups()) {
            (Some(_), ..) => "Scores on the task's fixed test set.".into(),
            (_, Some(_), _) if folds == 1 => {
                "Scores on the latest period, predicted from its past.".into()
            }
            (_, Some(_), _) => format!(
                "Mean ± deviation over the {folds} latest periods, each predicted from its past."
            ),
            (.., Some(_)) => format!("Mean ± deviation over {folds} folds that keep groups whole."),
            _ => format!("Mean ± deviation over {folds} stratified folds."),
        };
        let lead = protocol
            + " Features and model never see the rows that they are scored on. The baseline is the best constant.";
        let mut cards = self.plots(&["roc", "calibration", "fit", "residuals"]);
        let mut wide = String::new();
        if !self.held_out.guesses.is_empty() {
            let caption = "Held-out predictions. Recall is the share of a class that is found.";
            let matrix = card("Confusion matrix", &tables::confusion(&self.held_out), caption);
            if self.held_out.classes.len() > 3 { wide = matrix } else { cards.push(matrix) }
        }
        let scores = tables::scores(&self.evaluation, self.reporter.folds);
        section("How well it predicts", &lead, &(scores + &grid(cards) + &wide))
    }

    fn importance(&self) -> String {
        let output = if self.model.classes().is_some() {
            "probability of the predicted class"
        } else {
            "prediction"
        };
        let lead = format!(
            "How far each feature moves the {output}, on average over {} instances (SHAP values of the final model). \
             This is what the model uses, which need not be a cause.",
            count(self.overall.instances)
        );
        if self.overall.features.is_empty() {
            return section("What it relies on", "Nothing: the model predicts a constant.", "");
        }
        let features = card("Features", &ranking(&self.overall.features, usize::MAX), "");
        let note = "A feature is shared among the columns that it reads; * counts a table's rows.";
        let columns = card("Columns", &ranking(&self.overall.columns, SHOWN), note);
        let tables = card("Tables", &ranking(&self.overall.tables, SHOWN), "");
        let body = format!(
            "<div class=\"grid uneven\">{features}<div class=stack>{columns}{tables}</div></div>"
        );
        section("What it relies on", &lead, &body)
    }

    fn examples(&self) -> String {
        if self.examples.is_empty() {
            return String::new();
        }
        let lead = "From the last fold, whose model did not see these rows. The contributions lead from the base \
            to the prediction. Under each feature are the keys of the source rows behind it.";
        let cards =
            self.examples.iter().map(|example| tables::example(&self.model.scope().table, example));
        section(
            "Some predictions, explained",
            lead,
            &format!("<div class=\"grid two\">{}</div>", String::from_iter(cards)),
        )
    }

    fn search(&self) -> String {
        let cards = self.plots(&["sensitivity"]);
        let lead = "The search for the final model. The scores above repeat it inside every fold.";
        if cards.is_empty() {
            String::new()
        } else {
            section("How the settings matter", lead, &grid(cards))
        }
    }

    fn data(&self) -> String {
        let (instances, table) = (&self.data.instances, &self.model.scope().table);
        let schema = self.plots.iter().filter(|plot| plot.name == "schema");
        let schema = schema
            .map(|p| card(&p.title, &format!("<div class=scroll>{}</div>", p.svg), &p.caption));

        let name = |path: &relsql::Path| {
            path.0.iter().fold(table.clone(), |name, step| format!("{name} › {step}"))
        };
        let mut paths =
            Vec::from_iter(graph::paths(self.model).iter().map(|(path, &n)| (name(path), n)));
        paths.sort_by_key(|path| std::cmp::Reverse(path.1));
        let list = |paths: &[(String, usize)]| {
            tables::bars(paths.iter().map(|(name, n)| (&**name, *n as f64, count(*n))))
        };
        let (first, rest) = paths.split_at(paths.len().min(SHOWN));
        let rest: String =
            rest.iter().map(|(name, n)| format!("<li><code>{}</code> ({n})", text(name))).collect();
        let paths = list(first) + &folded(paths.len() - first.len(), &rest);
        let paths = card("Paths", &paths, "The number of features that follow each chain of keys.");

        let members = self.model.members().iter();
        let members = tables::bars(
            members.map(|m| (m.name(), m.share(), format!("{:.0}%", 100.0 * m.share()))),
        );
        let members = card("The final model", &members, "Each learner's share of the prediction.");

        let notices =
            [instances.database().notices(), instances.notices(), &self.model.notices()].concat();
        let items: Vec<String> =
            notices.iter().map(|notice| format!("<li>{}", text(notice))).collect();
        let (first, rest) = items.split_at(items.len().min(SHOWN));
        let notices = match first {
            [] => "<p>None: nothing was skipped, guessed or cut.</p>".into(),
            _ => format!(
                "<ul class=notes>{}</ul>{}",
                first.concat(),
                folded(rest.len(), &rest.concat())
            ),
        };
        let body = format!(
            "{}<div class=\"grid two\">{}<div class=stack>{paths}{members}</div></div>{}",
            String::from_iter(schema),
            self.plots(&["projection"]).concat(),
            card("Notices", &notices, ""),
        );
        section(
            "The data and the model",
            "What was read, and which keys the features follow.",
            &body,
        )
    }
}

/// List items that open on a click, if there are any.
fn folded(count: usize, items: &str) -> String {
    match count {
        0 => String::new(),
        _ => format!(
            "<details><summary>{count} more</summary><ul class=notes>{items}</ul></details>"
        ),
    }
}
