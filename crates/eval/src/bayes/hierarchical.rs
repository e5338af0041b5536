//! The hierarchical test, by Gibbs and slice sampling.
//!
//! A task's differences are normal with mean δ_i, deviation σ_i and correlation 1 / folds. The δ_i
//! are Student t (ν, δ_0, σ_0), written as normal with precision λ_i / σ_0² and λ_i ~ Gamma(ν/2,
//! ν/2). δ_0, σ_0 and σ_i are uniform, and ν - 1 is Gamma(a, b), with a uniform on (1, 2) and the
//! rate b on (0.01, 0.1).

use propstar_core::random::{Generator, generator};
use propstar_core::{Context, Error, Result, require};
use rand::RngExt;
use rand_distr::{Distribution, Exp1, Gamma, StandardNormal};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;

use super::{Verdict, check, moments};

/// A deviation is at most this many times the observed one.
const WIDEST: f64 = 1000.0;
/// A task's differences that vary less than this are constant.
const CONSTANT: f64 = 1e-9;
const WARM_UP: usize = 500;

/// The hierarchical test, for several tasks. It speaks of the next task of their kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Hierarchical {
    /// The number of chains, from 2 to 64. By default 4.
    pub chains: usize,
    /// The draws kept from each, from 100 to a million. By default 10,000.
    pub draws: usize,
    /// Seeds the chains.
    pub seed: u64,
}

impl Default for Hierarchical {
    fn default() -> Self {
        Self { chains: 4, draws: 10_000, seed: 0 }
    }
}

/// What the hierarchical test found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Posterior {
    /// The share of the draws in which each region is the most probable for a new task.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The mean of δ_0: the typical difference over tasks.
    pub difference: f64,
    /// Its central 95% interval.
    pub interval: [f64; 2],
    /// The larger split R-hat of δ_0 and ln σ_0. The chains agree if it is below about 1.01.
    pub r_hat: f64,
}

/// What the likelihood needs of a task, and its current parameters.
#[derive(Clone, Copy)]
struct Task {
    count: f64,
    mean: f64,
    /// The sum of squared deviations, over 1 - ρ.
    squares: f64,
    /// The variance of the mean, over σ_i²: (1 + (n - 1) ρ) / n.
    inflation: f64,
    delta: f64,
    variance: f64,
    lambda: f64,
}

/// The ends of the uniform priors.
struct Limits {
    centre: f64,
    spread: f64,
    within: f64,
}

struct Draw {
    centre: f64,
    log_spread: f64,
    freedom: f64,
}

impl Hierarchical {
    /// Tests the `differences` of each task, as [`correlated_t_test`](crate::correlated_t_test)
    /// takes them for one.
    pub fn test(
        &self,
        differences: &[Vec<f64>],
        folds: usize,
        rope: f64,
        context: &Context,
    ) -> Result<Posterior> {
        require((2..=64).contains(&self.chains), "chains", "must be between 2 and 64")?;
        require((100..=1_000_000).contains(&self.draws), "draws", "must be from 100 to 1000000")?;
        if let found @ ..2 = differences.len() {
            let job = "the hierarchical test".into();
            return Err(Error::TooFew { job, what: "tasks", needed: 2, found });
        }
        differences.iter().try_for_each(|task| check(task, folds, rope))?;

        let rho = 1.0 / folds as f64;
        let task = |differences: &Vec<f64>| {
            let (count, (mean, mut squares)) = (differences.len() as f64, moments(differences));
            if squares < CONSTANT * CONSTANT {
                // With no variance the posterior is improper: give it that of noise within the rope.
                squares = count * rope.max(CONSTANT).powi(2) / 3.0;
            }
            let (variance, inflation) = (squares / count, (1.0 + (count - 1.0) * rho) / count);
            let squares = squares / (1.0 - rho);
            Task { count, mean, squares, inflation, delta: mean, variance, lambda: 1.0 }
        };
        let tasks: Vec<Task> = differences.iter().map(task).collect();
        let size = tasks.len() as f64;
        let within = tasks.iter().map(|task| task.variance.sqrt()).sum::<f64>() / size;
        let means: Vec<f64> = tasks.iter().map(|task| task.mean).collect();
        let between = (moments(&means).1 / size).sqrt();
        let limits = Limits {
            centre: differences.iter().flatten().fold(within, |most, d| d.abs().max(most)),
            spread: WIDEST * between.max(within / WIDEST),
            within: WIDEST * within,
        };

        let chain = |chain: usize| {
            let mut random = generator(self.seed, chain as u64);
            let draws = sample(tasks.clone(), &limits, self.draws, &mut random, context)?;
            let mut wins = [0.0; 3];
            for Draw { centre, log_spread, freedom } in &draws {
                let v = Verdict::of_student(*freedom, *centre, log_spread.exp(), rope);
                let side = if v.first > v.second { 0 } else { 2 };
                wins[if v.equivalent >= v.first.max(v.second) { 1 } else { side }] += 1.0;
            }
            Ok((draws, wins))
        };
        let chains: Vec<(Vec<Draw>, [f64; 3])> = context
            .install(|| (0..self.chains).into_par_iter().map(chain).collect::<Result<_>>())?;

        let trace = |of: fn(&Draw) -> f64| -> Vec<Vec<f64>> {
            chains.iter().map(|(draws, _)| draws.iter().map(of).collect()).collect()
        };
        let centres = trace(|draw| draw.centre);
        let r_hat = r_hat(&centres).max(r_hat(&trace(|draw| draw.log_spread)));
        let mut centres = centres.concat();
        centres.sort_unstable_by(f64::total_cmp);
        let [first, equivalent, second] = [0, 1, 2]
            .map(|region| chains.iter().map(|c| c.1[region]).sum::<f64>() / centres.len() as f64);
        Ok(Posterior {
            verdict: Verdict { first, equivalent, second },
            difference: moments(&centres).0,
            interval: [1, 39].map(|fortieths| centres[centres.len() * fortieths / 40]),
            r_hat,
        })
    }
}

/// One chain, from a random start.
fn sample(
    mut tasks: Vec<Task>,
    limits: &Limits,
    count: usize,
    random: &mut Generator,
    context: &Context,
) -> Result<Vec<Draw>> {
    let gamma = |shape: f64, rate: f64, random: &mut Generator| {
        Gamma::new(shape, 1.0 / rate).map(|gamma| gamma.sample(random)).map_err(|_| Error::Diverged)
    };
    let top = limits.spread.ln();
    let mut centre = limits.centre * random.random_range(-1.0..1.0);
    let mut log_spread = top - random.random_range(4.0..10.0);
    let (mut log_excess, mut a, mut b) = (random.random_range(0.0..4.0), 1.5, 0.05);
    let mut draws = Vec::with_capacity(count);
    for step in 0..WARM_UP + count {
        context.check()?;
        // δ_0 and σ_0 are drawn with the δ_i integrated out, or a small σ_0 would trap them.
        let marginal = |centre: f64, log_spread: f64| {
            let between = (2.0 * log_spread).exp();
            let term = |task: &Task| {
                let variance = between / task.lambda + task.variance * task.inflation;
                variance.ln() + (task.mean - centre).powi(2) / variance
            };
            -0.5 * tasks.iter().map(term).sum::<f64>()
        };
        log_spread = slice(log_spread, (top - 30.0, top), random, |s| marginal(centre, s) + s);
        centre =
            slice(centre, (-limits.centre, limits.centre), random, |c| marginal(c, log_spread));
        let between = (2.0 * log_spread).exp();
        for task in &mut tasks {
            let (own, shared) = (1.0 / (task.variance * task.inflation), task.lambda / between);
            let noise: f64 = random.sample(StandardNormal);
            let precision = own + shared;
            task.delta = (own * task.mean + shared * centre) / precision + noise / precision.sqrt();
            let squares = task.squares + (task.mean - task.delta).powi(2) / task.inflation;
            let variance = 1.0 / gamma((task.count - 1.0) / 2.0, squares / 2.0, random)?;
            if variance.sqrt() <= limits.within {
                task.variance = variance;
            }
        }
        // Likewise ν, with the λ_i integrated out.
        let distance = |task: &Task| (task.delta - centre).powi(2) / between;
        log_excess = slice(log_excess, (-15.0, 9.0), random, |log_excess| {
            let nu = 1.0 + log_excess.exp();
            let constant = ln_gamma((nu + 1.0) / 2.0) - ln_gamma(nu / 2.0) - 0.5 * nu.ln();
            let tails: f64 = tasks.iter().map(|task| (distance(task) / nu).ln_1p()).sum();
            tasks.len() as f64 * constant - (nu + 1.0) / 2.0 * tails + a * log_excess
                - b * (nu - 1.0)
        });
        let freedom = 1.0 + log_excess.exp();
        for task in &mut tasks {
            task.lambda = gamma((freedom + 1.0) / 2.0, (freedom + distance(task)) / 2.0, random)?;
        }
        a = slice(a, (1.0, 2.0), random, |a| a * (b.ln() + log_excess) - ln_gamma(a));
        b = slice(b, (0.01, 0.1), random, |b| a * b.ln() - b * (freedom - 1.0));
        if step >= WARM_UP {
            draws.push(Draw { centre, log_spread, freedom });
        }
    }
    Ok(draws)
}

/// One slice step from `x`, shrinking the whole range towards it.
fn slice(
    x: f64,
    (mut low, mut high): (f64, f64),
    random: &mut Generator,
    log_density: impl Fn(f64) -> f64,
) -> f64 {
    let level = log_density(x) - random.sample::<f64, _>(Exp1);
    for _ in 0..100 {
        let next = low + (high - low) * random.random::<f64>();
        if log_density(next) >= level {
            return next;
        }
        *(if next < x { &mut low } else { &mut high }) = next;
    }
    x
}

/// The root of the variance over all half chains, over that within them.
fn r_hat(chains: &[Vec<f64>]) -> f64 {
    let length = chains[0].len() / 2;
    let halves = chains.iter().flat_map(|chain| chain.chunks_exact(length));
    let (means, squares): (Vec<f64>, Vec<f64>) = halves.map(moments).unzip();
    let (n, within) = (length as f64, moments(&squares).0 / (length - 1) as f64);
    ((n - 1.0) / n + moments(&means).1 / (means.len() - 1) as f64 / within).sqrt()
}
