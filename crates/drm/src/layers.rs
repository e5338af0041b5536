//! The dense part of the network: everything after the first layer's sum.
//!
//! With z the input of a hidden layer, m its dropout mask and h = ELU(m z) its output, the next
//! layer's input is z' = W h + b. So dL/dW = dL/dz' h^T, dL/db = dL/dz', and
//! dL/dz = m ELU'(m z) W^T dL/dz'.

use propstar_core::random::Generator;
use propstar_core::vectors::{Line, Matrix, Simd, add_scaled, dot, elu, elu_backward, multiply};
use propstar_core::{Error, Result};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

/// Weights, or anything with their shape: gradients and moments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layers {
    /// One row for each hidden layer and for the output.
    biases: Vec<Matrix>,
    /// For each layer after the first, one row per unit.
    weights: Vec<Matrix>,
}

/// One example's way through the layers. Each matrix is one row.
#[derive(Debug)]
pub(crate) struct Pass {
    /// The output of each layer; for the last, the scores.
    values: Vec<Matrix>,
    masks: Vec<Matrix>,
    gradients: Vec<Matrix>,
}

impl Layers {
    /// Zeros for layers of these sizes, the output's last.
    pub fn zeros(sizes: &[usize]) -> Self {
        Self {
            biases: sizes.iter().map(|&size| Matrix::zeros(1, size)).collect(),
            weights: sizes.windows(2).map(|pair| Matrix::zeros(pair[1], pair[0])).collect(),
        }
    }

    /// Weights of variance 1 / inputs, which keeps signals the same size from layer to layer.
    pub fn random(sizes: &[usize], output_bias: &[f32], random: &mut Generator) -> Self {
        let mut layers = Self::zeros(sizes);
        for weights in &mut layers.weights {
            let limit = (3.0 / weights.columns() as f32).sqrt();
            let draw = |_, _| random.random_range(-limit..limit);
            *weights = Matrix::from_fn(weights.rows(), weights.columns(), draw);
        }
        layers.biases[sizes.len() - 1].values_mut(0).copy_from_slice(output_bias);
        layers
    }

    pub fn matrices(&self) -> impl Iterator<Item = &Matrix> {
        self.biases.iter().chain(&self.weights)
    }

    pub fn matrices_mut(&mut self) -> impl Iterator<Item = &mut Matrix> {
        self.biases.iter_mut().chain(&mut self.weights)
    }

    /// The size of the last hidden layer.
    pub fn embedding_size(&self) -> usize {
        self.biases[self.biases.len() - 2].columns()
    }

    pub fn pass(&self) -> Pass {
        let rows = || self.biases.iter().map(|bias| Matrix::zeros(1, bias.columns())).collect();
        Pass { values: rows(), masks: rows(), gradients: rows() }
    }

    /// Fills `pass` from the first layer's `sum`; with `dropout`, under the masks last drawn.
    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, sum: &[Line], dropout: bool, pass: &mut Pass) {
        pass.values[0].lines_mut().copy_from_slice(sum);
        add_scaled(simd, pass.values[0].lines_mut(), 1.0, self.biases[0].lines());
        for (layer, weights) in self.weights.iter().enumerate() {
            let (before, after) = pass.values.split_at_mut(layer + 1);
            let hidden = before[layer].lines_mut();
            if dropout {
                multiply(simd, hidden, pass.masks[layer].lines());
            }
            elu(simd, hidden);
            let units =
                weights.lines().chunks_exact(hidden.len()).zip(self.biases[layer + 1].values(0));
            for (value, (unit, bias)) in after[0].values_mut(0).iter_mut().zip(units) {
                *value = dot(simd, unit, hidden) + bias;
            }
        }
    }

    /// Carries the gradient at the scores back, adds to `total`, and returns it at the first sum.
    #[inline(always)]
    pub fn backward<'a, S: Simd>(
        &self,
        simd: S,
        dropout: bool,
        pass: &'a mut Pass,
        total: &mut Self,
    ) -> &'a [Line] {
        for (layer, weights) in self.weights.iter().enumerate().rev() {
            let (before, after) = pass.gradients.split_at_mut(layer + 1);
            let (gradient, hidden) = (before[layer].lines_mut(), pass.values[layer].lines());
            add_scaled(simd, total.biases[layer + 1].lines_mut(), 1.0, after[0].lines());
            gradient.fill(Line::default());
            let totals = total.weights[layer].lines_mut().chunks_exact_mut(hidden.len());
            let units = weights.lines().chunks_exact(hidden.len()).zip(totals);
            for (&slope, (unit, total)) in after[0].values(0).iter().zip(units) {
                add_scaled(simd, gradient, slope, unit);
                add_scaled(simd, total, slope, hidden);
            }
            elu_backward(simd, gradient, hidden);
            if dropout {
                multiply(simd, gradient, pass.masks[layer].lines());
            }
        }
        add_scaled(simd, total.biases[0].lines_mut(), 1.0, pass.gradients[0].lines());
        pass.gradients[0].lines()
    }

    /// Fails unless the layers lead from `inputs` sums to `outputs` scores.
    pub fn validate(&self, inputs: usize, outputs: usize) -> Result<()> {
        let sizes: Vec<usize> = self.biases.iter().map(Matrix::columns).collect();
        let shapes = self.weights.iter().map(|weights| [weights.columns(), weights.rows()]);
        let sound = sizes.len() >= 2
            && (sizes[0], sizes[sizes.len() - 1]) == (inputs, outputs)
            && self.biases.iter().all(|bias| bias.rows() == 1 && bias.columns() > 0)
            && shapes.eq(sizes.array_windows().copied());
        Error::check_model(sound, "its layers do not fit together")?;
        Error::check_model(self.matrices().all(Matrix::is_finite), "a weight is not finite")
    }
}

impl Pass {
    /// Silences each hidden unit with chance `rate`, and scales the others up to keep the mean.
    #[inline(always)]
    pub fn draw_masks(&mut self, rate: f32, random: &mut Generator) {
        let threshold = (rate * 65536.0) as u16;
        let kept = 65536.0 / (65536.0 - f32::from(threshold));
        let hidden = self.masks.len() - 1;
        for line in self.masks[..hidden].iter_mut().flat_map(Matrix::lines_mut) {
            for quarter in line.as_chunks_mut::<4>().0 {
                let bits = random.next_u64();
                for (lane, mask) in quarter.iter_mut().enumerate() {
                    *mask = f32::from(u8::from((bits >> (16 * lane)) as u16 >= threshold)) * kept;
                }
            }
        }
    }

    #[inline(always)]
    pub fn scores(&self) -> &[f32] {
        self.values[self.values.len() - 1].values(0)
    }

    #[inline(always)]
    pub fn embedding(&self) -> &[f32] {
        self.values[self.values.len() - 2].values(0)
    }

    /// The gradient at the scores, set to a copy of the scores for the loss to work on.
    #[inline(always)]
    pub fn start_backward(&mut self) -> &mut Matrix {
        let last = self.values.len() - 1;
        self.gradients[last].lines_mut().copy_from_slice(self.values[last].lines());
        &mut self.gradients[last]
    }
}

#[cfg(test)]
mod tests {
    use propstar_core::random::generator;
    use propstar_core::vectors::vectorised;

    use super::*;

    #[test]
    fn dropout_silences_the_expected_share_and_keeps_the_mean() {
        let (mut pass, mut random) = (Layers::zeros(&[40, 1]).pass(), generator(0, 0));
        let (mut silenced, mut total) = ([0u32; 40], 0.0);
        for _ in 0..2000 {
            pass.draw_masks(0.3, &mut random);
            for (count, &mask) in silenced.iter_mut().zip(pass.masks[0].values(0)) {
                *count += u32::from(mask == 0.0);
                total += f64::from(mask);
            }
        }
        // Four standard deviations.
        assert!(silenced.iter().all(|count| count.abs_diff(600) < 82), "{silenced:?}");
        assert!((total / 80_000.0 - 1.0).abs() < 0.01);
    }

    #[test]
    fn the_gradient_under_dropout_matches_finite_differences() {
        let (sizes, mut random) = ([20, 7, 1], generator(0, 0));
        let layers = Layers::random(&sizes, &[0.0], &mut random);
        let sum = Matrix::from_fn(1, 20, |_, _| random.random_range(-1.0..1.0));
        let mut pass = layers.pass();
        pass.draw_masks(0.4, &mut random);
        let score = |unit: usize, step: f32, pass: &mut Pass| {
            let mut sum = sum.clone();
            sum.values_mut(0)[unit] += step;
            vectorised!(simd => layers.forward(simd, sum.lines(), true, pass));
            pass.scores()[0]
        };
        let slopes =
            (0..20).map(|u| (score(u, 1e-3, &mut pass) - score(u, -1e-3, &mut pass)) / 2e-3);
        let slopes: Vec<f32> = slopes.collect();
        score(0, 0.0, &mut pass);
        pass.start_backward().values_mut(0)[0] = 1.0;
        let total = &mut Layers::zeros(&sizes);
        let found = vectorised!(simd => layers.backward(simd, true, &mut pass, total).concat());
        assert!(slopes.contains(&0.0) && slopes.iter().any(|slope| slope.abs() > 0.05));
        assert!(found.iter().zip(slopes).all(|(found, slope)| (found - slope).abs() < 1e-3));
    }
}
