#include "transforms/parallel/marks.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

constexpr int kMostCopies = 256;
constexpr int kMostLanes = 64;

Transformed marked(Kernel kernel, const Selection& loop, const std::function<void(Loop&)>& mark) {
  require_counted(kernel, loop);
  for (const int id : loop) {
    Loop& piece = find_loop(kernel, id);
    mark(piece);
    if (piece.marks.jam || piece.marks.lanes > 1)
      piece.marks.stride = loop_stride(piece, depth_of(kernel, id));
  }
  return {std::move(kernel)};
}

bool is_unrolled_in_full(const Loop& loop, int depth) {
  if (loop.marks.unroll == 1) return false;
  const isl::map values = as_relation(iterations(loop.body, depth + 1), depth);
  return values.reverse().apply_range(values).deltas().dim_max_val(0).lt(loop.marks.unroll *
                                                                         loop_stride(loop, depth));
}

/// Subscripts and counters are left out: they mostly stay scalar.
std::int64_t widest_value(const Loop& loop) {
  std::int64_t widest = 1;
  for_each_statement(loop.body, [&](const Statement& statement) {
    visit_exprs(statement.body, [&](const Expr& expr) {
      if (is_arithmetic(expr->type) && expr->type != index_type() && !expr->operands.empty())
        widest = std::max(widest, expr->type->bytes);
    });
  });
  return widest;
}

}  // namespace

Transformed unroll(Kernel kernel, const Selection& loop, int factor, bool jam) {
  return marked(std::move(kernel), loop, [&](Loop& piece) {
    if (factor < 1 || factor > kMostCopies / piece.marks.unroll)
      throw Refusal(fmt::format("a loop can be unrolled from 1 to {} times", kMostCopies));
    piece.marks.unroll *= factor;
    piece.marks.jam = jam && piece.marks.unroll > 1;
  });
}

bool has_nothing_to_jam(const Kernel& kernel, const Selection& loop, int factor) {
  int inner = 0;
  int written_out = 0;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (std::none_of(path.begin(), path.end() - 1,
                     [&](const Loop* around) { return includes(loop, around->id); }))
      return;
    ++inner;
    written_out += is_unrolled_in_full(*path.back(), static_cast<int>(path.size()) - 1) ? 1 : 0;
  });
  if (inner == 0 || written_out < inner) return false;
  try {
    check_legality(unroll(kernel, loop, factor, true).kernel, "unroll", &kernel);
    return false;
  } catch (const Illegal&) {
    return true;
  }
}

Transformed vectorize(Kernel kernel, const Selection& loop, int lanes, int vector_bytes) {
  if (lanes != 0 && (lanes < 2 || lanes > kMostLanes || !std::has_single_bit(static_cast<unsigned>(lanes))))
    throw Refusal(fmt::format("the number of lanes must be a power of two from 2 to {}", kMostLanes));
  return marked(std::move(kernel), loop, [&](Loop& piece) {
    piece.marks.lanes =
        lanes != 0 ? lanes : std::max(2, static_cast<int>(vector_bytes / widest_value(piece)));
  });
}

Transformed parallel(Kernel kernel, const Selection& loop, const Sharing& sharing) {
  const std::vector<std::string> schedules{"static", "dynamic", "guided", "balanced"};
  if (!sharing.schedule.empty() && !std::ranges::contains(schedules, sharing.schedule)) {
    Refusal refusal(fmt::format("there is no schedule \"{}\"", sharing.schedule));
    refusal.help = suggest_names(sharing.schedule, schedules);
    throw Refusal(refusal);
  }
  if (sharing.chunk < 0 || sharing.collapse < 1) throw Refusal("chunk and collapse must be at least 1");
  if (sharing.schedule == "balanced" && (sharing.chunk > 0 || sharing.collapse > 1))
    throw Refusal("a balanced schedule takes neither chunk nor collapse");
  return marked(std::move(kernel), loop, [&](Loop& piece) {
    piece.marks.parallel = true;
    piece.marks.collapse = sharing.collapse;
    piece.marks.schedule =
        sharing.chunk == 0
            ? sharing.schedule
            : fmt::format("{}, {}", sharing.schedule.empty() ? "static" : sharing.schedule, sharing.chunk);
  });
}

Transformed serial(Kernel kernel, const Selection& loop) {
  return marked(std::move(kernel), loop, [](Loop& piece) {
    piece.marks.parallel = piece.was_parallel = false;
    piece.marks.collapse = 1;
    piece.marks.schedule.clear();
  });
}

Kernel with_source_parallelism(Kernel kernel) {
  bool is_parallel = false;
  std::vector<int> candidates;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    is_parallel = is_parallel || path.back()->marks.parallel;
    if (path.back()->was_parallel && std::ranges::count_if(path, &Loop::was_parallel) == 1)
      candidates.push_back(path.back()->id);
  });
  if (is_parallel) return kernel;
  for (const int id : candidates) {
    // A sum that the source already shares among threads has no order to keep.
    Kernel reordering = kernel;
    reordering.may_reassociate = true;
    if (!can_be_parallel(reordering, id)) {
      find_loop(kernel, id).meaning = "Parallel in the source, but Floe could not prove that safe.";
      continue;
    }
    if (!can_be_parallel(kernel, id)) kernel.may_reassociate = true;
    find_loop(kernel, id).marks.parallel = true;
  }
  return kernel;
}

}  // namespace floe
