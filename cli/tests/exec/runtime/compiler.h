// hipRTC.
#pragma once
#include <hip/hiprtc.h>
#include "common.h"

TEST(runtime_compilation) {
  const char *header = "namespace tables { __device__ int offset = 300; }",
             *header_name = "tables/offset.h";
  const char *source =
      "#include \"tables/offset.h\"\n"
      "template <int n> __global__ void store(int *value) { *value = tables::offset + TENS + n; }";
  const char *option = "-DTENS=20", *kernel_name, *variable_name;
  hiprtcProgram program;
  size_t size_bytes;
  CHECK(hiprtcCreateProgram(&program, source, "store.cu", 1, &header, &header_name));
  CHECK(hiprtcAddNameExpression(program, "store<1>"));
  CHECK(hiprtcAddNameExpression(program, "&tables::offset"));
  EXPECT_EQUAL(hiprtcCompileProgram(program, 0, nullptr), HIPRTC_ERROR_COMPILATION);
  CHECK(hiprtcGetProgramLogSize(program, &size_bytes));
  char *log = (char *)std::calloc(size_bytes + 1, 1);
  CHECK(hiprtcGetProgramLog(program, log));
  EXPECT(std::strstr(log, "undeclared identifier 'TENS'"));

  CHECK(hiprtcCompileProgram(program, 1, &option));
  CHECK(hiprtcGetLoweredName(program, "store<1>", &kernel_name));
  CHECK(hiprtcGetLoweredName(program, "&tables::offset", &variable_name));
  EXPECT(std::strcmp(variable_name, "_ZN6tables6offsetE") == 0);
  CHECK(hiprtcGetCodeSize(program, &size_bytes));
  char *code = (char *)std::malloc(size_bytes);
  CHECK(hiprtcGetCode(program, code));

  hipModule_t module;
  hipFunction_t function;
  int *value = allocate_value();
  void *arguments[] = {&value};
  CHECK(hipModuleLoadData(&module, code));
  CHECK(hipModuleGetFunction(&function, module, kernel_name));
  CHECK(hiprtcDestroyProgram(&program));
  CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_EQUAL(read_value(value), 321);
}
