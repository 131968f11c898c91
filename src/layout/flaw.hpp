// Why a step is void.
#pragma once

#include <cstdint>

namespace nbtwin {

enum class Flaw : std::int32_t {
  none,
  position,
  charge,        ///< One from device memory is past the system's limit.
  atom_value,    ///< A potential, field or energy is out of range.
  stale,         ///< A captured graph has the parameters from before `set_parameters`.
  spread_out,    ///< Atoms have left the room that a captured graph has in an open direction.
  site,          ///< The atoms of a virtual site give it no direction.
  resolution,    ///< Floats do not hold the positions well enough.
  box_element,   ///< One is not finite, or too large.
  box_singular,  ///< Its vectors depend on each other.
  box_open,      ///< It has too few periodic directions for the settings.
  box_small,     ///< The cut-off spans too many of its images.
  box_outgrown,  ///< One in device memory has changed by more than a captured graph can follow.
  refused,       ///< The host has refused a system of a batch, and has the message.
};

}  // namespace nbtwin
