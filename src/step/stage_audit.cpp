#include "step/stage_audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nbtwin {
namespace {

using Finding = std::optional<std::string>;

/// All bits set: NaN as a float, and -1 as an index.
template <class T>
void poison(Executor& executor, T* array, std::size_t count) {
  executor.write(reinterpret_cast<std::uint8_t*>(array),
                 std::vector<std::uint8_t>(count * sizeof(T), 0xFF));
}

/// Kernels read ahead in a list, so even a poisoned entry must name a slot. It is the padding.
void poison_lists(Executor& executor, ListHeader* headers, Entry* entries) {
  const Images images = executor.read(&executor.workspace().state->images);
  const Workspace& w = executor.workspace();
  poison(executor, headers, w.slot_capacity / cluster_size);
  executor.write(entries,
                 std::vector(executor.read(w.storage).capacity * chunk_size,
                             images.entry(w.slot_capacity, static_cast<int>(images.mask()))));
}

bool has_nan(const Float4& v) { return std::isnan(v.x + v.y + v.z + v.w); }

class Auditor {
 public:
  explicit Auditor(Executor& executor)
      : executor_(executor), w_(executor.workspace()), state_(executor.read(w_.state)) {}

  Finding audit(Stage stage, int channels) {
    if (state_.cluster_count < 0 || state_.cluster_count > w_.slot_capacity / cluster_size) {
      return fmt::format("there are {} clusters, and room for {}", state_.cluster_count,
                         w_.slot_capacity / cluster_size);
    }
    for (int channel = 0; channel < channels; ++channel) {
      if (Finding found = grids(executor_.mesh().of_channel(channel), stage)) return found;
    }
    switch (stage) {
      case Stage::load:
        return points(w_.xq, "position");
      case Stage::sort:
        return slots();
      case Stage::list:
        if (Finding found = perturbed_lists()) return found;
        return lists(w_.outer, executor_.read(w_.storage).outer);
      case Stage::prune:
        if (Finding found = points(w_.prune_anchor, "anchor")) return found;
        return lists(w_.inner, executor_.read(w_.storage).inner);
      case Stage::reduce:
        return sums();
      default:
        return std::nullopt;
    }
  }

 private:
  [[nodiscard]] std::size_t slot_count() const {
    return std::size_t{cluster_size} * state_.cluster_count;
  }

  [[nodiscard]] int images() const {
    return state_.images.are_neighbours() ? image_count
                                          : static_cast<int>(state_.images.mask()) + 1;
  }

  [[nodiscard]] bool is_valid(Entry entry) const {
    return state_.images.slot_of(entry) < slot_count() && state_.images.image_of(entry) < images();
  }

  Finding grids(const MeshView& mesh, Stage stage) {
    if (stage == Stage::ifft) return grid(mesh.potential, mesh.points(), "potential");
    if (stage != Stage::fft && stage != Stage::solve) return std::nullopt;
    if (Finding found = cleared(mesh.charge, mesh.points(), "charge grid")) return found;
    return grid(&mesh.spectrum->re, 2 * mesh.waves(), "spectrum");
  }

  Finding sums() {
    for (int plane = 0; plane < plane_count; ++plane) {
      if (!w_.sums.has(plane)) continue;
      const char* what = plane == force_plane ? "force sums" : "atoms' sums";
      Finding found =
          w_.sums.is_exact()
              ? cleared(w_.sums.exact[plane], SlotSums::plane_width * w_.sums.pitch, what)
              : cleared(&w_.sums.fast[plane]->x, SlotSums::plane_width * slot_count(), what);
      if (found) return found;
    }
    return std::nullopt;
  }

  Finding perturbed_lists() {
    const ListStorage storage = executor_.read(w_.storage);
    const auto lists = executor_.read(w_.perturbed_lists,
                                      std::size_t{perturbed_strands} * w_.topology.perturbed_count);
    const auto entries = executor_.read(
        storage.outer,
        lists.empty() ? 0 : std::min(state_.list_chunks, storage.capacity) * chunk_size);
    for (std::size_t index = 0; index < lists.size(); ++index) {
      const auto [first_chunk, count] = lists[index];
      const std::size_t first = std::size_t{first_chunk} * chunk_size;
      const auto is_bad = [&](Entry entry) { return !is_valid(entry); };
      if (count < 0 || first + count > entries.size() ||
          std::any_of(entries.data() + first, entries.data() + first + count, is_bad)) {
        return fmt::format(
            "a list of perturbed atom {} is not within the storage, or names no slot",
            index / perturbed_strands);
      }
    }
    return std::nullopt;
  }

  Finding points(const Float4* array, const char* what) {
    const auto anchors = executor_.read(w_.anchor, slot_count());
    const auto values = executor_.read(array, slot_count());
    for (std::size_t slot = 0; slot < values.size(); ++slot) {
      if (anchors[slot].atom != no_atom && has_nan(values[slot])) {
        return fmt::format("the {} of atom {} was not written", what, anchors[slot].atom);
      }
    }
    return std::nullopt;
  }

  Finding slots() {
    const auto anchors = executor_.read(w_.anchor, slot_count());
    const auto types = executor_.read(w_.type, slot_count());
    const auto slot_of = executor_.read(w_.slot_of, w_.topology.atom_count);
    for (std::size_t atom = 0; atom < slot_of.size(); ++atom) {
      const auto slot = static_cast<std::size_t>(slot_of[atom]);
      if (slot >= anchors.size() || std::cmp_not_equal(anchors[slot].atom, atom)) {
        return fmt::format("atom {} is not in its slot, {} of {}", atom, slot_of[atom],
                           anchors.size());
      }
    }
    for (std::size_t slot = 0; slot < anchors.size(); ++slot) {
      const auto atom = static_cast<std::size_t>(anchors[slot].atom);
      if (anchors[slot].atom != no_atom &&
          (atom >= slot_of.size() || std::cmp_not_equal(slot_of[atom], slot))) {
        return fmt::format("slot {} holds atom {}, which is not its own", slot, anchors[slot].atom);
      }
      if (types[slot] < 0 || types[slot] >= w_.topology.type_count) {
        return fmt::format("slot {} has LJ type {} of {}", slot, types[slot],
                           w_.topology.type_count);
      }
    }
    return points(w_.xq, "position");
  }

  Finding lists(const ListHeader* array, const Entry* stored) {
    const std::uint64_t chunks = std::min(state_.list_chunks, executor_.read(w_.storage).capacity);
    const auto headers = executor_.read(array, state_.cluster_count);
    const auto entries = executor_.read(stored, chunks * chunk_size);
    for (std::size_t cluster = 0; cluster < headers.size(); ++cluster) {
      const ListHeader& list = headers[cluster];
      const bool ordered = 0 <= list.masked_end && list.masked_end <= list.lj_end &&
                           list.lj_end <= list.end && list.far_count >= 0;
      if (ordered && list.far_end() == 0) continue;
      if (!ordered || list.entries_at() + list.far_end() > entries.size() ||
          std::cmp_less(list.first_chunk, list.mask_chunks())) {
        return fmt::format(
            "the list of cluster {}, with runs to {}, {} and {} from chunk {}, is not within the "
            "{} chunks in use",
            cluster, list.masked_end, list.lj_end, list.end, list.first_chunk, chunks);
      }
      for (int k = 0; k < list.far_end(); ++k) {
        if (k >= list.end && k < list.far_begin()) continue;
        const Entry entry = entries[list.entries_at() + k];
        if (!is_valid(entry)) {
          return fmt::format("entry {} of cluster {} names slot {} of {}, at image {} of {}", k,
                             cluster, state_.images.slot_of(entry), slot_count(),
                             state_.images.image_of(entry), images());
        }
      }
    }
    return std::nullopt;
  }

  Finding grid(const float* array, std::size_t count, const char* what) {
    const auto values = executor_.read(array, count);
    const auto found = std::ranges::find_if(values, [](float value) { return std::isnan(value); });
    if (found == values.end()) return std::nullopt;
    return fmt::format("number {} of the {} is NaN", found - values.begin(), what);
  }

  /// The next step adds to these.
  template <class T>
  Finding cleared(const T* array, std::size_t count, const char* what) {
    const auto values = executor_.read(array, count);
    for (std::size_t k = 0; k < count; ++k) {
      if (values[k] != 0) {
        return fmt::format("number {} of the {} was not cleared", k, what);
      }
    }
    return std::nullopt;
  }

  Executor& executor_;
  Workspace w_;
  State state_;
};

}  // namespace

void poison_output(Executor& executor, Stage stage, int channels) {
  const Workspace& w = executor.workspace();
  for (int channel = 0; channel < channels; ++channel) {
    const MeshView mesh = executor.mesh().of_channel(channel);
    if (stage == Stage::fft) poison(executor, mesh.spectrum, mesh.waves());
    if (stage == Stage::ifft) poison(executor, mesh.potential, mesh.points());
  }
  const std::size_t slots = w.slot_capacity;
  switch (stage) {
    case Stage::load: {
      const auto anchors = executor.read(w.anchor, slots);
      auto xq = executor.read(w.xq, slots);
      for (std::size_t slot = 0; slot < slots; ++slot) {
        if (anchors[slot].atom != no_atom) xq[slot].w = NAN;  // `load` reads the rest first.
      }
      return executor.write(w.xq, xq);
    }
    case Stage::sort:
      poison(executor, w.xq, slots);
      poison(executor, w.type, slots);
      poison(executor, w.weight, slots);
      poison(executor, w.anchor, slots);
      poison(executor, w.bounds, slots / cluster_size);
      return poison(executor, w.slot_of, w.topology.atom_count);
    case Stage::list:
      poison(executor, w.perturbed_lists,
             std::size_t{perturbed_strands} * w.topology.perturbed_count);
      return poison_lists(executor, w.outer, executor.read(w.storage).outer);
    case Stage::prune:
      poison(executor, w.prune_anchor, slots);
      return poison_lists(executor, w.inner, executor.read(w.storage).inner);
    default:
      return;
  }
}

std::optional<std::string> audit_output(Executor& executor, Stage stage, int channels) {
  return Auditor(executor).audit(stage, channels);
}

}  // namespace nbtwin
