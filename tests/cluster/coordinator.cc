// coordinator WORKER
// Succeeds if a fit whose passes run in the worker equals the fit in memory.
#include <lsgdr/lsgdr.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rows.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const auto cluster = lsgdr::Data::FromCluster({2}, [&](const std::string& pass) {
    Write("pass", pass);
    pid_t worker = 0;
    int status = 1;
    if (posix_spawn(&worker, argv[1], nullptr, nullptr, argv + 1, environ) == 0)
      waitpid(worker, &status, 0);
    if (status != 0) throw lsgdr::Error("The worker failed.");
    return Read("sums");
  });
  const Rows rows;
  const lsgdr::Data memory(rows.View().x, rows.View().y);
  lsgdr::AdaptiveOptions options;
  options.tuning_rows = 100;  // Fewer than the rows, so that the method's own pass runs.
  return Fit(cluster, options).ToBytes() == Fit(memory, options).ToBytes() ? 0 : 1;
}
