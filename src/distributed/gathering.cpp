#include "distributed/gathering.hpp"

#include "distributed/bridge.hpp"

namespace nbtwin::mpi {
namespace {

/// One of the caller's outputs for each atom, as `width` numbers.
struct Column {
  void* data;
  Precision precision;
  std::size_t width, stride;
  bool adds = false;

  void write(std::size_t atom, const double* values) const {
    const auto to = [&]<class T>(T* array) {
      for (std::size_t k = 0; k < width; ++k) {
        T& number = array[atom * stride + k];
        number = static_cast<T>(adds ? number + values[k] : values[k]);
      }
    };
    precision == Precision::float32 ? to(static_cast<float*>(data))
                                    : to(static_cast<double*>(data));
  }
};

constexpr std::size_t column_count = 5;

std::array<Column, column_count> columns_of(const Outputs& out) {
  const auto vectors = [](const Forces& view, bool adds) {
    return Column{view.data, view.precision, 3, static_cast<std::size_t>(view.stride), adds};
  };
  return {vectors(out.forces, out.add_forces),
          {out.potentials.data, out.potentials.precision, 1, 1},
          vectors(out.fields, false),
          {out.atom_energies.data, out.atom_energies.precision, 1, 1},
          {out.atom_virials.data, out.atom_virials.precision, 9, 9}};
}

}  // namespace

Gathering::Gathering(Group& group, Settings settings)
    : group_(group), given_(std::move(settings)), chosen_(given_) {
  group_.together([&] {
    engine_ = std::make_unique<nbtwin::Engine>(System{}, given_);
    info_ = engine_->info();
  });
}

void Gathering::set_atoms(std::span<const std::int32_t> ids, const System& system) {
  System whole = collect_system(group_, ids, system, numbering_);
  group_.together([&] {
    if (group_.rank() == 0) numbering_.by_ids([&] { adopt(std::move(whole)); });
  });
}

void Gathering::adopt(System whole) {
  if (system_ && are_equal(*system_, whole)) return;
  const bool keeps_size = system_ && system_->charges.size() == whole.charges.size();
  system_.reset();
  if (keeps_size) {
    engine_->set_parameters(whole);
  } else {
    earlier_ = statistics();
    engine_.reset();
    engine_ = std::make_unique<nbtwin::Engine>(whole, given_);
  }
  system_ = std::move(whole);
}

void Gathering::compute(const Step& step) {
  if (group_.size() > 1) {
    compute_for_all(step);
  } else {
    numbering_.by_ids([&] {
      engine_->compute(step.positions, step.box, step.outputs, step.stream);
      engine_->synchronize(step.stream);
    });
  }
  struct {
    CoulombSettings coulomb;
    ListSettings list;
    double force_error;
  } choices{engine_->settings().coulomb, engine_->settings().list, engine_->info().force_error};
  group_.broadcast(choices);
  info_ = engine_->info();
  chosen_ = engine_->settings();
  chosen_.coulomb = choices.coulomb;
  chosen_.list = choices.list;
  info_.force_error = choices.force_error;
}

void Gathering::compute_for_all(const Step& step) {
  Step own = step;
  const Mail<Vec3> given = collect<Vec3>(group_, [&] {
    if (step.uses(Memory::device)) own = bridge_to_host(bridge_, given_).fetch(step);
    return to_host(own.positions, nullptr, {});
  });
  const std::array<Column, column_count> columns = columns_of(own.outputs);
  std::array<std::int64_t, column_count + 1> wanted{};
  for (std::size_t k = 0; k < column_count; ++k) wanted[k] = columns[k].data != nullptr ? 1 : 0;
  wanted.back() = step.wants_totals() ? 1 : 0;
  group_.agree(wanted);

  struct {
    Energies energies;
    Virial virial;
  } totals{};
  // A rank gets each wanted column of its atoms, one after the other.
  const std::vector<double> values = group_.exchange<double>([&](Mail<double>& mail) {
    if (group_.rank() != 0) return;
    const std::vector<Vec3> positions = numbering_.in_order(given);
    const std::size_t atoms = positions.size();
    std::array<std::vector<double>, column_count> all;
    const auto room_for = [&](std::size_t k, auto& view) {
      all[k].resize(wanted[k] * atoms * columns[k].width);
      if (!all[k].empty()) view = {all[k].data(), atoms};
    };
    Outputs out{.energies = wanted.back() != 0 ? &totals.energies : nullptr,
                .virial = wanted.back() != 0 ? &totals.virial : nullptr,
                .terms = step.outputs.terms};
    room_for(0, out.forces);
    room_for(1, out.potentials);
    room_for(2, out.fields);
    room_for(3, out.atom_energies);
    room_for(4, out.atom_virials);
    numbering_.by_ids([&] { engine_->compute(positions, step.box, out); });
    for (std::size_t rank = 0; rank < mail.size(); ++rank) {
      for (std::size_t k = 0; k < column_count; ++k) {
        const std::size_t width = wanted[k] * columns[k].width;
        for (const std::int32_t place : numbering_.places[rank])
          std::copy_n(all[k].data() + place * width, width, std::back_inserter(mail[rank]));
      }
    }
  })[0];
  group_.broadcast(totals);

  const double* next = values.data();
  for (std::size_t k = 0; k < column_count; ++k) {
    for (std::size_t atom = 0; wanted[k] != 0 && atom < own.positions.count; ++atom) {
      if (columns[k].data != nullptr) columns[k].write(atom, next);
      next += columns[k].width;
    }
  }
  if (own.outputs.energies != nullptr) *own.outputs.energies = totals.energies;
  if (own.outputs.virial != nullptr) *own.outputs.virial = totals.virial;
  group_.together([&] {
    if (bridge_) bridge_->deliver(step);
  });
}

EngineStatistics Gathering::statistics() const {
  EngineStatistics now = engine_ ? engine_->statistics() : EngineStatistics{};
  now.steps += earlier_.steps;
  now.searches += earlier_.searches;
  now.prunes += earlier_.prunes;
  return now;
}

}  // namespace nbtwin::mpi
