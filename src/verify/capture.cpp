#include "verify/capture.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <fstream>

#include "engine/validation.hpp"
#include "io/output_file.hpp"
#include "nbtwin/error.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::verify {
namespace {

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(LjPair) == 16 && sizeof(Exclusion) == 8 && sizeof(Lambdas) == 16);
static_assert(sizeof(PerturbedAtom) == 16 && sizeof(PerturbedPair) == 32 &&
              sizeof(VirtualSite) == 48);

constexpr std::string_view magic = "nbtwin capture\r\n";
constexpr std::uint32_t format_version = 2;
constexpr std::uint8_t most_moments = 3;

/// The format, for both directions. A later version appends fields, and reads them only from files
/// that have them.
template <class Archive, class Whole>
void visit(Archive& a, Whole& capture, std::uint32_t version) {
  a.array(capture.finding);

  auto& coulomb = capture.settings.coulomb;
  auto& lj = capture.settings.lj;
  auto& list = capture.settings.list;
  a.choice(coulomb.method, CoulombMethod::pme);
  a.choice(coulomb.potential_shift, true);
  a.numbers(coulomb.cutoff, coulomb.epsilon_r, coulomb.epsilon_rf);
  a.numbers(coulomb.pme.tolerance, coulomb.pme.order, coulomb.pme.grid, coulomb.pme.spacing);
  a.choice(coulomb.pme.gromacs_background_virial, true);
  a.numbers(lj.cutoff, lj.switch_from);
  a.choice(lj.modifier, LjModifier::potential_switch);
  a.choice(lj.dispersion_correction, DispersionCorrection::all_energy_and_pressure);
  a.numbers(list.drift_tolerance, list.time_step, list.inner_buffer, list.outer_buffer);
  a.choice(capture.settings.exact, true);

  auto& system = capture.system;
  a.numbers(system.type_count);
  a.array(system.charges);
  a.array(system.types);
  a.array(system.lj_table);
  a.array(system.exclusions);
  a.each(system.pairs,
         [&](auto& pair) { a.numbers(pair.i, pair.j, pair.charge_product, pair.lj); });

  a.length(capture.moments);
  for (auto& moment : capture.moments) {
    a.choice(moment.renewal, Renewal::search);
    a.numbers(moment.box.vectors);
    a.array(moment.positions);
  }
  if (version < 2) return;

  a.choice(capture.atom_values, true);
  a.choice(capture.terms, Terms::mesh);
  a.choice(coulomb.pme.slab, true);
  a.choice(lj.method, LjMethod::pme);
  a.numbers(coulomb.pme.epsilon_surface, lj.pme_tolerance);
  auto& free_energy = capture.settings.free_energy;
  a.numbers(free_energy.lambdas, free_energy.soft_core_alpha, free_energy.soft_core_power,
            free_energy.soft_core_sigma, free_energy.soft_core_least_sigma);
  a.choice(free_energy.soft_core_coulomb, true);
  a.array(free_energy.other_states);

  for (auto& pair : system.pairs) {
    a.numbers(pair.charge_scale);
    a.choice(pair.counts_as_short_range, true);
  }
  a.numbers(system.charge_limit, system.group_count);
  a.array(system.groups);
  a.array(system.perturbed_atoms);
  a.array(system.perturbed_pairs);
  a.array(system.sites);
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
  void length(const std::vector<Moment>& moments) {
    numbers(static_cast<std::uint8_t>(moments.size()));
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
  void length(std::vector<Moment>& moments) {
    std::uint8_t count = 0;
    choice(count, most_moments);
    moments.resize(count);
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

void History::add(Moment moment) {
  if (!moments_.empty() && moments_.back().renewal == Renewal::none) moments_.pop_back();
  if (moment.renewal == Renewal::prune) moments_.resize(1);
  if (moment.renewal == Renewal::search) moments_.clear();
  moments_.push_back(std::move(moment));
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
  if (version == 0 || version > format_version) {
    reader.fail(fmt::format("the capture has format {}, and this nbtwin reads formats up to {}",
                            version, format_version));
  }
  Capture capture;
  visit(reader, capture, version);
  const std::uint64_t sum = reader.sum.value();
  std::uint64_t stored = 0;
  reader.numbers(stored);
  if (stored != sum || capture.moments.empty() || capture.moments[0].renewal != Renewal::search) {
    reader.fail("the capture is damaged");
  }
  // The program that wrote it may have run with such settings, which changed nothing.
  capture.settings = without_ineffective(capture.settings);
  return capture;
}

}  // namespace nbtwin::verify
