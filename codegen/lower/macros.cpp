#include "codegen/lower/macros.h"

#include <fmt/format.h>

#include "ast/build.h"
#include "codegen/lower/simd.h"

namespace floe::lower {

int lanes_of(const Type& vector) { return static_cast<int>(vector->extent->value); }

std::string tag(const Type& element) {
  return fmt::format("{}{}",
                     element->kind == TypeKind::Floating ? 'f'
                     : element->is_signed                ? 'i'
                                                         : 'u',
                     8 * element->bytes);
}

Type mask_type(const Type& vector) {
  return vector_of(integer_type(vector->element->bytes, true), lanes_of(vector));
}

HelperPointer macro(const std::string& operation, const Type& type, const std::string& parameters,
                    const std::vector<Variant>& variants, std::vector<HelperPointer> needs) {
  const std::string name =
      fmt::format("{}{}_{}x{}", kHelperPrefix, operation, tag(type->element), lanes_of(type));
  needs.push_back(type->helper);
  std::string text;
  for (const auto& [condition, body] : variants) {
    if (body.contains("{M}")) needs.push_back(mask_type(type)->helper);
    if (variants.size() > 1)
      text +=
          condition.empty() ? "#else\n" : fmt::format("#{} {}\n", text.empty() ? "if" : "elif", condition);
    text += fmt::format("#define {}({}) ", name, parameters);
    text += fmt::format(fmt::runtime(body), fmt::arg("V", type->name), fmt::arg("M", mask_type(type)->name),
                        fmt::arg("E", type->element->name), fmt::arg("N", lanes_of(type)));
    if (variants.size() > 1) text += condition.empty() ? "\n#endif" : "\n";
  }
  return std::make_shared<const Helper>(Helper{name, text, std::move(needs)});
}

std::string statements(const std::vector<std::string>& lines) {
  return fmt::format("__extension__({{{{ \\\n  {} }}}})", fmt::join(lines, " \\\n  "));
}

std::string each_lane(const std::string& statement) {
  return "for (int floe_l = 0; floe_l < {N}; floe_l++) " + statement;
}

std::string native(const std::string& element, const Type& type) {
  return fmt::format("({} __attribute__((vector_size({}))))", element, type->bytes);
}

std::string native_integers(const Type& type) {
  return native(type->element->bytes == 8 ? "long long" : "int", type);
}

}  // namespace floe::lower
