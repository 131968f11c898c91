// The pairs between a rank's own atoms and its halo.
#pragma once

#include "distributed/atom_ownership.hpp"
#include "distributed/halo.hpp"
#include "distributed/part.hpp"

namespace nbtwin::mpi {

/// This rank's share of the pairs between its atoms and those of other ranks.
///
/// Pairs within reach are on a two-sided pipeline: the own atoms near the halo, and the halo. An
/// excluded or 1-4 pair beyond every halo has its one atom sent specially, and is evaluated here.
class Border {
 public:
  /// Collective.
  Border(Group& group, const Surroundings& around, const AtomOwnership& owned,
         std::span<const Place> places, double density);

  // The parts of a step, in order. Only `compute` can fail, and only it does not communicate.
  void send_places(std::span<const Place> places);
  void progress();
  void await_places();
  void compute(std::span<const Place> places, const Box& box, const Geometry& geometry, bool prunes,
               Totals* totals);
  void send_forces();
  void add_forces(std::span<Float3> forces);

  [[nodiscard]] std::optional<Part>& part() { return part_; }
  [[nodiscard]] std::size_t guest_count() const {
    return near_->guest_count() + far_->guest_count();
  }
  [[nodiscard]] std::size_t neighbour_count() const;
  std::int64_t take_sent_bytes();

 private:
  struct Guest {
    Identity identity;
    Place place;
  };
  struct FarPair {
    std::int32_t own, other_id, own_id;
    bool is_exclusion, counts_as_short_range;
    float qq;
    Coefficients<float> lj;
  };

  /// Returns the crossings for the pipeline, and sets up the far ones.
  std::vector<Crossing> deal_crossings(const Group& group, const AtomOwnership& owned,
                                       const Mail<Guest>& guests,
                                       const Mail<std::int32_t>& exports);
  void make_part(const Surroundings& around, const AtomOwnership& owned,
                 std::span<const Place> places, const Mail<Guest>& guests,
                 const std::vector<Crossing>& crossings, double density);
  void compute_far_pairs(std::span<const Place> places, const Geometry& geometry, Totals* totals);

  std::unique_ptr<Halo> near_, far_;
  std::vector<std::int32_t> own_;  ///< The atoms of the first side.
  std::vector<Place> places_;      ///< Of both sides.
  std::optional<Part> part_;
  std::vector<Float3> no_forces_;  ///< For guests that meet no atom of this rank.

  ExclusionParameters exclusion_;
  std::vector<FarPair> far_pairs_;
  std::vector<Place> far_places_;
  std::vector<Float3> far_forces_;  ///< On the guests.
};

}  // namespace nbtwin::mpi
