//! From the samples of a sketch to a fit.

use rayon::prelude::*;

use super::estimate::{Estimate, Settings};
use super::landscape::Surroundings;
use crate::base::rounded;
use crate::model::FEWEST_CELLS;
use crate::{
    Course, Data, Diffusion, Error, Fit, Fitted, Given, Interaction, Result, Sketch, SpeciesDiffusion, Spectrum,
    Status, Study, Verdict,
};

pub(crate) fn fit(sketch: &Sketch, given: Given, study: &Study, export: bool) -> Result<Fit> {
    if export || !(Study { formula: None, ..study.clone() }).is_default() {
        return Err(Error::new(
            "other solvers and spaces, --known, --at and --arrays are not offered beside a landscape or growth",
            "Leave them out, or give --confinement none if there is neither",
        ));
    }
    let (model, data) = (sketch.model, sketch.data());
    let settings = Settings { has_landscape: !model.unconfined, nu: given.nu, cutoff: model.cutoff };
    let mut estimate = Estimate::new(&sketch.samples.runs(), &sketch.census.species, settings)?;
    let p_value_if_changing = estimate.allow_for_change()?;
    let (kernels, kinds) = (estimate.kernels(&estimate.modes), 0..estimate.dynamics.kinds());
    let (hypothesis, remark) = study.formula.as_ref().map(|own| estimate.test(own)).transpose()?.unzip();

    let mut verdict = Verdict::of(estimate.misfits()?, estimate.weaknesses(&kernels, p_value_if_changing));
    let experiments = if verdict.status == Status::Weak { estimate.experiments()? } else { Vec::new() };
    let narrowed = Vec::from_iter(experiments.iter().map(|own| format!("{:.0}% with {}", 100.0 * own.band, own.what)));
    let advice = format!("The band would narrow to about {}.", narrowed.join(", and to "));
    verdict.reasons.extend((!narrowed.is_empty()).then_some(advice));

    let all: Vec<Surroundings> =
        kinds.clone().into_par_iter().map(|own| estimate.surroundings(own)).collect::<Result<_>>()?;
    let pool = &estimate.dynamics.pool;
    let share = |kind: usize| f64::from(pool.mass[pool.of(kind)].iter().sum::<f32>() / pool.mass.iter().sum::<f32>());
    let nu = Diffusion {
        value: given.nu.or(Some(kinds.clone().map(|kind| share(kind) * all[kind].nu.value).sum())),
        sd: given.nu.is_none().then(|| kinds.map(|kind| (share(kind) * all[kind].nu.sd).powi(2)).sum::<f64>().sqrt()),
        estimated: given.nu.is_none(),
    };
    let of_species = |(species, own): (&String, &Surroundings)| SpeciesDiffusion {
        species: species.clone(),
        value: given.nu.unwrap_or(own.nu.value),
        sd: given.nu.is_none().then_some(own.nu.sd),
    };
    let batches = estimate.runs.iter().flatten().flat_map(|cloud| &cloud.batches);
    let pairs = batches.map(|own| (own.len() * (own.len() - 1) / 2) as u64).sum();
    let offset = estimate.posteriors.iter().map(|own| own.disturbance().frame).fold(0.0, f64::max).sqrt();
    let spectrum = Spectrum::empty([0.0, kernels[0].r[kernels[0].r.len() - 1]]);
    Ok(Fit {
        nu_by_species: estimate.law.species.iter().zip(&all).map(of_species).collect(),
        hypothesis,
        confinement: all[0].outside.clone(),
        interaction: Some(Interaction::of(estimate.p_value, &kernels)),
        warnings: sketch.warnings().into_iter().chain(remarks(sketch, &estimate)).chain(remark.flatten()).collect(),
        previews: sketch.previews.clone(),
        course: Some(Course {
            has_landscape: settings.has_landscape,
            landscapes: all.iter().map(|own| own.landscape.clone()).filter(|own| !own.points.is_empty()).collect(),
            offset: offset * estimate.axes.radius,
            p_value_if_changing,
            experiments,
            axes: estimate.axes,
            law: estimate.law,
        }),
        ..Fit::bare(
            Data { pairs: Some(pairs), ..data.clone() },
            Fitted::of(model, data.dimension),
            nu,
            kernels,
            spectrum,
            verdict,
        )
    })
}

/// What was left out.
fn remarks(sketch: &Sketch, estimate: &Estimate) -> impl Iterator<Item = String> {
    let (data, clouds) = (sketch.data(), Vec::from_iter(estimate.runs.iter().flatten()));
    let (skipped, axes) = (data.frames - clouds.len() as u64, &estimate.axes);
    let remarks = [
        (skipped > 0).then(|| format!("{skipped} frames were left out, for having fewer than {FEWEST_CELLS} cells or no neighbour with more")),
        (sketch.samples.largest() < data.particles.max)
            .then(|| format!("a random {} cells of each frame were fitted", sketch.samples.largest())),
        (axes.shares.iter().sum::<f64>() < 0.999).then(|| {
            let (kept, share) = (axes.shares.len(), rounded(100.0 * axes.shares.iter().sum::<f64>(), 2));
            format!(
                "the {} coordinates were reduced to {kept} principal axes, which hold {share}% of the variance; distances are on those",
                data.dimension
            )
        }),
    ];
    remarks.into_iter().flatten()
}
