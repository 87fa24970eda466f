#include "ast/clang/unit.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Decl.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>

#include <map>

namespace floe::front {
namespace {

using clang::SourceLocation;
using clang::SourceManager;

class Locator {
 public:
  explicit Locator(std::shared_ptr<const SourceText> main) : main_(std::move(main)) {}

  Location locate(const SourceManager& sources, clang::SourceRange range) {
    if (range.isInvalid()) return {};
    const auto [file, begin] = sources.getDecomposedExpansionLoc(range.getBegin());
    const SourceLocation last = sources.getExpansionRange(range.getEnd()).getEnd();
    const auto [last_file, last_offset] = sources.getDecomposedLoc(last);
    if (last_file != file || last_offset < begin) return {text_of(sources, file), begin, 1};
    const unsigned end = last_offset + clang::Lexer::MeasureTokenLength(last, sources, language);
    return {text_of(sources, file), begin, end - begin};
  }

  clang::LangOptions language;

 private:
  std::shared_ptr<const SourceText> text_of(const SourceManager& sources, clang::FileID file) {
    if (file == sources.getMainFileID()) return main_;
    auto& text = others_[file];
    if (!text) {
      const std::string path = sources.getBufferName(sources.getLocForStartOfFile(file)).str();
      text = std::make_shared<SourceText>(SourceText{path, sources.getBufferData(file).str()});
    }
    return text;
  }

  std::shared_ptr<const SourceText> main_;
  std::map<clang::FileID, std::shared_ptr<const SourceText>> others_;
};

/// Keeps the first error with its notes: later ones often only follow from it.
class FirstError : public clang::DiagnosticConsumer {
 public:
  explicit FirstError(Locator& locator) : locator_(locator) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level != clang::DiagnosticsEngine::Note) {
      takes_notes_ = !refusal_ && level >= clang::DiagnosticsEngine::Error;
    }
    if (!takes_notes_) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    if (refusal_) {
      refusal_->notes.push_back({locate(diagnostic), message.str().str()});
    } else {
      refusal_.emplace(message.str().str(), locate(diagnostic));
      note_includes(diagnostic);
    }
  }

  void throw_if_any() const {
    if (refusal_) throw *refusal_;
  }

 private:
  Location locate(const clang::Diagnostic& diagnostic) {
    if (!diagnostic.hasSourceManager() || diagnostic.getLocation().isInvalid()) return {};
    const SourceManager& sources = diagnostic.getSourceManager();
    return locator_.locate(sources, sources.getFileLoc(diagnostic.getLocation()));
  }

  void note_includes(const clang::Diagnostic& diagnostic) {
    if (!refusal_->location.file) return;
    const SourceManager& sources = diagnostic.getSourceManager();
    SourceLocation place = sources.getFileLoc(diagnostic.getLocation());
    // A header that includes itself would give hundreds.
    constexpr std::size_t kMostNotes = 8;
    while (refusal_->notes.size() < kMostNotes) {
      place = sources.getIncludeLoc(sources.getFileID(place));
      if (place.isInvalid()) break;
      refusal_->notes.push_back({locator_.locate(sources, place), "in the file included here"});
    }
  }

  Locator& locator_;
  std::optional<Refusal> refusal_;
  bool takes_notes_ = false;
};

class ScopHandler : public clang::PragmaHandler {
 public:
  ScopHandler(bool opens, Locator& locator, std::vector<ScopPragma>& found)
      : PragmaHandler(opens ? "scop" : "endscop"), opens_(opens), locator_(locator), found_(found) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token& name) override {
    const SourceManager& sources = preprocessor.getSourceManager();
    if (!sources.isWrittenInMainFile(sources.getExpansionLoc(introducer.Loc))) return;
    const Location location = locator_.locate(sources, {introducer.Loc, name.getLocation()});
    found_.push_back({opens_, {location.offset, location.offset + location.length}});
  }

 private:
  bool opens_;
  Locator& locator_;
  std::vector<ScopPragma>& found_;
};

/// The bodies in `immintrin.h` alone would take longer than all the rest of a compilation.
class SkipSystemBodies : public clang::ASTConsumer {
  bool shouldSkipFunctionBody(clang::Decl* function) override {
    return function->getASTContext().getSourceManager().isInSystemHeader(function->getLocation());
  }
};

class ParseAction : public clang::ASTFrontendAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance&, llvm::StringRef) override {
    return std::make_unique<SkipSystemBodies>();
  }
};

std::shared_ptr<clang::CompilerInvocation> invocation_for(const std::vector<std::string>& flags,
                                                          FirstError& errors) {
  // The standard is GCC's default. -Wno-everything also lifts the errors that Clang makes of old-style C.
  std::vector<const char*> arguments = {
      "clang",           "-fsyntax-only",   "-std=gnu23",           "-fopenmp=libomp",
      "-Wno-everything", "-ferror-limit=1", "-fbracket-depth=4096", "-resource-dir=" FLOE_CLANG_RESOURCE_DIR};
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());
  // The real path is set afterwards, so that the driver can neither take it for an option nor miss it.
  arguments.insert(arguments.end(), {"-x", "c", "-"});

  clang::CreateInvocationOptions options;
  clang::DiagnosticOptions diagnostics;
  options.Diags = clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), diagnostics,
                                                             &errors, false);
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(arguments, options);
  errors.throw_if_any();
  if (!invocation) throw Refusal("Clang cannot read C with these compiler flags");
  return invocation;
}

void set_input(clang::CompilerInvocation& invocation, const SourceText& text) {
  const std::string path = text.path.empty() || text.path == "-" ? "<stdin>" : text.path;
  clang::FrontendOptions& frontend = invocation.getFrontendOpts();
  frontend.Inputs = {clang::FrontendInputFile(path, clang::InputKind(clang::Language::C))};
  frontend.SkipFunctionBodies = true;
  frontend.DisableFree = false;
  clang::PreprocessorOptions& preprocessor = invocation.getPreprocessorOpts();
  preprocessor.addRemappedFile(path, llvm::MemoryBuffer::getMemBufferCopy(text.bytes, path).release());
  preprocessor.DisablePragmaDebugCrash = true;
}

/// Clang's parser limits only the nesting of brackets. This ends the input once any other nesting has used
/// a fair share of the stack.
void guard_stack(clang::Preprocessor& preprocessor) {
  const auto stack_position = [] { return reinterpret_cast<std::intptr_t>(__builtin_frame_address(0)); };
  preprocessor.setTokenWatcher([&preprocessor, stack_position, start = stack_position(),
                                has_ended = false](const clang::Token& token) mutable {
    if (!has_ended && std::abs(stack_position() - start) > kStackBytes / 4) {
      has_ended = true;
      clang::DiagnosticsEngine& engine = preprocessor.getDiagnostics();
      engine.Report(token.getLocation(), engine.getCustomDiagID(clang::DiagnosticsEngine::Fatal,
                                                                "the code nests too deeply here"));
    }
    if (has_ended) const_cast<clang::Token&>(token).setKind(clang::tok::eof);
  });
}

std::vector<Lexeme> lex_main_file(const SourceManager& sources, const clang::LangOptions& language) {
  const clang::FileID file = sources.getMainFileID();
  clang::Lexer lexer(file, sources.getBufferOrFake(file), sources, language);
  lexer.SetCommentRetentionState(true);
  std::vector<Lexeme> lexemes;
  bool starts_line = false;
  bool in_directive = false;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const std::size_t begin = sources.getFileOffset(token.getLocation());
    const Span span = {begin, begin + token.getLength()};
    const bool is_comment = token.is(clang::tok::comment);
    starts_line = starts_line || token.isAtStartOfLine();
    in_directive = in_directive && !starts_line;
    if (in_directive) {
      lexemes.back().span.end = span.end;
      if (!is_comment) lexemes.back().words += clang::Lexer::getSpelling(token, sources, language) + ' ';
    } else if (is_comment) {
      lexemes.push_back({Lexeme::Kind::Comment, span});
    } else {
      in_directive = starts_line && token.is(clang::tok::hash);
      lexemes.push_back({in_directive ? Lexeme::Kind::Directive : Lexeme::Kind::Token, span});
      starts_line = false;
    }
  }
  return lexemes;
}

/// Adds where the macros are named whose expansions run exactly from token `first` to token `last`.
void find_covering(const SourceManager& sources, const clang::LangOptions& language, SourceLocation first,
                   SourceLocation last, std::vector<SourceLocation>& names) {
  const auto lift_first = [&] { return sources.isAtStartOfImmediateMacroExpansion(first, &first); };
  const auto lift_last = [&] {
    const unsigned length = clang::Lexer::MeasureTokenLength(sources.getSpellingLoc(last), sources, language);
    return sources.isAtEndOfImmediateMacroExpansion(last.getLocWithOffset(length), &last);
  };
  while (first.isMacroID() && last.isMacroID()) {
    const bool is_argument = sources.isMacroArgExpansion(first);
    const bool share_expansion = is_argument == sources.isMacroArgExpansion(last) &&
                                 sources.getImmediateExpansionRange(first).getAsRange() ==
                                     sources.getImmediateExpansionRange(last).getAsRange();
    if (!share_expansion) {
      // Clang numbers expansions as it makes them, so the later one is the deeper.
      if (!(last < first ? lift_first() : lift_last())) return;
      continue;
    }
    if (is_argument) {
      find_covering(sources, language, sources.getImmediateSpellingLoc(first),
                    sources.getImmediateSpellingLoc(last), names);
    }
    if (!lift_first() || !lift_last()) return;
    if (!is_argument) names.push_back(first);
  }
}

}  // namespace

struct Unit::State {
  explicit State(const std::shared_ptr<const SourceText>& text) : text(text), locator(text) {}
  ~State() {
    if (has_begun) action.EndSourceFile();
  }

  void parse() {
    compiler.createVirtualFileSystem();
    compiler.createDiagnostics(&errors, false);
    locator.language = compiler.getLangOpts();
    has_begun = compiler.createTarget() &&
                action.BeginSourceFile(compiler, compiler.getFrontendOpts().Inputs.front());
    errors.throw_if_any();
    if (!has_begun) throw Refusal("Clang cannot read " + text->path);
    for (const bool opens : {true, false}) {
      compiler.getPreprocessor().AddPragmaHandler(new ScopHandler(opens, locator, scop_pragmas));
    }
    guard_stack(compiler.getPreprocessor());
    llvm::consumeError(action.Execute());
    errors.throw_if_any();
    layout.emplace(text, lex_main_file(sources(), locator.language));
  }

  const SourceManager& sources() const { return compiler.getSourceManager(); }

  const clang::MacroInfo* macro_at(llvm::StringRef name, SourceLocation place) const {
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    return preprocessor.getMacroDefinitionAtLoc(preprocessor.getIdentifierInfo(name), place).getMacroInfo();
  }

  std::shared_ptr<const SourceText> text;
  Locator locator;
  FirstError errors{locator};
  std::vector<ScopPragma> scop_pragmas;
  clang::CompilerInstance compiler;
  ParseAction action;
  bool has_begun = false;
  std::optional<Layout> layout;
};

Unit::Unit(const std::shared_ptr<const SourceText>& text, const std::vector<std::string>& flags)
    : state_(std::make_unique<State>(text)) {
  clang::CompilerInvocation& invocation = state_->compiler.getInvocation();
  invocation = *invocation_for(flags, state_->errors);
  set_input(invocation, *text);
  state_->parse();
}

Unit::~Unit() = default;

clang::ASTContext& Unit::ast() const { return state_->compiler.getASTContext(); }
const Layout& Unit::layout() const { return *state_->layout; }
const std::vector<ScopPragma>& Unit::scop_pragmas() const { return state_->scop_pragmas; }

std::set<std::string> Unit::macro_names() const {
  std::set<std::string> names;
  for (const auto& macro : state_->compiler.getPreprocessor().macros()) names.emplace(macro.first->getName());
  return names;
}

std::set<std::string> Unit::identifiers_starting_with(const char* prefix) const {
  std::set<std::string> names;
  for (const auto& identifier : state_->compiler.getPreprocessor().getIdentifierTable()) {
    if (identifier.getKey().starts_with(prefix)) names.emplace(identifier.getKey());
  }
  return names;
}

Location Unit::locate(clang::SourceRange range) const {
  return state_->locator.locate(state_->sources(), range);
}

std::optional<Span> Unit::span_of(clang::SourceRange range) const {
  const SourceManager& sources = state_->sources();
  const auto is_in_main_file = [&](SourceLocation place) {
    return place.isValid() && sources.isWrittenInMainFile(sources.getExpansionLoc(place));
  };
  if (!is_in_main_file(range.getBegin()) || !is_in_main_file(range.getEnd())) return std::nullopt;
  const Location location = locate(range);
  return Span{location.offset, location.offset + location.length};
}

SourceLocation Unit::at(std::size_t offset) const {
  return state_->sources().getComposedLoc(state_->sources().getMainFileID(), offset);
}

bool Unit::is_before(SourceLocation a, SourceLocation b) const {
  const SourceManager& sources = state_->sources();
  return a.isInvalid() ||
         sources.isBeforeInTranslationUnit(sources.getExpansionLoc(a), sources.getExpansionLoc(b));
}

std::string Unit::spelling(SourceLocation token) const {
  llvm::SmallString<32> buffer;
  const SourceManager& sources = state_->sources();
  return clang::Lexer::getSpelling(sources.getSpellingLoc(token), buffer, sources, state_->locator.language)
      .str();
}

bool Unit::macro_continues_after(SourceLocation token) const {
  return token.isMacroID() &&
         !clang::Lexer::isAtEndOfMacroExpansion(token, state_->sources(), state_->locator.language);
}

std::vector<MacroUse> Unit::macros_covering(clang::SourceRange tokens) const {
  const SourceManager& sources = state_->sources();
  std::vector<SourceLocation> names;
  find_covering(sources, state_->locator.language, tokens.getBegin(), tokens.getEnd(), names);
  std::vector<MacroUse> uses;
  for (const SourceLocation name : names) {
    MacroUse use = {spelling(name), sources.getExpansionLoc(name)};
    // Pasted tokens look like expansions too, but of no macro.
    const clang::MacroInfo* macro = state_->macro_at(use.name, use.location);
    if (!macro) continue;
    const SourceLocation definition = macro->getDefinitionLoc();
    use.is_function_like = macro->isFunctionLike();
    use.is_system = macro->isBuiltinMacro() || sources.isInSystemHeader(definition);
    uses.push_back(use);
  }
  return uses;
}

std::optional<std::set<std::string>> Unit::identifiers_behind(const MacroUse& use,
                                                              SourceLocation place) const {
  std::set<std::string> names = {use.name};
  for (std::vector<std::string> pending = {use.name}; !pending.empty();) {
    const std::string name = pending.back();
    pending.pop_back();
    const clang::MacroInfo* macro = state_->macro_at(name, use.location);
    if (macro != state_->macro_at(name, place)) return std::nullopt;
    if (!macro) continue;
    if (macro->isBuiltinMacro()) return std::nullopt;  // Such as __LINE__.
    for (const clang::Token& token : macro->tokens()) {
      const clang::IdentifierInfo* identifier = token.getIdentifierInfo();
      if (!identifier || macro->getParameterNum(identifier) >= 0) continue;
      if (names.emplace(identifier->getName()).second) pending.emplace_back(identifier->getName());
    }
  }
  return names;
}

}  // namespace floe::front
