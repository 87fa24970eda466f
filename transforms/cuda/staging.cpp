#include "transforms/cuda/staging.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/print.h"
#include "polyhedral/dependences.h"
#include "polyhedral/grid.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"
#include "polyhedral/witness.h"
#include "transforms/affine/editing.h"
#include "transforms/affine/reorder.h"
#include "transforms/affine/tile.h"
#include "transforms/storage/references.h"

namespace floe {
namespace {

/// The widest load of a thread.
constexpr std::int64_t kWidestMove = 16;
/// The least that the device's memory delivers.
constexpr std::int64_t kSector = 32;

std::string copy_name(const Kernel& kernel, int loop, const std::string& what, const char* suffix) {
  std::string name = identifier_from(find_references(*path_to(kernel, loop).back(), what).array->name);
  if (name.ends_with("_shared")) name.resize(name.rfind('_'));
  return name + suffix;
}

void require_inside_blocks(const Kernel& kernel, int loop, const char* command) {
  const LoopPath path = path_to(kernel, loop);
  if (launch_depth(path) == std::ssize(path)) {
    Refusal refusal(
        fmt::format("{} needs a loop inside a launch, and {} is not", command, path.back()->name));
    refusal.help = "call cudaize first";
    throw Refusal(refusal);
  }
  if (has_loop(path.back()->body, is_over_blocks))
    throw Refusal(fmt::format("{} needs a loop inside the block loops, and {} has one in it", command,
                              path.back()->name));
}

/// The loop in whose body the copy for a block goes.
int outside_threads(const Kernel& kernel, int loop) {
  LoopPath path = path_to(kernel, loop);
  while (!path.empty() && is_over_threads(*path.back())) path.pop_back();
  if (std::ranges::none_of(path, [](const Loop* around) { return is_over_blocks(*around); }))
    throw Refusal("copy_to_shared needs a loop over blocks around the copy");
  return path.back()->id;
}

/// Moves the thread loops around the loop inside it, which their being parallel always allows.
void sink_threads(Kernel& kernel, int loop) {
  Ranks ranks;
  for (const Loop* around : path_to(kernel, loop))
    if (!ranks.empty() || is_over_threads(*around)) ranks[around->id] = is_over_threads(*around) ? 1 : 0;
  if (!ranks.empty()) sort_loops(kernel, std::move(ranks));
}

Statement& innermost_statement(Node& nest) {
  return nest.loop() ? innermost_statement(nest.loop()->body.front()) : *nest.statement();
}

bool is_made_by(const Transformed& copied, Node& nest) {
  return std::ranges::contains(copied.statements, innermost_statement(nest).id);
}

/// For { iteration -> cell }: where each subscript from `first` on lies.
std::vector<FixedWindow> tile_windows(const isl::map& cells, int first, const std::string& name) {
  std::vector<FixedWindow> windows;
  for (int k = first; k < range_rank(cells); ++k) {
    const auto window =
        fixed_window(cells.apply_range(tuple_map(range_rank(cells), {coordinate(range_rank(cells), k)})));
    if (!window) {
      Refusal refusal(name + " would have no constant size");
      refusal.help =
          "tile the loops that its subscripts follow, and name a loop inside the control loops; if they wrap "
          "around, split_boundary() sets the interior apart";
      throw Refusal(refusal);
    }
    windows.push_back(*window);
  }
  return windows;
}

/// Turns what `datacopy` has made in one loop into a block's copy in shared memory.
class SharedCopy {
 public:
  SharedCopy(Transformed& copied, int loop, const SharedOptions& options)
      : kernel_(copied.kernel),
        loop_(find_loop(kernel_, loop)),
        depth_(depth_of(kernel_, loop) + 1),
        stride_(loop_stride(loop_, depth_ - 1)),
        buffer_(kernel_.arrays.back()),
        options_(options) {
    const LoopPath path = path_to(kernel_, loop);
    threads_ = threads_in(block_shape(*path[launch_depth(path)]));
    for (Node& node : loop_.body)
      if (is_made_by(copied, node)) nests_.push_back(&node);
  }

  /// Returns the loops over threads.
  std::vector<Selection> finish() {
    const Statement& first = innermost_statement(*nests_.front());
    const Array original = first.accesses[0].array;
    count_from_tile_corner(static_cast<int>(first.transform.size()) - depth_);
    std::vector<Selection> loops;
    for (Node* nest : nests_) loops.push_back({deal_to_threads(*nest)});
    derive_dependences(kernel_, {original, buffer_, kernel_.arrays.back()});
    if (options_.is_double_buffered) run_ahead();
    return loops;
  }

 private:
  /// A cell (o, s) moves to (o, s - corner(o)), with the loop's iterations numbered in o. Consecutive tiles
  /// then differ in one subscript by 1, so two of them can take turns.
  void count_from_tile_corner(int rank) {
    const int outer = buffer_->rank() - rank;
    const int inputs = depth_ + buffer_->rank();
    std::vector<isl::pw_aff> moved = coordinates(inputs, depth_, outer);
    if (options_.is_double_buffered && outer > 0 && outer == std::ssize(essential_loops()) &&
        essential_loops().back() == depth_ - 1)
      moved.back() = moved.back().scale_down(stride_).floor();
    for (const FixedWindow& window : tile_windows(cells_of(buffer_), outer, buffer_->name))
      moved.push_back(coordinate(inputs, depth_ + static_cast<int>(moved.size()))
                          .sub(extended(window.origin, buffer_->rank())));
    ArrayNode shared = *buffer_;
    shared.device = {true, options_.is_double_buffered, !options_.chooses_padding};
    kernel_.arrays.back() = std::make_shared<const ArrayNode>(std::move(shared));
    for_each_statement(loop_.body, [&](Statement& statement) {
      const isl::map iteration = tuple_map(
          rank_of(statement.domain), {statement.transform.begin(), statement.transform.begin() + depth_});
      for (Access& access : statement.accesses) {
        if (access.array != buffer_) continue;
        access.array = kernel_.arrays.back();
        access.cells = side_by_side(iteration, access.cells).apply_range(tuple_map(inputs, moved));
      }
    });
  }

  [[nodiscard]] std::vector<int> essential_loops() const {
    return essential_outputs(as_relation(iterations(loop_.body, depth_), 0));
  }

  [[nodiscard]] isl::map cells_of(const Array& array) const {
    return footprint(loop_.body, depth_, array).intersect_params(kernel_.context);
  }

  /// As many elements as one load brings, if each row of the tile is made of whole such groups.
  [[nodiscard]] std::int64_t lanes_for(const Statement& statement, const FixedWindow& row) const {
    const std::int64_t lanes = std::max<std::int64_t>(1, kWidestMove / buffer_->element->type->bytes);
    const isl::pw_aff start =
        at_loop_values(row.origin, statement, depth_).intersect_domain(statement.domain);
    const bool is_scattered = (options_.is_double_buffered && !options_.copy.layout.empty()) ||
                              statement.accesses[0].array->element->kind != ExprKind::Index;
    return lanes > 1 && !is_scattered && row.extent % lanes == 0 && as_constant(start.mod(lanes)) == 0 ? lanes
                                                                                                       : 1;
  }

  /// Neighbouring threads take neighbouring elements of the original, whatever the copy's layout. The block
  /// is seen as rows as long as the tile's, so that a thread keeps its column.
  int deal_to_threads(Node& nest) {
    Statement statement = innermost_statement(nest);
    const Array original = statement.accesses[0].array;
    const int rank = rank_of(statement.domain);
    const isl::map cells = footprint({statement}, depth_, original).intersect_params(kernel_.context);
    std::vector<FixedWindow> windows = tile_windows(cells, 0, buffer_->name);
    std::vector<isl::pw_aff> offsets;
    for (int k = 0; k < original->rank(); ++k)
      offsets.push_back(coordinate(rank, rank - original->rank() + k)
                            .sub(at_loop_values(windows[k].origin, statement, depth_)));
    while (windows.size() < 2) {
      windows.insert(windows.begin(), {constant_function(depth_, 0), 1});
      offsets.insert(offsets.begin(), constant_function(rank, 0));
    }
    const std::int64_t lanes = lanes_for(statement, windows.back());
    offsets.push_back(offsets.back().mod(lanes));
    offsets.end()[-2] = offsets.end()[-2].scale_down(lanes).floor();
    statement.transform.resize(depth_);
    statement.transform.append_range(offsets);
    // A transposing warp takes one sector from each of several rows, which padding can spread over all banks.
    const std::int64_t most =
        options_.copy.layout.empty()
            ? threads_
            : std::max<std::int64_t>(1, kSector / lanes / buffer_->element->type->bytes);
    const int row = static_cast<int>(std::min<std::int64_t>({windows.back().extent / lanes, most, threads_}));
    nest = std::move(statement);
    wrap(nest, "_lane", {.lanes = static_cast<int>(lanes)});
    wrap(nest, "_column", {.grid = {GridLevel::Thread, kColumnAxis, row}});
    wrap(nest, "_row", {.grid = {GridLevel::Thread, kRowAxis, row}});
    for (std::size_t k = 2; k < windows.size(); ++k) wrap(nest, "_plane", {});
    return nest.loop()->id;
  }

  void wrap(Node& nest, const char* suffix, const LoopMarks& marks) {
    Loop loop = new_loop(kernel_, buffer_->name + suffix);
    loop.marks = marks;
    loop.body = {std::move(nest)};
    nest = std::move(loop);
  }

  /// Each iteration fetches the next one's tile.
  void run_ahead() {
    Statement& fetch = innermost_statement(*nests_.front());
    if (nests_.size() > 1 || fetch.accesses[0].writes)
      throw Refusal("only an array that the loop does not write can be double-buffered");
    if (is_mapped(loop_) || loop_.depends_on_data())
      throw Refusal(fmt::format("double buffering needs a sequential loop with known bounds, which {} is not",
                                loop_.name));
    fetch.transform[depth_ - 1] =
        fetch.transform[depth_ - 1].add_constant(loop_.is_descending ? stride_ : -stride_);
  }

  Kernel& kernel_;
  Loop& loop_;
  int depth_;
  std::int64_t stride_;
  Array buffer_;
  const SharedOptions& options_;
  int threads_ = 1;
  std::vector<Node*> nests_;
};

/// Puts a loop around another, whose value is the thread that runs each instance along one axis. Without such
/// threads inside, it makes one trip.
int wrap_in_threads(Kernel& kernel, int loop, int axis) {
  const int depth = depth_of(kernel, loop);
  Nodes inside{find_loop(kernel, loop)};
  Loop wrapper = new_loop(kernel, fmt::format("thread_{}", kAxisNames[axis]));
  std::vector<isl::pw_aff> threads;
  for (const Placement& place : placements(inside)) {
    const int level = depth_of_axis(place.loops, GridLevel::Thread, axis);
    threads.push_back(constant_function(rank_of(place.statement->domain), 0));
    if (level < 0) continue;
    const Loop& shared = *place.loops[level];
    threads.back() =
        numbering_of(kernel, shared, depth + level).of(*place.statement).mod(shared.marks.grid.threads);
    if (shared.marks.grid.threads > wrapper.marks.grid.threads) wrapper.marks.grid = shared.marks.grid;
  }
  auto thread = threads.begin();
  for_each_statement(inside, [&](Statement& statement) {
    statement.transform.insert(statement.transform.begin() + depth, *thread++);
  });
  wrapper.body = std::move(inside);
  replace_loop(kernel, loop, {wrapper});
  return wrapper.id;
}

/// Takes a wrapper from around the loop, and leaves it around each nest beside that.
void unwrap(Kernel& kernel, int wrapper, int loop) {
  const int depth = depth_of(kernel, wrapper);
  const Loop around = find_loop(kernel, wrapper);
  Nodes replacement;
  for (const Node& node : around.body) {
    Nodes own{node};
    if (is_mapped(around) && !(node.loop() && node.loop()->id == loop)) {
      Loop copy = without_body(around);
      make_piece(kernel, copy);
      copy.body = std::move(own);
      replacement.emplace_back(std::move(copy));
      continue;
    }
    for_each_statement(
        own, [&](Statement& statement) { statement.transform.erase(statement.transform.begin() + depth); });
    replacement.append_range(own);
  }
  replace_loop(kernel, wrapper, std::move(replacement));
}

/// A thread would not see what another stores to its own copy.
void require_unshared(const Kernel& kernel, const Array& array, const std::vector<int>& wrappers) {
  find_violations(
      kernel, [&](const Dependence& dependence) { return dependence.from.array == array; },
      [&](Violation violation) {
        violation.is_race = true;
        if (violation.depth < std::ssize(violation.source.loops) &&
            std::ranges::contains(wrappers, violation.source.loops[violation.depth]->id))
          throw explain(violation, "copy_to_registers");
        return true;
      });
}

/// Threads that take turns along a row each have runs of it. The length of those, or 1 if they are not alike.
std::int64_t run_length(const Loop& loop, int depth) {
  const isl::set values = iterations(loop.body, depth + 1);
  if (last_stride(values) > 1) return 1;
  for (std::int64_t run = 2; run <= kWidestMove; ++run) {
    std::vector<isl::pw_aff> starts = coordinates(depth + 1, 0, depth + 1);
    starts.back() = rounded_down(starts.back(), run);
    if (last_stride(values.apply(tuple_map(depth + 1, starts))) > run) return run;
  }
  return 1;
}

/// Gives a copy's runs loops of their own, and lets it move consecutive elements in groups.
void shape_copy(Kernel& kernel, int statement, int outer_depth) {
  const auto place_now = [&] {
    const std::vector<Placement> all = placements(kernel.body);
    return *std::ranges::find(all, statement, [](const Placement& own) { return own.statement->id; });
  };
  for (int depth = static_cast<int>(place_now().loops.size()) - 1; depth >= outer_depth; --depth) {
    const Loop& loop = *place_now().loops[depth];
    const std::int64_t run = is_mapped(loop) ? 1 : run_length(loop, depth);
    if (run > 1) kernel = tile(kernel, {{loop.id}}, {run}, {loop.name + "_run"}).kernel;
  }
  const Placement place = place_now();
  const std::int64_t lanes = kWidestMove / place.statement->accesses[0].array->element->type->bytes;
  if (std::ssize(place.loops) > outer_depth && !is_mapped(*place.loops.back()) && lanes > 1)
    find_loop(kernel, place.loops.back()->id).marks.lanes = static_cast<int>(lanes);
}

}  // namespace

Transformed copy_to_shared(Kernel kernel, const std::string& what, const Selection& loop,
                           const SharedOptions& options) {
  Transformed result{std::move(kernel)};
  for (const int piece : loop) {
    require_inside_blocks(result.kernel, piece, "copy_to_shared");
    const int around = outside_threads(result.kernel, piece);
    sink_threads(result.kernel, around);
    CopyOptions named = options.copy;
    if (named.name.empty()) named.name = copy_name(result.kernel, around, what, "_shared");
    named.fills_box = true;
    Transformed copied = datacopy(std::move(result.kernel), what, {around}, named);
    if (!copied.statements.empty()) result.loops.append_range(SharedCopy(copied, around, options).finish());
    result.statements.append_range(copied.statements);
    result.kernel = std::move(copied.kernel);
  }
  return result;
}

Transformed copy_to_registers(Kernel kernel, const std::string& what, const Selection& loop,
                              CopyOptions options) {
  Transformed result{std::move(kernel)};
  if (options.name.empty()) options.name = copy_name(result.kernel, loop.front(), what, "_own");
  for (const int piece : loop) {
    require_inside_blocks(result.kernel, piece, "copy_to_registers");
    if (is_over_blocks(find_loop(result.kernel, piece)))
      throw Refusal("registers last for one block: name a loop inside the block loops");
    const Array array = find_references(find_loop(result.kernel, piece), what).array;
    std::vector<int> wrappers;
    for (const int axis : {2, 1, 0})
      wrappers.insert(wrappers.begin(), wrap_in_threads(result.kernel, piece, axis));
    require_unshared(result.kernel, array, wrappers);
    Transformed copied = datacopy(std::move(result.kernel), what, {wrappers.front()}, options);
    result.kernel = std::move(copied.kernel);
    for (const int wrapper : wrappers) unwrap(result.kernel, wrapper, piece);
    derive_dependences(result.kernel, {array, result.kernel.arrays.back()});
    for (const int statement : copied.statements)
      shape_copy(result.kernel, statement, depth_of(result.kernel, piece));
    result.loops.append_range(copied.loops);
    result.statements.append_range(copied.statements);
  }
  return result;
}

Transformed copy_to_constant(Kernel kernel, const std::string& what) {
  if (!has_grid(kernel)) throw Refusal("copy_to_constant needs cudaize first");
  const Array array = find_references(kernel, {}, what).array;
  const auto shares_memory = [&](const Array& other) {
    return other->storage == array->storage && other != array;
  };
  if (array->kind == ArrayKind::Temporary || array->kind == ArrayKind::Inspected || array->row_rank > 0 ||
      is_written_by_source(kernel, array) || has_alias(kernel, array) ||
      std::ranges::any_of(kernel.arrays, shares_memory))
    throw Refusal(
        fmt::format("constant memory is for the program's arrays that the region only reads, in one way, and "
                    "{} is not one",
                    array->name));
  if (!std::ranges::contains(kernel.constant_arrays, array)) kernel.constant_arrays.push_back(array);
  return {std::move(kernel)};
}

}  // namespace floe
