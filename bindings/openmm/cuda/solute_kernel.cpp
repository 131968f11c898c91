#include "cuda/solute_kernel.hpp"

#include <openmm/cuda/CudaExpressionUtilities.h>

#include <ranges>

namespace nbtwin::openmm {
namespace {

constexpr int warp_size = 32;

/// As the kernel's.
struct alignas(16) Particle {
  std::int32_t kind, membership, rank, atom;
};

// A warp's 32 other particles are far apart in the array, so that a solute's neighbours, which are
// often consecutive, go to many warps.
constexpr const char* solute_source = R"(
struct alignas(16) Particle {
  int kind, membership, rank, atom;
};

__device__ Triple<real> from_lane(Triple<real> v, int lane) {
  return {__shfl_sync(~0u, v.x, lane), __shfl_sync(~0u, v.y, lane), __shfl_sync(~0u, v.z, lane)};
}

extern "C" __global__ void nbtwinSolute(
    int atoms, int solutes, const int* __restrict__ solute, const Particle* __restrict__ particles,
    int memberships, const int* __restrict__ weights, const int* __restrict__ partner_start,
    const int* __restrict__ partner, const real* __restrict__ values,
    const real* __restrict__ globals, real cutoff, int periodic, Triple<real> a, Triple<real> b,
    Triple<real> c, const real4* __restrict__ positions, mm_ulong* sums, int pitch,
    mixed* energies, mixed* derivatives TABLE_ARGUMENTS) {
  const Cell<real> cell{a, b, c};
  const auto between = [&](Triple<real> from, Triple<real> to) {
    return periodic ? reduced_image(cell, to.plus(-1, from)) : to.plus(-1, from);
  };
  const int lane = LOCAL_ID % 32;
  const int chunks = (atoms + 31) / 32;
  mixed totals[TOTAL_COUNT] = {};
  for (mm_long item = GLOBAL_ID / 32; item < mm_long{chunks} * ((solutes + 31) / 32);
       item += GLOBAL_SIZE / 32) {
    const int first = item / chunks * 32;
    const int rank = min(first + lane, solutes - 1);
    const Triple<real> own = triple(positions[solute[rank]]);
    const int visitor = item % chunks + lane * chunks;
    const Triple<real> visiting = triple(positions[min(visitor, atoms - 1)]);

    const Triple<real> centre = from_lane(own, min(solutes - first, 32) / 2);
    real radius2 = between(centre, own).norm2();
    for (int distance = 16; distance > 0; distance /= 2)
      radius2 = fmax(radius2, __shfl_xor_sync(~0u, radius2, distance));
    const real reach = 1.001f * (SQRT(radius2) + cutoff);
    const bool is_near = between(centre, visiting).norm2() < reach * reach ||
                         (periodic && 2 * reach > cell.width());
    unsigned near = __ballot_sync(~0u, visitor < atoms && is_near);
    if (near == 0) continue;

    const Particle one = particles[solute[rank]];
    const int first_partner = partner_start[rank];
    const int end_partner = partner_start[rank + 1];
    const int lowest = first_partner < end_partner ? partner[first_partner] : atoms;
    const int highest = first_partner < end_partner ? partner[end_partner - 1] : 0;
    Triple<real> on_one{};
    for (; near != 0; near &= near - 1) {
      const int source = __ffs(near) - 1;
      const Triple<real> d = between(own, from_lane(visiting, source));
      const bool is_inside = first + lane < solutes && d.norm2() < cutoff * cutoff;
      if (!__any_sync(~0u, is_inside)) continue;
      const Particle other = particles[item % chunks + source * chunks];
      int weight = is_inside && rank < other.rank
                       ? weights[one.membership * memberships + other.membership] : 0;
      if (other.atom >= lowest && other.atom <= highest) {
        for (int k = first_partner; k < end_partner; ++k) weight *= partner[k] != other.atom;
      }
      real scale = 0;
      if (weight != 0) {
        const real r = SQRT(d.norm2());
        const real* values1 = values + one.kind * VALUE_COUNT;
        const real* values2 = values + other.kind * VALUE_COUNT;
        EXPRESSIONS
        scale = r > 0 ? -weight * slope / r : 0;
      }
      on_one = on_one.plus(-scale, d);
      const Triple<real> on_other{warp_sum(scale * d.x), warp_sum(scale * d.y),
                                  warp_sum(scale * d.z)};
      if (lane == 0 && on_other.norm2() != 0) add_force(sums, other.atom, pitch, on_other);
    }
    if (on_one.norm2() != 0) add_force(sums, one.atom, pitch, on_one);
  }
  add_to_warp_slot(energies, 1, totals[0]);
  ADD_DERIVATIVES
})";

}  // namespace

CudaSoluteKernel::CudaSoluteKernel(OpenMM::CudaContext& card, const CustomForce& force)
    : card_(card), force_(force) {
  for (const std::string& global : force.derivatives()) card.addEnergyParameterDerivative(global);
}

/// Uploads its tabulated functions, and returns what fills the gaps in the kernel's source.
std::map<std::string, std::string> CudaSoluteKernel::take_formula() {
  using std::to_string;
  const Formula& formula = force_.formula();
  OpenMM::ExpressionUtilities& compiler = card_.getExpressionUtilities();
  std::map<std::string, std::string> gaps{
      {"VALUE_COUNT", to_string(formula.value_names().size())},
      {"TOTAL_COUNT", to_string(1 + force_.derivatives().size())},
      {"TABLE_ARGUMENTS", ""},
      {"ADD_DERIVATIVES", ""}};
  std::vector<const OpenMM::TabulatedFunction*> functions;
  std::vector<std::pair<std::string, std::string>> arrays;
  tables_.clear();
  for (const auto& [name, table] : formula.functions()) {
    int width = 0;
    upload(card_, tables_.emplace_back(), compiler.computeFunctionCoefficients(*table, width));
    functions.push_back(table.get());
    arrays.emplace_back(name, "table" + to_string(tables_.size()));
    gaps["TABLE_ARGUMENTS"] +=
        ", const float" + (width > 1 ? to_string(width) : "") + "* " + arrays.back().second;
  }

  std::map<std::string, std::string> variables{{"r", "r"}};
  for (std::size_t k = 0; const std::string& name : formula.value_names()) {
    variables[name + "1"] = "values1[" + to_string(k) + "]";
    variables[name + "2"] = "values2[" + to_string(k++) + "]";
  }
  for (std::size_t k = 0; const auto& global : formula.globals())
    variables[global.first] = "globals[" + to_string(k++) + "]";

  const Lepton::ParsedExpression energy = force_.expression(0);
  std::map<std::string, Lepton::ParsedExpression> statements{
      {"totals[0] += weight * ", energy},
      {"const real slope = ", energy.differentiate("r").optimize()}};
  const std::vector<std::string>& all = card_.getEnergyParamDerivNames();
  for (std::size_t k = 1; const std::string& global : force_.derivatives()) {
    const std::string total = "totals[" + to_string(k) + "]";
    statements[total + " += weight * "] = force_.expression(k++);
    gaps["ADD_DERIVATIVES"] += "add_to_warp_slot(derivatives + " +
                               to_string(std::ranges::find(all, global) - all.begin()) + ", " +
                               to_string(all.size()) + ", " + total + ");\n";
  }
  gaps["EXPRESSIONS"] =
      compiler.createExpressions(statements, variables, functions, arrays, "term");
  return gaps;
}

void CudaSoluteKernel::upload_particles() {
  const Solute& solute = force_.solute();
  const Kinds& kinds = force_.kinds();
  std::vector<Particle> particles;
  particles.reserve(kinds.of_atom.size());
  for (std::int32_t atom = 0; const std::int32_t kind : kinds.of_atom) {
    particles.push_back({kind, kinds.all[kind].membership, solute.rank[atom], atom});
    ++atom;
  }
  upload(card_, particles_, particles);
  upload(card_, solute_, solute.atoms);
  upload(card_, weights_, kinds.groups.weights);
  upload(card_, partner_start_, solute.partner_start);
  upload(card_, partner_, solute.partner);
}

void CudaSoluteKernel::follow_force() {
  const CustomForce::Versions& now = force_.versions();
  if (versions_.formula != now.formula) {
    const std::string source = card_.replaceStrings(solute_source, take_formula());
    if (source != source_) kernel_ = DeviceKernel(card_, source, "nbtwinSolute");
    source_ = source;
  }
  if (versions_.particles != now.particles) upload_particles();
  if (versions_.values != now.values) {
    std::vector<float> values;
    std::ranges::copy(std::views::join(force_.values()), std::back_inserter(values));
    upload(card_, values_, values);
  }
  if (versions_.globals != now.globals) {
    const auto globals = std::views::values(force_.globals());
    upload(card_, globals_, std::vector<float>(globals.begin(), globals.end()));
  }
  versions_ = now;
}

void CudaSoluteKernel::run(const Request& request, const Cell<float>& cell) {
  const std::size_t solutes = force_.solute().atoms.size();
  if (solutes == 0 || (force_.part().direct_groups & request.groups) == 0) return;
  follow_force();
  const std::size_t tiles = (solutes + warp_size - 1) / warp_size;
  OpenMM::CudaArray& derivatives =
      force_.derivatives().empty() ? card_.getEnergyBuffer() : card_.getEnergyParamDerivBuffer();
  kernel_.launch_with(
      tables_, tiles * card_.getPaddedNumAtoms(), card_.getNumAtoms(), static_cast<int>(solutes),
      solute_, particles_, force_.kinds().groups.membership_count, weights_, partner_start_,
      partner_, values_, globals_, static_cast<float>(force_.cutoff()), int{force_.part().periodic},
      cell.a, cell.b, cell.c, card_.getPosq(), card_.getForce(), card_.getPaddedNumAtoms(),
      card_.getEnergyBuffer(), derivatives);
}

}  // namespace nbtwin::openmm
