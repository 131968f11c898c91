#include "tool/md/averages.hpp"

#include <cmath>
#include <numeric>

namespace nbtwin::dynamics {
namespace {

double average(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Mean mean(std::span<const double> values) {
  constexpr std::size_t blocks = 5;
  const double all = average(values);
  if (values.size() < blocks) return {all, std::nullopt};
  double scatter = 0;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t begin = values.size() * block / blocks;
    const std::size_t end = values.size() * (block + 1) / blocks;
    const double deviation = average(values.subspan(begin, end - begin)) - all;
    scatter += deviation * deviation;
  }
  return {all, std::sqrt(scatter / (blocks * (blocks - 1)))};
}

std::optional<double> slope(std::span<const double> x, std::span<const double> y) {
  const double mean_x = average(x), mean_y = average(y);
  double xx = 0, xy = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    xx += (x[i] - mean_x) * (x[i] - mean_x);
    xy += (x[i] - mean_x) * (y[i] - mean_y);
  }
  if (xx > 0) return xy / xx;
  return std::nullopt;
}

}  // namespace nbtwin::dynamics
