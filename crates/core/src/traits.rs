//! Fitting, transforming and predicting.
//!
//! Each operation has a `_with` form that takes a [`Context`], and a short form that uses the
//! default one.

use crate::{Chain, Context, Error, Notice, Predictions, Probabilities, Result, Targets};

/// A model with its output for the training inputs.
type WithOutput<M, X> = (M, <M as Transform<X>>::Output);

/// Parameters that can be fitted to inputs of type `X`.
pub trait Fit<X> {
    /// What fitting returns.
    type Model;

    /// Checks the parameters and the data, and fits a model.
    fn fit_with(&self, x: &X, y: &Targets, context: &Context) -> Result<Self::Model>;

    /// [`fit_with`](Self::fit_with) in the default context.
    fn fit(&self, x: &X, y: &Targets) -> Result<Self::Model> {
        self.fit_with(x, y, &Context::default())
    }

    /// Fits a transformer and transforms its training inputs. Override it where fitting already
    /// computes that output.
    fn fit_transform(
        &self,
        x: &X,
        y: &Targets,
        context: &Context,
    ) -> Result<WithOutput<Self::Model, X>>
    where
        Self::Model: Transform<X>,
    {
        let model = self.fit_with(x, y, context)?;
        let output = model.transform_with(x, context)?;
        Ok((model, output))
    }

    /// Feeds this transformer's output to `next`.
    fn then<B>(self, next: B) -> Chain<Self, B>
    where
        Self: Sized,
    {
        Chain { first: self, second: next }
    }
}

/// A fitted model that turns inputs into another representation, row for row.
pub trait Transform<X> {
    /// The new representation.
    type Output;

    /// Transforms every row of `x`.
    fn transform_with(&self, x: &X, context: &Context) -> Result<Self::Output>;

    /// [`transform_with`](Self::transform_with) in the default context.
    fn transform(&self, x: &X) -> Result<Self::Output> {
        self.transform_with(x, &Context::default())
    }
}

/// A fitted model that predicts a class or a number for each row.
pub trait Predict<X> {
    /// Predicts every row of `x`. A row's prediction does not depend on the other rows.
    fn predict_with(&self, x: &X, context: &Context) -> Result<Predictions>;

    /// [`predict_with`](Self::predict_with) in the default context.
    fn predict(&self, x: &X) -> Result<Predictions> {
        self.predict_with(x, &Context::default())
    }

    /// What fitting had to report, such as what a budget cut.
    fn fit_notices(&self) -> Vec<Notice> {
        Vec::new()
    }
}

/// Class probabilities, from any model that was fitted to classes.
pub trait PredictProbabilities<X>: Predict<X> {
    /// The probability of each class for every row of `x`. It fails for a regression.
    fn probabilities(&self, x: &X) -> Result<Probabilities> {
        match self.predict(x)? {
            Predictions::Classes(probabilities) => Ok(probabilities),
            Predictions::Numbers(_) => Err(Error::ClassesOnly { model: "`probabilities`" }),
        }
    }
}

impl<X, M: Predict<X>> PredictProbabilities<X> for M {}

/// A model whose shapes and indices can be checked after it is deserialised.
pub trait Validate {
    /// Fails with [`Error::Damaged`] if using the model could panic or give nonsense.
    fn validate(&self) -> Result<()>;
}

/// Inputs made of rows, which cross-validation can divide.
pub trait Rows {
    /// The number of rows.
    fn row_count(&self) -> usize;

    /// The given rows, in the given order.
    ///
    /// # Panics
    /// If a row is out of range.
    fn select_rows(&self, rows: &[usize]) -> Self;
}
