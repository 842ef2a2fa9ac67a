// What a server relies on: chunks, threads, cancellation and calls that allocate nothing.
#include <atomic>
#include <thread>
#include <vector>

#include "allocations.h"
#include "check.h"
#include "lsgdr/lsgdr.h"

namespace lsgdr::test {
namespace {

struct Problem {
  explicit Problem(Index rows)
      : x(NormalMatrix(rows, 4, 1)), y(x.col(1).cwiseAbs2() + 0.3 * NormalMatrix(rows, 1, 2)) {}
  Data data() const { return {ViewOf(x), ViewOf(y)}; }

  Matrix x;
  Matrix y;
};

LsgdrOptions SmallOptions() {
  LsgdrOptions options;
  options.centres = 30;
  options.tuning_rows = 500;
  return options;
}

Execution OnThreads(int threads) {
  Execution execution;
  execution.threads = threads;
  return execution;
}

TEST(ServingAnyThreadCountGivesTheSameBytes) {
  const Problem problem(9000);
  const LsgdrModel model = Fit(problem.data(), SmallOptions(), OnThreads(1));
  CHECK(model.dimension() == 1);
  CHECK_BELOW(std::abs(model.components()(0, 1) - 1), 0.05);
  CHECK(model.ToBytes() == Fit(problem.data(), SmallOptions(), OnThreads(2)).ToBytes());
}

TEST(ServingACallbackGivesTheAnswerOfOneTable) {
  const Problem problem(2000);
  const Data chunks = Data::FromChunks({4, 1, 0}, [&](const Data::Visit& visit) {
    for (Index first = 0; first < 2000; first += 400) {
      const Matrix x = problem.x.middleRows(first, 400);  // Gone after the visit.
      visit({ViewOf(x), ViewOf(problem.y).Rows(first, 400), {}});
    }
  });
  const LsgdrModel whole = Fit(problem.data(), SmallOptions());
  CHECK_BELOW(Gap(Fit(chunks, SmallOptions()).components(), whole.components()), 1e-8);
}

TEST(ServingThreadsFitAtOnceAndShareAModel) {
  const Problem problem(300);
  const LsgdrModel shared = Fit(problem.data(), SmallOptions());
  std::vector<double> gaps(4, 1);
  std::vector<std::thread> threads;
  threads.reserve(gaps.size());
  for (double& gap : gaps) {
    threads.emplace_back([&] {
      Matrix own(300, 1);
      Matrix common(300, 1);
      Fit(problem.data(), SmallOptions(), OnThreads(2)).Transform(ViewOf(problem.x), ViewOf(own));
      shared.Transform(ViewOf(problem.x), ViewOf(common));
      gap = Gap(own, common);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(gaps == std::vector<double>(4, 0));
}

TEST(ServingAFitStopsOnAFlagADeadlineOrAnException) {
  const Problem problem(300);
  const Data endless = Data::FromChunks({4, 1, 0}, [&](const Data::Visit& visit) {
    for (;;) visit({ViewOf(problem.x), ViewOf(problem.y), {}});
  });
  std::atomic<bool> stop = false;
  Execution flagged;
  flagged.cancel = &stop;
  flagged.progress = [&](double /*share*/) { std::thread([&] { stop = true; }).join(); };
  CHECK_THROWS(Cancelled, "cancelled", Fit(endless, SmallOptions(), flagged));

  Execution timed;
  timed.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  CHECK_THROWS(Cancelled, "deadline", Fit(endless, SmallOptions(), timed));

  Execution failing;
  failing.progress = [](double /*share*/) { throw std::range_error("the caller's own"); };
  CHECK_THROWS(std::range_error, "the caller's own", Fit(endless, SmallOptions(), failing));
}

TEST(ServingAnErrorOnAWorkerThreadReachesTheCaller) {
  Problem problem(9000);
  problem.x(8500, 3) = NAN;
  CHECK_THROWS(InvalidArgument, "NaN in row 8500, column 3",
               Fit(problem.data(), SmallOptions(), OnThreads(2)));
}

TEST(ServingTransformAllocatesNothing) {
  const Problem problem(300);
  const Index at_start = Allocations();
  const LsgdrModel model = Fit(problem.data(), SmallOptions());
  Matrix out(300, 1);
  const Index before = Allocations();
  model.Transform(ViewOf(problem.x), ViewOf(out));
  model.Transform(ViewOf(problem.x).Rows(7, 1), ViewOf(out).Rows(7, 1));
  const Index after = Allocations();
  CHECK(before > at_start && after == before);
  CHECK_THROWS(InvalidArgument, "out is 299 x 1",
               model.Transform(ViewOf(problem.x), ViewOf(out).Rows(0, 299)));
}

}  // namespace
}  // namespace lsgdr::test
