#include "nbtwin/nearby.hpp"

#include "base/float_environment.hpp"
#include "engine/access.hpp"
#include "engine/impl.hpp"
#include "reference/reference.hpp"

namespace nbtwin {

void compute_nearby(const System& system, const Settings& settings, const std::vector<Vec3>& from,
                    const Box& from_box, const std::vector<Vec3>& positions, const Box& box,
                    const Outputs& outputs) {
  const FloatEnvironment modes;
  Settings on_reference = settings;
  on_reference.backend = BackendKind::reference;
  Engine engine(system, on_reference);
  check_array(Positions(from), system.charges.size(), "positions");
  if (checked_upright(from_box).open != checked_upright(box).open)
    refuse("the two boxes are not periodic in the same directions");
  continue_from(EngineAccess::backend(engine), from, from_box);
  engine.compute(positions, box, outputs);
}

}  // namespace nbtwin
