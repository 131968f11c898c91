// The nbtwin-mpi program.
#include "tool/cli/command.hpp"
#include "tool/cli/outputs.hpp"
#include "tool/mpi/venues.hpp"

namespace nbtwin::mpi {
namespace {

int run(int argc, char** argv) {
  RankGroup ranks;
  if (ranks.group().rank() != 0) return ranks.serve();
  const std::unique_ptr<dynamics::Venue> venue = make_venue(ranks);
  const auto status =
      static_cast<int>(cli::run_tool(argc, argv, "nbtwin-mpi", cli::commands_at(*venue)));
  ranks.give({Order::Kind::stop, status});
  return status;
}

}  // namespace
}  // namespace nbtwin::mpi

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): mpirun then ends all ranks
  nbtwin::cli::hold_closed_streams();
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = nbtwin::mpi::run(argc, argv);
  MPI_Finalize();
  return status;
}
