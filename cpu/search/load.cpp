#include <bit>

#include "cpu/simd/level.hpp"
#include "cpu/simd/pack_math.hpp"

// `load_slot`, a batch at a time and with the same bits.
namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

/// `Movement::add` for up to a block of slots.
class Moves {
 public:
  NBTWIN_INLINE void add(int at, const Batch& moved2, float inverse_cutoff2) {
    const Batch share = xsimd::min(moved2 * inverse_cutoff2, Batch(1.0F));
    xsimd::to_int(xsimd::ceil(share * Movement::quanta_per_cutoff2)).store_aligned(quanta_ + at);
    largest2_ = xsimd::max(largest2_, same_lanes<Ints>(moved2));
  }

  /// `weights` has a whole block.
  [[nodiscard]] NBTWIN_INLINE Movement total(const std::uint32_t* weights) const {
    alignas(Ints) std::int32_t largest2[width];
    largest2_.store_aligned(largest2);
    Movement sum{};
    for (const std::uint32_t bits : largest2) sum.largest2 = greater(sum.largest2, bits);
    for (int k = 0; k < block_slots; ++k) {
      const auto quanta = static_cast<std::uint32_t>(quanta_[k]);
      const std::uint64_t weighted = std::uint64_t{weights[k]} * quanta;
      sum.sum2 += weighted;
      sum.sum4 += weighted * quanta;
    }
    return sum;
  }

 private:
  alignas(Ints) std::int32_t quanta_[block_slots]{};
  Ints largest2_ = Ints(0);
};

template <class T>
void fetch_positions(const Positions& positions, const Anchor* anchors, int count, int ahead,
                     Float4* to) {
  const T* data = static_cast<const T*>(positions.data);
  const std::size_t stride = positions.stride;
  for (int k = 0; k < count; ++k) {
    __builtin_prefetch(data + greater(anchors[k + ahead].atom, 0) * stride);
    const T* x = data + greater(anchors[k].atom, 0) * stride;
    *reinterpret_cast<Quad*>(to + k) =
        Quad{static_cast<float>(x[0]), static_cast<float>(x[1]), static_cast<float>(x[2]), 0};
  }
}

void load_block(const Context& c, const Geometry& geometry, const ShiftedPositions& positions,
                const EscapeRule& rule, int first, int count, Part& part) {
  const Anchor* anchors = c.w.anchor + first;
  const Float4* prune_anchors = c.w.prune_anchor + first;
  Float4* xq = c.w.xq + first;
  const Lattice lattice = geometry.lattice;
  const Triangular<float> last_inverse_box = c.w.state->last_inverse_box;
  const float inverse_cutoff2 = c.plan->list_policy.inverse_cutoff2;

  Float4 given[block_slots];
  if (positions.origin != Double3{} || positions.turn.is_turned) {
    for (int k = 0; k < count; ++k) {
      const Float3 x = positions(greater(anchors[k].atom, 0)).as<float>();
      given[k] = {x.x, x.y, x.z, 0};
    }
  } else {
    const int ahead = first + 2 * block_slots <= c.w.slot_capacity ? block_slots : 0;
    (positions.given.precision == Precision::float32
         ? fetch_positions<float>
         : fetch_positions<double>)(positions.given, anchors, count, ahead, given);
  }
  for (int k = count; k % width != 0; ++k) given[k] = {};

  Moves since_search;
  Moves since_prune;
  unsigned jumped = 0;
  for (int k = 0; k < count; k += width) {
    const Columns anchor = load_columns([&](int lane) { return &anchors[k + lane].s.x; });
    const Vector3<Lanes> home = lattice.box.apply(anchor.xyz());
    const Mask filled = (Batch(0.0F) <= xsimd::to_float(same_lanes<Ints>(anchor.w.part[0]))) &
                        (xsimd::to_float(lane_numbers()) < Batch(static_cast<float>(count - k)));
    const auto positions_now = [&]() NBTWIN_LAMBDA {
      return load_columns([&](int lane) { return &given[k + lane].x; }).xyz();
    };
    Vector3<Lanes> x = positions_now();
    const unsigned near = lane_bits(norm2(x - home).part[0] < Batch(0.25F * lattice.unique2));
    if (unsigned far = lane_bits(filled) & ~near; far != 0) {
      for (; far != 0; far &= far - 1) {
        const int at = k + std::countr_zero(far);
        const Placed placed = place(geometry, positions(anchors[at].atom), anchors[at].s);
        *reinterpret_cast<Quad*>(given + at) = Quad{placed.x.x, placed.x.y, placed.x.z, 0};
        if (!placed.valid) part.bad_position = lesser(part.bad_position, anchors[at].atom);
      }
      x = positions_now();
    }

    const Columns pruned = load_columns([&](int lane) { return &prune_anchors[k + lane].x; });
    const auto from = [&](const Vector3<Lanes>& s) NBTWIN_LAMBDA {
      return where(filled, norm2(x - lattice.box.apply(s)).part[0]);
    };
    const Batch from_home = where(filled, norm2(x - home).part[0]);
    const Batch from_prune = from(pruned.xyz());
    since_search.add(k, from_home, inverse_cutoff2);
    since_prune.add(k, from_prune, inverse_cutoff2);
    const auto past = [](const Batch& moved2, float room)
                          NBTWIN_LAMBDA { return lane_bits(Batch(room * room) < 4.0F * moved2); };
    const unsigned from_outer = past(from_home, rule.outer_room);
    const auto note = [&](unsigned lanes, Movement& all,
                          std::vector<std::int32_t>& slots) NBTWIN_LAMBDA {
      all.escaped += std::popcount(lanes);
      for (; lanes != 0 && std::ssize(slots) < c.w.most_escaped; lanes &= lanes - 1)
        slots.push_back(first + k + std::countr_zero(lanes));
    };
    note(from_outer, part.motion.since_search, part.escaped[EscapeRule::from_outer]);
    note(past(from_prune, rule.inner_room) & ~from_outer, part.motion.since_prune,
         part.escaped[EscapeRule::from_inner]);
    const Columns last = load_columns([&](int lane) { return &xq[k + lane].x; });
    const Batch step2 = from(last_inverse_box.apply(last.xyz()));
    jumped |= lane_bits(Batch(jump_per_cutoff2) < step2 * inverse_cutoff2);
    const unsigned written = lane_bits(filled);
    for_each_row({x.x, x.y, x.z, pruned.w}, [&](int lane, Quad row) NBTWIN_LAMBDA {
      if ((written >> lane & 1U) != 0) *reinterpret_cast<Quad*>(xq + k + lane) = row;
    });
  }
  const std::uint32_t* weights = c.w.weight + first;
  part.motion.merge(
      {since_search.total(weights), since_prune.total(weights), jumped != 0 ? 1U : 0U});
}

}  // namespace

void load(Context& c, const Geometry& geometry, const Positions& given) {
  const int slots = c.slot_count();
  const ShiftedPositions positions = shifted(given, *c.w.state, geometry);
  const int most = c.w.most_escaped;
  const EscapeRule rule = escape_rule(*c.w.state, geometry, most);
  for (Part& part : c.parts) {
    for (auto& escaped : part.escaped) escaped.clear();
  }
  c.team.split(divide_up(slots, block_slots), [&](int share, int first, int end) {
    Part& part = c.parts[share];
    part.motion = {};
    part.bad_position = nobody;
    for (int slot = first * block_slots; slot < end * block_slots; slot += block_slots) {
      load_block(c, geometry, positions, rule, slot, lesser(slots - slot, block_slots), part);
    }
  });

  State& state = *c.w.state;
  for (const Part& part : c.parts) {
    state.motion.merge(part.motion);
    state.bad_position = lesser(state.bad_position, part.bad_position);
  }
  for (const int list : {EscapeRule::from_outer, EscapeRule::from_inner}) {
    int count = 0;
    for (const Part& part : c.parts) {
      for (const std::int32_t slot : part.escaped[list]) {
        if (count < most) c.w.escaped[list * most + count++] = slot;
      }
    }
  }
  state.bad_position = lesser(state.bad_position, standing_flaw(c.w, geometry));
  const ListPolicy& policy = c.plan->list_policy;
  state.step_is_void = state.bad_position != nobody ? 1 : 0;
  const auto is_good = [&](bool outer) {
    return list_is_good(state, list_limits(state, policy, geometry, outer), geometry, outer);
  };
  state.renewal = renewal_for(state.step_is_void != 0, is_good(true), is_good(false));
  for (int image = 0; image < image_count; ++image) {
    const Float3 shift = image_shift(geometry.lattice.box, image);
    c.w.shifts[image] = {shift.x, shift.y, shift.z, 0};
  }
  c.tabulate_shifts(geometry.images);
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
