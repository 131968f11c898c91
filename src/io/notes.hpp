#pragma once

namespace nbtwin::gromacs {

// Two of `Input::notes`. Whoever clears `gromacs_background_virial` takes them out.
inline constexpr const char* background_virial_note =
    "the virial of the background is GROMACS's, and not the derivative of its energy";
inline constexpr const char* dipole_virial_note =
    "as in GROMACS, the dipole term adds nothing to the virial";

}  // namespace nbtwin::gromacs
