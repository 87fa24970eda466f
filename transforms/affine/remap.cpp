#include "transforms/affine/remap.h"

#include <algorithm>

#include "polyhedral/isl.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"
#include "transforms/notation.h"

namespace floe {
namespace {

/// Perfectly nested pieces, one of each loop.
struct Band {
  int outermost = 0;
  int depth = 0;
  std::vector<Loop> inputs = {};  ///< Without their bodies, in the order of the map's inputs.
  std::vector<int> depths = {};   ///< Of the inputs.
  Nodes body = {};
};

Band band_at(const Kernel& kernel, const std::vector<Selection>& loops, int outermost) {
  const int count = static_cast<int>(loops.size());
  Band band = {outermost, depth_of(kernel, outermost), std::vector<Loop>(count), std::vector<int>(count)};
  band.body = {*path_to(kernel, outermost).back()};
  for (int level = 0; level < count; ++level) {
    const Loop* loop = band.body.size() == 1 ? band.body.front().loop() : nullptr;
    const auto input = std::ranges::find_if(
        loops, [&](const Selection& named) { return loop && includes(named, loop->id); });
    if (input == loops.end()) {
      Refusal refusal("remap needs perfectly nested loops, each alone in the one around it");
      refusal.help = "distribute the outer loops first";
      throw Refusal(refusal);
    }
    band.inputs[input - loops.begin()] = without_body(*loop);
    band.depths[input - loops.begin()] = band.depth + level;
    band.body = Nodes(loop->body);
  }
  return band;
}

std::vector<Band> bands_of(const Kernel& kernel, const std::vector<Selection>& loops) {
  const auto is_named = [&](const Loop* loop) {
    return std::ranges::any_of(loops, [&](const Selection& named) { return includes(named, loop->id); });
  };
  std::vector<Band> bands;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (is_named(path.back()) && std::ranges::count_if(path, is_named) == 1)
      bands.push_back(band_at(kernel, loops, path.back()->id));
  });
  return bands;
}

std::vector<isl::pw_aff> input_values(const Band& band, const Statement& statement) {
  std::vector<isl::pw_aff> values;
  for (const int depth : band.depths) values.push_back(statement.transform[depth]);
  return values;
}

isl::set domain_of(const std::vector<Band>& bands) {
  isl::set all = isl::set::empty(tuple_space(static_cast<int>(bands.front().inputs.size())));
  for (const Band& band : bands)
    for_each_statement(band.body, [&](const Statement& statement) {
      const isl::map values = tuple_map(rank_of(statement.domain), input_values(band, statement));
      all = all.unite(statement.domain.apply(values));
    });
  return all.coalesce();
}

struct Output {
  isl::pw_aff value;
  std::optional<int> input = {};  ///< The one that it merely repeats, whose loop it keeps.
  std::string name = {};
};

std::vector<Output> outputs_of(const isl::map& map, const isl::set& domain) {
  if (range_rank(map) == 0) throw Refusal("the map must give at least one value");
  const bool is_function = map.is_single_valued();
  const isl::pw_multi_aff values = (is_function ? map : map.intersect_domain(domain)).as_pw_multi_aff();
  std::vector<Output> outputs;
  for (int k = 0; k < range_rank(map); ++k) {
    Output output = {is_universe(values.domain()) ? values.at(k) : made_total(values.at(k), domain)};
    for (int input = 0; input < rank_of(domain) && !output.input; ++input)
      if (output.value.ne_set(coordinate(rank_of(domain), input)).is_empty() &&
          !std::ranges::contains(outputs, input, &Output::input))
        output.input = input;
    outputs.push_back(output);
  }
  return outputs;
}

/// A kept loop keeps its name. The others take those of the loops that go, then `t`, `t2`, ...
void name_outputs(std::vector<Output>& outputs, const Band& band, std::set<std::string> taken) {
  std::vector<std::string> freed;
  for (int input = static_cast<int>(band.inputs.size()); input-- > 0;)
    if (!std::ranges::contains(outputs, input, &Output::input)) freed.push_back(band.inputs[input].name);
  for (Output& output : outputs) {
    if (output.input) {
      output.name = band.inputs[*output.input].name;
    } else if (!freed.empty()) {
      output.name = freed.back();
      freed.pop_back();
    } else {
      output.name = *taken.insert(numbered_name("t", taken)).first;
    }
  }
}

void replace_values(Band& band, const std::vector<Output>& outputs) {
  for_each_statement(band.body, [&](Statement& statement) {
    const std::vector<isl::pw_aff> inputs = input_values(band, statement);
    const auto first = statement.transform.begin() + band.depth;
    auto at = statement.transform.erase(first, first + std::ssize(inputs));
    for (const Output& output : outputs)
      at = statement.transform.insert(at, compose(output.value, rank_of(statement.domain), inputs)) + 1;
  });
}

/// Adds the new loop to `pieces`.
Loop loop_for(Kernel& kernel, const Band& band, const Output& output, Selection& pieces) {
  Loop loop = output.input ? band.inputs[*output.input] : new_loop(kernel, output.name);
  pieces.push_back(loop.id);
  if (!output.input) {
    loop.family = pieces.front();
    loop.location = band.inputs.front().location;
  }
  if (loop.name != output.name) loop.meaning.clear();
  loop.name = output.name;
  loop.is_descending = false;
  return loop;
}

}  // namespace

Transformed remap(Kernel kernel, const std::vector<Selection>& loops, const std::string& map,
                  const std::vector<std::string>& names) {
  require_nested(kernel, loops);
  for (const Selection& loop : loops) require_counted(kernel, loop);
  std::vector<Band> bands = bands_of(kernel, loops);
  const isl::set domain = domain_of(bands);
  std::vector<Output> outputs = outputs_of(read_one_to_one_map(kernel, map, domain), domain);
  require_loop_names(names, outputs.size());
  name_outputs(outputs, bands.front(), names_in_nest(kernel, loops));
  for (std::size_t k = 0; k < names.size(); ++k) outputs[k].name = names[k];

  std::vector<Selection> made(outputs.size());
  for (Band& band : bands) {
    replace_values(band, outputs);
    for (std::size_t k = outputs.size(); k-- > 0;) {
      Loop loop = loop_for(kernel, band, outputs[k], made[k]);
      loop.body = std::move(band.body);
      band.body = {std::move(loop)};
    }
    replace_loop(kernel, band.outermost, std::move(band.body));
  }
  refresh_strides(kernel);
  return {std::move(kernel), std::move(made)};
}

}  // namespace floe
