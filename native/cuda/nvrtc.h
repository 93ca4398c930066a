#pragma once

#include <string>
#include <vector>

namespace tracebook {

struct CompileJob {
  // Loaded in this order. NVRTC is last, after the built-ins that it would look for by name.
  std::vector<std::string> libraries;
  std::string source;
  std::string file_name;
  std::vector<std::string> header_names;
  std::vector<std::string> headers;
  std::vector<std::string> flags;
  // C++ expressions for kernels and variables, whose symbols are wanted.
  std::vector<std::string> expressions;
};

// Only `log` is set when the source did not compile.
struct Compiled {
  std::string log;
  std::string ptx;
  std::string cubin;
  std::vector<std::string> symbols;
};

Compiled Compile(const CompileJob& job);

}  // namespace tracebook
