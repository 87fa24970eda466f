#include "codegen/cuda/device_model.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/cuda/memories.h"
#include "codegen/cuda/warp_reductions.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "transforms/affine/editing.h"
#include "transforms/cuda/cudaize.h"

namespace floe::cuda {
namespace {

/// The header of one of the host's loops, or a way out of it.
bool steers_loop(const Node& node) {
  return node.statement() &&
         (node.statement()->is_header || contains_stmt(node.statement()->body, [](const Stmt& stmt) {
            return stmt->kind == StmtKind::Break || stmt->kind == StmtKind::Continue;
          }));
}

class LaunchBuilder {
 public:
  explicit LaunchBuilder(DeviceModel& model) : model_(model), kernel_(model.kernel) {}

  /// Whatever stands between the mapped nests runs on one thread of the device, where its data are.
  void divide(Nodes& nodes, int depth) {
    Nodes serial;
    const auto flush = [&] {
      if (!serial.empty()) nodes.emplace_back(launch_of(std::exchange(serial, {}), depth, {1, 1, 1}));
    };
    for (Node& node : std::exchange(nodes, {})) {
      Loop* loop = node.loop();
      if (!steers_loop(node) && !has_loop({node}, is_mapped)) {
        serial.push_back(std::move(node));
        continue;
      }
      flush();
      if (loop && !is_mapped(*loop)) divide(loop->body, depth + 1);
      nodes.push_back(loop && is_mapped(*loop) ? launch_of({node}, depth, block_shape(*loop))
                                               : std::move(node));
    }
    flush();
  }

 private:
  Loop launch_of(Nodes nodes, int depth, const BlockShape& shape) {
    for_each_statement(nodes, [](Statement& statement) {
      statement.thread.assign(3, constant_function(rank_of(statement.domain), 0));
    });
    take_turns(nodes, depth, shape);
    Launch launch{0, depth, {}, shape};
    for_each_loop(nodes, [&](const LoopPath& path) {
      launch.resident = std::max(launch.resident, path.back()->marks.grid.resident);
    });
    for (const int axis : {0, 1, 2})
      if (hoist_blocks(nodes, depth, axis)) launch.axes.insert(launch.axes.begin(), axis);
    for_each_statement(nodes, [&](Statement& statement) {
      statement.transform.insert(statement.transform.begin() + depth,
                                 constant_function(rank_of(statement.domain), 0));
    });
    Loop loop = new_loop(kernel_, "launch");
    loop.body = std::move(nodes);
    launch.loop = loop.id;
    model_.launches.push_back(std::move(launch));
    return loop;
  }

  /// With T threads, iteration number v of a thread loop goes to thread v mod T in round floor(v / T), and
  /// the loop then counts rounds. Inner loops go first, since their numbers are functions of the outer
  /// values.
  void take_turns(Nodes& nodes, int depth, const BlockShape& shape) {
    for (Node& node : nodes) {
      Loop* loop = node.loop();
      if (!loop) continue;
      const auto numbering =
          is_over_threads(*loop) ? std::optional(numbering_of(kernel_, *loop, depth)) : std::nullopt;
      take_turns(loop->body, depth + 1, shape);
      if (numbering) count_rounds(*loop, depth, *numbering, shape);
    }
  }

  static void count_rounds(Loop& loop, int depth, const Numbering& numbering, const BlockShape& shape) {
    const int axis = loop.marks.grid.axis;
    const int row = std::min(loop.marks.grid.threads, threads_in(shape));
    const int threads = axis == kRowAxis ? threads_in(shape) / row : row;
    const std::int64_t rounds = numbering.count ? (*numbering.count - 1) / threads + 1 : 0;
    for_each_statement(loop.body, [&](Statement& statement) {
      const isl::pw_aff number = numbering.of(statement);
      const isl::pw_aff round =
          rounds == 1 ? constant_function(rank_of(statement.domain), 0) : number.scale_down(threads).floor();
      if (axis >= kColumnAxis) {
        statement.thread.resize(2);
        statement.thread_row = row;
      }
      statement.thread[axis % kColumnAxis] = number.sub(round.scale(threads));
      statement.transform[depth] = round;
    });
    if (rounds != 1) loop.name = (axis >= kColumnAxis ? kAxisNames[axis] : loop.name) + std::string("_round");
    loop.is_descending = false;
    loop.marks = {.parallel = true, .unroll = loop.marks.unroll, .trips = rounds};
  }

  /// Makes one loop around the nodes of all that are mapped to the axis. A statement in none of them goes to
  /// the first block.
  bool hoist_blocks(Nodes& nodes, int depth, int axis) {
    std::vector<std::optional<isl::pw_aff>> values;
    isl::map range = isl::map::empty(all_pairs(depth, 1).space());
    Loop blocks = new_loop(kernel_, "");
    for (const Placement& place : placements(nodes)) {
      const int level = depth_of_axis(place.loops, GridLevel::Block, axis);
      values.emplace_back();
      if (level < 0) continue;
      const isl::pw_aff& value = values.back().emplace(place.statement->transform[depth + level]);
      range = range.unite(loop_values(*place.statement, depth).reverse().apply_range(value.as_map()));
      blocks.name = place.loops[level]->name;
    }
    if (blocks.name.empty()) return false;
    dissolve_blocks(nodes, depth, axis);
    auto value = values.begin();
    for_each_statement(nodes, [&](Statement& statement) {
      const std::optional<isl::pw_aff>& own = *value++;
      statement.transform.insert(
          statement.transform.begin() + depth,
          own ? *own
              : at_loop_values(made_total(least_output(range, 0), all_tuples(depth)), statement, depth));
    });
    blocks.marks.parallel = true;
    blocks.body = std::move(nodes);
    nodes = {std::move(blocks)};
    return true;
  }

  static void dissolve_blocks(Nodes& nodes, int depth, int axis) {
    for (Node& node : std::exchange(nodes, {})) {
      Loop* loop = node.loop();
      if (loop && is_over_blocks(*loop) && loop->marks.grid.axis == axis) {
        for_each_statement(loop->body, [&](Statement& statement) {
          statement.transform.erase(statement.transform.begin() + depth);
        });
        nodes.append_range(loop->body);
        continue;
      }
      if (loop) dissolve_blocks(loop->body, depth + 1, axis);
      nodes.push_back(std::move(node));
    }
  }

  DeviceModel& model_;
  Kernel& kernel_;
};

}  // namespace

Nodes& DeviceModel::body_of(const Launch& launch) {
  Nodes* nodes = &find_loop(kernel, launch.loop).body;
  for (std::size_t k = 0; k < launch.axes.size(); ++k) nodes = &nodes->front().loop()->body;
  return *nodes;
}

DeviceModel device_model(const Kernel& kernel) {
  DeviceModel model{kernel};
  remove_statements(model.kernel.body, [&](const Statement& statement) {
    return (statement.body->kind == StmtKind::Block && statement.body->children.empty()) ||
           statement.domain.intersect_params(kernel.context).is_empty();
  });
  model.kernel = with_whole_region_mapped(std::move(model.kernel));
  model.kernel.is_on_device = true;
  LaunchBuilder(model).divide(model.kernel.body, 0);
  for (const Launch& launch : model.launches) make_reductions_safe(model, launch);
  assign_memories(model);
  return model;
}

isl::pw_aff thread_number(const Statement& statement, const BlockShape& shape) {
  const std::vector<isl::pw_aff>& thread = statement.thread;
  if (statement.thread_row > 0) return thread[1].scale(statement.thread_row).add(thread[0]);
  return thread[2].scale(shape[1]).add(thread[1]).scale(shape[0]).add(thread[0]);
}

std::optional<isl::map> meetings(const Kernel& kernel, const Statement& a, const Access& x,
                                 const Statement& b, const Access& y) {
  const bool matters = (x.writes || y.writes) && (x.reads || x.writes) && (y.reads || y.writes);
  const auto pairs = matters && x.array->has_storage() ? conflicts(kernel, x, y) : std::nullopt;
  return pairs.transform([&](const isl::map& all) {
    return all.intersect_domain(a.domain).intersect_range(b.domain).intersect_params(kernel.context);
  });
}

bool crosses_threads(const isl::map& pairs, const Statement& a, const Statement& b, const BlockShape& shape) {
  return std::ranges::any_of(std::array{isl_pw_aff_lt_map, isl_pw_aff_gt_map}, [&](const auto& compare) {
    return !pairs.is_disjoint(
        isl::manage(compare(thread_number(a, shape).release(), thread_number(b, shape).release())));
  });
}

Statement statement_over(Kernel& kernel, const isl::set& domain, int depth) {
  Statement statement{.id = kernel.new_id(),
                      .domain = domain,
                      .transform = coordinates(rank_of(domain), 0, depth),
                      .is_source = false};
  while (std::ssize(statement.counters) < rank_of(domain))
    statement.counters.push_back(make_variable("value", index_type()));
  return statement;
}

}  // namespace floe::cuda
