#include "distributed/agreement.hpp"

#include "base/float_environment.hpp"
#include "distributed/node.hpp"
#include "distributed/refusals.hpp"
#include "engine/debugging.hpp"
#include "plan/validation.hpp"

namespace nbtwin::mpi {
namespace {

template <class Some>
void require_same(Group& group, const Some& own, const char* what) {
  Some first = own;
  group.broadcast(first);
  group.together([&] {
    if (first != own) refuse("the {} settings differ from those of rank 0", what);
  });
}

}  // namespace

Settings agree_on(Group& group, const Settings& given) {
  const FloatEnvironment modes;
  Settings settings;
  group.together([&] {
    settings = given;
    settings.debug = with_environment(settings.debug);
    validate(System{}, settings);
    fit_threads_to_mpi(settings);
  });
  require_same(group, settings.coulomb, "Coulomb");
  require_same(group, settings.lj, "LJ");
  require_same(group, settings.list, "list");
  require_same(group, settings.exact, "exact mode");
  require_same(group, std::array{settings.tune ? 1.0 : 0.0, settings.force_error}, "tuning");
  share_node(group, settings);
  return settings;
}

}  // namespace nbtwin::mpi
