//! The members that the default model can try.

use drm::Drm;
use propstar_core::Targets;
use propstar_learners::{Boost, Forest, Linear, Loss};
use starspace_rs::StarSpace;
use wordification::{Scaling, Weighting};

use super::Auto;
use crate::{Error, Learner, Result};

/// Up to this many rows, linear models and forests judge themselves on left-out rows for free,
/// and the embeddings and the network add nothing to the linear models but time.
pub(super) const FEW_ROWS: usize = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(super) enum Family {
    Words,
    Aggregates,
    Logic,
}

pub(super) struct Candidate {
    pub name: &'static str,
    pub family: Family,
    pub weights: Option<(Weighting, Scaling)>,
    pub learner: Learner,
}

/// The members to try on these targets.
pub(super) fn roster(auto: &Auto, y: &Targets) -> Result<Vec<Candidate>> {
    use Family::{Aggregates, Logic, Words};
    macro_rules! seeded {
        ($params:expr $(, $field:ident = $value:expr)*) => {{
            let mut params = $params;
            params.seed = auto.seed;
            $(params.$field = $value;)*
            Learner::from(params)
        }};
    }
    let classes = y.classes().map_or(0, |classes| classes.names().len());
    let (normal, high, few) = (!auto.effort.is_low(), auto.effort.is_high(), y.len() <= FEW_ROWS);
    // Boosting grows a tree for every class in every round.
    let boost = classes <= auto.effort.of(10).max(2);
    // A linear model solves for each class, and a forest's leaves hold a share for each.
    let crowded = classes > auto.effort.of(100).max(100);
    let tf_idf = Some((Weighting::LogTfIdf, Scaling::Rows));
    let (presence, by_path) =
        (Some((Weighting::Binary, Scaling::Rows)), Some((Weighting::LogTfIdf, Scaling::Paths)));
    let ridge = || seeded!(Linear::ridge());
    // Left to itself, a forest on many rows is slow to grow and large to keep. In time, one
    // entity is many rows that are nearly alike, so a leaf needs more of them.
    let forest = match few {
        true => seeded!(Forest::extra()),
        false => seeded!(
            Forest::extra(),
            trees = Some(auto.effort.width(100)),
            min_leaf = Some(if y.times().is_some() { 25 } else { 5 }),
            column_share = Some(0.05)
        ),
    };
    // Below a few hundred rows the default trees are small already.
    let small_boost = seeded!(
        Boost::default(),
        leaves = Some(4),
        rounds = Some(if few { 200 } else { 300 }),
        learning_rate = Some(0.08)
    );
    let all = [
        ("linear on words by path", Words, by_path, ridge(), true),
        ("linear on words by presence", Words, presence, ridge(), high || normal && few),
        ("linear on words by tf-idf", Words, tf_idf, ridge(), high || normal && few),
        (
            "starspace on words",
            Words,
            presence,
            seeded!(StarSpace::default()),
            classes > 0 && (high || crowded || normal && !few),
        ),
        ("drm on words", Words, tf_idf, seeded!(Drm::default()), high || normal && !few),
        ("linear on aggregates", Aggregates, None, ridge(), normal),
        ("forest on aggregates", Aggregates, None, forest, normal || !boost),
        ("boost on aggregates", Aggregates, None, seeded!(Boost::default()), boost),
        (
            "small boost on aggregates",
            Aggregates,
            None,
            small_boost,
            normal && boost && y.len() >= 500,
        ),
        (
            "median boost on aggregates",
            Aggregates,
            None,
            seeded!(Boost::default(), loss = Some(Loss::Absolute)),
            classes == 0,
        ),
        ("linear on logic", Logic, None, ridge(), high || normal && few),
        ("boost on logic", Logic, None, seeded!(Boost::default()), normal && boost),
    ];
    if let Some(unknown) =
        auto.members.iter().find(|name| all.iter().all(|member| member.0 != *name))
    {
        return Err(Error::unknown("member", unknown, all.iter().map(|member| member.0)));
    }
    // A forest's query runs to many megabytes, so it stays only where it stands in for boosting.
    let suits = |learner: &Learner| match learner {
        Learner::Drm(_) => !auto.portable,
        Learner::Linear(_) | Learner::Forest(_) if crowded => false,
        Learner::Forest(_) => !auto.portable || !boost,
        _ => true,
    };
    let chosen =
        all.into_iter().filter(|(name, .., learner, by_default)| match auto.members.is_empty() {
            true => *by_default && suits(learner),
            false => auto.members.iter().any(|member| member == name),
        });
    Ok(chosen
        .map(|(name, family, weights, learner, _)| Candidate { name, family, weights, learner })
        .collect())
}
