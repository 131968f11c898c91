import os

import pytest

openmm = pytest.importorskip("openmm")
pytest.register_assert_rewrite("openmm_scenes")
from openmm_scenes import Target  # noqa: E402


@pytest.fixture(params=["CPU", "CUDA-single", "CUDA-mixed"])
def every_target(request):
    return make_target(request)


@pytest.fixture(params=["CPU", "CUDA-mixed"])
def target(request):
    return make_target(request)


def make_target(request):
    name, _, precision = request.param.partition("-")
    if name == "CPU":
        return Target(name, {"Threads": "2"})
    request.getfixturevalue("gpu")
    try:
        openmm.Platform.getPlatform(name)
    except openmm.OpenMMException:
        required = os.environ.get("NBTWIN_REQUIRE_GPU", "0") not in ("", "0")
        (pytest.fail if required else pytest.skip)("OpenMM has no CUDA platform")
    return Target(name, {"Precision": precision})
