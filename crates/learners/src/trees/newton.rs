//! The split search of boosting. A leaf whose rows sum to the gradient `G` and the curvature `H`
//! lowers the loss by about `G² / 2(H + λ)`, and a cut gains what its two sides add to that.

use std::sync::Mutex;

use propstar_core::vectors::vectorised;
use rayon::prelude::*;

use super::blocks::{Block, Group, LANES, Layout, Line, TALLEST, Weighted};
use super::grow::{Cut, Proposal, Search};

/// The fixed-point value of the sum over all rows, which leaves a bit for rounding.
const RANGE: f64 = (1u32 << 30) as f64;
/// Below this curvature a leaf's Newton step means nothing.
const LEAST_CURVATURE: f64 = 1e-3;
/// Gains are compared in `f32`, so a smaller relative gain may be rounding.
const LEAST_GAIN: f32 = 1e-6;
/// The cost of judging a line, and of subtracting and storing one, in additions to a cell.
const SCAN_COST: f64 = 10.0;
const KEEP_COST: f64 = 8.0;
/// Less work than this is not worth sharing with another thread.
const SHARED_COST: f64 = 40_000.0;
const POOL_BYTES: usize = 1 << 30;
pub(super) const ROW_CHUNK: usize = 1 << 14;

/// Histograms for reuse, and the bytes given out so far. A node that gets none has its children's
/// filled from their rows, with the same result.
#[derive(Default)]
pub(super) struct Pool(Mutex<(Vec<Vec<Line>>, usize)>);

impl Pool {
    fn take(&self, height: usize) -> Option<Kept<'_>> {
        let (free, bytes) = &mut *self.0.lock().ok()?;
        let mut lines = free.pop().or_else(|| (*bytes < POOL_BYTES).then(Vec::new))?;
        if lines.len() < height {
            *bytes += (height - lines.len()) * size_of::<Line>();
            lines.reserve_exact(height - lines.len());
            lines.resize(height, Line::default());
        }
        Some(Kept { lines, pool: self })
    }
}

pub(super) struct Kept<'a> {
    lines: Vec<Line>,
    pool: &'a Pool,
}

impl Drop for Kept<'_> {
    fn drop(&mut self) {
        if let Ok(mut pool) = self.pool.0.lock() {
            pool.0.push(std::mem::take(&mut self.lines));
        }
    }
}

/// A group with sampled columns, and the sums of height and row cost over those before it.
struct Active<'a> {
    group: &'a Group,
    start: usize,
    row_cost: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Penalties {
    pub min_leaf: usize,
    pub l2: f64,
}

pub(super) struct Newton<'a> {
    layout: &'a Layout,
    pool: &'a Pool,
    masks: Vec<u8>,
    active: Vec<Active<'a>>,
    height: usize,
    row_cost: f64,
    /// Each row's gradient and curvature as a histogram cell.
    cells: Vec<i64>,
    /// The fixed-point value of a curvature of 1.
    unit: f64,
    penalties: Penalties,
}

/// What a cut of one node must satisfy, in fixed point.
#[derive(Clone, Copy)]
struct Judge {
    gradient: i32,
    curvature: i32,
    least: i32,
    l2: f32,
}

impl Judge {
    /// The sum of `G² / (H + λ)` over both sides, or 0 if either is too small.
    #[inline(always)]
    fn merit(&self, gradient: i32, curvature: i32) -> f32 {
        let other = self.curvature.wrapping_sub(curvature);
        let (gl, gr) = (gradient as f32, self.gradient.wrapping_sub(gradient) as f32);
        let (hl, hr) = (curvature as f32 + self.l2, other as f32 + self.l2);
        let merit = (gl * gl * hr + gr * gr * hl) / (hl * hr);
        if curvature.min(other) >= self.least { merit } else { 0.0 }
    }

    fn whole(&self) -> f32 {
        (self.gradient as f32).powi(2) / (self.curvature as f32 + self.l2)
    }

    /// The best merit in each lane, with the left side starting from `start`.
    #[inline(always)]
    fn best_of(&self, start: &Line, lines: &[Line]) -> [f32; LANES] {
        let (mut left, mut best) = (*start, [0.0; LANES]);
        for line in lines {
            left = left.plus(line);
            for (best, &cell) in best.iter_mut().zip(&left.0) {
                let merit = self.merit((cell >> 32) as i32, cell as i32);
                *best = if merit > *best { merit } else { *best };
            }
        }
        best
    }

    /// Replaces `best` with any better cut in the lanes of `mask`. Here a cut's gain is its merit.
    #[inline(always)]
    fn scan(&self, block: &Block, mask: u8, lines: &[Line], best: &mut Cut) {
        let (missing, lines) = (&lines[0], &lines[1..]);
        let has_missing = missing.0[..block.columns.len()].iter().any(|&cell| cell != 0);
        for missing_left in [false, true].into_iter().take(1 + usize::from(has_missing)) {
            let start = if missing_left { missing } else { &Line::default() };
            let merits = self.best_of(start, lines);
            if !merits.iter().fold(false, |any, &merit| any | (merit >= best.gain as f32)) {
                continue;
            }
            for (lane, &column) in block.columns.iter().enumerate() {
                let mut cut = Cut { column, code: 1, missing_left, gain: merits[lane].into() };
                if mask >> lane & 1 == 1 && beats(&cut, best) {
                    let mut left = start.0[lane];
                    let reaches = |line: &Line| {
                        left += line.0[lane];
                        self.merit((left >> 32) as i32, left as i32) == merits[lane]
                    };
                    cut.code += lines.iter().position(reaches).unwrap_or(0) as u8;
                    *best = cut;
                }
            }
        }
    }
}

/// Ties go to the earlier column, however the columns were divided among threads.
fn beats(cut: &Cut, other: &Cut) -> bool {
    cut.gain > other.gain || (cut.gain == other.gain && cut.column < other.column)
}

/// One node of a pair that is searched together.
#[derive(Clone, Copy)]
struct Side<'a> {
    node: Weighted<'a>,
    /// Nothing if the node is too small to split.
    judge: Option<Judge>,
}

impl<'a> Newton<'a> {
    /// `slopes` holds each row's gradient and curvature, and `masks` the sampled columns.
    pub fn new(
        layout: &'a Layout,
        pool: &'a Pool,
        masks: Vec<u8>,
        slopes: &[[f32; 2]],
        penalties: Penalties,
    ) -> Self {
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let sum =
            |part: &[[f32; 2]]| part.iter().map(|s| s.map(|v| v.abs().into())).fold([0.0; 2], add);
        let sums: Vec<[f64; 2]> = slopes.par_chunks(ROW_CHUNK).map(sum).collect();
        let [scale, unit] = sums.into_iter().fold([1e-20; 2], add).map(|sum| RANGE / sum);
        let cell = |&[g, h]: &[f32; 2]| {
            let gradient = (f64::from(g) * scale + 0.5f64.copysign(g.into())) as i32;
            (i64::from(gradient) << 32)
                + i64::from(((f64::from(h) * unit) as i32).max((h > 0.0).into()))
        };
        let cells = slopes.par_iter().with_min_len(ROW_CHUNK).map(cell).collect();
        let (mut active, mut height, mut row_cost) = (Vec::new(), 0, 0.0);
        for group in &layout.groups {
            if masks[group.blocks.clone()].iter().any(|&mask| mask != 0) {
                active.push(Active { group, start: height, row_cost });
                height += group.height;
                row_cost += group.row_cost;
            }
        }
        Self { layout, pool, masks, active, height, row_cost, cells, unit, penalties }
    }

    fn judge(&self, rows: usize, total: i64) -> Option<Judge> {
        let Penalties { min_leaf, l2 } = self.penalties;
        // Rows are counted by their curvature, which saves a third sum in every cell.
        let share = (min_leaf as f64 - 0.5) / rows as f64;
        let least =
            (share * f64::from(total as i32)).max(LEAST_CURVATURE * self.unit).ceil() as i32;
        let l2 = (l2 * self.unit).min(1e18) as f32;
        let judge = Judge { gradient: (total >> 32) as i32, curvature: total as i32, least, l2 };
        (rows / 2 >= min_leaf && judge.curvature / 2 >= least).then_some(judge)
    }

    /// Whether subtracting from this node's histogram beats filling its larger child's.
    fn worth_keeping(&self, rows: usize) -> bool {
        rows as f64 / 2.0 * self.row_cost > KEEP_COST * self.height as f64
    }

    fn gather(&self, rows: &[u32]) -> Vec<i64> {
        rows.par_iter().with_min_len(ROW_CHUNK).map(|&row| self.cells[row as usize]).collect()
    }

    /// The best cuts of the smaller and the larger side. `kept` has a place for the smaller one's
    /// histogram, and their parent's, which becomes the larger one's. Either may be empty.
    fn search(&self, active: &[Active], sides: &[Side; 2], kept: [&mut [Line]; 2]) -> [Cut; 2] {
        let mut best = sides.map(|side| {
            let floor = side.judge.map_or(0.0, |judge| judge.whole() * (1.0 + LEAST_GAIN));
            Cut { gain: floor.into(), ..Cut::default() }
        });
        let [first, .., last] = active else {
            self.search_in_turn(active, sides, kept, &mut best);
            return best;
        };
        let rows = sides[0].node.cells.len() + sides[1].node.cells.len();
        let cost = rows as f64 * (last.row_cost + last.group.row_cost - first.row_cost)
            + 2.0 * SCAN_COST * (last.start + last.group.height - first.start) as f64;
        if cost < 2.0 * SHARED_COST {
            self.search_in_turn(active, sides, kept, &mut best);
            return best;
        }
        let (low, high) = active.split_at(active.len() / 2);
        let [small, large] =
            kept.map(|lines| lines.split_at_mut(lines.len().min(high[0].start - first.start)));
        let (a, b) = rayon::join(
            || self.search(low, sides, [small.0, large.0]),
            || self.search(high, sides, [small.1, large.1]),
        );
        [0, 1].map(|side| if beats(&b[side], &a[side]) { b[side] } else { a[side] })
    }

    fn search_in_turn(
        &self,
        active: &[Active],
        [small, large]: &[Side; 2],
        [own, parent]: [&mut [Line]; 2],
        best: &mut [Cut; 2],
    ) {
        let tallest = active.iter().fold(TALLEST, |tallest, a| tallest.max(a.group.height));
        let mut scratch = vec![Line::default(); tallest];
        for &Active { group, start, .. } in active {
            let start = start - active[0].start;
            let span = start..start + group.height;
            if small.judge.is_some() || !parent.is_empty() {
                self.layout.fill(group, small.node, &mut scratch);
                self.scan(group, small.judge, &scratch, &mut best[0]);
            }
            if let Some(own) = own.get_mut(span.clone()) {
                own.copy_from_slice(&scratch[..group.height]);
            }
            if let Some(parent) = parent.get_mut(span) {
                parent.iter_mut().zip(&scratch).for_each(|(line, small)| *line = line.minus(small));
                self.scan(group, large.judge, parent, &mut best[1]);
            } else if large.judge.is_some() {
                self.layout.fill(group, large.node, &mut scratch);
                self.scan(group, large.judge, &scratch, &mut best[1]);
            }
        }
    }

    fn scan(&self, group: &Group, judge: Option<Judge>, lines: &[Line], best: &mut Cut) {
        let Some(judge) = judge else { return };
        let blocks = self.layout.blocks[group.blocks.clone()].iter();
        vectorised!(_ => {
            for (block, &mask) in blocks.zip(&self.masks[group.blocks.clone()]) {
                if mask != 0 {
                    judge.scan(block, mask, &lines[block.lines.clone()], best);
                }
            }
        });
    }

    /// Searches a smaller and a larger node, which together make up `parent` if there is one.
    fn pair(&self, rows: [&[u32]; 2], parent: Option<Sums<'a>>) -> [Proposal<Sums<'a>>; 2] {
        let small_cells = self.gather(rows[0]);
        let small_total: i64 = small_cells.iter().sum();
        let totals = [small_total, parent.as_ref().map_or(0, |parent| parent.total - small_total)];
        let judges = [0, 1].map(|side| self.judge(rows[side].len(), totals[side]));
        if judges.iter().all(Option::is_none) {
            return [None, None];
        }
        let keep = |side: usize| judges[side].is_some() && self.worth_keeping(rows[side].len());
        let mut kept = [
            if keep(0) { self.pool.take(self.height) } else { None },
            parent.and_then(|parent| parent.kept),
        ];
        let large_cells = if kept[1].is_some() { Vec::new() } else { self.gather(rows[1]) };
        let cells = [&small_cells, &large_cells];
        let sides = [0, 1].map(|side| Side {
            node: Weighted { rows: rows[side], cells: cells[side], total: totals[side] },
            judge: judges[side],
        });
        let lines = kept
            .each_mut()
            .map(|k| k.as_mut().map_or(&mut [][..], |k| &mut k.lines[..self.height]));
        let cuts = self.search(&self.active, &sides, lines);
        [0, 1].map(|side| {
            let cut = Some(cuts[side]).filter(|cut| cut.code > 0)?;
            let gain = cut.gain - f64::from(judges[side]?.whole());
            let kept = kept[side].take().filter(|_| keep(side));
            Some((Cut { gain, ..cut }, Sums { total: totals[side], kept }))
        })
    }
}

/// What is known of a node that may be split.
pub(super) struct Sums<'a> {
    total: i64,
    kept: Option<Kept<'a>>,
}

impl<'a> Search for Newton<'a> {
    type State = Sums<'a>;

    fn root(&mut self, rows: &[u32]) -> Proposal<Sums<'a>> {
        let [root, _] = self.pair([rows, &[]], None);
        root
    }

    fn children(&mut self, parent: Sums<'a>, mut rows: [&[u32]; 2]) -> [Proposal<Sums<'a>>; 2] {
        let smaller = usize::from(rows[1].len() < rows[0].len());
        rows.swap(0, smaller);
        let mut proposals = self.pair(rows, Some(parent));
        proposals.swap(0, smaller);
        proposals
    }
}
