#include "cpu/runtime/arena.hpp"

#include <sys/mman.h>

namespace nbtwin::cpu {

Block Block::dense(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (bytes < 2 * huge_page) return Block(bytes);
  std::size_t space = bytes + huge_page;
  void* memory = mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  Block block;
  block.raw_ = {memory, Free{space}};
  block.data_ = std::align(huge_page, bytes, memory, space);
  madvise(block.data_, bytes, MADV_HUGEPAGE);  // Without them it works all the same.
  return block;
}

void Block::Free::operator()(void* memory) const {
  if (mapped_bytes == 0) {
    std::free(memory);
  } else {
    munmap(memory, mapped_bytes);
  }
}

}  // namespace nbtwin::cpu
