#include "cuda/runtime/memory.hpp"

#include "cuda/runtime/arena.hpp"

namespace nbtwin::cuda {
namespace {

class CardMemory final : public DeviceMemory {
 public:
  explicit CardMemory(const CardContext& card) : card_(card) {}

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes, bool mapped) override {
    const CardScope scope(card_);
    void* memory = mapped ? allocate_mapped(bytes) : Block(bytes).release();
    return {memory, [card = card_, mapped](void* freed) {
              try {
                const CardScope closing(card);
                mapped ? cudaFreeHost(freed) : cudaFree(freed);
                // NOLINTNEXTLINE(bugprone-empty-catch): a dead card has nothing to release
              } catch (const Error&) {
              }
            }};
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream given) override {
    const CardScope scope(card_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, uncaptured(given)),
          "to copy a buffer");
  }

  void synchronize(Stream given) override {
    const CardScope scope(card_);
    check(cudaStreamSynchronize(uncaptured(given)), "in a step");
  }

  void require_reach(const void* buffer, const char* what) override {
    const CardScope scope(card_);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, buffer), "to look up a pointer");
    if (attributes.devicePointer != nullptr && attributes.type != cudaMemoryTypeUnregistered)
      return;
    throw Error(ErrorKind::input,
                std::string("the buffer of the ") + what +
                    " is marked as device memory, but the engine's GPU cannot reach it");
  }

 private:
  static cudaStream_t uncaptured(Stream given) {
    auto* stream = static_cast<cudaStream_t>(given.handle);
    if (!is_capturing(stream)) return stream;
    throw Error(ErrorKind::input,
                "a call that copies through the host, as the CPU twin's do, cannot be captured in "
                "a CUDA graph");
  }

  CardContext card_;
};

}  // namespace

std::shared_ptr<DeviceMemory> make_device_memory(const CardContext& card) {
  return std::make_shared<CardMemory>(card);
}

}  // namespace nbtwin::cuda
