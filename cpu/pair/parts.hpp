// How the pairs' work is shared between threads, and their sums are put together again.
#pragma once

#include "cpu/runtime/context.hpp"

namespace nbtwin::cpu {

/// After a search: deals the clusters and the special pairs to the parts, by equal work, and notes
/// which blocks of slots each part will add forces to.
void divide_work(Context& c);

/// Before a part first adds to its sums in a step. A thread clears its own, which brings them back
/// into its cache in one stream.
void open_sums(const Context& c, Part& part, const Request& request);

/// Adds the parts' sums on one block of slots to the workspace. The cost follows the blocks that
/// they touched, not threads times atoms.
void collect_sums(const Context& c, const Request& request, int block);

/// Moves the parts' tallies and faults to the workspace.
void collect_notes(Context& c);

}  // namespace nbtwin::cpu
