#include "distributed/tuner.hpp"

#include <cmath>

#include "base/float_environment.hpp"
#include "distributed/bridge.hpp"
#include "distributed/collection.hpp"

namespace nbtwin::mpi {

Tuner::Tuner(Group& group, const Settings& given)
    : group_(group), given_(given), planner_(given, 0, false) {
  group_.together([&] {
    if (group_.rank() == 0) selection_ = select_backend(given_);
  });
}

void Tuner::note_charges(const std::vector<double>& own) {
  const double constant = Topology(System{}, given_).coulomb_constant;
  const auto atoms = static_cast<double>(own.size());
  // The typical force is a root mean square over the atoms.
  std::array sums{atoms, own.empty() ? 0 : atoms * std::pow(typical_force(own, constant), 2)};
  group_.sum(sums);
  planner_.note_system(static_cast<std::size_t>(sums[0]), sums[1] > 0,
                       std::sqrt(sums[1] / std::max(sums[0], 1.0)));
}

Tuner::Choice Tuner::prepare(const Step& step, std::span<const std::int32_t> ids,
                             const System& system) {
  const FloatEnvironment modes;
  const UprightBox box = checked_upright(step.box, box_rules(given_));
  std::array<std::int64_t, 1> measures{};
  group_.attempt([&] {
    if (group_.rank() != 0) return;
    measures[0] = planner_.wants_trial(box_of(box)) ? 1 : 0;
    if (measures[0] == 0) planner_.prepare(box_of(box), {}, {});
  });
  group_.agree(measures);
  if (measures[0] != 0) measure(step, box, ids, system);
  Choice choice{planner_.coulomb(), planner_.force_error()};
  group_.broadcast(choice);
  return choice;
}

void Tuner::measure(const Step& step, const UprightBox& box, std::span<const std::int32_t> ids,
                    const System& system) {
  Numbering numbering;
  const System whole = collect_system(group_, ids, system, numbering);
  const Mail<Vec3> given = collect<Vec3>(group_, [&] {
    const Step bare{step.positions, step.box, {}, step.stream};
    const Step own = bare.uses(Memory::device) ? bridge_to_host(bridge_, given_).fetch(bare) : bare;
    return to_host(own.positions, nullptr, {});
  });
  group_.together([&] {
    if (group_.rank() != 0) return;
    const std::vector<Vec3> positions = numbering.in_order(given);
    const auto trial = [&] {
      return Trial{*selection_.processor,
                   std::make_shared<const Topology>(whole, given_),
                   {positions, step.box, {}, {}, &box}};
    };
    numbering.by_ids([&] { planner_.prepare(box_of(box), {}, trial); });
  });
}

}  // namespace nbtwin::mpi
