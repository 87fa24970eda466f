#include "harness/terms.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/nest.h"

namespace floe::harness {
namespace {

std::vector<Expr> atoms_of(const Expr& expr) {
  if (is_lvalue(expr)) return {expr};
  std::vector<Expr> atoms;
  for (const Expr& operand : expr->operands) {
    for (const Expr& atom : atoms_of(operand)) {
      const auto is_same = [&](const Expr& other) { return to_c(other) == to_c(atom); };
      if (std::ranges::none_of(atoms, is_same)) atoms.push_back(atom);
    }
  }
  return atoms;
}

std::vector<std::string> texts_of(const std::vector<Expr>& atoms) {
  std::vector<std::string> texts;
  for (const Expr& atom : atoms) texts.push_back(to_c(atom));
  return texts;
}

bool is_element(const Expr& atom) { return !path_of(atom).value_or(LvaluePath()).subscripts.empty(); }

/// A bound and a subscript may spell one element with different casts.
void add_load(const Term& load, std::vector<Term>& loads) {
  const auto same = std::ranges::find_if(loads, [&](const Term& other) {
    return array_path(other.atom) == array_path(load.atom) &&
           distance_between(last_subscript(other.atom), last_subscript(load.atom)) == 0;
  });
  if (same == loads.end()) {
    loads.push_back(load);
  } else if ((same->factor += load.factor) == 0) {
    loads.erase(same);
  }
}

std::optional<Terms> terms_at(const Expr& index, const Statement& statement, std::int64_t size) {
  Values sizes;
  for (const std::string& text : texts_of(atoms_of(index))) sizes[text] = size;
  const std::vector<Expr> atoms = varying_atoms(index, statement);
  const auto form = linear_form(index, texts_of(atoms), sizes);
  if (!form) return {};
  Terms terms{.constant = form->constant};
  for (std::size_t k = 0; k < atoms.size(); k++) {
    const Term term{atoms[k], form->coefficients[k]};
    if (term.factor == 0) continue;
    if (const Variable& counter = term.atom->variable) {
      const bool is_ragged = std::ranges::contains(statement.bounds, counter, &Bound::counter);
      (is_ragged ? terms.ragged : terms.counters).push_back(term);
    } else if (is_element(term.atom)) {
      add_load(term, terms.loads);
    } else {
      return {};
    }
  }
  return terms;
}

}  // namespace

Expr spelt_out(const Expr& expr, const Statement& statement) {
  return rewrite(expr, [&](const Expr& part) {
    return part->kind == ExprKind::Access ? spelt_out(statement.accesses.at(part->value).lvalue, statement)
                                          : part;
  });
}

std::vector<Expr> varying_atoms(const Expr& expr, const Statement& statement) {
  std::vector<Expr> atoms = atoms_of(expr);
  std::erase_if(atoms, [&](const Expr& atom) {
    return std::ranges::none_of(statement.counters,
                                [&](const Variable& counter) { return mentions(atom, counter); });
  });
  return atoms;
}

std::optional<Terms> terms_of(const Expr& index, const Statement& statement) {
  const auto count = [](const Terms& terms) {
    return terms.counters.size() + terms.ragged.size() + terms.loads.size();
  };
  const auto at_zero = terms_at(index, statement, 0);
  const auto at_one = terms_at(index, statement, 1);
  return at_zero && at_one && count(*at_zero) == count(*at_one) ? at_zero : at_one;
}

std::optional<std::int64_t> distance_between(const Expr& a, const Expr& b) {
  const Expr difference = binary("-", a, b);
  const auto form = linear_form(difference, texts_of(atoms_of(difference)), {});
  if (!form || std::ranges::any_of(form->coefficients, std::identity())) return {};
  return form->constant;
}

std::string array_path(const Expr& element) { return path_of(element).value().path; }

Expr last_subscript(const Expr& element) { return path_of(element).value().subscripts.back().index; }

std::vector<Use> uses_in(const Kernel& kernel) {
  std::vector<Use> uses;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses) {
      const auto path = access.lvalue ? path_of(spelt_out(access.lvalue, statement)) : std::nullopt;
      if (path && !path->subscripts.empty()) uses.push_back({&statement, &access, *path});
    }
  });
  return uses;
}

}  // namespace floe::harness
