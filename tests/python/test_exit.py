"""A program ends cleanly while its daemon threads are inside nbtwin."""

import subprocess
import sys

import pytest
from scenes import ROOT

START = """
import threading, time, numpy as np, nbtwin
x = np.indices([10] * 3).reshape(3, -1).T * 0.3
system = nbtwin.System(np.resize([0.5, -0.5], len(x)), charge_limit=1)
settings = nbtwin.Settings(backend="cpu")
engine = nbtwin.Engine(system, settings)
def refused():
    try:
        engine.compute(x, [1, 1, 1])
    except nbtwin.InputError:
        pass
"""
FOR_EVER = """
started = threading.Semaphore(0)
def work():
    {call}
    started.release()
    while True:
        {call}
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
assert started.acquire(timeout=30) and started.acquire(timeout=30)
raise SystemExit(7)
"""


def run(program):
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=ROOT / "examples/water",
        capture_output=True,
        text=True,
        timeout=60,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "call",
    [
        "engine.compute(x, [3] * 3)",
        "engine.time_stages(x, [3] * 3, repeats=1)",
        "engine.set_charges(system.charges); engine.set_lambdas(nbtwin.Lambdas())",
        "engine.construct_sites(x.copy(), [3] * 3); engine.synchronize()",
        "engine.info, engine.settings, engine.statistics()",
        "nbtwin.Engine(system, settings)",
        "nbtwin.combine_lj('lorentz_berthelot', [(0.3, 1)])",
        "refused()",
        "nbtwin.gromacs.load('grompp.mdp', 'conf.gro', 'topol.top')",
        "nbtwin.gromacs.read_gro('conf.gro')",
    ],
)
def test_the_status_is_the_programs_own(call):
    assert run(START + FOR_EVER.format(call=call)) == (7, "")


def test_the_torch_module_may_run_on_a_daemon_thread():
    pytest.importorskip("torch")
    start = """
import torch, nbtwin.torch
module, positions = nbtwin.torch.Nonbonded(system), torch.tensor(x)
"""
    call = "module(positions, [3] * 3); engine.compute(positions, [3] * 3)"
    assert run(START + start + FOR_EVER.format(call=call)) == (7, "")


def test_an_exit_handler_may_still_join_a_thread_that_computes():
    handler = """
import atexit
@atexit.register  # Before nbtwin's own, so it runs after that.
def finish():
    stop.set()
    thread.join()
    print(len(results) > 0)
"""
    thread = """
stop, results = threading.Event(), []
def work():
    stop.wait()
    results.append(engine.compute(x, [3] * 3).energy)
thread = threading.Thread(target=work, daemon=True)
thread.start()
"""
    assert run(handler + START + thread) == (0, "True\n")


def test_the_main_thread_may_compute_to_the_very_end():
    late = """
import os
class Late:
    def __del__(self, engine=engine._core, write=os.write):
        engine.synchronize(0)
        write(1, b"done")
late = Late()
"""
    assert run(START + late) == (0, "done")


def test_a_forked_child_may_compute_on_threads():
    child = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
def work():
    with ThreadPoolExecutor(1) as pool:
        print(pool.submit(lambda: engine.info.backend).result(timeout=20), flush=True)
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
"""
    assert run("import warnings; warnings.simplefilter('ignore')" + START + child) == (0, "cpu\n")


def test_openmm_systems_may_be_converted_on_a_daemon_thread():
    pytest.importorskip("openmm")
    start = """
import threading, openmm, nbtwin.openmm
system, force = openmm.System(), openmm.NonbondedForce()
for _ in range(2000):
    system.addParticle(1), force.addParticle(0.1, 0.3, 0.5)
system.addForce(force)
"""
    call = "nbtwin.openmm.replace_nonbonded(system); nbtwin.openmm.convert(system)"
    assert run(start + FOR_EVER.format(call=call)) == (7, "")
