//! Which coalitions Kernel SHAP tries, and the regression on their values.

use std::collections::BTreeMap;

use propstar_core::random::Generator;
use rand::RngExt;

const MAX_ITERATIONS: usize = 300;

/// Coalitions, each standing for itself and its complement.
pub(super) struct Coalitions {
    players: usize,
    /// The members of the smaller side, in rising order, and the pair's weight.
    pub pairs: Vec<(Vec<u32>, f64)>,
}

impl Coalitions {
    /// At most `budget` pairs. The sizes that weigh most are listed in full while their share of
    /// the budget allows, and the others are sampled.
    pub fn new(players: usize, budget: usize, random: &mut Generator) -> Self {
        let middle = |size: usize| if 2 * size == players { 0.5 } else { 1.0 };
        let mass = |size: usize| middle(size) / (size * (players - size)) as f64;
        let (mut pairs, mut size, mut subsets) = (Vec::new(), 1, players as f64);
        let mut left: f64 = (1..=players / 2).map(mass).sum();
        let complete = players < 64 && (1u64 << players) / 2 <= budget as u64 + 1;
        while size <= players / 2 {
            let count = subsets * middle(size);
            if !complete && (budget - pairs.len()) as f64 * mass(size) / left < count {
                break;
            }
            let sides = combinations(players, size).filter(|s| 2 * size < players || s[0] == 0);
            pairs.extend(sides.map(|members| (members, mass(size) / count)));
            left -= mass(size);
            subsets *= (players - size) as f64 / (size + 1) as f64;
            size += 1;
        }
        let running = |sum: &mut f64, size| {
            *sum += mass(size);
            Some(*sum)
        };
        let cumulative: Vec<f64> = (size..=players / 2).scan(0.0, running).collect();
        let Some(&total) = cumulative.last() else { return Self { players, pairs } };

        let (mut drawn, mut draws) = (BTreeMap::<Vec<u32>, f64>::new(), 0);
        let (room, mut order) = (budget - pairs.len(), (0..players as u32).collect::<Vec<_>>());
        while drawn.len() < room && draws < 8 * room {
            let point = random.random::<f64>() * total;
            let size = size + cumulative.partition_point(|&sum| sum < point);
            (0..size).for_each(|i| order.swap(i, random.random_range(i..players)));
            let (front, back) = order.split_at(size);
            let flipped = 2 * size == players && back.contains(&0);
            let mut members = if flipped { back } else { front }.to_vec();
            members.sort_unstable();
            *drawn.entry(members).or_default() += 1.0;
            draws += 1;
        }
        pairs.extend(drawn.into_iter().map(|(side, times)| (side, total * times / draws as f64)));
        Self { players, pairs }
    }

    /// The weighted least squares values that add up to `total`, given for each pair the value of
    /// its side minus that of the complement.
    ///
    /// Under that constraint a pair's two equations are one: φ(S) = (v(S) - v(S') + total) / 2.
    /// Conjugate gradients solve for what φ adds to an even split. They need no matrix of the
    /// players squared, and give the shortest solution when the coalitions do not fix one.
    pub fn solve(&self, gaps: impl Iterator<Item = f64>, total: f64) -> Vec<f64> {
        let even = total / self.players as f64;
        let wanted = self.pairs.iter().zip(gaps);
        let mut residual = self
            .gather(wanted.map(|((side, _), gap)| (gap + total) / 2.0 - even * side.len() as f64));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut values, mut direction) = (vec![even; self.players], residual.clone());
        let mut size = dot(&residual, &residual);
        let enough = 1e-22 * size.max(even * even);
        for _ in 0..MAX_ITERATIONS {
            let sum = |side: &[u32]| side.iter().map(|&j| direction[j as usize]).sum();
            let image = self.gather(self.pairs.iter().map(|(side, _)| sum(side)));
            let curvature = dot(&direction, &image);
            if size <= enough || curvature <= 0.0 {
                break;
            }
            for j in 0..self.players {
                values[j] += size / curvature * direction[j];
                residual[j] -= size / curvature * image[j];
            }
            let next = dot(&residual, &residual);
            direction.iter_mut().zip(&residual).for_each(|(d, r)| *d = r + next / size * *d);
            size = next;
        }
        values
    }

    /// For each player, the weighted sum of its pairs' numbers, less the mean over the players.
    fn gather(&self, numbers: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.players];
        for ((side, weight), number) in self.pairs.iter().zip(numbers) {
            side.iter().for_each(|&j| sums[j as usize] += weight * number);
        }
        let mean = sums.iter().sum::<f64>() / self.players as f64;
        sums.iter_mut().for_each(|sum| *sum -= mean);
        sums
    }
}

fn combinations(players: usize, size: usize) -> impl Iterator<Item = Vec<u32>> {
    std::iter::successors(Some((0..size as u32).collect::<Vec<_>>()), move |last| {
        let place = (0..size).rfind(|&i| (last[i] as usize) < players - size + i)?;
        Some(last[..place].iter().copied().chain(last[place] + 1..).take(size).collect())
    })
}
