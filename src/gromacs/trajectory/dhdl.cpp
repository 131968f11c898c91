#include "gromacs/trajectory/dhdl.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "base/refusal.hpp"
#include "nbtwin/engine.hpp"

namespace nbtwin::trajectory {
namespace {

// In xmgrace's markup, which the readers look for.
constexpr std::string_view lambda = R"(\xl\f{})";
constexpr std::string_view delta = R"(\xD\f{})";

/// Readers tell states apart by these digits.
std::string number(double value) {
  return std::round(value * 1e4) / 1e4 == value ? fmt::format("{:.4f}", value)
                                                : fmt::format("{:.8f}", value);
}

template <class Item, class Text>
std::string tuple(const std::vector<Item>& items, const Text& text) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), text);
  return items.size() == 1 ? texts[0] : fmt::format("({})", fmt::join(texts, ", "));
}

}  // namespace

DhdlTable::DhdlTable(const gromacs::Input& input)
    : vectors_(input.lambda_vectors), other_count_(input.settings.free_energy.other_states.size()) {
  if (input.system.perturbed_atoms.empty() && input.system.perturbed_pairs.empty()) {
    refuse("a dhdl file needs free-energy = yes, and atoms or pairs that it perturbs");
  }
  if (input.lambda_schedule.per_step != 0)
    refuse("a dhdl file is of one state, but delta-lambda moves lambda");

  own_ = vectors_.state >= 0 ? vectors_.values[vectors_.state]
                             : std::vector(vectors_.components.size(), input.lambda_schedule.start);
  if (!input.dynamics.ref_t.empty()) temperature_ = input.dynamics.ref_t[0];
  if (!input.other_sections.empty()) {
    note_ =
        "the dhdl file has the nonbonded terms alone; it lacks any change of bonded terms, "
        "restraints and masses with lambda";
  }
}

void DhdlTable::write_header(std::ostream& out) const {
  const std::vector<std::string>& components = vectors_.components;
  const auto label = [](const std::string& component) { return component + "-lambda"; };
  const std::string title = fmt::format("dH/d{} and {}H", lambda, delta);
  const std::string state = vectors_.state < 0 ? number(own_[0]) : tuple(own_, number);
  out << fmt::format(R"xvg(# nbtwin {}: the nonbonded terms alone
@    title "{}"
@    xaxis  label "Time (ps)"
@    yaxis  label "{} (kJ/mol [{}]\S-1\N)"
@TYPE xy
@ subtitle "{}{} {}= {}"
@ legend on
)xvg",
                     version(), title, title, lambda,
                     temperature_ > 0 ? fmt::format("T = {} (K) ", temperature_) : "", lambda,
                     vectors_.state < 0
                         ? ""
                         : fmt::format("state {}: {} ", vectors_.state, tuple(components, label)),
                     state);
  std::size_t column = 0;
  for (std::size_t k = 0; k < components.size(); ++k) {
    out << fmt::format("@ s{} legend \"dH/d{} {} = {}\"\n", column++, lambda, label(components[k]),
                       number(own_[k]));
  }
  for (std::size_t k = 0; k < other_count_; ++k) {
    out << fmt::format("@ s{} legend \"{}H {} to {}\"\n", column++, delta, lambda,
                       tuple(vectors_.values[vectors_.first_other + k], number));
  }
}

void DhdlTable::write_row(std::ostream& out, double time, const Lambdas& dv_dlambda,
                          std::span<const double> others) const {
  const std::vector<std::string>& components = vectors_.components;
  out << fmt::format("{}", time);
  for (const std::string& component : components) {
    // `fep` stands for each term that has no vector of its own.
    const auto share = [&](const char* term, double slope) {
      return component == (std::ranges::count(components, term) > 0 ? term : "fep") ? slope : 0;
    };
    out << fmt::format(" {}", share("coul", dv_dlambda.coulomb) + share("vdw", dv_dlambda.lj));
  }
  for (const double energy : others) out << fmt::format(" {}", energy);
  out << '\n';
}

}  // namespace nbtwin::trajectory
