// The prior over models. A score is minus twice the log evidence, so a charge c is prior odds of
// exp(-c / 2) against the larger model.
//
// Where no derivation is given, a value was set by trial on the tuning seeds of bench/adaptive.py.
#pragma once

namespace lsgdr {

struct ModelPrior {
  // Each direction: odds of 1 to 55 against one more. It also pays for tuning its penalties.
  double direction = 8;
  // Each direction after the first also pays this share of the best score, up to a limit. No link
  // is exact, and a spare direction gains by making up for it, the more so the closer the fit.
  double misfit_share = 0.04;
  double most_misfit = 40;
  // The chance that every input matters. The rest is spread evenly over the smaller counts of
  // inputs, and over the sets of each count.
  double all_inputs_chance = 0.25;
  // Where the inputs form two strata, each gets that prior, with this chance that none matters.
  double no_inputs_chance = 0.25;
  // Each loading, where starts are ranked before the likelihood's curvature is known: twice
  // Akaike's charge.
  double loading = 4;
  // Each Gaussian after the first in the noise: a little under Akaike's charge for its three
  // parameters.
  double noise_component = 5;
  // The law with two branches, which tunes penalties for three more latents.
  double second_branch = 10;
  // Each latent of a multinomial logit: its contrast is fitted, and its penalties are tuned. The
  // same rate as for the second branch.
  double logit_latent = 3.3;
  // Each direction and each contrast beyond the sixth: among many classes, any direction finds some
  // contrast that it seems to predict.
  double surplus_contrast = 3;
  // For dense loadings, the chance of plain ridge regression. The other shapes share the rest
  // evenly.
  double plain_ridge_chance = 0.4;
};

inline constexpr ModelPrior kPrior;

}  // namespace lsgdr
