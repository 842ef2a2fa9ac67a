#include "gradient_learning/tuning.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "gradient_learning/folds.h"

namespace lsgdr::gradient_learning {
namespace {

constexpr double kUsualKernelWidth = 1;
constexpr double kUsualBandwidth = 0.25;
// The penalties tried are 0.1, 0.01 and so on, at most this many.
constexpr int kFunctionDecades = 8;
constexpr int kGradientDecades = 6;
constexpr double kLeastMargin = 0.001;

struct Trial {
  double width = 0;
  double lambda = 0;
  double loss = std::numeric_limits<double>::infinity();
};

class Search {
 public:
  Search(bool logistic, Matrix& record, Context& context)
      : logistic_(logistic), record_(record), context_(context) {
    record_.resize(0, 3);
  }

  const Trial& best() const { return best_; }

  // Walks down the penalties at this width, where a smaller one must lower the loss by the share
  // `margin`. True if the width is clearly the best so far.
  bool Try(double width, int decades, double margin, const std::function<double(double)>& loss_at) {
    Trial least;
    int misses = 0;
    for (int decade = 1; decade <= decades; ++decade) {
      const double lambda = std::pow(10.0, -decade);
      const Trial trial{width, lambda, loss_at(lambda)};
      Record(trial);
      if (Beats(trial, least, margin)) {
        least = trial;
        misses = 0;
        continue;
      }
      // A slight rise may only be the noise that comes in a decade or two before the signal does.
      const int patience = least.loss < 0.8 * FirstLoss() ? 1 : 3;
      if (trial.loss > 1.2 * least.loss || ++misses > patience) break;
    }
    const bool better = Beats(least, best_, 0.03);
    if (better) best_ = least;
    return better;
  }

 private:
  double FirstLoss() const { return record_(0, 2); }

  bool Beats(const Trial& trial, const Trial& other, double share) const {
    // The loss of separable classes falls for ever, by amounts that say nothing.
    return trial.loss < (1 - share) * other.loss - (logistic_ ? 0.005 * FirstLoss() : 0);
  }

  void Record(const Trial& trial) {
    record_.conservativeResize(record_.rows() + 1, 3);
    record_.bottomRows(1) << trial.width, trial.lambda, trial.loss;
    // The number of trials is not known in advance.
    context_.Progress(1 - std::pow(0.9, static_cast<double>(record_.rows())));
  }

  bool logistic_;
  Matrix& record_;
  Context& context_;
  Trial best_;
};

void TuneFunction(Folds& folds, bool logistic, bool choose_width, Settings& settings,
                  Context& context) {
  Search search(logistic, settings.function_trials, context);
  const auto attempt = [&](const KernelFeatures& kernel) {
    folds.UseKernel(kernel);
    folds.ScoreFunction();
    return search.Try(kernel.width, kFunctionDecades, kLeastMargin,
                      [&](double lambda) { return folds.Loss(lambda, 0); });
  };
  const auto scale_width = [&](double factor, int steps) {
    int taken = 0;
    for (; taken < steps; ++taken) {
      KernelFeatures kernel(settings.kernel.centres, settings.kernel.width * factor);
      if (!attempt(kernel)) break;
      settings.kernel = std::move(kernel);
    }
    return taken > 0;
  };
  attempt(settings.kernel);
  if (choose_width && !scale_width(0.5, 5)) scale_width(2, 2);
  settings.lambda_f = search.best().lambda;
}

void TuneGradient(Folds& folds, bool logistic, Index neighbours, bool choose_bandwidth,
                  Settings& settings, Context& context) {
  Search search(logistic, settings.gradient_trials, context);
  folds.UseKernel(settings.kernel);
  for (int halvings = 0; halvings <= 5; ++halvings) {
    const double bandwidth = std::ldexp(settings.bandwidth, -halvings);
    // With few partners in reach the held-out loss may still fall, but the gradient gets worse.
    if (halvings > 0 && (!choose_bandwidth || !folds.IsCrowded(bandwidth))) break;
    folds.ScoreExpansions(neighbours, bandwidth);
    const auto loss_at = [&](double lambda) { return folds.Loss(settings.lambda_f, lambda); };
    // Among far partners the loss is flat over decades in which noise takes over the RKHS norms, so
    // a gain must be about as large as its sampling error.
    const double margin = folds.scores_each_pair()
                              ? kLeastMargin
                              : 0.7 / std::sqrt(static_cast<double>(folds.held_rows()));
    if (!search.Try(bandwidth, kGradientDecades, margin, loss_at)) break;
  }
  settings.bandwidth = search.best().width;
  settings.lambda_gradient = search.best().lambda;
}

}  // namespace

Settings Tune(const Problem& problem, const Matrix& centres, Index neighbours,
              const GradientLearningOptions& options, Context& context) {
  Settings settings{
      KernelFeatures(centres, options.kernel_width > 0 ? options.kernel_width : kUsualKernelWidth),
      options.bandwidth > 0 ? options.bandwidth : kUsualBandwidth,
      options.lambda_f,
      options.lambda_gradient,
      Matrix(0, 3),
      Matrix(0, 3)};
  if (options.lambda_f > 0 && options.lambda_gradient > 0) return settings;

  Random random(options.seed, 1);
  Folds folds(problem, options.folds, centres.cols(), random, context);
  const bool logistic = problem.responses.front().logistic;
  if (options.lambda_f == 0) {
    context.Stage(0.3);
    TuneFunction(folds, logistic, options.kernel_width == 0, settings, context);
  }
  if (options.lambda_gradient == 0) {
    context.Stage(0.7);
    TuneGradient(folds, logistic, neighbours, options.bandwidth == 0, settings, context);
  }
  // The loss is a mean, so the same prior on more rows is a smaller penalty.
  if (options.lambda_f == 0) settings.lambda_f *= folds.training_share();
  if (options.lambda_gradient == 0) settings.lambda_gradient *= folds.training_share();
  return settings;
}

}  // namespace lsgdr::gradient_learning
