// Tells LAMMPS of the styles.
#include <library.h>

#include <utility>

#include "kspace_style.hpp"
#include "pair_style.hpp"

namespace nbtwin::lammps {
namespace {

constexpr std::array pair_names{"lj/cut/nbtwin",
                                "lj/cut/coul/cut/nbtwin",
                                "lj/cut/coul/long/nbtwin",
                                "lj/cut/tip4p/long/nbtwin",
                                "lj/charmm/coul/long/nbtwin",
                                "lj/charmmfsw/coul/long/nbtwin",
                                "buck/nbtwin",
                                "buck/coul/cut/nbtwin",
                                "buck/coul/long/nbtwin",
                                "lj/class2/nbtwin",
                                "lj/class2/coul/cut/nbtwin",
                                "lj/class2/coul/long/nbtwin"};
constexpr std::array kspace_names{"pppm/nbtwin", "pppm/tip4p/nbtwin", "ewald/nbtwin"};

/// The classes' layout is that of this version alone.
constexpr int lammps_date = 20250722;

/// The record that LAMMPS's manual gives under "Writing plugins".
struct Registration {
  const char *version, *style, *name, *info, *author;
  void* (*create)(void* lammps);
  void* handle;
};
using Register = void (*)(Registration* registration, void* lammps);

std::string without_suffix(std::string_view name) {
  return std::string(name.substr(0, name.rfind('/')));
}

template <std::size_t Index>
void* create_pair_style(void* instance) {
  auto* lmp = static_cast<Lammps*>(instance);
  const std::string name = without_suffix(pair_names[Index]);
  int used_suffix = 0;
  std::unique_ptr<LAMMPS_NS::Pair> own(lmp->force->new_pair(name, 0, used_suffix));
  // LAMMPS has a style already only while a hybrid one makes its parts.
  if (lmp->force->pair != nullptr) {
    say(*lmp, "as a part of a hybrid style, " + name + " stays LAMMPS's own");
    return own.release();
  }
  return static_cast<LAMMPS_NS::Pair*>(new PairStyle(lmp, std::move(own)));
}

template <std::size_t Index>
void* create_kspace_style(void* instance) {
  auto* lmp = static_cast<Lammps*>(instance);
  int used_suffix = 0;
  std::unique_ptr<LAMMPS_NS::KSpace> own(
      lmp->force->new_kspace(without_suffix(kspace_names[Index]), 0, used_suffix));
  return static_cast<LAMMPS_NS::KSpace*>(new KspaceStyle(lmp, std::move(own)));
}

template <std::size_t... Pairs, std::size_t... Kspaces>
void register_styles(void* lammps, void* handle, Register add,
                     std::index_sequence<Pairs...> /*pairs*/,
                     std::index_sequence<Kspaces...> /*kspaces*/) {
  const auto one = [&](const char* style, const char* name, void* (*create)(void*)) {
    Registration registration{nullptr, style, name, name, "the nbtwin project", create, handle};
    add(&registration, lammps);
  };
  (one("pair", pair_names[Pairs], create_pair_style<Pairs>), ...);
  (one("kspace", kspace_names[Kspaces], create_kspace_style<Kspaces>), ...);
}

}  // namespace
}  // namespace nbtwin::lammps

extern "C" NBTWIN_API void lammpsplugin_init(void* lammps, void* handle, void* add) {
  using namespace nbtwin::lammps;
  if (lammps_version(lammps) != lammps_date) {
    std::fprintf(stderr, "nbtwin: the plug-in is for LAMMPS %d, not %d, and adds no styles\n",
                 lammps_date, lammps_version(lammps));
    return;
  }
  register_styles(lammps, handle, reinterpret_cast<Register>(add),
                  std::make_index_sequence<pair_names.size()>(),
                  std::make_index_sequence<kspace_names.size()>());
}
