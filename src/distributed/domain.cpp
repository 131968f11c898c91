#include "distributed/domain.hpp"

#include <utility>

#include "base/float_environment.hpp"
#include "distributed/atom_loops.hpp"
#include "distributed/bridge.hpp"
#include "distributed/dipole.hpp"
#include "layout/delivery.hpp"
#include "plan/list_plan.hpp"

namespace nbtwin::mpi {
namespace {

/// As the stages take it.
Box checked_box(const Box& given) {
  const Box box = box_of(checked_upright(given));
  // Places are 32-bit fractions of the box.
  constexpr double longest_vector = 4000;
  if (const double length = std::ranges::max(lengths_of(box)); length > longest_vector) {
    refuse(
        "a box vector is {:.9g} nm long, or the atoms need one so long; the distributed engine "
        "resolves positions up to {} nm",
        length, longest_vector);
  }
  return box;
}

}  // namespace

Domain::Domain(Group& group, Settings settings) : group_(group), settings_(std::move(settings)) {
  const FloatEnvironment modes;
  group_.together([&] {
    planner_ = std::make_unique<Planner>(settings_, 1, true);
    selection_ = select_backend(settings_);
  });
}

void Domain::set_atoms(std::span<const std::int32_t> ids, const System& system) {
  const FloatEnvironment modes;
  phase_start_ = Clock::now();
  drop_layout();
  plan_.reset();
  owned_.reset();
  auto owned = std::make_unique<AtomOwnership>(group_, ids, system, settings_, potentials_);
  group_.together([&] { places_.resize(ids.size()); });
  owned_ = std::move(owned);
  end(Phase::renew);
}

bool Domain::compute(const Step& step, bool renews) {
  const FloatEnvironment modes;
  phase_start_ = Clock::now();
  try {
    return run(step, renews);
  } catch (const Error&) {
    layout_.reset();  // Its pipelines have stopped somewhere in the step.
    throw;
  }
}

bool Domain::run(const Step& step, bool renews) {
  Step taken;
  group_.attempt([&] {
    taken = step.uses(Memory::device) ? bridge_to_host(bridge_, settings_).fetch(step) : step;
  });
  const Terms terms = step.outputs.terms;
  std::array<std::int64_t, 2> any{step.wants_totals() ? 1 : 0, step.uses(Memory::device) ? 1 : 0};
  group_.agree(any);
  const Box box = checked_box(enclosure_.around(group_, taken.positions, step.box, settings_));
  follow(box);
  Totals totals;
  Totals* const wanted = any[0] != 0 ? &totals : nullptr;
  std::array<std::int64_t, 1> most{};
  group_.attempt([&] {
    locate(taken.positions, box);
    most[0] = static_cast<std::int64_t>(layout_ ? layout_->load(places_, box, terms, wanted)
                                                : Renewal::search);
  });
  group_.agree(most);
  const auto renewal = static_cast<Renewal>(most[0]);
  end(Phase::load);

  if (renewal == Renewal::search) {
    const bool has_expired = layout_ != nullptr;
    drop_layout();
    if (has_expired && !renews) return false;
    renew(box);
    group_.attempt([&] { layout_->load(places_, box, terms, wanted); });
    end(Phase::renew);
  }

  const Geometry geometry = make_geometry(*plan_, box);
  compute_forces(box, geometry, terms, renewal == Renewal::prune, wanted);
  group_.agree();
  if (plan_->has_dipole_terms() && terms != Terms::short_range)
    add_dipole_terms(group_, *plan_, *owned_->home, taken.positions, box, layout_->forces(),
                     totals);
  if (wanted != nullptr) group_.sum(totals.sum);
  deliver(taken.outputs, geometry, totals);
  if (any[1] != 0) {
    group_.together([&] {
      if (bridge_) bridge_->deliver(step);
    });
  }
  ++statistics_.engine.steps;
  end(Phase::reduce);
  return true;
}

void Domain::locate(const Positions& positions, const Box& box) {
  if (const auto atom = to_places(positions, invert(matrix_of(box)), places_.data())) {
    refuse("the position of atom {} is not finite, or is over {:g} box lengths away",
           owned_->ids[*atom], farthest_image);
  }
}

void Domain::drop_layout() {
  if (!layout_) return;
  group_.attempt([&] {
    if (!layout_->home) return;
    Executor& executor = layout_->home->pipeline().executor();
    statistics_.engine.prunes += executor.read(&executor.workspace().state->prunes);
  });
  layout_.reset();
}

void Domain::follow(const Box& box) {
  // All ranks have the same box and settings, so all choose alike, or throw alike.
  if (box == followed_box_) return;
  planner_->prepare(box, {}, {});
  followed_box_ = box;
  selection_.info.force_error = planner_->force_error();
  if (planner_->coulomb() == settings_.coulomb) return;
  settings_.coulomb = planner_->coulomb();
  drop_layout();
  plan_.reset();
  slab_.reset();
}

void Domain::renew(const Box& box) {
  if (!plan_) {
    std::shared_ptr<Plan> plan;
    group_.together([&] {
      const double atoms = std::max(static_cast<double>(owned_->total_atoms), 1.0);
      Settings chosen = settings_;
      chosen.list = choose_buffers(*owned_->whole, chosen, atoms / box.volume());
      plan = std::make_shared<Plan>(*make_plan(owned_->whole, chosen, box));
      if (plan->has_mesh())
        choose_charge_unit(plan->mesh.view, largest_source(*owned_->whole), atoms);
    });
    if (plan->has_mesh() && !slab_) slab_ = std::make_unique<Slab>(group_, *plan);
    if (plan->has_mesh()) slab_->set_charge_unit(plan->mesh.view.from_grid_charge);
    plan_ = plan;
    settings_ = plan->settings;
  }
  layout_ = std::make_unique<Layout>(group_, selection_, *plan_, *owned_,
                                     plan_->has_mesh() ? slab_.get() : nullptr, places_, box);
  ++statistics_.engine.searches;
}

void Domain::compute_forces(const Box& box, const Geometry& geometry, Terms terms, bool prunes,
                            Totals* totals) {
  std::optional<Part>& home = layout_->home;
  const bool has_pairs = terms != Terms::mesh;
  Bricks* bricks = layout_->bricks && terms != Terms::short_range ? &*layout_->bricks : nullptr;
  Border& border = *layout_->border;
  const auto run_home_to = [&](Stage last) {
    group_.attempt([&] {
      if (home) home->run_to(last, totals);
    });
  };

  // If each rank pruned in a step of its own, all would wait for one of them in every step.
  group_.attempt([&] {
    if (home && prunes) home->prune_anyway();
  });

  // The halo travels during the home pairs, the charge during the border's, and the halo's forces
  // during the mesh.
  if (has_pairs) border.send_places(places_);
  run_home_to(Stage::prune);
  border.progress();
  run_home_to(Stage::spread);
  end(Phase::home);
  if (bricks != nullptr) {
    group_.attempt([&] { bricks->read_charge(); });
    bricks->send_charge();
    end(Phase::grid);
  }
  if (has_pairs) {
    border.await_places();
    end(Phase::halo);
    group_.attempt([&] { border.compute(places_, box, geometry, prunes, totals); });
    border.send_forces();
    end(Phase::border);
  }

  if (bricks != nullptr) {
    bricks->await_charge();
    end(Phase::grid);
    bricks->convolve(coulomb_influence(step_constants(*plan_), geometry), totals);
    end(Phase::fft);
    bricks->return_potential();
    group_.attempt([&] { bricks->write_potential(); });
    end(Phase::grid);
  }
  if (home) home->skip_to(Stage::gather);
  run_home_to(Stage::reduce);
  end(Phase::gather);
  if (has_pairs) border.add_forces(layout_->forces());
  end(Phase::halo);

  statistics_.halo_bytes = border.take_sent_bytes();
  statistics_.grid_bytes = bricks != nullptr ? bricks->take_sent_bytes() : 0;
  statistics_.fft_bytes = bricks != nullptr ? slab_->transposes().sent_bytes() : 0;
}

void Domain::deliver(const Outputs& outputs, const Geometry& geometry, const Totals& totals) const {
  write_forces(layout_->forces(), outputs.forces, outputs.add_forces);
  // The self term came with the home parts.
  FixedTerms all = fixed_terms(step_constants(*plan_), volume_of(geometry.box), {}, outputs.terms);
  for (int k = 0; k < tally_count; ++k) all.tally[k] += totals.sum[k];
  write_totals(all.tally, outputs.energies, outputs.virial);
}

void Domain::end(Phase phase) {
  const Clock::time_point start = std::exchange(phase_start_, Clock::now());
  seconds_[static_cast<std::size_t>(phase)] +=
      std::chrono::duration<double>(phase_start_ - start).count();
}

Statistics Domain::statistics() const {
  Statistics now = statistics_;
  now.atoms = owned_ ? std::ssize(owned_->ids) : 0;
  if (!layout_) return now;
  const EngineStatistics parts = layout_->statistics();
  now.engine.prunes += parts.prunes;
  now.engine.listed_pairs = parts.listed_pairs;
  now.engine.device_bytes = parts.device_bytes;
  now.halo_atoms = static_cast<std::int64_t>(layout_->border->guest_count());
  now.neighbours = static_cast<std::int64_t>(layout_->border->neighbour_count());
  return now;
}

}  // namespace nbtwin::mpi
