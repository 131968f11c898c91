#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "nbtwin/nbtwin.h"
#include "nbtwin/nbtwin.hpp"

// What every function of the C interface does with its arguments and its errors.
namespace nbtwin::c {

/// Keeps the message for `nbtwin_last_error`.
int fail(int status, const char* message, const Error* error = nullptr) noexcept;

/// The one barrier for exceptions.
template <class Work>
int status_of(const Work& work) noexcept {
  try {
    work();
    return NBTWIN_OK;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::mismatch) return fail(NBTWIN_MISMATCH, error.what());
    return fail(error.kind() == ErrorKind::device ? NBTWIN_DEVICE_ERROR : NBTWIN_INPUT_ERROR,
                error.what(), &error);
  } catch (const std::bad_alloc&) {
    return fail(NBTWIN_INPUT_ERROR, "the system needs more host memory than there is");
  } catch (const std::exception& error) {
    return fail(NBTWIN_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(NBTWIN_INTERNAL_ERROR, "an unknown exception");
  }
}

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(ErrorKind::input, message);
}

template <class T>
T& present(T* pointer, const char* what) {
  if (pointer == nullptr) refuse(std::string(what) + " is a null pointer");
  return *pointer;
}

/// In the first release. When a struct grows, its number stays.
template <class Struct>
inline constexpr std::size_t first_size = 0;
template <>
inline constexpr std::size_t first_size<nbtwin_system> = 200;
template <>
inline constexpr std::size_t first_size<nbtwin_settings> = 272;
template <>
inline constexpr std::size_t first_size<nbtwin_step> = 216;
template <>
inline constexpr std::size_t first_size<nbtwin_info> = 72;

template <class Struct>
std::size_t size_of(const Struct* given, const char* what) {
  static_assert(first_size<Struct> <= sizeof(Struct));
  constexpr std::size_t most = 4096;
  const std::size_t size = present(given, what).size;
  if (size < first_size<Struct> || size > most) {
    refuse(std::string(what) + ".size is " + std::to_string(size) +
           "; set it to sizeof the struct, " + std::to_string(sizeof(Struct)));
  }
  return size;
}

/// A struct from any release's header. What an older one lacks is taken from `whole`.
template <class Struct>
Struct read(const Struct* given, const char* what, Struct whole = {}) {
  const std::size_t size = size_of(given, what);
  const std::size_t known = std::min(size, sizeof whole);
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    refuse(std::string(what) + " uses a field that nbtwin " + std::string(version()) + " lacks");
  }
  std::memcpy(&whole, given, known);
  return whole;
}

template <class Struct>
void write(Struct* to, const char* what, Struct whole) {
  whole.size = size_of(to, what);
  std::memset(static_cast<void*>(to), 0, whole.size);
  std::memcpy(to, &whole, std::min(whole.size, sizeof whole));
}

}  // namespace nbtwin::c
