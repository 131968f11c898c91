#include "step/staging.hpp"

#include <cstring>

namespace nbtwin {

struct Staging::Buffer {
  const char* name;
  std::size_t index;
  Memory memory;
  std::size_t bytes;
  bool is_read;   ///< An output too, if the caller has numbers of its own between the vectors.
  bool is_total;  ///< Few numbers, which a GPU writes straight to mapped host memory.
};

namespace {

/// Calls `use(buffer, the step's pointer to it)` for each buffer that the step has.
template <class Use>
void for_each_buffer(Step& step, const TotalsShape& shape, const Use& use) {
  Outputs& out = step.outputs;
  std::size_t index = 0;
  const auto visit = [&](const Staging::Buffer& buffer, auto*& data) {
    if (data != nullptr && buffer.bytes > 0) use(buffer, data);
    ++index;
  };
  const auto array = [&](const char* name, auto& view, bool is_read) {
    visit({name, index, view.memory, extent_in_bytes(view), is_read, false}, view.data);
  };
  const auto totals = [&]<class T>(const char* name, T*& data, std::size_t count) {
    visit({name, index, out.totals_memory, count * sizeof(T), false, true}, data);
  };
  array("positions", step.positions, true);
  array("forces", out.forces, out.add_forces || out.forces.stride != 3);
  array("potentials", out.potentials, false);
  array("fields", out.fields, out.fields.stride != 3);
  array("atoms' energies", out.atom_energies, false);
  array("atoms' virials", out.atom_virials, false);
  const std::size_t before_last = (shape.systems - 1) * out.energy_stride * sizeof(double);
  const bool has_gaps = before_last > (shape.systems - 1) * sizeof(Energies);
  visit({"energies", index, out.totals_memory, before_last + sizeof(Energies), has_gaps, true},
        out.energies);
  totals("virial", out.virial, shape.systems);
  totals("groups' energies", out.group_energies, shape.group_pairs);
  totals("derivatives by lambda", out.dv_dlambda, shape.systems);
  totals("other states' energies", out.other_energies, shape.systems * shape.other_states);
}

std::shared_ptr<void> host_memory(std::size_t bytes) {
  const auto words = std::make_shared<std::vector<double>>(divide_up(bytes, sizeof(double)));
  return {words, words->data()};
}

/// Points `view` at a copy in host memory, if it is on the device, and returns that copy.
template <class View>
std::shared_ptr<void> bring_to_host(View& view, DeviceMemory* device, Stream stream) {
  if (view.memory == Memory::host || view.count == 0) return nullptr;
  std::shared_ptr<void> copy = host_memory(extent_in_bytes(view));
  device->copy(copy.get(), view.data, extent_in_bytes(view), stream);
  device->synchronize(stream);
  view.data = copy.get();
  return copy;
}

}  // namespace

TotalsShape totals_shape(const Topology& topology) {
  const auto groups = static_cast<std::size_t>(topology.group_count);
  return {.group_pairs = groups * groups, .other_states = topology.other_states.size()};
}

void* Staging::stand_in_for(const Buffer& buffer, const void* data, Stream stream) {
  Copy& copy = copies_.at(buffer.index);
  if (buffer.memory == home_) {
    // A host pointer in a kernel would cost the caller the whole CUDA context.
    if (home_ == Memory::device && data != copy.reached) device_->require_reach(data, buffer.name);
    copy.reached = data;
    return nullptr;
  }
  if (copy.bytes < buffer.bytes) {
    copy = {home_ == Memory::host ? host_memory(buffer.bytes)
                                  : device_->allocate(buffer.bytes, buffer.is_total),
            buffer.bytes};
  }
  if (buffer.is_read) device_->copy(copy.data.get(), data, buffer.bytes, stream);
  return copy.data.get();
}

Step Staging::fetch(const Step& step, bool fill) {
  Step here = step;
  bool has_copies = false;
  for_each_buffer(here, shape_, [&]<class T>(Buffer buffer, T*& data) {
    buffer.is_read = buffer.is_read && fill;
    void* copy = stand_in_for(buffer, data, step.stream);
    if (copy != nullptr) data = static_cast<T*>(copy);
    has_copies = has_copies || copy != nullptr;
  });
  if (has_copies && home_ == Memory::host) device_->synchronize(step.stream);
  Outputs& out = here.outputs;
  here.positions.memory = out.forces.memory = out.potentials.memory = out.fields.memory =
      out.atom_energies.memory = out.atom_virials.memory = out.totals_memory = home_;
  return here;
}

void Staging::deliver(Step step) {
  if (!step.uses(home_ == Memory::host ? Memory::device : Memory::host)) return;
  const auto hand_over = [&](bool mapped_ones) {
    for_each_buffer(step, shape_, [&]<class T>(const Buffer& buffer, T* data) {
      if constexpr (!std::is_const_v<T>) {
        const bool is_mapped = buffer.is_total && home_ == Memory::device;
        if (buffer.memory == home_ || is_mapped != mapped_ones) return;
        const void* copy = copies_.at(buffer.index).data.get();
        if (is_mapped) {
          std::memcpy(static_cast<void*>(data), copy, buffer.bytes);
        } else {
          device_->copy(data, copy, buffer.bytes, step.stream);
        }
      }
    });
  };
  hand_over(false);
  device_->synchronize(step.stream);
  hand_over(true);
}

Charges Staging::fetch(Charges charges, Stream stream) {
  const Buffer buffer{"charges", copies_.size() - 1, charges.memory, extent_in_bytes(charges), true,
                      false};
  if (void* copy = buffer.bytes > 0 ? stand_in_for(buffer, charges.data, stream) : nullptr) {
    device_->synchronize(stream);
    charges.data = copy;
  }
  return charges;
}

std::size_t Staging::device_bytes() const {
  std::size_t bytes = 0;
  for (const Copy& copy : copies_) bytes += home_ == Memory::device ? copy.bytes : 0;
  return bytes;
}

std::vector<double> to_host(const Charges& given, DeviceMemory* device, Stream stream) {
  Charges from = given;
  const std::shared_ptr<void> copy = bring_to_host(from, device, stream);
  std::vector<double> values(given.count);
  for (std::size_t atom = 0; atom < given.count; ++atom) values[atom] = read_value(from, atom);
  return values;
}

std::vector<Box> to_host(const Boxes& given, DeviceMemory* device, Stream stream) {
  Boxes from = given;
  const std::shared_ptr<void> copy = bring_to_host(from, device, stream);
  std::vector<Box> boxes(given.count);
  for (std::size_t k = 0; k < given.count; ++k) boxes[k] = box_at(from, k);
  return boxes;
}

std::vector<Vec3> to_host(const Positions& given, DeviceMemory* device, Stream stream) {
  Positions from = given;
  const std::shared_ptr<void> copy = bring_to_host(from, device, stream);
  std::vector<Vec3> vectors(given.count);
  for (std::size_t atom = 0; atom < given.count; ++atom) {
    const auto [x, y, z] = read_position(from, static_cast<std::int32_t>(atom));
    vectors[atom] = {x, y, z};
  }
  return vectors;
}

}  // namespace nbtwin
