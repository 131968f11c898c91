#include "step/faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "layout/sums.hpp"
#include "plan/box.hpp"
#include "plan/site_table.hpp"

namespace nbtwin {
namespace {

std::string describe(Flaw flaw, std::int32_t atom) {
  switch (flaw) {
    case Flaw::position:
      return fmt::format("the position of atom {} is not finite, or is over {:g} box lengths away",
                         atom, farthest_image);
    case Flaw::charge:
      return fmt::format(
          "the charge of atom {} is not finite, or is past the system's charge_limit", atom);
    case Flaw::atom_value:
      return fmt::format(
          "the potential, field, energy or virial at atom {} is out of range: it overlaps another "
          "atom",
          atom);
    case Flaw::site:
      return site_without_direction(atom);
    case Flaw::resolution:
      return "interacting atoms are spread over so many nm that single precision would spoil their "
             "forces. Compute bodies that are far apart with an engine each, or in a smaller box";
    case Flaw::stale:
      return "a CUDA graph was replayed that was captured before Engine::set_parameters; capture "
             "it again";
    case Flaw::spread_out:
      return "the atoms have spread too far, where there is no box, for a captured CUDA graph. "
             "Take "
             "a step outside it, and capture it again";
    default:
      return describe_box_flaw(flaw);
  }
}

}  // namespace

std::string describe(const Faults& faults, bool exact) {
  if (faults.bad_position != nobody) return describe(faults.flaw, faults.bad_position);
  if (faults.first_bad_force != nobody) {
    const std::string atoms =
        faults.first_bad_force == faults.last_bad_force
            ? fmt::format("atom {}", faults.first_bad_force)
            : fmt::format("atom {} and atom {}", faults.first_bad_force, faults.last_bad_force);
    return fmt::format(
        "the force on {} is {}: interacting atoms overlap", atoms,
        exact ? fmt::format("past exact mode's limit of {:.1e} kJ/mol/nm", largest_exact_force)
              : "not finite");
  }
  if (faults.grid_overflow != 0) return std::string(grid_overflow_text);
  if (faults.tally_overflow != 0) {
    return "an energy or the virial is past exact mode's range: interacting atoms overlap";
  }
  return "the pair list outgrew its storage inside a captured CUDA graph; the forces were right, "
         "but not exact mode's bits. Call Engine::synchronize between replays more often";
}

void SystemErrors::throw_any(bool is_batch) const {
  if (messages_.empty()) return;
  const auto& [first, message] = *messages_.begin();
  if (!is_batch) throw Error(ErrorKind::input, message);
  std::vector<std::size_t> systems;
  systems.reserve(messages_.size());
  for (const auto& entry : messages_) systems.push_back(entry.first);
  std::string text = fmt::format("system {}: {}", first, message);
  if (const std::ptrdiff_t others = std::ssize(systems) - 1; others > 0) {
    const std::ptrdiff_t shown = std::min<std::ptrdiff_t>(others, 8);
    text += fmt::format(". Also at fault: {} {}{}", others > 1 ? "systems" : "system",
                        fmt::join(systems.begin() + 1, systems.begin() + 1 + shown, ", "),
                        others > shown ? fmt::format(" and {} more", others - shown) : "");
  }
  throw Error(ErrorKind::input, text, std::move(systems));
}

}  // namespace nbtwin
