//! The vectors of a model's items, labels and instances.

use propstar_core::ndarray::{Array2, ArrayView1, Axis};
use propstar_core::{Context, Transform};
use propstar_eval::Umap;
use relsql::Instances;

use super::Columns;
use crate::{Adapter, Error, LearnerModel, Matrix, Member, Model, Result};

/// Named vectors.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Vectors {
    /// What they are of: `item`, `label` or `instance`.
    pub kind: &'static str,
    /// The name of each: a feature, a class or a key.
    pub names: Vec<String>,
    /// One row for each name.
    pub values: Array2<f32>,
}

/// The embeddings of a model's StarSpace or network; of the one with the largest share, if several.
#[derive(Clone, Copy, Debug)]
pub struct Embeddings<'a> {
    model: &'a Model,
    member: &'a Member,
}

impl Model {
    /// Its embeddings, if a member has some.
    pub fn embeddings(&self) -> Result<Embeddings<'_>> {
        let embeds = |member: &&Member| {
            matches!(member.learner(), LearnerModel::StarSpace(_) | LearnerModel::Drm(_))
        };
        let member =
            self.members().iter().filter(embeds).max_by(|a, b| a.share().total_cmp(&b.share()));
        let fault = "has no embeddings; fit `propstar` or `propdrm` for them";
        Ok(Embeddings {
            model: self,
            member: member.ok_or_else(|| Error::setting("model", fault))?,
        })
    }
}

impl Embeddings<'_> {
    /// The vector of each item that training saw. A network's are its first layer's weights.
    pub fn items(&self) -> Result<Vectors> {
        let values = match self.member.learner() {
            LearnerModel::StarSpace(model) => model.item_embeddings(),
            LearnerModel::Drm(model) => model.item_embeddings(),
            _ => Array2::zeros((0, 0)),
        };
        let (columns, adapter) = (Columns::new(self.model), self.member.adapter());
        let name = |item: usize| {
            let name =
                columns.names.get(columns.starts[self.member.family()] + adapter.source(item))?;
            Some(match adapter {
                Adapter::Discretize(bins) => {
                    let conditions = bins.source(item)?.1;
                    Vec::from_iter(conditions.iter().map(|test| test.text(name))).join(" and ")
                }
                Adapter::Standardize(scales)
                    if scales.source(item)?.1 == propstar_learners::Scaling::Missing =>
                {
                    format!("{name} is missing")
                }
                _ => name.clone(),
            })
        };
        let seen: Vec<usize> = (0..values.nrows())
            .filter(|&item| values.row(item).iter().any(|&v| v != 0.0))
            .collect();
        let names = seen.iter().map(|&item| name(item)).collect::<Option<_>>();
        let names = names.ok_or(propstar_core::Error::Damaged("an embedding has no feature"))?;
        Ok(Vectors { kind: "item", names, values: values.select(Axis(0), &seen) })
    }

    /// The vector of each class, in the items' space. Only StarSpace has them.
    pub fn labels(&self) -> Result<Vectors> {
        let LearnerModel::StarSpace(model) = self.member.learner() else {
            return Err(Error::setting("model", "embeds no labels; fit `propstar` for them"));
        };
        let values = model.label_embeddings().to_owned();
        Ok(Vectors { kind: "label", names: model.classes().to_vec(), values })
    }

    /// The vector of each instance: its pooled items, or the network's last hidden layer.
    pub fn instances(&self, instances: &Instances, context: &Context) -> Result<Vectors> {
        let matrices = self.model.features(instances, context)?;
        let x = self.member.adapter().apply(&matrices[self.member.family()], context)?;
        let values = match (self.member.learner(), &*x) {
            (LearnerModel::StarSpace(model), Matrix::Sparse(x)) => model.transform_with(x, context),
            (LearnerModel::Drm(model), Matrix::Sparse(x)) => model.transform_with(x, context),
            _ => Err(propstar_core::Error::Damaged("a learner of sparse rows has dense features")),
        }?;
        Ok(Vectors::of_instances(instances, values))
    }
}

impl Model {
    /// The instances as points of the plane, by UMAP of the family with the largest share.
    /// Aggregates are standardised, and sparse features are compared by cosine.
    pub fn project(&self, instances: &Instances, seed: u64, context: &Context) -> Result<Vectors> {
        let share = |family: usize| -> f64 {
            self.members().iter().filter(|m| m.family() == family).map(Member::share).sum()
        };
        let matrices = self.features(instances, context)?.into_iter().enumerate();
        let mut umap = Umap::default();
        umap.seed = seed;
        let x = match matrices.max_by(|a, b| share(a.0).total_cmp(&share(b.0))) {
            Some((_, Matrix::Sparse(x))) => {
                umap.cosine = true;
                x
            }
            Some((_, Matrix::Dense(x))) => {
                let no_targets = propstar_core::Targets::from_numbers([])?;
                let scale = propstar_learners::Standardize::default();
                propstar_core::Fit::fit_transform(&scale, &x, &no_targets, context)?.1
            }
            None => Err(propstar_core::Error::Damaged("it has no features"))?,
        };
        Ok(Vectors::of_instances(instances, umap.project(&x, context)?))
    }
}

impl Vectors {
    fn of_instances(instances: &Instances, values: Array2<f32>) -> Self {
        let names = instances.list().iter().map(|at| instances.key(at.row).join(",")).collect();
        Self { kind: "instance", names, values }
    }

    /// The `count` vectors nearest to the one called `name` in `among`, which may be this set,
    /// with their similarities. It is not its own neighbour.
    ///
    /// Similarity is the cosine, but to a label it is the dot product: with few classes, nearly
    /// all items point at one or another, and only their length tells which matter.
    pub fn nearest(&self, among: &Self, name: &str, count: usize) -> Result<Vec<(&str, f32)>> {
        let row = among.names.iter().position(|known| known == name);
        let query =
            among.values.row(row.ok_or_else(|| Error::unknown(among.kind, name, &among.names))?);
        propstar_core::Error::check_shape("dimensions", self.values.ncols(), query.len())?;
        let similarity = |other: ArrayView1<'_, f32>| match among.kind {
            "label" => query.dot(&other),
            _ => {
                query.dot(&other) / (query.dot(&query).sqrt() * other.dot(&other).sqrt()).max(1e-30)
            }
        };
        let all =
            self.names.iter().map(String::as_str).zip(self.values.outer_iter().map(similarity));
        let mut all: Vec<_> =
            all.filter(|other| (self.kind, other.0) != (among.kind, name)).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(count);
        Ok(all)
    }

    /// The same names, as points of the plane.
    pub fn project(&self, umap: &Umap, context: &Context) -> Result<Self> {
        let values = umap.project(&self.values.mapv(f64::from), context)?;
        Ok(Self { kind: self.kind, names: self.names.clone(), values })
    }
}
