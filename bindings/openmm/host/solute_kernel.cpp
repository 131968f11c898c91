#include "host/solute_kernel.hpp"

#include <algorithm>
#include <numeric>

namespace nbtwin::openmm {
namespace {

/// Threads take turns at so many atoms, since a solute's neighbours are often consecutive.
constexpr int atoms_per_turn = 32;

/// For each cell of a periodic grid, the solute particles that are within the cut-off of some of
/// it.
class Reach {
 public:
  Reach(const Cell<double>& box, double cutoff, const std::vector<std::int32_t>& atoms,
        const std::vector<OpenMM::Vec3>& positions) {
    const std::array edges{vec3(box.a), vec3(box.b), vec3(box.c)};
    std::array<double, 3> span{};  // Of the cut-off, in cells.
    const double most_cells = std::min(64.0, 1 + std::cbrt(static_cast<double>(positions.size())));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const OpenMM::Vec3 normal = edges[(axis + 1) % 3].cross(edges[(axis + 2) % 3]);
      const OpenMM::Vec3 reciprocal = normal / normal.dot(edges[axis]);
      const double share = cutoff * std::sqrt(reciprocal.dot(reciprocal));
      size_[axis] = static_cast<int>(std::clamp(2 / share, 1.0, most_cells));
      to_cells_[axis] = reciprocal * size_[axis];
      span[axis] = share * size_[axis];
    }
    start_.resize(size_[0] * size_[1] * size_[2] + 1);
    for (const std::int32_t atom : atoms)
      for_each_cell(positions[atom], span, [&](int cell) { ++start_[cell]; });
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    ranks_.resize(start_.back());
    for (std::int32_t rank = 0; rank < std::ssize(atoms); ++rank)
      for_each_cell(positions[atoms[rank]], span, [&](int cell) { ranks_[--start_[cell]] = rank; });
  }

  [[nodiscard]] std::span<const std::int32_t> near(const OpenMM::Vec3& position) const {
    int cell = 0;
    for (std::size_t axis = 0; axis < 3; ++axis)
      cell = cell * size_[axis] + wrapped(index(position, axis, 0), axis);
    return {ranks_.data() + start_[cell], ranks_.data() + start_[cell + 1]};
  }

 private:
  [[nodiscard]] int index(const OpenMM::Vec3& position, std::size_t axis, double shift) const {
    const double place = to_cells_[axis].dot(position) + shift;
    return std::abs(place) < 1e9 ? static_cast<int>(place) - (place < 0 ? 1 : 0) : 0;
  }
  [[nodiscard]] int wrapped(int index, std::size_t axis) const {
    if (index >= 0 && index < size_[axis]) return index;
    return (index % size_[axis] + size_[axis]) % size_[axis];
  }

  template <class Visit>
  void for_each_cell(const OpenMM::Vec3& position, const std::array<double, 3>& span,
                     const Visit& visit) const {
    std::array<int, 3> low{};
    std::array<int, 3> high{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      low[axis] = index(position, axis, -span[axis]);
      high[axis] = std::min(index(position, axis, span[axis]), low[axis] + size_[axis] - 1);
    }
    for (int a = low[0]; a <= high[0]; ++a) {
      for (int b = low[1]; b <= high[1]; ++b) {
        const int row = (wrapped(a, 0) * size_[1] + wrapped(b, 1)) * size_[2];
        for (int c = low[2]; c <= high[2]; ++c) visit(row + wrapped(c, 2));
      }
    }
  }

  std::array<int, 3> size_{};
  std::array<OpenMM::Vec3, 3> to_cells_;
  std::vector<std::size_t> start_;
  std::vector<std::int32_t> ranks_;
};

/// Without a box, the cells of any will do: their images only add pairs that are too far apart.
Cell<double> cube(double edge) { return {{edge, 0, 0}, {0, edge, 0}, {0, 0, edge}}; }

}  // namespace

void HostSoluteKernel::make_workers() {
  std::vector<Lepton::ParsedExpression> expressions;
  for (std::size_t index = 0; index <= force_.derivatives().size(); ++index)
    expressions.push_back(force_.expression(index));
  expressions.push_back(expressions.front().differentiate("r").optimize());
  workers_.clear();
  workers_.resize(threads_.getNumThreads());
  for (Worker& worker : workers_) {
    for (const auto& expression : expressions)
      worker.functions.emplace_back(force_.formula(), expression);
  }
  formula_version_ = force_.versions().formula;
}

OpenMM::Vec3 HostSoluteKernel::add_pair(Worker& worker, std::int32_t rank, std::int32_t other,
                                        const Triple<double>& d, bool with_energy) const {
  const Solute& solute = force_.solute();
  const Kinds& kinds = force_.kinds();
  const int s = kinds.of_atom[solute.atoms[rank]];
  const int t = kinds.of_atom[other];
  const int weight = kinds.weight(s, t);
  if (weight == 0 ||
      std::binary_search(solute.partner.begin() + solute.partner_start[rank],
                         solute.partner.begin() + solute.partner_start[rank + 1], other)) {
    return {};
  }
  const double r = std::sqrt(d.norm2());
  const auto evaluate = [&](PairFunction& function) {
    function.set_pair(force_.values()[s], force_.values()[t]);
    return weight * function(r);
  };
  for (std::size_t k = with_energy ? 0 : 1; k < worker.sums.size(); ++k)
    worker.sums[k] += evaluate(worker.functions[k]);
  const OpenMM::Vec3 force = vec3(d) * (r > 0 ? -evaluate(worker.functions.back()) / r : 0);
  worker.on_solute[rank] -= force;
  return force;
}

Values HostSoluteKernel::run(const Request& request, const Cell<double>& cell,
                             const std::vector<OpenMM::Vec3>& positions,
                             std::vector<OpenMM::Vec3>& forces) {
  const Solute& solute = force_.solute();
  Values sums(1 + force_.derivatives().size());
  if (solute.atoms.empty() || (force_.part().direct_groups & request.groups) == 0) return sums;
  if (formula_version_ != force_.versions().formula) make_workers();
  const bool periodic = force_.part().periodic;
  const double cutoff = force_.cutoff();
  const Reach reach(periodic ? cell : cube(16 * cutoff), cutoff, solute.atoms, positions);
  const auto atoms = static_cast<int>(positions.size());

  threads_.execute([&](OpenMM::ThreadPool& pool, int thread) {
    Worker& worker = workers_[thread];
    for (PairFunction& function : worker.functions) function.set_globals(force_.globals());
    worker.sums = sums;
    worker.on_solute.assign(solute.atoms.size(), {});
    for (int first = thread * atoms_per_turn; first < atoms;
         first += pool.getNumThreads() * atoms_per_turn) {
      for (int atom = first; atom < std::min(first + atoms_per_turn, atoms); ++atom) {
        for (const std::int32_t rank : reach.near(positions[atom])) {
          Triple<double> d = triple(positions[atom] - positions[solute.atoms[rank]]);
          if (periodic && d.norm2() >= cutoff * cutoff) d = reduced_image(cell, d);
          if (rank < solute.rank[atom] && d.norm2() < cutoff * cutoff)
            forces[atom] += add_pair(worker, rank, atom, d, request.energy);
        }
      }
    }
  });
  threads_.waitForThreads();

  for (const Worker& worker : workers_) {
    std::ranges::transform(sums, worker.sums, sums.begin(), std::plus{});
    for (std::size_t rank = 0; rank < solute.atoms.size(); ++rank)
      forces[solute.atoms[rank]] += worker.on_solute[rank];
  }
  return sums;
}

}  // namespace nbtwin::openmm
