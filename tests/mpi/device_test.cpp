#include "mpi/fixture.hpp"
#include "support/device_memory.hpp"

namespace nbtwin::test {
namespace {

/// The first rank has its buffers on the device, and computes there and then on the CPU.
TEST_F(OnGpus, BuffersMayBeInDeviceMemory) {
  const Held held = in_slabs(scene);
  const std::size_t atoms = held.atoms.size();
  const std::size_t bytes = atoms * sizeof(Vec3);
  const Result expected = single(scene);
  for (const auto& [backend, is_gathered] : {std::pair{BackendKind::cuda, false},
                                             {BackendKind::cpu, false},
                                             {BackendKind::cuda, true},
                                             {BackendKind::cpu, true}}) {
    settings.backend = backend;
    settings.exact = is_gathered;
    mpi::Engine engine(MPI_COMM_WORLD, settings);
    engine.set_atoms(held.ids, held.system);
    if (own_rank() != 0) {
      EXPECT_TRUE(agree(held.compute(engine, scene), expected, scene, tolerance_for(scene.box)));
      continue;
    }
    const auto own_stream = make_stream();
    const Stream stream{own_stream.get()};
    const auto positions = allocate(bytes);
    const auto forces = allocate(bytes);
    const auto energies = allocate(sizeof(Energies));
    const auto virial = allocate(sizeof(Virial));
    transfer(positions.get(), held.positions(scene).data(), bytes, stream);
    engine.compute({static_cast<const double*>(positions.get()), atoms, Memory::device}, scene.box,
                   {{static_cast<double*>(forces.get()), atoms, Memory::device},
                    static_cast<Energies*>(energies.get()),
                    static_cast<Virial*>(virial.get()),
                    Memory::device},
                   stream);
    Result result;
    std::vector<Vec3> own(atoms);
    transfer(own.data(), forces.get(), bytes, stream);
    transfer(&result.energies, energies.get(), sizeof(Energies), stream);
    transfer(&result.virial, virial.get(), sizeof(Virial), stream);
    result.forces = held.gather(scene, own);
    EXPECT_TRUE(agree(result, expected, scene, tolerance_for(scene.box)));
  }
}

}  // namespace
}  // namespace nbtwin::test
