"""Arrays in device memory."""

import numpy as np
import pytest
from scenes import BOX, error, fine, ions

import nbtwin

pytestmark = pytest.mark.usefixtures("gpu")
SYSTEM, POSITIONS = ions(charge_limit=1)
MOVED = ions(seed=2)[1]
DELAY = 200_000_000  # GPU cycles, in which the host can queue a step many times over.
ROUNDS = 6


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def engine():
    return nbtwin.Engine(SYSTEM, fine("cuda", device="0"))


@pytest.fixture
def expected():
    return nbtwin.Engine(SYSTEM, fine("reference")).compute(MOVED, BOX, potentials=True)


def delay_cupy(cupy):
    source = """extern "C" __global__ void delay(long long cycles) {
      for (long long start = clock64(); clock64() - start < cycles;) {}
    }"""
    cupy.RawKernel(source, "delay")((1,), (1,), (np.int64(DELAY),))


def test_a_step_waits_its_turn_on_pytorchs_stream_and_the_host_does_not(torch, engine, expected):
    """A host that waited could never be ahead. It may wait at first, while kernels are loaded."""
    stream, ahead = torch.cuda.Stream(), []
    with torch.cuda.stream(stream):
        start, moved = (torch.tensor(x, device="cuda") for x in (POSITIONS, MOVED))
        positions, forces = torch.empty_like(start), torch.empty_like(start)
        for _ in range(ROUNDS):
            positions.copy_(start)
            forces.zero_()
            torch.cuda._sleep(DELAY)
            positions.copy_(moved)
            result = engine.compute(positions, BOX, forces=forces)
            doubled = 2 * result.forces
            ahead.append(not stream.query())
            assert error(doubled.cpu(), 2 * expected.forces) < 1e-4
            assert result.energy.item() == pytest.approx(expected.energy, rel=1e-5)
    assert result.energy.is_cuda and any(ahead)


def test_the_same_on_cupys_stream(cupy, engine, expected):
    ahead = []
    with cupy.cuda.Stream(non_blocking=True) as stream:
        start, moved = cupy.asarray(POSITIONS), cupy.asarray(MOVED)
        for _ in range(ROUNDS):
            positions = start.copy()
            delay_cupy(cupy)
            cupy.copyto(positions, moved)
            result = engine.compute(positions, BOX, potentials=True)
            doubled = 2 * result.forces
            ahead.append(not stream.done)
            assert error(doubled.get(), 2 * expected.forces) < 1e-4
            assert error(result.potentials.get(), expected.potentials) < 1e-4
        assert float(result.energies.lj_short) == pytest.approx(expected.energies.lj_short, 1e-4)
    assert isinstance(result.potentials, cupy.ndarray) and any(ahead)


def test_two_libraries_on_two_streams_stay_in_order(torch, cupy, engine, expected):
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        positions = torch.tensor(MOVED, device="cuda")
        forces = cupy.zeros((64, 3))
        forces.fill(0)
        engine.compute(positions, BOX, forces=forces, add_forces=True)
        delay_cupy(cupy)
        forces.fill(1000)
        engine.compute(positions, BOX, forces=forces, add_forces=True)
        assert error(forces.get() - 1000, expected.forces) < 1e-4
        torch.cuda._sleep(DELAY)
        engine.compute(positions, BOX, forces=forces)
        assert error(forces.get(), expected.forces) < 1e-4


def test_a_captured_step_reads_and_writes_the_tensors_themselves(torch, engine, expected):
    """A replay runs no Python, so it would miss any copy made for the engine."""
    xyzq, forces = torch.zeros(64, 4, device="cuda"), torch.zeros(64, 4, device="cuda")
    xyzq[:, :3] = torch.tensor(POSITIONS)
    allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
    engine.compute(xyzq[:, :3], BOX, forces=forces[:, :3], energies=False)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = engine.compute(xyzq[:, :3], BOX, forces=forces[:, :3])
    xyzq[:, :3] = torch.tensor(MOVED)
    graph.replay()
    engine.synchronize()
    assert error(forces[:, :3].cpu(), expected.forces) < 1e-4 and not forces[:, 3].any()
    assert result.energy.item() == pytest.approx(expected.energy, rel=1e-5)


def test_charges_come_from_the_device_in_stream_order(torch, engine):
    with torch.cuda.stream(torch.cuda.Stream()):
        positions = torch.tensor(MOVED, device="cuda")
        charges = torch.tensor(SYSTEM.charges, device="cuda")
        engine.set_charges(charges.mul_(1))
        full = engine.compute(positions, BOX, potentials=True).potentials
        torch.cuda._sleep(DELAY)
        engine.set_charges(charges.mul_(0.5))
        half = engine.compute(positions, BOX, potentials=True).potentials
        assert error(2 * half.cpu(), full.cpu()) < 1e-5


def test_a_queued_fault_is_raised_by_synchronize(torch, engine):
    positions = torch.tensor(POSITIONS, device="cuda")
    engine.compute(positions, BOX)
    positions[7, 0] = torch.nan
    with pytest.raises(nbtwin.InputError, match="atom 7"):
        engine.compute(positions, BOX)
        engine.synchronize()


def test_other_layouts_and_memories_mix(torch, cupy, engine, expected):
    positions = cupy.asfortranarray(cupy.asarray(MOVED))
    assert error(engine.compute(positions, BOX).forces.get(), expected.forces) < 1e-4
    on_host = np.zeros((64, 3))
    engine.compute(positions, cupy.asarray(BOX), forces=on_host)
    on_device = torch.zeros(64, 3, device="cuda")
    engine.compute(torch.tensor(MOVED).pin_memory(), BOX, forces=on_device)
    assert max(error(on_host, expected.forces), error(on_device.cpu(), expected.forces)) < 1e-4
    assert "pairs" in engine.time_stages(positions, BOX, repeats=1)


def test_the_cpu_backend_takes_device_arrays(torch, expected):
    engine = nbtwin.Engine(SYSTEM, fine("cpu"))
    result = engine.compute(torch.tensor(MOVED, device="cuda"), BOX, potentials=True)
    assert error(result.forces.cpu(), expected.forces) < 1e-4
    assert error(result.potentials.cpu(), expected.potentials) < 1e-4


def test_jax_arrays_go_in_and_come_out(engine, expected, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    positions = jax.numpy.asarray(MOVED)
    forces = engine.compute(positions, BOX).forces
    assert isinstance(forces, jax.Array) and forces.device == positions.device
    assert error(forces, expected.forces) < 1e-4
    with pytest.raises(nbtwin.InputError, match="forces is written to"):
        engine.compute(positions, BOX, forces=forces)
