// The header that a C++ program includes.
#pragma once

#include "nbtwin/engine.hpp"
