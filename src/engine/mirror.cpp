#include "engine/mirror.hpp"

namespace nbtwin {
namespace {

struct Buffer {
  const char* name;
  std::size_t index;
  Memory memory;
  std::size_t bytes;
  bool is_read;  ///< An output too, if the caller has numbers of its own between the vectors.
};

/// Calls `use(buffer, the step's pointer to it)` for each buffer that the step has.
template <class Use>
void for_each_buffer(Step& step, const TotalsShape& shape, const Use& use) {
  Outputs& out = step.outputs;
  std::size_t index = 0;
  const auto visit = [&](const char* name, auto*& data, Memory memory, std::size_t bytes,
                         bool is_read) {
    if (data != nullptr && bytes > 0) use(Buffer{name, index, memory, bytes, is_read}, data);
    ++index;
  };
  const auto array = [&](const char* name, auto& view, bool is_read) {
    visit(name, view.data, view.memory, extent_in_bytes(view), is_read);
  };
  const auto totals = [&]<class T>(const char* name, T*& data, std::size_t count) {
    visit(name, data, out.totals_memory, count * sizeof(T), false);
  };
  array("positions", step.positions, true);
  array("forces", out.forces, out.add_forces || out.forces.stride != 3);
  array("potentials", out.potentials, false);
  array("fields", out.fields, out.fields.stride != 3);
  array("atoms' energies", out.atom_energies, false);
  totals("energies", out.energies, 1);
  totals("virial", out.virial, 1);
  totals("groups' energies", out.group_energies, shape.groups * shape.groups);
  totals("derivatives by lambda", out.dv_dlambda, 1);
  totals("other states' energies", out.other_energies, shape.other_states);
}

}  // namespace

Mirror::Mirror(const TotalsShape& shape, const std::shared_ptr<Processor>& gpu)
    : Mirror(
          Memory::host, shape,
          [](std::size_t bytes, Stream /*stream*/) {
            const auto words =
                std::make_shared<std::vector<double>>(divide_up(bytes, sizeof(double)));
            return std::shared_ptr<void>(words, words->data());
          },
          [gpu](void* to, const void* from, std::size_t bytes, Stream stream) {
            gpu->transfer(to, from, bytes, stream);
          }) {}

Step Mirror::fetch(const Step& step, bool fill) {
  Step here = step;
  for_each_buffer(here, shape_, [&]<class T>(const Buffer& buffer, T*& data) {
    if (buffer.memory == home_) return;
    Copy& copy = copies_.at(buffer.index);
    if (copy.bytes < buffer.bytes) copy = {allocate_(buffer.bytes, step.stream), buffer.bytes};
    if (fill && buffer.is_read) transfer_(copy.data.get(), data, buffer.bytes, step.stream);
    data = static_cast<T*>(copy.data.get());
  });
  Outputs& out = here.outputs;
  here.positions.memory = out.forces.memory = out.potentials.memory = out.fields.memory =
      out.atom_energies.memory = out.totals_memory = home_;
  return here;
}

void Mirror::deliver(Step step) {
  for_each_buffer(step, shape_, [&]<class T>(const Buffer& buffer, T* data) {
    if constexpr (!std::is_const_v<T>) {
      if (buffer.memory == home_) return;
      transfer_(data, copies_.at(buffer.index).data.get(), buffer.bytes, step.stream);
    }
  });
}

void Mirror::for_each_at_home(Step step,
                              const std::function<void(const char*, const void*)>& use) const {
  for_each_buffer(step, shape_, [&](const Buffer& buffer, const void* data) {
    if (buffer.memory == home_) use(buffer.name, data);
  });
}

}  // namespace nbtwin
