#include "verify/capture.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>

#include <atomic>
#include <bit>
#include <cstring>
#include <fstream>

#include "base/output_file.hpp"
#include "nbtwin/error.hpp"
#include "nbtwin/fields.hpp"
#include "plan/validation.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::verify {
namespace {

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(LjPair) == 16 && sizeof(Exclusion) == 8 && sizeof(Lambdas) == 16);
static_assert(sizeof(PerturbedAtom) == 16 && sizeof(PerturbedPair) == 32 &&
              sizeof(VirtualSite) == 48 && sizeof(BuckinghamPair) == 24);

constexpr std::string_view magic = "nbtwin capture\r\n";
constexpr std::uint32_t format_version = 3;
constexpr std::uint32_t first_version = 2;
constexpr std::uint8_t most_inputs = 3;

/// Format 2 has the settings by their place, in two runs.
template <class Archive>
void read_first_settings(Archive& a, Settings& settings) {
  auto& coulomb = settings.coulomb;
  auto& lj = settings.lj;
  auto& list = settings.list;
  a.choice(coulomb.method, CoulombMethod::pme);
  a.choice(coulomb.potential_shift, true);
  a.numbers(coulomb.cutoff, coulomb.epsilon_r, coulomb.epsilon_rf);
  a.numbers(coulomb.pme.tolerance, coulomb.pme.order, coulomb.pme.grid, coulomb.pme.spacing);
  a.choice(coulomb.pme.gromacs_background_virial, true);
  a.numbers(lj.cutoff, lj.switch_from);
  a.choice(lj.modifier, LjModifier::potential_switch);
  a.choice(lj.dispersion_correction, DispersionCorrection::all_energy_and_pressure);
  a.numbers(list.drift_tolerance, list.time_step, list.inner_buffer, list.outer_buffer);
  a.choice(settings.exact, true);
}

template <class Archive>
void read_further_settings(Archive& a, Settings& settings) {
  auto& coulomb = settings.coulomb;
  auto& lj = settings.lj;
  a.choice(coulomb.pme.slab, true);
  a.choice(lj.method, LjMethod::pme);
  a.numbers(coulomb.pme.epsilon_surface, lj.pme_tolerance);
  auto& free_energy = settings.free_energy;
  a.numbers(free_energy.lambdas, free_energy.soft_core_alpha, free_energy.soft_core_power,
            free_energy.soft_core_sigma, free_energy.soft_core_least_sigma);
  a.choice(free_energy.soft_core_coulomb, true);
  a.array(free_energy.other_states);
}

/// A capture leaves it to the replay where and how to compute.
bool is_captured(std::string_view setting) {
  constexpr std::array<std::string_view, 6> left_out{"backend", "threads",     "simd",
                                                     "tune",    "force_error", "device"};
  return !setting.starts_with("debug.") && std::ranges::count(left_out, setting) == 0;
}

/// The format, for both directions. Each setting is stored with its name, so a new one needs no new
/// version. For anything else a later version appends fields, and reads them only from files that
/// have them.
template <class Archive, class Whole>
void visit(Archive& a, Whole& capture, std::uint32_t version) {
  constexpr bool reads = !std::is_const_v<Whole>;
  a.array(capture.finding);
  if (version > first_version) {
    a.settings(capture.settings);
  } else if constexpr (reads) {
    read_first_settings(a, capture.settings);
  }

  auto& system = capture.system;
  a.numbers(system.type_count);
  a.array(system.charges);
  a.array(system.types);
  a.array(system.lj_table);
  a.array(system.exclusions);
  a.each(system.pairs,
         [&](auto& pair) { a.numbers(pair.i, pair.j, pair.charge_product, pair.lj); });

  a.length(capture.inputs);
  for (auto& input : capture.inputs) {
    a.choice(input.renewal, Renewal::search);
    a.numbers(input.box.vectors);
    a.array(input.positions);
  }

  a.choice(capture.atom_values, true);
  a.choice(capture.terms, Terms::mesh);
  if constexpr (reads) {
    if (version == first_version) read_further_settings(a, capture.settings);
  }
  for (auto& pair : system.pairs) {
    a.numbers(pair.charge_scale);
    a.choice(pair.counts_as_short_range, true);
  }
  a.numbers(system.charge_limit, system.group_count);
  a.array(system.groups);
  a.array(system.perturbed_atoms);
  a.array(system.perturbed_pairs);
  a.array(system.sites);
  if (version == first_version) return;

  a.array(system.buckingham_table);
  a.each(system.pair_tables, [&](auto& table) {
    a.numbers(table.types, table.accuracy);
    a.array(table.distances);
    a.array(table.energies);
    a.array(table.forces);
  });
}

class Writer {
 public:
  explicit Writer(std::ostream& out) : out_(out) {}

  template <class... T>
  void numbers(const T&... values) {
    (bytes(&values, sizeof values), ...);
  }
  template <class T>
  void choice(T value, T /*last*/) {
    numbers(static_cast<std::uint8_t>(value));
  }
  void length(const std::vector<StepInput>& inputs) {
    numbers(static_cast<std::uint8_t>(inputs.size()));
  }
  template <class Array>
  void array(const Array& values) {
    numbers(std::uint64_t{values.size()});
    bytes(values.data(), values.size() * sizeof(values[0]));
  }
  template <class Array, class Visit>
  void each(const Array& values, const Visit& visit_one) {
    numbers(std::uint64_t{values.size()});
    for (const auto& value : values) visit_one(value);
  }
  /// Names and values, up to an empty name.
  void settings(const Settings& all) {
    for_each_setting(all, [&]<class T>(std::string_view name, const T& value) {
      if (!is_captured(name)) return;
      array(name);
      if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
        choice(value, value);
      } else if constexpr (std::is_trivially_copyable_v<T>) {
        numbers(value);
      } else {
        array(value);
      }
    });
    array(std::string_view());
  }
  void bytes(const void* data, std::size_t count) {
    out_.write(static_cast<const char*>(data), static_cast<std::streamsize>(count));
    sum.add_bytes(data, count);
  }

  Checksum sum;

 private:
  std::ostream& out_;
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : path_(path), in_(path, std::ios::binary) {
    if (!in_) fail("cannot open the file: " + std::generic_category().message(errno));
  }

  template <class... T>
  void numbers(T&... values) {
    (bytes(&values, sizeof values), ...);
  }
  template <class T>
  void choice(T& value, T last) {
    std::uint8_t stored = 0;
    numbers(stored);
    if (stored > static_cast<std::uint8_t>(last)) fail("the capture is damaged");
    value = static_cast<T>(stored);
  }
  void length(std::vector<StepInput>& inputs) {
    std::uint8_t count = 0;
    choice(count, most_inputs);
    inputs.resize(count);
  }
  /// In pieces, so that a damaged length takes no more memory than the file has bytes.
  template <class Array>
  void array(Array& values) {
    std::uint64_t count = 0;
    numbers(count);
    while (values.size() < count) {
      const std::size_t done = values.size();
      values.resize(done + std::min<std::uint64_t>(count - done, 1U << 16U));
      bytes(&values[done], (values.size() - done) * sizeof(values[0]));
    }
  }
  template <class Array, class Visit>
  void each(Array& values, const Visit& visit_one) {
    std::uint64_t count = 0;
    numbers(count);
    while (values.size() < count) visit_one(values.emplace_back());
  }
  void settings(Settings& all) {
    for (;;) {
      std::string stored;
      array(stored);
      if (stored.empty()) return;
      bool is_known = false;
      for_each_setting(all, [&]<class T>(std::string_view name, T& value) {
        if (name != stored || !is_captured(name)) return;
        is_known = true;
        if constexpr (std::is_enum_v<T>) {
          choice(value, static_cast<T>(choice_names<T>.size() - 1));
        } else if constexpr (std::is_same_v<T, bool>) {
          choice(value, true);
        } else if constexpr (std::is_trivially_copyable_v<T>) {
          numbers(value);
        } else {
          array(value);
        }
      });
      if (!is_known) fail("the capture is damaged, or has a setting of a later nbtwin");
    }
  }
  void bytes(void* data, std::size_t count,
             const char* cause = "the capture is cut short or damaged") {
    if (!in_.read(static_cast<char*>(data), static_cast<std::streamsize>(count))) fail(cause);
    sum.add_bytes(data, count);
  }
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(ErrorKind::input, fmt::format("{}: {}", path_.string(), cause));
  }

  Checksum sum;

 private:
  std::filesystem::path path_;
  std::ifstream in_;
};

/// No other process or engine takes the same one at the same time.
std::string unused_name() {
  static std::atomic<int> count = 0;
  for (;;) {
    std::string name = fmt::format("nbtwin-{}-{}.capture", getpid(), ++count);
    std::error_code unknown;
    if (!std::filesystem::exists(name, unknown)) return name;
  }
}

}  // namespace

void History::add(StepInput input) {
  if (!inputs_.empty() && inputs_.back().renewal == Renewal::none) inputs_.pop_back();
  if (input.renewal == Renewal::prune) inputs_.resize(1);
  if (input.renewal == Renewal::search) inputs_.clear();
  inputs_.push_back(std::move(input));
}

std::string write_capture(const Capture& capture, const std::string& path) {
  std::string name = path.empty() ? unused_name() : path;
  OutputFile file(name);
  Writer writer(file.stream());
  writer.bytes(magic.data(), magic.size());
  writer.numbers(format_version);
  visit(writer, capture, format_version);
  writer.numbers(writer.sum.value());
  file.commit();
  return name;
}

Capture read_capture(const std::filesystem::path& path) {
  constexpr const char* is_other = "this is not an nbtwin capture";
  Reader reader(path);
  std::string start(magic.size(), '\0');
  reader.bytes(start.data(), start.size(), is_other);
  if (start != magic) {
    reader.fail(start.starts_with("nbtwin capture")
                    ? "the capture's line ends were changed; copy it as a binary file"
                    : is_other);
  }
  std::uint32_t version = 0;
  reader.numbers(version);
  if (version < first_version || version > format_version) {
    reader.fail(fmt::format("the capture has format {}, and this nbtwin reads formats {} to {}",
                            version, first_version, format_version));
  }
  Capture capture;
  visit(reader, capture, version);
  const std::uint64_t sum = reader.sum.value();
  std::uint64_t stored = 0;
  reader.numbers(stored);
  if (stored != sum || capture.inputs.empty() || capture.inputs[0].renewal != Renewal::search) {
    reader.fail("the capture is damaged");
  }
  // The program that wrote it may have run with such settings, which changed nothing.
  capture.settings = without_ineffective(capture.settings);
  return capture;
}

}  // namespace nbtwin::verify
