// The caller's box on the host: its checks, and their messages.
#pragma once

#include <array>
#include <string>

#include "layout/upright_box.hpp"
#include "nbtwin/settings.hpp"

namespace nbtwin {

[[nodiscard]] BoxRules box_rules(const Settings& settings);

/// Throws an input error for a box with a flaw.
[[nodiscard]] UprightBox checked_upright(const Box& box, const BoxRules& rules = {});

/// The message for one of the flaws of a box.
[[nodiscard]] std::string describe_box_flaw(Flaw flaw);

[[nodiscard]] Box box_of(const UprightBox& u);

// The rest takes a box that is upright and periodic.

/// Whether a pair has at most one image inside `cutoff`, and that lies in a neighbouring cell.
[[nodiscard]] bool has_room_for(const Box& box, double cutoff);

[[nodiscard]] Triangular<double> matrix_of(const Box& box);
/// Of a, b and c.
[[nodiscard]] std::array<double, 3> lengths_of(const Box& box);

}  // namespace nbtwin
