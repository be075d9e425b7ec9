// Runs the test that the first argument names. A failed expectation exits with code 9.
#include "common.h"
#include "compiler.h"
#include "devices.h"
#include "graphs.h"
#include "launches.h"
#include "memory.h"
#include "process.h"
#include "streams.h"

int main(int, char **arguments) {
  for (Test *test = Test::first; test; test = test->next) {
    if (std::strcmp(test->name, arguments[1]) != 0) continue;
    test->run();
    std::puts("passed");
    return 0;
  }
  return 8;
}
