#include "nvrtc.h"

#include "library.h"

namespace tracebook {
namespace {

std::vector<const char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

class Program {
 public:
  Program(Library& nvrtc, const CompileJob& job) : nvrtc_(nvrtc) {
    Check(nvrtc_.Call("nvrtcCreateProgram", &handle_, job.source.c_str(), job.file_name.c_str(),
                      static_cast<int>(job.headers.size()), Pointers(job.headers).data(),
                      Pointers(job.header_names).data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtc_.Call("nvrtcDestroyProgram", &handle_); }

  template <typename... Arguments>
  void Call(const std::string& name, Arguments... arguments) {
    Check(nvrtc_.Call(name.c_str(), handle_, arguments...));
  }

  bool Build(const std::vector<const char*>& flags) {
    return nvrtc_.Call("nvrtcCompileProgram", handle_, static_cast<int>(flags.size()),
                       flags.data()) == 0;
  }

  std::string Bytes(const std::string& getter) {
    size_t size = 0;
    Call(getter + "Size", &size);
    std::string bytes(size, '\0');
    if (size > 0) Call(getter, bytes.data());
    return bytes;
  }

  // The size of a text counts its final NUL.
  std::string Text(const std::string& getter) { return Bytes(getter).c_str(); }

 private:
  void Check(int status) {
    if (status == 0) return;
    throw CudaError(status, nvrtc_.Call<const char*>("nvrtcGetErrorString", status));
  }

  Library& nvrtc_;
  void* handle_ = nullptr;
};

}  // namespace

Compiled Compile(const CompileJob& job) {
  std::vector<Library> libraries(job.libraries.begin(), job.libraries.end());
  Library& nvrtc = libraries.at(libraries.size() - 1);
  std::vector<const char*> flags = Pointers(job.flags);
  int major = 0;
  int minor = 0;
  nvrtc.Call("nvrtcVersion", &major, &minor);
  // From 12.9 NVRTC keeps a cache through the driver. A hit skips ptxas, and so its report.
  if (major * 100 + minor >= 1209) flags.push_back("--no-cache");

  Program program(nvrtc, job);
  for (const std::string& expression : job.expressions) {
    program.Call("nvrtcAddNameExpression", expression.c_str());
  }
  const bool worked = program.Build(flags);
  Compiled compiled;
  compiled.log = program.Text("nvrtcGetProgramLog");
  if (!worked) return compiled;
  compiled.ptx = program.Text("nvrtcGetPTX");
  compiled.cubin = program.Bytes("nvrtcGetCUBIN");
  for (const std::string& expression : job.expressions) {
    const char* symbol = nullptr;
    program.Call("nvrtcGetLoweredName", expression.c_str(), &symbol);
    compiled.symbols.push_back(symbol);
  }
  return compiled;
}

}  // namespace tracebook
