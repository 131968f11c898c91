#include "verify/joined_outputs.hpp"

#include <cstring>

namespace nbtwin::verify {

JoinedOutputs::JoinedOutputs(const std::vector<Outputs>& parts,
                             const std::vector<std::size_t>& groups, std::size_t other_states)
    : whole_{.add_forces = parts.front().add_forces, .terms = parts.front().terms} {
  // `of(k)` is the address and the number of doubles of a part. Returns null if none has one.
  const auto join = [&](const auto& of) -> double* {
    std::size_t numbers = 0;
    bool is_wanted = false;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      numbers += of(k).second;
      is_wanted = is_wanted || of(k).first != nullptr;
    }
    if (!is_wanted) return nullptr;
    double* next = arrays_.emplace_back(numbers).data();
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const auto [part, count] = of(k);
      if (part != nullptr) {
        std::memcpy(next, part, count * sizeof(double));
        pieces_.push_back({part, next, count});
      }
      next += count;
    }
    return arrays_.back().data();
  };
  std::size_t atoms = 0;
  for (const Outputs& part : parts) atoms += part.forces.count;
  const auto for_atoms = [&](auto view, std::size_t width) {
    double* data = join([&](std::size_t k) {
      return std::pair((parts[k].*view).data, width * parts[k].forces.count);
    });
    if (data != nullptr) whole_.*view = {data, atoms};
  };
  const auto totals = [&]<class T>(T* Outputs::*first, const auto& count) {
    constexpr std::size_t width = sizeof(T) / 8;
    whole_.*first = reinterpret_cast<T*>(
        join([&](std::size_t k) { return std::pair(parts[k].*first, width * count(k)); }));
  };
  for_atoms(&Outputs::forces, 3);
  for_atoms(&Outputs::fields, 3);
  for_atoms(&Outputs::potentials, 1);
  for_atoms(&Outputs::atom_energies, 1);
  for_atoms(&Outputs::atom_virials, 9);
  const auto one = [](std::size_t /*k*/) { return std::size_t{1}; };
  totals(&Outputs::energies, one);
  totals(&Outputs::virial, one);
  totals(&Outputs::dv_dlambda, one);
  totals(&Outputs::group_energies, [&](std::size_t k) { return groups[k] * groups[k]; });
  totals(&Outputs::other_energies, [&](std::size_t /*k*/) { return other_states; });
}

void JoinedOutputs::share_out() const {
  for (const auto& [part, joined, numbers] : pieces_)
    std::memcpy(part, joined, numbers * sizeof(double));
}

}  // namespace nbtwin::verify
