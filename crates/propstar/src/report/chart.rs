//! Axes, lines and dots, as SVG.

use super::{Plot, text};

/// Colours that stay apart under the common kinds of colour blindness; the last is for "other".
pub(super) const COLOURS: [&str; 8] =
    ["#2563c9", "#e07b00", "#00936c", "#c4549b", "#56b4e9", "#7a4a1e", "#b5a500", "#9aa3af"];
pub(super) const INK: &str = "#1c2430";
pub(super) const MUTED: &str = "#5b6675";

const WIDTH: f64 = 400.0;
const RIGHT: f64 = 386.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 270.0;
/// About the width of a letter.
const LETTER: f64 = 6.6;

/// A complete SVG document around `body`.
pub(super) fn svg(title: &str, (width, height): (f64, f64), body: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
         viewBox=\"0 0 {width:.0} {height:.0}\" role=\"img\" aria-label=\"{}\" font-size=\"12\" \
         font-family=\"system-ui, sans-serif\" fill=\"{MUTED}\">{body}</svg>",
        text(title)
    )
}

/// Text of at most `letters` letters, with the whole of a longer one as its tooltip.
pub(super) fn label((x, y): (f64, f64), attributes: &str, words: &str, letters: usize) -> String {
    let shown = match words.chars().count() > letters {
        true => {
            let start: String = words.chars().take(letters.saturating_sub(1)).collect();
            format!("{}…<title>{}</title>", text(start), text(words))
        }
        false => text(words),
    };
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{shown}</text>")
}

pub(super) struct Axis {
    title: String,
    low: f64,
    high: f64,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis around the values, with ticks at round numbers.
    pub fn around(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let ends = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), ends);
        let (low, high) = if low <= high { (low, high) } else { (0.0, 1.0) };
        let size = low.abs().max(high.abs());
        let flat = high - low <= 1e-9 * size;
        let margin = if flat { (0.1 * size).max(0.1) } else { 0.03 * (high - low) };
        let (low, high) = (low - margin, high + margin);
        let power = 10f64.powf(((high - low) / 6.5).log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.find(|step| (high - low) / step <= 6.5).unwrap_or(10.0 * power);
        let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
        let (unit, suffix) =
            units.into_iter().find(|u| size >= u.0 && step >= u.0 / 5.0).unwrap_or((1.0, ""));
        let decimals = (-((step / unit).log10() + 1e-9).floor()).max(0.0) as usize;
        let name = |at: f64| {
            if at == 0.0 { "0".into() } else { format!("{:.decimals$}{suffix}", at / unit) }
        };
        let ticks = (0..8).map(|k| ((low / step).ceil() + f64::from(k)) * step);
        let ticks = ticks.filter(|&at| at <= high).map(|at| (at, name(at))).collect();
        Self { title: title.into(), low, high, ticks }
    }

    /// An axis with these names at 0, 1, 2 and so on.
    pub fn of_names(title: &str, names: &[&str]) -> Self {
        let ticks = names.iter().enumerate().step_by(names.len().div_ceil(8).max(1));
        let ticks = ticks.map(|(at, name)| (at as f64, (*name).into())).collect();
        Self { title: title.into(), low: -0.5, high: names.len() as f64 - 0.5, ticks }
    }

    pub fn without_ticks(self) -> Self {
        Self { ticks: Vec::new(), ..self }
    }

    fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }
}

pub(super) struct Chart {
    x: Axis,
    y: Axis,
    left: f64,
    marks: String,
    legend: Vec<(String, String)>,
}

impl Chart {
    pub fn new(x: Axis, y: Axis) -> Self {
        let widest = y.ticks.iter().map(|tick| tick.1.len()).max();
        let left = widest.map_or(WIDTH - RIGHT, |letters| 26.0 + LETTER * letters.min(12) as f64);
        Self { x, y, left, marks: String::new(), legend: Vec::new() }
    }

    fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (
            self.left + (RIGHT - self.left) * self.x.share(x),
            BOTTOM - (BOTTOM - TOP) * self.y.share(y),
        )
    }

    fn stroke(&mut self, points: impl IntoIterator<Item = (f64, f64)>, attributes: &str) {
        let places = points.into_iter().map(|point| self.place(point));
        let mut places: Vec<String> = places.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        places.dedup();
        let points = places.join(" ");
        self.marks += &format!("<polyline points=\"{points}\" fill=\"none\" {attributes}/>");
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = (f64, f64)>, colour: &str) {
        self.stroke(
            points,
            &format!("stroke=\"{colour}\" stroke-width=\"2\" stroke-linejoin=\"round\""),
        );
    }

    /// A dashed line across the chart: y = slope times x.
    pub fn guide(&mut self, slope: f64) {
        let ends = [self.x.low, self.x.high].map(|x| (x, slope * x));
        self.stroke(ends, "stroke=\"#9aa3af\" stroke-dasharray=\"4 4\"");
    }

    pub fn dot(&mut self, point: (f64, f64), radius: f64, colour: &str, tooltip: &str) {
        let (x, y) = self.place(point);
        let title = if tooltip.is_empty() {
            String::new()
        } else {
            format!("<title>{}</title>", text(tooltip))
        };
        self.marks += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\" fill=\"{colour}\">{title}</circle>"
        );
    }

    pub fn key(&mut self, colour: &str, name: String) {
        self.legend.push((colour.into(), name));
    }

    pub fn finish(self, name: &str, title: &str, caption: &str) -> Plot {
        let (left, middle, mut body) = (self.left, "text-anchor=\"middle\"", String::new());
        let rule = |path: String| format!("<path d=\"{path}\" stroke=\"#e8ebef\"/>");
        let room = ((RIGHT - left) / LETTER) as usize / self.x.ticks.len().max(1);
        for (at, name) in &self.x.ticks {
            let x = self.place((*at, 0.0)).0;
            body += &rule(format!("M{x:.1} {TOP}V{BOTTOM}"));
            body += &label((x, BOTTOM + 16.0), middle, name, room.max(7));
        }
        for (at, name) in &self.y.ticks {
            let y = self.place((0.0, *at)).1;
            body += &rule(format!("M{left:.1} {y:.1}H{RIGHT}"));
            body += &label((left - 6.0, y + 4.0), "text-anchor=\"end\"", name, 12);
        }
        body += &format!(
            "<path d=\"M{left:.1} {TOP}H{RIGHT}V{BOTTOM}H{left:.1}Z\" fill=\"none\" stroke=\"#cfd5dd\"/>\
             <g fill-opacity=\".72\">{}</g>",
            self.marks
        );
        let mut y = BOTTOM + if self.x.ticks.is_empty() { 2.0 } else { 34.0 };
        body += &label(((left + RIGHT) / 2.0, y), middle, &self.x.title, 48);
        let turned = format!("{middle} transform=\"rotate(-90)\"");
        body += &label((-(TOP + BOTTOM) / 2.0, 12.0), &turned, &self.y.title, 38);
        let mut x = WIDTH;
        y += 4.0;
        for (colour, name) in &self.legend {
            let width = 26.0 + LETTER * name.chars().count().min(44) as f64;
            if x + width > WIDTH {
                (x, y) = (left, y + 18.0);
            }
            body += &format!(
                "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"5\" fill=\"{colour}\"/>",
                x + 5.0,
                y - 4.0
            );
            body += &label((x + 14.0, y), &format!("fill=\"{INK}\""), name, 44);
            x += width;
        }
        let svg = svg(title, (WIDTH, y + 8.0), &body);
        Plot { name: name.into(), title: title.into(), caption: caption.into(), svg }
    }
}
