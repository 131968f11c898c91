// The calling thread's current CUDA context: finding it, and changing it for the length of a call.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <optional>

#include "cuda/runtime/check.hpp"

namespace nbtwin::cuda {

/// The runtime cannot tell a thread without a context from one on device 0, but the driver can.
struct DriverLibrary {
  void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  decltype(&cuCtxGetCurrent) get_context = find<decltype(get_context)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context = find<decltype(set_context)>("cuCtxSetCurrent");
  decltype(&cuStreamGetCtx) stream_context = find<decltype(stream_context)>("cuStreamGetCtx");
  decltype(&cuPointerGetAttribute) pointer_attribute =
      find<decltype(pointer_attribute)>("cuPointerGetAttribute");

  template <class Function>
  Function find(const char* name) const {
    return handle != nullptr ? reinterpret_cast<Function>(dlsym(handle, name)) : nullptr;
  }
  [[nodiscard]] CUcontext current_context() const {
    CUcontext context = nullptr;
    return get_context != nullptr && get_context(&context) == CUDA_SUCCESS ? context : nullptr;
  }
};

inline const DriverLibrary& driver_library() {
  static const DriverLibrary library;
  return library;
}

/// A card, and one of its contexts. Streams, events and memory work only in the context that they
/// were made in, and a host such as OpenMM has contexts beside the card's primary one.
struct CardContext {
  int device;
  CUcontext context;

  /// The thread's current context, which must be on `device`.
  static CardContext current(int device) { return {device, driver_library().current_context()}; }

  /// Refuses a stream of another context. A default stream stands for this context's, unless
  /// `positions`, in device memory or null, show that it is that of the context `callers`.
  void require_own(cudaStream_t stream, CUcontext callers, const void* positions) const {
    const DriverLibrary& driver = driver_library();
    CUcontext owner = nullptr;
    if (stream != nullptr && stream != cudaStreamLegacy && stream != cudaStreamPerThread) {
      if (driver.stream_context(stream, &owner) != CUDA_SUCCESS || owner == context) return;
    } else {
      if (callers == nullptr || callers == context || positions == nullptr) return;
      driver.pointer_attribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT,
                               reinterpret_cast<CUdeviceptr>(positions));
      if (owner != callers) return;
    }
    throw Error(ErrorKind::input,
                "the stream belongs to another CUDA context than the engine; make the engine while "
                "that context is current");
  }
};

/// Makes a card this thread's current one for a while. A thread that had no context is left with
/// none, where going back by `cudaSetDevice(0)` would make one on a card that nobody chose.
class CardScope {
 public:
  /// In the thread's current context if that is on the card, or else in the card's primary one.
  explicit CardScope(int device) : previous_(driver_library().current_context()) {
    int current = 0;
    if (previous_ != nullptr) check(cudaGetDevice(&current), "to find the current device");
    if (previous_ == nullptr || current != device) {
      check(cudaSetDevice(device), "to make a context");
    }
    changed_ = current != device;
  }
  explicit CardScope(const CardContext& card)
      : previous_(driver_library().current_context()), changed_(previous_ != card.context) {
    if (!changed_) return;
    // The driver and the runtime give their errors the same numbers.
    check(static_cast<cudaError_t>(driver_library().set_context(card.context)),
          "to return to the engine's context");
  }
  ~CardScope() {
    if (changed_) driver_library().set_context(previous_);
  }
  CardScope(const CardScope&) = delete;
  CardScope& operator=(const CardScope&) = delete;

  /// The context that the thread had, or null.
  [[nodiscard]] CUcontext previous() const { return previous_; }

 private:
  CUcontext previous_;
  bool changed_ = false;
};

/// For a destructor, whose object has `scope` as its first member.
inline void enter_to_release(std::optional<CardScope>& scope, const CardContext& card) noexcept {
  try {
    scope.emplace(card);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a dead card has nothing to release
  }
}

}  // namespace nbtwin::cuda
