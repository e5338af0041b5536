//! Turning a block's matches into one value for each group and output.

use std::ops::Range;

use propstar_features::Timing;
use relsql::Instance;

use super::matches::Matches;
use super::moments::{Moments, finite};
use super::slot::Code;
use super::source::{Input, Operation, Output, Source};
use super::tally::{Counts, Others};

/// Receives an output's target and its value for each group.
type Sink<'a> = dyn FnMut(usize, &[f64]) + 'a;

impl Source {
    /// Gives `sink` every output for the rows `starts`, each as the instance beside it sees the
    /// database. Returns the number of rows reached.
    pub fn summarise(&self, starts: &[u32], instances: &[Instance], sink: &mut Sink) -> usize {
        let matches = Matches::walk(self, starts, instances);
        let mut block =
            Block { matches: &matches, windows: Vec::new(), out: vec![0.0; starts.len()] };
        for outputs in self.outputs.chunk_by(|a, b| a.input == b.input) {
            match (outputs[0].input, matches.numbers(outputs[0].input)) {
                (Input::Nested(..), _) => {}
                (_, Some(numbers)) => block.of_numbers(&numbers, outputs, sink),
                (_, None) => block.of_codes(outputs, sink),
            }
        }
        let rows = matches.rows(0);
        let mut reached = rows.len();
        let mut viewers = Vec::new();
        if !self.inner.is_empty() {
            for (span, &at) in matches.groups.spans.iter().zip(instances) {
                viewers.resize(span.end, at);
            }
        }
        for (position, inner) in self.inner.iter().enumerate() {
            reached = reached.max(inner.summarise(rows, &viewers, &mut |target, numbers| {
                let input = Input::Nested(position, target);
                let start = self.outputs.partition_point(|output| output.input < input);
                let end = self.outputs.partition_point(|output| output.input <= input);
                block.of_numbers(numbers, &self.outputs[start..end], sink);
            }));
        }
        reached
    }
}

struct Block<'a> {
    matches: &'a Matches<'a>,
    /// The windows met so far, with each group's part in them.
    windows: Vec<(f64, Vec<Range<usize>>)>,
    out: Vec<f64>,
}

impl Block<'_> {
    /// Each group's part in `window`, and room for one output.
    fn within(&mut self, window: f64) -> (&[Range<usize>], &mut [f64]) {
        let position =
            self.windows.iter().position(|known| known.0 == window).unwrap_or_else(|| {
                self.windows.push((window, self.matches.within(window)));
                self.windows.len() - 1
            });
        (&self.windows[position].1, &mut self.out)
    }

    /// The start of each group. Windows widen, so a running summary goes on from where the
    /// narrower one ended.
    fn starts(&self) -> Vec<usize> {
        self.matches.groups.spans.iter().map(|span| span.start).collect()
    }

    fn of_numbers(&mut self, numbers: &[f64], outputs: &[Output], sink: &mut Sink) {
        for outputs in outputs.chunk_by(Output::has_same_numbers) {
            let filtered = outputs[0].filter.map(|filter| self.matches.filtered(numbers, filter));
            self.of_filtered(filtered.as_deref().unwrap_or(numbers), outputs, sink);
        }
    }

    fn of_filtered(&mut self, numbers: &[f64], outputs: &[Output], sink: &mut Sink) {
        let ages = &self.matches.groups.ages;
        let (mut moments, mut done) = (Vec::new(), self.starts());
        for outputs in outputs.chunk_by(|a, b| a.window == b.window) {
            let (spans, out) = self.within(outputs[0].window);
            let (mut is_current, mut sorted) = (false, None);
            for output in outputs {
                match output.operation {
                    Operation::Statistic(statistic) if Moments::give(statistic) => {
                        if !std::mem::replace(&mut is_current, true) {
                            moments.resize(spans.len(), Moments::EMPTY);
                            for ((moments, done), span) in
                                moments.iter_mut().zip(&mut done).zip(spans)
                            {
                                moments
                                    .extend(&numbers[std::mem::replace(done, span.end)..span.end]);
                            }
                        }
                        Moments::write(statistic, moments.iter(), out);
                    }
                    Operation::Statistic(statistic) => {
                        let (sorted, spans) = sorted.get_or_insert_with(|| sort(numbers, spans));
                        for (out, span) in out.iter_mut().zip(spans) {
                            *out = finite(statistic.of_sorted(&sorted[span.clone()]));
                        }
                    }
                    Operation::Timed(timing) => {
                        for (out, span) in out.iter_mut().zip(spans) {
                            *out = finite(over_time(
                                timing,
                                &numbers[span.clone()],
                                &ages[span.clone()],
                            ));
                        }
                    }
                    Operation::Value | Operation::Tally(_) => out.copy_from_slice(numbers),
                }
                sink(output.target, out);
            }
        }
    }

    fn of_codes(&mut self, outputs: &[Output], sink: &mut Sink) {
        let (matches, input) = (self.matches, outputs[0].input);
        let (mut counts, mut done) =
            (Counts::new(matches.source, input, self.out.len()), self.starts());
        for outputs in outputs.chunk_by(|a, b| a.window == b.window) {
            let (spans, out) = self.within(outputs[0].window);
            for (group, (done, span)) in done.iter_mut().zip(spans).enumerate() {
                let new = std::mem::replace(done, span.end)..span.end;
                matches.for_each_code(input, new, |_, code| counts.add(group, code));
            }
            let mut unnamed = Vec::new();
            for output in outputs {
                let Operation::Tally(tally) = output.operation else { continue };
                if let Input::Values(slot) = input
                    && tally.needs_others()
                    && unnamed.is_empty()
                {
                    unnamed = others(matches, slot, spans, &counts);
                }
                counts.write(tally, 0..spans.len(), &unnamed, out);
                sink(output.target, out);
            }
        }
    }
}

/// Each group's numbers in rising order without the NaNs, and where each group is among them.
fn sort(numbers: &[f64], spans: &[Range<usize>]) -> (Vec<f64>, Vec<Range<usize>>) {
    // Flipping the magnitude of negative numbers makes the bits sort as integers, and back.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let mut keys = Vec::with_capacity(numbers.len());
    let sort_group = |span: &Range<usize>| {
        let start = keys.len();
        let known = numbers[span.clone()].iter().filter(|x| !x.is_nan());
        keys.extend(known.map(|x| flip(x.to_bits() as i64)));
        keys[start..].sort_unstable();
        start..keys.len()
    };
    let spans = spans.iter().map(sort_group).collect();
    (keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect(), spans)
}

/// The summary of numbers whose `ages` rise.
fn over_time(timing: Timing, numbers: &[f64], ages: &[f64]) -> f64 {
    let mut known =
        numbers.iter().copied().zip(ages.iter().copied()).filter(|pair| !pair.0.is_nan());
    let mut next = || if timing == Timing::First { known.next_back() } else { known.next() };
    let Some((origin, start)) = next() else { return f64::NAN };
    // The sums of x and of the time t, both measured from the first pair.
    let (mut n, mut x, mut t, mut xt, mut tt) = (1.0, 0.0, 0.0, 0.0, 0.0);
    while let Some((number, age)) = next().filter(|pair| timing == Timing::Trend || pair.1 == start)
    {
        let (offset, time) = (number - origin, start - age);
        (n, x, t, xt, tt) = (n + 1.0, x + offset, t + time, xt + offset * time, tt + time * time);
    }
    if timing == Timing::Trend { (n * xt - x * t) / (n * tt - t * t) } else { origin + x / n }
}

fn others(matches: &Matches, slot: usize, spans: &[Range<usize>], counts: &Counts) -> Vec<Others> {
    let (codes, slot) = (matches.codes(slot), &matches.source.slots[slot]);
    let rows = matches.rows(slot.variable);
    let mut values = Vec::new();
    let of_group = |(group, (span, &at)): (usize, (&Range<usize>, &Instance))| {
        if counts.of(group)[Code::OTHER.index()] == 0 {
            return Others::default();
        }
        let unnamed = span.clone().filter(|&i| codes[i] == Code::OTHER);
        values.clear();
        values.extend(unnamed.map(|i| slot.reader.fingerprint(rows[i], at)));
        values.sort_unstable();
        values.chunk_by(|a, b| a == b).fold(Others::default(), |others, run| Others {
            distinct: others.distinct + 1,
            most: others.most.max(run.len() as u32),
        })
    };
    spans.iter().zip(matches.instances).enumerate().map(of_group).collect()
}
