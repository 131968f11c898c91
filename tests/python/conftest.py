import os

import pytest

import nbtwin


@pytest.fixture(scope="session")
def gpu():
    """Skips without a GPU, or fails if NBTWIN_REQUIRE_GPU is set."""
    try:
        info = nbtwin.Engine(nbtwin.System([0]), nbtwin.Settings(backend="cuda")).info
        obstacle = info.note
    except nbtwin.DeviceError as error:
        obstacle = str(error)
    if obstacle:
        required = os.environ.get("NBTWIN_REQUIRE_GPU", "0") not in ("", "0")
        (pytest.fail if required else pytest.skip)("no GPU: " + obstacle)


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param
